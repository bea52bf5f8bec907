"""What one Accessibility element is, in the words that all adapters share."""

import re
from typing import NamedTuple

from stepwell_host.desktop import LONGEST_VALUE, Box, Node, Role, State
from stepwell_host.macos import elements
from stepwell_host.macos.elements import Attributes
from stepwell_host.macos.frameworks import AX, Native
from stepwell_host.macos.layout import CODES

LINE_BREAK = re.compile("\r\n|[\r\u2028\u2029]")
ROLES: dict[str, Role] = {
    AX.kAXButtonRole: "button",
    AX.kAXMenuButtonRole: "button",
    AX.kAXDisclosureTriangleRole: "button",
    AX.kAXColorWellRole: "button",
    AX.kAXDockItemRole: "button",
    AX.kAXCheckBoxRole: "checkbox",
    AX.kAXRadioButtonRole: "radio",
    AX.kAXTextFieldRole: "textbox",
    AX.kAXTextAreaRole: "textbox",
    AX.kAXDateFieldRole: "textbox",
    AX.kAXSecureTextFieldSubrole: "textbox",
    AX.kAXIncrementorRole: "spinbutton",
    AX.kAXSliderRole: "slider",
    AX.kAXComboBoxRole: "combobox",
    AX.kAXPopUpButtonRole: "combobox",
    AX.kAXListRole: "listbox",
    AX.kAXMenuBarRole: "menubar",
    AX.kAXMenuBarItemRole: "menuitem",
    AX.kAXMenuItemRole: "menuitem",
    AX.kAXOutlineRole: "tree",
    AX.kAXOutlineRowSubrole: "treeitem",
    AX.kAXTableRole: "table",
    AX.kAXRowRole: "row",
    AX.kAXCellRole: "cell",
    AX.kAXToolbarRole: "toolbar",
    AX.kAXSheetRole: "dialog",
    AX.kAXPopoverRole: "dialog",
    AX.kAXStaticTextRole: "text",
    AX.kAXImageRole: "img",
    AX.kAXProgressIndicatorRole: "progressbar",
    AX.kAXBusyIndicatorRole: "progressbar",
    AX.kAXLevelIndicatorRole: "progressbar",
    AX.kAXScrollBarRole: "scrollbar",
    AX.kAXLayoutAreaRole: "canvas",
    AX.kAXSwitchSubrole: "switch",
    "AXLink": "link",
    "AXHeading": "heading",
    "AXTabButton": "tab",
    "AXWebArea": "document",
}
"""By role or by subrole."""
_TOGGLES = ("checkbox", "radio", "switch", "tab")
_FIELDS = ("textbox", "combobox", "slider", "spinbutton", "progressbar")
_ACTING = (*_TOGGLES, "textbox", "combobox", "slider", "spinbutton", "button", "link", "menuitem", "treeitem", "row")
_NAMES = (AX.kAXTitleAttribute, AX.kAXDescriptionAttribute)
# Neither the value, which may be a password, nor the children, which may be a million rows.
_FIRST = (
    *(AX.kAXRoleAttribute, AX.kAXSubroleAttribute, *elements.FRAME, *_NAMES, AX.kAXTitleUIElementAttribute),
    *(AX.kAXPlaceholderValueAttribute, AX.kAXEnabledAttribute, AX.kAXFocusedAttribute, AX.kAXSelectedAttribute),
    *(AX.kAXExpandedAttribute, AX.kAXDisclosingAttribute, AX.kAXDefaultButtonAttribute, AX.kAXMinimizedAttribute),
)
_KEYS = {code: name for name, code in CODES.items()}


class Seen(NamedTuple):
    element: Native
    found: Attributes

    @property
    def kind(self) -> str:
        return str(self.found.get(AX.kAXRoleAttribute, ""))

    @property
    def role(self) -> Role:
        return ROLES.get(self.found.get(AX.kAXSubroleAttribute, "")) or ROLES.get(self.kind, "group")

    @property
    def password(self) -> bool:
        """A field that fails to say which sort it is counts as one."""
        unknown = self.role == "textbox" and AX.kAXSubroleAttribute in self.found.get(elements.UNREADABLE, ())
        return unknown or AX.kAXSecureTextFieldSubrole in (self.kind, self.found.get(AX.kAXSubroleAttribute))


def see(element: Native) -> Seen:
    return Seen(element, elements.read(element, *_FIRST))


