"""Windows and their trees, on a pretend Mac."""

from dataclasses import replace

import pytest

from stepwell_host.desktop import Box
from stepwell_host.faults import Fault
from tests.host.macos.accessibility import ERROR, FAILURE, GONE, NO_ANSWER, NULL, RANGE, RECT, Element, Value
from tests.host.macos.metadata import needs_wheels

pytestmark = needs_wheels
FRAME, SPOT = (100, 100, 400, 300), (110, 130, 80, 20)


def button(title, box=SPOT, **more):
    return Element("AXButton", box, Title=title, actions=["AXPress"], **more)


def front(desktop):
    return next(each for each in desktop.windows() if each.id == desktop.active())


def look(mac, desktop, *children, **more):
    mac.window(1, 10, FRAME, "Notes", *children, **more)
    return desktop.tree(front(desktop))


def test_windows_come_front_to_back_with_their_apps_and_without_the_pill(mac, desktop):
    from stepwell_host.macos.windows import PILL_LEVEL

    mac.app(11, "Google Chrome", "com.google.Chrome")
    mac.window(1, 10, FRAME, "Away", showing=False, Minimized=True)
    mac.window(2, 10, FRAME, "Notes")
    mac.window(3, 11, FRAME, "Page", FullScreen=True)
    mac.draw(4, 10, FRAME, showing=False)
    mac.draw(5, 10, FRAME, alpha=0)
    mac.draw(6, 99, SPOT, level=PILL_LEVEL)
    mac.draw(7, 98, SPOT, "Cursor", level=2147483630)
    assert [(e.id, e.app, e.title, e.state, e.aliases) for e in desktop.windows()] == [
        ("3", "google chrome", "Page", "maximized", ("com.google.chrome",)),
        ("2", "textedit", "Notes", "normal", ("com.apple.textedit",)),
        ("1", "textedit", "Away", "minimized", ("com.apple.textedit",)),
    ]
    assert desktop.active() == "3"


def test_windows_with_one_frame_are_told_apart_by_title(mac, desktop):
    for number, title in enumerate(("One", "Two"), 1):
        mac.window(number, 10, FRAME, title, button(title))
    mac.ax.apps[10].has["AXWindows"].reverse()
    assert {each.id: desktop.tree(each)[0].name for each in desktop.windows()} == {"1": "One", "2": "Two"}


def test_a_sheet_is_a_dialog_with_the_keyboard_and_a_tree_of_its_own(mac, desktop):
    save = button("Save")
    mac.window(1, 10, FRAME, "Notes", button("Bold"), Element("AXSheet", (105, 120, 200, 90), save, DefaultButton=save))
    mac.draw(2, 10, (105, 120, 200, 90))
    sheet, window = desktop.windows()
    assert (sheet.kind, sheet.owner, desktop.active()) == ("dialog", "1", "2")
    assert [(each.name, each.states) for each in desktop.tree(sheet)] == [("Save", ("default",))]
    assert [each.name for each in desktop.tree(window)] == ["Bold"]


def test_the_menu_bar_is_the_active_windows_and_an_open_menu_is_a_popup(mac, desktop):
    def item(title, **more):
        return Element("AXMenuItem", (40, 30, 200, 20), Title=title, **more)

    items = [
        item("Save As", MenuItemCmdChar="S", MenuItemCmdModifiers=1),
        item(""),
        item("Erase", MenuItemCmdChar="\b", MenuItemCmdVirtualKey=51, MenuItemCmdModifiers=14),
        item("Wrap", MenuItemMarkChar="✓", Enabled=False),
    ]
    title = Element("AXMenuBarItem", (40, 0, 40, 24), Element("AXMenu", (40, 24, 200, 90), *items), Title="File")
    mac.ax.apps[10].has["AXMenuBar"], mac.ax.hit = Element("AXMenuBar", (0, 0, 800, 24), title), items[0]
    mac.window(1, 10, (0, 400, 90, 90), "Behind")
    mac.window(2, 10, FRAME, "Notes")
    mac.draw(3, 98, (0, 0, 800, 24), "Menubar", level=24)
    mac.draw(4, 10, (40, 24, 200, 90), level=101)
    menu, bar, window, behind = desktop.windows()
    assert [(each.kind, each.owner, each.app) for each in (menu, bar)] == [("popup", "2", "textedit")] * 2
    assert [(e.depth, e.role, e.name) for e in desktop.tree(window)] == [(0, "menubar", ""), (1, "menuitem", "File")]
    assert desktop.tree(behind) == desktop.tree(bar) == []
    assert [(each.name, each.shortcuts, each.states) for each in desktop.tree(menu)] == [
        ("Save As", ("shift+meta+s",), ()),
        ("Erase", ("ctrl+alt+backspace",), ()),
        ("Wrap", (), ("checked", "disabled")),
    ]


