"""Finds what an action would act on, and all else that it would set off."""

import asyncio
import re
import time
from dataclasses import dataclass, field, replace

from stepwell_browser.keys import Chord
from stepwell_browser.proxy import is_listed
from stepwell_browser.session import Session, blocked
from stepwell_protocol.base import Json, digest
from stepwell_protocol.browser import Order
from stepwell_protocol.screens import Aim, Touched
from stepwell_protocol.sites import address_of, covers
from stepwell_protocol.wording import short
from stepwell_screens.changes import timeless
from stepwell_screens.elements import FIELDS, Element, Refusal, Screen
from stepwell_screens.targets import Absent, Fits, resolve

PATIENCE_SECONDS = 1.5
"""For an element that is yet to come, or is covered for a moment."""
AROUND = 300
"""How many characters of the page around an element an approval is bound to, at the least."""

FITS: dict[str, Fits] = {
    "type": lambda each: each.role in FIELDS,
    "select": lambda each: each.role in ("combobox", "listbox"),
    "upload": lambda each: each.role == "file",
}
_POINTED = ("click", "hover", "drag", "download")


class _Unready(Refusal):
    pass


@dataclass
class Aimed:
    screen: Screen
    element: Element | None = None
    """None for a key that goes to the page itself, and for a dialog."""
    others: list[Element] = field(default_factory=list)
    spot: Json = None
    """Where a pointer reaches it."""
    end: Element | None = None
    """Of a drag."""

    def aim(self, order: Order) -> Aim:
        touched = [*filter(None, [self.element]), *self.others, *filter(None, [self.end])]
        # What a control says on its face may not be its name.
        touched += [replace(each, name=each.note) for each in touched if each.note and each.role in ("button", "link")]
        found = [Touched(role=each.role, name=short(each.name, 300), site=each.site) for each in touched]
        found = [*dict.fromkeys(found)] or [Touched(role="page", name="", site=self.screen.url)]
        given = {name: value for name, value in order.args.items() if name not in ("target", "to")}
        what = digest([order.action, given, [[each.role, each.name, address_of(each.site)] for each in found]])
        around = [_around(self.screen, each) for each in (self.element, self.end) if each]
        return Aim(touched=tuple(found), url=self.screen.url, what=what, print=digest([what, self.screen.url, around]))


def fits(action: str) -> Fits:
    return FITS.get(action, lambda each: each.acts)


async def aim(session: Session, order: Order) -> Aimed:
    if order.action == "dialog":
        if (dialog := session.dialog) is None:
            raise Refusal("No dialog is open. If the page shows one of its own, click its buttons.", "LookupError")
        asks = Element("", 0, "dialog", session.hidden(dialog.message), site=session.url)
        return Aimed(session.seen, None, [asks] if order.args.get("accept", True) else [])
    deadline = time.monotonic() + min(PATIENCE_SECONDS, order.seconds / 4)
    while True:
        try:
            return await _aim(session, order, await session.read())
        except (Absent, _Unready):
            if time.monotonic() > deadline:
                raise
        await asyncio.sleep(0.1)


async def reach(session: Session, element: Element, offset: Json = None) -> Json:
    """Scrolls to it if need be."""
    document, key = session.reader.place(element)
    if (spot := await document.ask("point", key, offset)) is None:
        raise _Unready(f"{element.label} has just gone. Look again.", "LookupError")
    if not spot["reached"] and spot["cover"]:
        cover = short(session.hidden(str(spot["cover"])), 120)
        raise _Unready(f'{element.label} is covered by "{cover}". Close or dismiss that first, or wait for it to go.')
    if not spot["reached"]:
        raise _Unready(f"{element.label} is out of view, and scrolling does not reach it. Open what holds it first.")
    return spot


async def _aim(session: Session, order: Order, screen: Screen) -> Aimed:
    action, args, target = order.action, order.args, order.args.get("target") or ""
    if not target.strip() and action not in ("type", "press"):
        raise Refusal("The target is empty. Give a reference from a look, or an element's name.", "ValueError")
    element = resolve(screen, session.refs, target, fits(action)) if target.strip() else screen.focused
    aimed = Aimed(screen, element)
    if element and action != "hover" and any("disabled" in each.states for each in (element, *screen.above(element))):
        raise _Unready(f"{element.label} is disabled. See what the page wants first.")
    if action == "type":
        _check_typing(order, element)
    is_native = bool(element and (element.role == "file" or element.note.startswith("options:")))
    if element and is_native and action == "click":
        verb = "upload" if element.role == "file" else "select"
        raise Refusal(f"A click does nothing to {element.label}. Use the {verb} tool on it.", "ValueError")
    if element and (action in _POINTED or (action in ("select", "upload") and not is_native)):
        await _point(session, aimed, element, args)
    elif element and target and element.role != "file":
        # A person could not type behind a dialog either. Some pages hide the field that takes their keys.
        await reach(session, element) if "focused" not in element.states and element.box.width > 2 else None
    if action == "select" and element:
        role, options = "option" if is_native else "menuitem", args["option"]
        aimed.others += [replace(element, role=role, name=str(it), note="") for it in as_list(options)]
    if action == "drag":
        aimed.end = resolve(screen, session.refs, args["to"]) if args.get("to") else None
        if element and ("password" in element.states or any(each.secret for each in (element, *aimed.others))):
            raise Refusal("Nothing is dragged out of a secret. Type it by its name instead.", "PermissionError")
    if action == "press" or (action == "type" and args.get("submit")):
        await _press(session, aimed, Chord.of(args["key"]) if action == "press" else Chord.of("Enter"))
    return aimed


