"""What a UI Automation element's properties make of it. Names are those of UIAutomationClient.h, without affixes."""

from collections.abc import Mapping
from typing import Any

from stepwell_host.desktop import Box, Node, Role
from stepwell_host.windows.parts import shortcuts, states

PREFIX = "uia:"
CACHED = {
    "RuntimeId": 30000, "BoundingRectangle": 30001, "ControlType": 30003, "Name": 30005, "AcceleratorKey": 30006,
    "AccessKey": 30007, "HasKeyboardFocus": 30008, "IsKeyboardFocusable": 30009, "IsEnabled": 30010,
    "IsPassword": 30019, "NativeWindowHandle": 30020, "IsOffscreen": 30022,
    "IsExpandCollapsePatternAvailable": 30028, "IsInvokePatternAvailable": 30031,
    "IsRangeValuePatternAvailable": 30033, "IsSelectionItemPatternAvailable": 30036, "IsTextPatternAvailable": 30040,
    "IsTogglePatternAvailable": 30041, "IsValuePatternAvailable": 30043, "ValueIsReadOnly": 30046,
    "RangeValueValue": 30047, "ExpandCollapseExpandCollapseState": 30070, "SelectionItemIsSelected": 30079,
    "ToggleToggleState": 30086, "LegacyIAccessibleState": 30096,
}  # fmt: skip
PROPERTIES = CACHED | {"ValueValue": 30045}
"""A value is not cached, so that a password's is never asked for."""
PATTERNS = {
    "Invoke": 10000, "Value": 10002, "RangeValue": 10003, "ExpandCollapse": 10005, "SelectionItem": 10010,
    "Text": 10014, "Toggle": 10015,
}  # fmt: skip
CONTROL_TYPES: dict[int, tuple[str, Role]] = {
    50000: ("Button", "button"), 50001: ("Calendar", "table"), 50002: ("CheckBox", "checkbox"),
    50003: ("ComboBox", "combobox"), 50004: ("Edit", "textbox"), 50005: ("Hyperlink", "link"), 50006: ("Image", "img"),
    50007: ("ListItem", "listitem"), 50008: ("List", "listbox"), 50009: ("Menu", "menu"), 50010: ("MenuBar", "menubar"),
    50011: ("MenuItem", "menuitem"), 50012: ("ProgressBar", "progressbar"), 50013: ("RadioButton", "radio"),
    50014: ("ScrollBar", "scrollbar"), 50015: ("Slider", "slider"), 50016: ("Spinner", "spinbutton"),
    50017: ("StatusBar", "status"), 50019: ("TabItem", "tab"), 50020: ("Text", "text"), 50021: ("ToolBar", "toolbar"),
    50022: ("ToolTip", "text"), 50023: ("Tree", "tree"), 50024: ("TreeItem", "treeitem"), 50028: ("DataGrid", "table"),
    50029: ("DataItem", "cell"), 50030: ("Document", "document"), 50031: ("SplitButton", "button"),
    50032: ("Window", "dialog"), 50034: ("Header", "row"), 50035: ("HeaderItem", "cell"), 50036: ("Table", "table"),
}  # fmt: skip
"""Any other is a group."""
ToggleState_On, ToggleState_Indeterminate = 1, 2
ExpandCollapseState_Collapsed, ExpandCollapseState_LeafNode, STATE_SYSTEM_DEFAULT = 0, 3, 0x100
_ACTING = ("button", "link", "checkbox", "radio", "textbox", "combobox", "slider", "spinbutton", "menuitem", "tab")

Facts = Mapping[str, Any]
"""`CACHED`, by name. A pattern's properties mean nothing where the element lacks that pattern."""


def has(facts: Facts, pattern: str) -> bool:
    return bool(facts[f"Is{pattern}PatternAvailable"])


def opens(facts: Facts) -> bool:
    return has(facts, "ExpandCollapse") and facts["ExpandCollapseExpandCollapseState"] != ExpandCollapseState_LeafNode


def closed(facts: Facts) -> bool:
    return opens(facts) and facts["ExpandCollapseExpandCollapseState"] == ExpandCollapseState_Collapsed


def writable(facts: Facts) -> bool:
    return has(facts, "Value") and not facts["ValueIsReadOnly"]


def key_of(facts: Facts) -> str:
    """Empty for an element that has no identity."""
    return PREFIX + ".".join(map(str, facts["RuntimeId"])) if facts["RuntimeId"] else ""


def role_of(facts: Facts) -> Role:
    if facts["IsPassword"]:
        return "textbox"
    role = CONTROL_TYPES[facts["ControlType"]][1] if facts["ControlType"] in CONTROL_TYPES else "group"
    return "textbox" if role == "document" and writable(facts) else role


def pressing(facts: Facts) -> tuple[str, str] | None:
    """The pattern and the method that do what one click would."""
    role = role_of(facts)
    ways = {
        "Toggle": "Toggle",
        "Invoke": "Invoke",
        "SelectionItem": "Select",
        "ExpandCollapse": "Expand" if closed(facts) else "Collapse",
    }
    # To invoke a file in a list is to open it, which takes two clicks.
    first = ["SelectionItem"] * (role in ("listitem", "treeitem", "cell", "tab", "radio"))
    first += ["ExpandCollapse"] * (role in ("menuitem", "combobox"))
    usable = (each for each in (*first, *ways) if (opens(facts) if each == "ExpandCollapse" else has(facts, each)))
    return next(((each, ways[each]) for each in usable), None)


def described(facts: Facts, key: str, depth: int, seen: Box) -> Node | None:
    """Without its value. None for what is out of sight, or is a bare container."""
    edges = facts["BoundingRectangle"]
    if facts["IsOffscreen"] or not edges or not all(abs(each) < 2**31 for each in edges):
        return None
    role, name = role_of(facts), str(facts["Name"] or "").strip()
    acts = role in _ACTING or bool(pressing(facts)) or writable(facts)
    acts = acts or (role == "document" and bool(facts["IsKeyboardFocusable"]))
    box = Box(*map(round, edges)).within(seen)
    if not box or (role in ("group", "text", "img", "dialog") and not (name or acts or has(facts, "Value"))):
        return None
    toggle = facts["ToggleToggleState"] if has(facts, "Toggle") else None
    selected = has(facts, "SelectionItem") and facts["SelectionItemIsSelected"]
    held = states(
        focused=facts["HasKeyboardFocus"],
        checked=toggle == ToggleState_On or (selected and role == "radio"),
        mixed=toggle == ToggleState_Indeterminate,
        selected=selected and role != "radio",
        expanded=opens(facts) and not closed(facts),
        collapsed=closed(facts),
        disabled=not facts["IsEnabled"],
        readonly=role == "textbox" and has(facts, "Value") and not writable(facts),
        multiline=role == "textbox" and CONTROL_TYPES.get(facts["ControlType"], ("",))[0] == "Document",
        default=role == "button" and (facts["LegacyIAccessibleState"] or 0) & STATE_SYSTEM_DEFAULT,
    )
    chords = shortcuts(facts["AccessKey"], facts["AcceleratorKey"])
    return Node(key, depth, role, name, box, None, held, acts, bool(facts["IsPassword"]), chords)