def test_a_popover_is_a_popup_and_a_window_that_is_nothing_known_stays_apart(mac, desktop):
    popover = Element("AXPopover", SPOT, done := button("Done"))
    mac.window(1, 10, FRAME, "Notes", popover)
    mac.draw(2, 10, (100, 120, 100, 40))
    mac.draw(3, 10, (600, 0, 100, 40))
    mac.ax.hit = done
    other, popup, window = desktop.windows()
    assert [(each.kind, each.owner) for each in (other, popup)] == [("window", ""), ("popup", "1")]
    assert [[node.name for node in desktop.tree(each)] for each in (other, popup, window)] == [[], ["Done"], []]


def test_the_dock_covers_only_its_strip(mac, desktop):
    mac.app(12, "Dock", "com.apple.dock").has["AXChildren"] = [Element("AXList", (200, 550, 400, 50))]
    mac.app(13, "Clock", "org.example.clock")
    mac.draw(1, 12, (0, 0, 800, 600), level=20)
    mac.draw(2, 12, SPOT, level=21)
    mac.draw(3, 13, (700, 0, 30, 24), level=25)
    assert [each.box for each in desktop.windows()] == [(700, 0, 30, 24), SPOT, (200, 550, 400, 50)]


def test_the_active_window_is_found_where_the_system_does_not_say_or_the_app_has_no_tree(mac, desktop):
    mac.draw(1, 10, FRAME, "Game")
    mac.ax.system_error = NO_ANSWER
    assert desktop.active() == ""
    mac.ax.apps[10].has["AXFrontmost"] = True
    assert desktop.active() == "1"


def test_a_program_that_hangs_is_listed_with_no_tree_and_is_not_active(mac, desktop):
    [node] = look(mac, desktop, first := button("One"))
    window = front(desktop)
    first.error = NO_ANSWER
    assert (desktop.tree(window), desktop.spans(node.key, 0, 1)) == ([], None)
    with pytest.raises(Fault, match="not answering"):
        desktop.press(node.key)
    mac.ax.apps[10].error = NO_ANSWER
    assert desktop.tree(window) == []
    assert ([each.app for each in desktop.windows()], desktop.active()) == (["textedit"], "")
    assert desktop.tree(replace(window, id="404")) == []


def test_a_walk_that_takes_too_long_gives_nothing(mac, desktop, monkeypatch):
    monkeypatch.setattr("stepwell_host.macos.trees._LONGEST_WALK", -1)
    assert look(mac, desktop, button("One")) == []