async def _point(session: Session, aimed: Aimed, element: Element, args: dict[str, Json]) -> None:
    offset = [args.get("x"), args.get("y")]
    aimed.spot = await reach(session, element, None if offset == [None, None] else offset)
    name, screen = element.key.partition(":")[0], aimed.screen
    on_the_way = filter(None, (screen.get(f"{name}:{key}") for key in aimed.spot["keys"]))
    within = {each.key for each in screen.below(element)}
    aimed.others += [each for each in on_the_way if each.acts or each.key in within]
    link = next((each for each in (element, *aimed.others) if each.role == "link"), None)
    if link and re.match("https?:", link.detail) and not is_listed(session.wanted.reach, link.detail):
        raise blocked(link.detail, session.wanted, "That link leads to")


async def _press(session: Session, aimed: Aimed, chord: Chord) -> None:
    element = aimed.element
    if element:
        document, key = session.reader.place(element)
        aimed.others += [each for each in aimed.screen.above(element) if each.acts]
    else:
        document, key = await session.reader.document(session.tab.main_frame), ""
    access = chord.key.lower() if "Alt" in chord.held else ""
    names = await document.ask("pressed", key, chord.key == "Enter", access)
    site = element.site if element else session.tab.url
    aimed.others += [Element("", 0, "button", session.hidden(str(each)), site=site) for each in names]
    if chord.key == "Enter" and element and element.role in ("combobox", "listbox"):
        aimed.others += [replace(element, role="option", name=element.value or "")]


def _check_typing(order: Order, element: Element | None) -> None:
    if element is None:
        raise Refusal("No field has the focus. Name the one to type into.", "LookupError")
    if element.role not in FIELDS or element.note.startswith("options:"):
        verb = "Use the select tool" if element.role in ("combobox", "listbox") else "Name a field"
        raise Refusal(f"{element.label} takes no text. {verb}, or click it, or press keys.", "ValueError")
    if "readonly" in element.states:
        raise Refusal(f"{element.label} is read-only. Click it: it may open something to choose from.")
    if not (password := order.password):
        return
    # A frame that has no address of its own stands for its parent, which can read it anyway.
    if not ((address := address_of(element.site)) and covers(password.sites, *address)):
        here, sites = address[0] if address else "this page", ", ".join(password.sites)
        raise Refusal(
            f"That secret is only for {sites}, and this field is on {here}. Do not sign in here.", "PermissionError"
        )
    if element.site.startswith("http:") and not _is_spelled_out(password.sites, address):
        step = "Open it over https, or have its port named in the secret's `site`."
        raise Refusal(f"This page is not encrypted. {step}", "PermissionError")
    if "password" not in element.states and not password.any_field:
        raise Refusal(
            f"{element.label} is no password field, so it would show the secret. Name another.", "PermissionError"
        )


def _is_spelled_out(sites: tuple[str, ...], address: tuple[str, int]) -> bool:
    is_here = address[0] in ("localhost", "::1") or bool(re.fullmatch(r"127(\.\d+){3}", address[0]))
    return is_here or covers([each for each in sites if each.endswith(f":{address[1]}")], *address)


def _around(screen: Screen, element: Element) -> str:
    """Its form, dialog or row, and as much more as it takes to say what that is about."""
    holder = next((each for each in screen.above(element) if each.role in ("form", "dialog", "row")), element)
    start = screen.place(holder)
    end, found = start + len(screen.below(holder)) + 1, list[str]()

    def said(each: Element) -> str:
        ticks = [state for state in each.states if state in ("checked", "selected", "filled")]
        return "" if each.role in ("timer", "status") else timeless(f"{each.name} {each.value or ''} {' '.join(ticks)}")

    for side in (screen.elements[:start][::-1], screen.elements[end:]):
        room = AROUND
        for each in side:
            if not any(it.role in ("timer", "status", "frame") for it in screen.above(each)):
                found.append(text := said(each).strip())
                if (room := room - len(text)) <= 0:
                    break
    return digest([[*map(said, screen.elements[start:end])], [*filter(None, found)]])


def as_list(given: Json) -> list[Json]:
    return given if isinstance(given, list) else [given]
