"""From a reference or a name to one element, or else to an error that says which were meant."""

import difflib
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeAlias

from stepwell_protocol.screens import REF
from stepwell_protocol.wording import short
from stepwell_screens.elements import Element, Refusal, Screen, loosely

Fits: TypeAlias = Callable[[Element], bool]
_Identity: TypeAlias = tuple[str, str, str]
"""A role, a name and a record."""

LISTED = 8
_AS_SHOWN = re.compile(rf"\[?(?:ref=)?({REF})\]?(?: +[a-z]+ +\".*)?", re.DOTALL)
_WITH_ROLE = re.compile(r'([a-z]+):? +(?:"(.*)"|(.+))', re.DOTALL)


class Absent(Refusal):
    """Nothing has that name, though something may in a moment."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "LookupError")


class Refs:
    """An element gets its reference when it is first shown, and another once it is renamed. None is given twice."""

    def __init__(self, given: int = 0) -> None:
        self.given = given
        self._by_key: dict[str, str] = {}
        self._shown: dict[str, tuple[str, str, _Identity]] = {}

    def show(self, screen: Screen, element: Element) -> str:
        now, ref = _identity(screen, element), self._by_key.get(element.key)
        if ref is None or not _is_still(self._shown[ref][2], now):
            self.given += 1
            ref = self._by_key[element.key] = f"e{self.given}"
        if ref not in self._shown or len(now[2]) > len(self._shown[ref][2][2]):
            self._shown[ref] = element.key, element.label, now
        return ref

    def __contains__(self, ref: str) -> bool:
        return ref in self._shown

    def find(self, screen: Screen, ref: str) -> Element:
        again = "Look again, and use a reference from that look."
        if ref not in self._shown:
            raise Refusal(f"{ref} is from no look at this page. {again}", "LookupError")
        key, label, was = self._shown[ref]
        if (element := screen.get(key)) is None:
            raise Refusal(f"{ref} ({label}) is stale: it is no longer there. {again}", "LookupError")
        # A page may keep an element, and put another record's data in it.
        if not _is_still(was, now := _identity(screen, element)):
            how = f"is now {element.label}" if now[:2] != was[:2] else f'is now in "{short(now[2], 60)}"'
            raise Refusal(f"{ref} ({label}) is stale: it {how}. {again}", "LookupError")
        return element


def _identity(screen: Screen, element: Element) -> _Identity:
    return element.role, element.name, screen.record(element)


def _is_still(was: _Identity, now: _Identity) -> bool:
    """Its record may have unfolded or folded, as an item does that holds a menu."""
    words = zip(filter(None, was[2].split(" | ")), filter(None, now[2].split(" | ")), strict=False)
    return was[:2] == now[:2] and all(old == new for old, new in words)


def resolve(screen: Screen, refs: Refs, target: str, fits: Fits = lambda each: each.acts) -> Element:
    """`target` is `e12`, `Save`, `button "Save"` or `Edit near Acme`. Of namesakes, those that `fits` come first."""
    target = target.strip()
    if (shown := _AS_SHOWN.fullmatch(target)) and (shown[1] in refs or not _named(screen, target, fits)):
        return refs.find(screen, shown[1])
    found = candidates(screen, target, fits)
    if len(found) == 1:
        return found[0]
    if found:
        listed = "; ".join(_described(screen, refs, each) for each in found[:LISTED]) + "; ..." * (len(found) > LISTED)
        step = f'Give a reference, or write "{short(target, 40)} near TEXT".'
        raise Refusal(f'"{short(target, 80)}" is ambiguous: {len(found)} elements fit. {step} {listed}', "LookupError")
    near = "; ".join(_described(screen, refs, each) for each in _alike(screen, target, fits))
    step = f"Did you mean one of these? {near}" if near else "Look, or search, to see what is there."
    raise Absent(f'Nothing here is named "{short(target, 80)}". {step}')


def candidates(screen: Screen, target: str, fits: Fits) -> list[Element]:
    found = _named(screen, target, fits)
    for split in () if found else re.finditer(" near ", target):
        namesakes, words = _named(screen, target[: split.start()], fits), _unquoted(target[split.end() :])
        if namesakes and (anchors := _anchors(screen, words)):
            found = _nearest(screen, namesakes, anchors)
            break
    # Nothing behind a modal dialog can be reached.
    return [it for it in found if any("modal" in each.states for each in screen.above(it))] or found


def lasting_name(screen: Screen, element: Element, fits: Fits = lambda each: each.acts) -> str | None:
    """A target that means this element alone, and needs no look."""
    quoted = f"{element.role} {json.dumps(element.name, ensure_ascii=False)}" if element.name else element.role
    before = (each.name for each in reversed(screen.elements[: screen.place(element)][-8:]) if not each.acts)
    record = screen.record(element).split(" | ") if screen.record(element) else [*filter(None, before)]
    for name in (element.name, quoted, *(f"{quoted} near {each}" for each in record[:3] if each)):
        if 0 < len(name) <= 200 and not re.fullmatch(REF, name) and candidates(screen, name, fits) == [element]:
            return name
    return None


def _named(screen: Screen, target: str, fits: Fits) -> list[Element]:
    readings = [("", target.strip()), ("", _unquoted(target))]
    if with_role := _WITH_ROLE.fullmatch(target.strip()):
        readings.append((with_role[1], _unquoted(f'"{with_role[2]}"') if with_role[3] is None else with_role[3]))
    for role, name in dict.fromkeys(readings):
        pool = [it for it in screen.named(name) if role in ("", it.role) and (loosely(name) or it.name == name)]
        if name and pool:
            pool = [*filter(fits, pool)] or [each for each in pool if each.acts] or pool
            return _innermost(screen, [each for each in pool if each.name == name] or pool)
    return [each for each in screen.elements if each.role == target.strip().lower()]


def _innermost(screen: Screen, found: list[Element]) -> list[Element]:
    """A heading and its text are one thing."""
    shown = {each.key for each in found if not each.quiet}
    found = [it for it in found if not (it.quiet and any(each.key in shown for each in screen.above(it)))]
    outer = {each.key for element in found for each in screen.above(element)}
    return [each for each in found if each.key not in outer]


def _anchors(screen: Screen, words: str) -> list[Element]:
    if not (wanted := loosely(words)):
        return []
    within = re.compile(rf"(?<!\w){re.escape(wanted)}(?!\w)")
    exact = [*screen.named(words), *(it for it in screen.elements if not it.name and loosely(it.value or "") == wanted)]
    holding = (each for each in screen.elements if within.search(loosely(each.name or each.value or "")))
    return _innermost(screen, exact or [*holding])


def _nearest(screen: Screen, namesakes: Sequence[Element], anchors: Sequence[Element]) -> list[Element]:
    """For each anchor, those that share the smallest part of the tree with it."""
    holding: dict[str, list[Element]] = {"": [*namesakes]}
    for element in namesakes:
        for each in (element, *screen.above(element)):
            holding.setdefault(each.key, []).append(element)
    found: dict[str, Element] = {}
    for anchor in anchors:
        key = next((it.key for it in (anchor, *screen.above(anchor)) if it.key in holding), "")
        # One that is in another record is not near, even if it is the only one.
        own = screen.record(anchor)
        near = [it for it in holding[key] if not own or screen.record(it) in ("", own)]
        # With nothing to group them, a control belongs to the words before it.
        after = [it for it in near if screen.place(it) > screen.place(anchor)][:1]
        is_loose = not own and not any(map(screen.record, near))
        found |= {it.key: it for it in (after if is_loose and after and len(near) > 1 else near)}
    return [*found.values()]


def _alike(screen: Screen, target: str, fits: Fits) -> list[Element]:
    wanted = loosely(found[2] or found[3] or "") if (found := _WITH_ROLE.fullmatch(target)) else ""
    named = [(each, loosely(each.name)) for each in screen.elements if each.name and (each.acts or not each.quiet)]
    holding = [each for each, name in named if any(it and it in name for it in (loosely(target), wanted))]
    close = difflib.get_close_matches(loosely(target), [*{name for each, name in named if fits(each)}][:2000], 3)
    found_all = [*sorted(holding, key=lambda each: not fits(each))[:3], *(it for it, name in named if name in close)]
    return [*dict.fromkeys(found_all)][:4]


def _described(screen: Screen, refs: Refs, element: Element) -> str:
    record = screen.record(element) or next((each.name for each in screen.above(element) if each.name), "")
    return f"{refs.show(screen, element)} {element.label}" + f' in "{short(record, 60)}"' * bool(record)


def _unquoted(text: str) -> str:
    text = text.strip()
    with suppress(ValueError):
        if text.startswith('"') and isinstance(found := json.loads(text), str):
            return found
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