def test_nodes_have_roles_names_values_and_states(mac, desktop):
    label = Element("AXStaticText", SPOT, Value="Name", Subrole=NULL)
    nodes = look(
        mac,
        desktop,
        Element("AXGroup", FRAME, label, Element("AXTextField", SPOT, TitleUIElement=label, Value="Ada", Focused=True)),
        Element("AXTextArea", SPOT, Value="a\r\nb\u2028c", PlaceholderValue="Body", settable={"AXValue"}),
        Element("AXLink", SPOT, Element("AXStaticText", SPOT, Value="Help"), Description="Help"),
        Element("AXCheckBox", SPOT, Title="Some", Value=2),
        Element("AXRadioButton", SPOT, Subrole="AXTabButton", Title="Tab", Value=1),
        Element("AXToolbar", SPOT, Element("AXSlider", SPOT, Value=0.25), Element("AXImage", SPOT)),
        Element("AXButton", SPOT, Subrole="AXCloseButton", RoleDescription="close button"),
        Element("AXGroup", SPOT, actions=["AXPress"]),
        button("Nowhere", (float("inf"), 0, 10, 10)),
    )
    assert [(e.depth, e.role, e.name, e.value, e.states, e.acts) for e in nodes] == [
        (0, "text", "Name", None, (), False),
        (0, "textbox", "Name", "Ada", ("focused", "readonly"), True),
        (0, "textbox", "Body", "a\nb\nc", ("multiline",), True),
        (0, "link", "Help", None, (), True),
        (0, "checkbox", "Some", None, ("mixed",), True),
        (0, "tab", "Tab", None, ("selected",), True),
        (0, "toolbar", "", None, (), False),
        (1, "slider", "", "0.25", (), True),
        (0, "button", "close button", None, (), True),
        (0, "group", "", None, (), True),
    ]


@pytest.mark.parametrize("subrole", ["AXSecureTextField", Value(ERROR, FAILURE)])
def test_a_password_is_never_asked_for(mac, desktop, subrole):
    field = Element("AXTextField", SPOT, Element("AXStaticText", SPOT, Value="s3cret"), Subrole=subrole, Value="s3cret")
    node, _ = look(mac, desktop, field, Element("AXButton", SPOT, TitleUIElement=field))
    assert (node.password, node.value, desktop.node(node.key), desktop.spans(node.key, 0, 2)) == (
        True,
        None,
        node,
        None,
    )
    assert "AXValue" not in field.asked


def test_only_what_shows_of_a_table_or_a_list_is_read(mac, desktop):
    rows = [Element("AXRow", (100, 90 + 20 * n, 400, 20), Description=f"Row {n}") for n in range(50)]
    table = Element("AXTable", (100, 70, 400, 1020), *rows, VisibleRows=rows[:4], Header=button("Name"))
    listed = Element("AXList", SPOT, rows[40], VisibleChildren=[button("Seen")])
    nodes = look(mac, desktop, Element("AXScrollArea", (100, 120, 400, 30), table), listed)
    assert [each.name for each in nodes] == ["", "Name", "Row 1", "Row 2", "", "Seen"]
    assert nodes[2].box == (100, 120, 400, 10)
    assert not any(each.asked for each in rows[4:])


def test_a_key_lasts_as_long_as_its_element_shows(mac, desktop):
    group = Element("AXGroup", FRAME, one := button("One"), two := button("Two"), three := button("Three"))
    keys = [each.key for each in look(mac, desktop, group)]
    group.has["AXChildren"], two.error = [three, two], GONE
    three.has["AXTitle"] = "Changed"
    assert [(each.key, each.name) for each in desktop.tree(front(desktop))] == [(keys[2], "Changed")]
    assert [getattr(desktop.node(key), "name", None) for key in (*keys, "ax0")] == [None, None, "Changed", None]
    assert not desktop.press(keys[0]) and not desktop.set_value(keys[0], "") and not one.done


def test_a_tree_is_cut_short_and_old_keys_are_forgotten(mac, desktop, monkeypatch):
    monkeypatch.setattr("stepwell_host.macos.trees.MOST_NODES", 2)
    group = Element("AXGroup", FRAME, button("First"))
    [first] = look(mac, desktop, group)
    for _ in range(10):
        group.has["AXChildren"][:0] = [button("New"), button("New")]
        assert len(desktop.tree(front(desktop))) == 2
    assert desktop.node(first.key) is None