def children(seen: Seen) -> list[Native]:
    if seen.password or seen.role in ("text", "scrollbar", "slider", "menuitem"):
        return []
    if seen.role in ("table", "tree"):
        found = elements.read(seen.element, AX.kAXHeaderAttribute, AX.kAXVisibleRowsAttribute)
        if AX.kAXVisibleRowsAttribute in found:
            header = [found[AX.kAXHeaderAttribute]] if AX.kAXHeaderAttribute in found else []
            return [*header, *found[AX.kAXVisibleRowsAttribute]]
    if seen.role == "listbox" and (showing := elements.several(seen.element, AX.kAXVisibleChildrenAttribute)):
        return showing
    return elements.several(seen.element, AX.kAXChildrenAttribute)


def describe(seen: Seen, box: Box, default: bool) -> Node | None:
    """With no key and no depth. None for a bare container or a separator."""
    role, name = seen.role, _name(seen)
    raw = None
    if role in (*_TOGGLES, *_FIELDS, "text") and not seen.password:
        raw = elements.one(seen.element, AX.kAXValueAttribute)
    if role == "text":
        name = _text(raw) or name
    acts = role in _ACTING or (role in ("group", "img") and AX.kAXPressAction in elements.actions(seen.element))
    if not name and (role in ("text", "menuitem") or (role in ("group", "img") and not acts)):
        return None
    ticked, shortcuts = _menu_item(seen.element) if seen.kind == AX.kAXMenuItemRole else (False, ())
    opened = seen.found.get(AX.kAXDisclosingAttribute, seen.found.get(AX.kAXExpandedAttribute))
    states: dict[State, object] = {
        "focused": seen.found.get(AX.kAXFocusedAttribute),
        "checked": ticked or (role in _TOGGLES and role != "tab" and raw == 1),
        "mixed": role == "checkbox" and raw == 2,
        "selected": seen.found.get(AX.kAXSelectedAttribute) or (role == "tab" and raw == 1),
        "expanded": opened,
        "collapsed": role in ("treeitem", "combobox") and opened is not None and not opened,
        "disabled": not seen.found.get(AX.kAXEnabledAttribute, True),
        "readonly": role == "textbox" and not elements.settable(seen.element, AX.kAXValueAttribute),
        "multiline": seen.kind == AX.kAXTextAreaRole,
        "default": default,
    }
    value = _text(raw) if role in _FIELDS and raw is not None else None
    held = tuple(state for state, so in states.items() if so)
    return Node("", 0, role, name, box, value, held, acts, seen.password, shortcuts)


def _text(raw: object) -> str:
    if isinstance(raw, int | float):
        return f"{raw:.12g}"
    return LINE_BREAK.sub("\n", str(raw))[:LONGEST_VALUE] if isinstance(raw, str) else ""


def _name(seen: Seen) -> str:
    for each in _NAMES:
        if name := _text(seen.found.get(each)):
            return name
    label = seen.found.get(AX.kAXTitleUIElementAttribute)
    if label is not None and elements.one(label, AX.kAXRoleAttribute) == AX.kAXStaticTextRole:
        return _text(elements.one(label, AX.kAXValueAttribute))
    if seen.role == "button" and seen.found.get(AX.kAXSubroleAttribute):
        # Such as "close button", in a title bar.
        return _text(elements.one(seen.element, AX.kAXRoleDescriptionAttribute))
    return _text(seen.found.get(AX.kAXPlaceholderValueAttribute))


def _menu_item(element: Native) -> tuple[bool, tuple[str, ...]]:
    """Whether it is ticked, and its key equivalent."""
    names = (
        AX.kAXMenuItemMarkCharAttribute,
        AX.kAXMenuItemCmdCharAttribute,
        AX.kAXMenuItemCmdVirtualKeyAttribute,
        AX.kAXMenuItemCmdModifiersAttribute,
    )
    found = elements.read(element, *names)
    mark, character, code, mask = (found.get(each) for each in names)
    key, mask = _KEYS.get(code or -1) or _text(character).lower(), mask or 0
    held = {
        "ctrl": mask & AX.kAXMenuItemModifierControl,
        "alt": mask & AX.kAXMenuItemModifierOption,
        "shift": mask & AX.kAXMenuItemModifierShift,
        "meta": not mask & AX.kAXMenuItemModifierNoCommand,
    }
    chord = "+".join([*(name for name, so in held.items() if so), {"+": "plus", " ": "space"}.get(key, key)])
    return bool(mark), (chord,) if key else ()
