"""All that an action can set off, which is what the gate's rules are asked about."""

import re
from collections.abc import Iterator, Sequence

from stepwell_bridge.views import Sighting
from stepwell_screens.elements import Element, loosely

MESSAGE_NODES = 30
"""A dialog with more is a form, and asks no one question."""
_BACKS_OUT = re.compile(
    r"no|cancel|close|help|don't .*|keep.*|nein|abbrechen|non|annuler|cancelar|annulla|キャンセル|取消"
)
_PRESSED = ("button", "link", "menuitem", "clickable", "option", "checkbox", "radio", "switch")


def by_keys(sighting: Sighting, chord: str, target: Element | None) -> list[Element]:
    screen, (*modifiers, key) = sighting.screen, chord.split("+")
    focused = target if target and not sighting.window_of(target) else screen.focused
    controls = [each for each in screen.elements if each.role in _PRESSED and "disabled" not in each.states]
    found = [each for each in controls if chord in each.detail.split()]
    is_dialog = bool(sighting.window and sighting.window.kind == "dialog")
    # In an open menu or a question, a bare letter is a mnemonic too.
    if len(key) == 1 and modifiers in ([], ["shift"], ["alt"]) and (modifiers == ["alt"] or not is_field(focused)):
        found += [each for each in controls if {key, f"alt+{key}"} & {*each.detail.split()}]
        found += [it for it in controls if not it.detail and (is_dialog or it.role == "menuitem") and _begins(it, key)]
    if key in ("enter", "space"):
        chosen = [each for each in controls if each.role == "menuitem" and {"selected", "focused"} & {*each.states}]
        found += chosen or [each for each in [focused] if each and each.role in _PRESSED]
        if key == "enter" and not found and not (focused and "multiline" in focused.states and not modifiers):
            # Where nothing says which is the default, any may be.
            unknown = [each for each in controls if each.role in ("button", "clickable")]
            is_small = is_dialog or len(screen.elements) <= MESSAGE_NODES
            found += [each for each in controls if "default" in each.states] or unknown * is_small
    return [*dict.fromkeys(found)]


def by_text(sighting: Sighting, text: str, target: Element | None) -> Iterator[Element]:
    """Outside a field, each character is a key."""
    focused = target if target and not sighting.window_of(target) else sighting.screen.focused
    for character in dict.fromkeys(text.lower()):
        if character in "\r\n" or not is_field(focused):
            key = {"\r": "enter", "\n": "enter", " ": "space", "+": "plus"}.get(character, character)
            yield from by_keys(sighting, key, target)


def question(sighting: Sighting, pressed: Sequence[Element]) -> str:
    """What a dialog asks, if one of these agrees to it. "Yes" says nothing by itself."""
    window, elements = sighting.window, sighting.screen.elements
    agrees = any(it.role in ("button", "clickable") and not _BACKS_OUT.fullmatch(loosely(it.name)) for it in pressed)
    if not (agrees and window and window.kind == "dialog" and len(sighting.view.nodes) <= MESSAGE_NODES):
        return ""
    return " ".join([window.title, *(each.name for each in elements if each.role in ("text", "heading"))]).strip()[:500]


def is_field(element: Element | None) -> bool:
    return bool(element and element.role in ("textbox", "combobox", "spinbutton", "document", "terminal", "cell"))


def _begins(element: Element, key: str) -> bool:
    return loosely(element.name).startswith(key)