def test_spans_count_in_utf_16_and_are_cut_at_lines(mac, desktop):
    def bounds(extent):
        start, length = extent
        return Value(RECT, ((100 + 10 * (start % 6), 100 + 20 * (start // 6)), (10 * length, 20)))

    lines = {"LineForIndex": lambda index: index // 6, "RangeForLine": lambda line: Value(RANGE, (6 * line, 6))}
    area = Element("AXTextArea", FRAME, Value="😀ab\r\ncdef", BoundsForRange=bounds, **lines)
    [node] = look(mac, desktop, area)
    assert desktop.spans(node.key, 1, 3) == [Box(120, 100, 20, 20)]
    assert desktop.spans(node.key, 2, 6) == [Box(130, 100, 30, 20), Box(100, 120, 20, 20)]
    del area.has["AXLineForIndex"]
    assert desktop.spans(node.key, 1, 3) is None
    area.has["AXRole"] = "AXTextField"
    assert desktop.spans(node.key, 1, 3) == [Box(120, 100, 20, 20)]
    area.has["AXValue"] = 12345
    assert desktop.spans(node.key, 1, 3) is None


def test_a_press_that_opens_a_dialog_counts_as_done(mac, desktop):
    opens, off = button("Open"), button("Off", Enabled=False)
    opens.on_action = lambda: NO_ANSWER
    assert [desktop.press(each.key) for each in look(mac, desktop, opens, off)] == [True, False]
    assert (opens.done, opens.timeout, off.done) == ([("AXPress", 0.3)], 0, [])


def test_values_and_the_focus_are_set_where_they_can_be(mac, desktop):
    field, slider = (Element(role, SPOT, settable={"AXValue", "AXFocused"}) for role in ("AXTextField", "AXSlider"))
    text, number, fixed = (each.key for each in look(mac, desktop, field, slider, Element("AXTextField", SPOT)))
    assert desktop.set_value(text, "é😀") and desktop.set_value(number, "2.5") and desktop.focus(text)
    assert not any(desktop.set_value(*each) for each in ((number, "nan"), (number, "high"), (fixed, "x")))
    assert not desktop.focus(fixed)
    assert (field.has["AXValue"], field.has["AXFocused"], slider.has["AXValue"]) == ("é😀", True, 2.5)


def test_a_choice_is_made_from_a_pop_up_button_or_its_menu_is_shut_again(mac, desktop):
    menu = Element("AXMenu", SPOT, red := Element("AXMenuItem", SPOT, Title="Red", actions=["AXPress"]))
    chooser = Element("AXPopUpButton", SPOT, actions=["AXPress"])
    [node] = look(mac, desktop, chooser)
    assert not desktop.set_value(node.key, "Red")
    chooser.on_action = lambda: chooser.has.update(AXChildren=[menu])
    assert not desktop.set_value(node.key, "Blue")
    assert desktop.set_value(node.key, "Red")
    assert [action for each in (menu, red) for action, _ in each.done] == ["AXCancel", "AXPress"]


def test_a_window_is_activated_and_arranged(mac, desktop):
    element = mac.window(1, 10, FRAME, "Notes", CloseButton=(close := button("")))
    [window] = desktop.windows()

    def arranged(how, box=None):
        desktop.arrange(desktop.windows()[0], how, box)
        mac.drawn.clear()
        mac.draw(1, 10, element.has["AXPosition"].held + element.has["AXSize"].held, showing=how != "minimize")
        return [(each.box, each.state) for each in desktop.windows()]

    assert arranged("maximize") == arranged("maximize") == [((0, 0, 800, 600), "maximized")]
    assert arranged("restore") == [(FRAME, "normal")]
    assert arranged("place", Box(-90, 0, 80, 50)) == [((-90, 0, 80, 50), "normal")]
    arranged("close")
    assert close.done
    assert arranged("minimize") == [((-90, 0, 80, 50), "minimized")]
    desktop.activate(window)
    assert (element.has["AXMinimized"], element.has["AXMain"], mac.ax.apps[10].has["AXFrontmost"]) == (
        False,
        True,
        True,
    )
    with pytest.raises(Fault) as raised:
        desktop.activate(replace(window, id="2"))
    assert raised.value.code == "window_vanished"


def test_a_window_with_no_close_button_says_so(mac, desktop):
    mac.window(1, 10, FRAME, "Notes")
    with pytest.raises(Fault, match="does not take `close`"):
        desktop.arrange(front(desktop), "close")
