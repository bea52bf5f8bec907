"""Input, pictures, permissions and the pill, on a pretend Mac."""

import io
import platform
import runpy
import subprocess
import sys
import threading
from contextlib import redirect_stdout
from dataclasses import replace

import pytest
from PIL import Image

from stepwell_host import macos
from stepwell_host.desktop import Box, Display, Window
from stepwell_host.faults import Fault
from stepwell_host.keys import MODIFIERS, NAMED
from tests.host.macos.fakes import COMMAND, RUSSIAN, SHIFT, Object, colour
from tests.host.macos.metadata import needs_wheels

pytestmark = [needs_wheels, pytest.mark.filterwarnings("ignore:.*found in sys.modules")]
CONTROL, OPTION = 1 << 18, 1 << 19


def refusal(call, *given):
    with pytest.raises(Fault) as raised:
        call(*given)
    return raised.value.code


@pytest.fixture
def ran(monkeypatch):
    """The commands that were run. The layout's reader runs within this process, where the pretend Mac is."""
    commands = []

    def run(command, **_):
        commands.append(command)
        with redirect_stdout(io.StringIO()) as said:
            runpy.run_module(command[-1], run_name="__main__") if "-m" in command else print("https://example.com/é")
        return subprocess.CompletedProcess(command, 0, said.getvalue().encode())

    monkeypatch.setattr(subprocess, "run", run)
    return commands


def tap(desktop, *keys):
    with desktop.steady():
        for key in keys:
            desktop.key(key, True)
        for key in reversed(keys):
            desktop.key(key, False)


def test_a_click_lands_where_the_pointer_was_sent_and_a_move_with_a_button_down_drags(mac, desktop):
    desktop.move(-40, 30)
    desktop.button("left", True, 2)
    desktop.move(50, 60)
    desktop.button("left", False, 2)
    desktop.flush()
    desktop.button("right", True)
    assert [(each.kind, each.place, each.fields.get(1)) for each in mac.posted] == [
        (5, (-40, 30), None),
        (1, (-40, 30), 2),
        (6, (50, 60), None),
        (2, (50, 60), 2),
        (3, desktop.pointer(), 1),
    ]


def test_the_wheel_turns_a_notch_at_a_time(mac, desktop):
    desktop.wheel(-1, 2)
    assert [each.kind for each in mac.posted] == [("wheel", -3, 3), ("wheel", -3, 0)]


def test_held_modifiers_are_on_later_events_until_the_desktop_closes(mac, desktop):
    desktop.key("meta", True)
    desktop.key("shift", True)
    assert desktop.modifiers() == {"meta", "shift"}
    desktop.button("left", True)
    desktop.close()
    both = COMMAND | SHIFT
    assert [(each.kind, each.flags) for each in mac.posted] == [
        *(("down", COMMAND), ("down", both), (1, both)),
        *(("up", COMMAND), ("up", 0), (2, 0)),
    ]


def test_characters_are_keys_of_the_current_layout(mac, desktop, ran):
    for keys in (("meta", "a"), ("1",), ("plus",)):
        tap(desktop, *keys)
    mac.layout = RUSSIAN
    tap(desktop, "ctrl", "c")
    downs = [(each.code, each.flags) for each in mac.posted if each.kind == "down" and each.code < 55]
    assert downs == [(12, COMMAND), (18, SHIFT), (44, SHIFT), (8, CONTROL)]
    assert len(ran) == 2
    assert refusal(desktop.key, "c", True) == "unsupported"


def test_a_key_comes_up_as_it_went_down_though_the_layout_has_changed(mac, desktop, ran):
    desktop.key("a", True)
    mac.layout = RUSSIAN
    desktop.key("a", False)
    assert [each.code for each in mac.posted] == [12, 12]


def test_each_named_key_that_a_mac_has_is_a_key_of_its_own(mac, desktop, ran):
    lacking = ("printscreen", "f21", "f22", "f23", "f24")
    names = [each for each in (*MODIFIERS, *NAMED) if each not in lacking]
    for name in names:
        desktop.key(name, False)
    assert len({each.code for each in mac.posted}) == len(names)
    assert {refusal(desktop.key, each, True) for each in lacking} == {"unsupported"}


def test_with_no_layout_text_is_still_typed_and_no_key_is_guessed(mac, desktop, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/bin/false")
    with desktop.steady():
        desktop.write("é")
        desktop.write("😀")
    assert refusal(desktop.key, "a", True) == "host_fault"
    assert [(each.text, each.flags) for each in mac.posted] == [((1, "é"), 0)] * 2 + [((2, "😀"), 0)] * 2


def test_displays_are_in_points_with_the_main_one_first_and_no_mirror(mac, desktop):
    mac.screens[3] = ((0, 0, 800, 600), 1)
    assert desktop.displays() == [Display(Box(0, 0, 800, 600), 2), Display(Box(-100, -20, 100, 80), 1)]


def test_a_picture_is_in_pixels_and_may_span_displays(mac, desktop):
    picture = desktop.capture(Box(-10, -5, 31, 20))
    assert (picture.mode, picture.size) == ("RGB", (62, 40))
    assert picture.getpixel((61, 39)) == colour(20, 14)
    assert picture.getpixel((20, 10)) == colour(0, 0)
    assert picture.getpixel((0, 0)) == colour(-10, -5)
    assert picture.getpixel((40, 4)) == (0, 0, 0)
    assert desktop.capture(Box(-50, 0, 9, 7)).size == (9, 7)


def test_a_picture_has_neither_the_pill_nor_the_pointer(mac, desktop):
    macos.open_overlay()
    [level], [title] = (mac.made["NSPanel"].got[each] for each in ("setLevel_", "setTitle_"))
    pill = Object("SCWindow", windowLayer=level, title=title)
    mac.shareable += [Object("SCWindow", windowLayer=0, title=title), pill]
    desktop.capture(Box(0, 0, 4, 4))
    assert mac.made["SCContentFilter"].got["initWithDisplay_excludingWindows_"][1] == [pill]
    assert mac.made["SCStreamConfiguration"].got["setShowsCursor_"] == (False,)


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"recording": False}, "permission_missing"),
        ({"refusal": -3801}, "permission_missing"),
        ({"refusal": -3811}, "host_fault"),
        ({"refusal": "silence"}, "host_fault"),
        ({"bits": 64}, "unsupported"),
        ({"screens": {}}, "bad_command"),
        ({"screens": {7: ((0, 0, 9, 9), 1)}}, "host_fault"),
    ],
)
def test_a_capture_that_fails_says_why(mac, desktop, monkeypatch, change, code):
    if "silence" in change.values():
        monkeypatch.setattr("stepwell_host.macos.pictures._PATIENCE", 0)
    vars(mac).update(change)
    assert refusal(desktop.capture, Box(0, 0, 4, 4)) == code


def test_a_locked_screen_and_a_missing_permission_are_told_apart(mac, desktop):
    desktop.check()
    mac.ax.trusted = False
    assert refusal(desktop.check) == "permission_missing"
    for session in (mac.session | {"CGSSessionScreenIsLocked": True}, {"kCGSSessionOnConsoleKey": False}, None):
        mac.session = session
        assert refusal(desktop.check) == "screen_locked"
    assert refusal(macos.open_desktop) == "unsupported"


def test_each_missing_permission_comes_with_its_fix(mac, desktop):
    assert all(each.ok for each in desktop.capabilities())
    mac.ax.trusted, mac.recording, mac.consents = False, False, {b"com.google.Chrome": -1743, b"com.apple.Safari": 0}
    mac.session["kCGSSessionSecureInputPID"] = 42
    fixes = {each.name: each.fix for each in desktop.capabilities() if not each.ok}
    assert all("Privacy & Security > Accessibility" in fixes[each] for each in ("windows", "tree", "input"))
    assert "> Screen & System Audio Recording" in fixes["capture"]
    assert "> Automation, and turn on Google Chrome under" in fixes["automation"]
    assert "Secure Keyboard Entry" in fixes["secure_input"]


def test_a_browser_that_hangs_does_not_hang_the_report(mac, desktop, monkeypatch):
    monkeypatch.setattr("stepwell_host.macos.permissions._PATIENCE", 0)
    woken = threading.Event()
    monkeypatch.setattr(mac, "consents", type("Hung", (), {"items": lambda: woken.wait() and ()}))
    before = set(threading.enumerate())
    assert [each.name for each in desktop.capabilities() if not each.ok] == ["automation"]
    asking = set(threading.enumerate()) - before
    woken.set()
    for each in asking:
        each.join()


def test_an_old_macos_or_a_broken_pyobjc_is_refused(mac, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "Quartz", None)
        assert refusal(macos.open_desktop) == "unsupported"
        patch.undo()
        patch.setattr(platform, "mac_ver", lambda: ("13.6", (), ""))
        assert refusal(macos.open_desktop) == "unsupported"


def test_the_clipboard_holds_text_and_hides_what_is_concealed(mac, desktop):
    assert desktop.clipboard() == ""
    desktop.set_clipboard("é😀")
    assert desktop.clipboard() == "é😀"
    mac.board["org.nspasteboard.ConcealedType"] = ""
    assert desktop.clipboard() is None
    mac.pasteboard.answers["setString_forType_"] = False
    assert refusal(desktop.set_clipboard, "x") == "host_fault"


def test_only_an_installed_app_is_launched(mac, desktop):
    mac.installed["/tmp/Other.app"] = "/tmp/Other.app"
    assert desktop.launcher("TextEdit", ["a b.txt"]) == ["/usr/bin/open", "-a", "/Applications/TextEdit.app", "a b.txt"]
    assert desktop.launcher("chrome", ["about:blank"], ["--guest"])[2:] == [
        *("/Applications/Chrome.app", "-n", "--args", "--guest", "about:blank")
    ]
    assert desktop.launcher("Nothing", []) is desktop.launcher("/tmp/Other.app", []) is None
    assert refusal(desktop.launcher, "TextEdit", ["-b", "com.apple.Terminal"]) == "bad_command"


def test_a_pages_title_never_becomes_part_of_a_script(desktop, ran, monkeypatch):
    title = '-e " & quit & "'
    window = Window("7", "google chrome", 1, title, Box(-90, 0, 50, 40), aliases=("com.google.chrome",))
    assert desktop.address(window) == "https://example.com/é"
    assert desktop.address(replace(window, aliases=("com.apple.textedit",))) == ""
    [[_, _, script, *given]] = ran
    assert given == ["7", "-90", "0", "-40", "40", title]
    assert '"com.google.Chrome"' in script and "quit" not in script

    def refuse(command, **_):
        raise subprocess.CalledProcessError(1, command)

    monkeypatch.setattr(subprocess, "run", refuse)
    assert desktop.address(window) == ""


def test_a_command_reaches_zsh_as_one_argument(desktop):
    assert macos.shell("-x; echo 'a b'")[-5:] == ["/bin/zsh", "-l", "-c", "--", "-x; echo 'a b'"]


def test_the_sample_has_a_focused_field_and_ends_with_its_window(mac, desktop, monkeypatch, tmp_path):
    *_, module, title = desktop.sample("Try me", tmp_path)
    monkeypatch.setattr(sys, "argv", [module, title])
    mac.queue.append(Object("NSEvent"))
    runpy.run_module(module, run_name="__main__")
    window = mac.made["NSWindow"].got
    assert (window["setTitle_"], window["makeFirstResponder_"]) == (("Try me",), (mac.made["NSTextField"],))
    assert not mac.queue


def test_the_pill_is_placed_from_the_top_left_and_takes_no_input(mac):
    overlay = macos.open_overlay()
    overlay.show(Image.new("RGBA", (200, 60), (1, 2, 3, 4)), Box(-90, 10, 100, 30))
    panel = mac.made["NSPanel"].got
    assert panel["setFrame_display_"] == (((-90, 560), (100, 30)), True)
    assert Image.open(io.BytesIO(mac.made["NSImage"].got["initWithData_"][0])).getpixel((199, 59)) == (1, 2, 3, 4)
    assert (panel["setIgnoresMouseEvents_"], panel["setSharingType_"]) == ((True,), (0,))
    assert panel["initWithContentRect_styleMask_backing_defer_"][1] == 1 << 7
    overlay.hide()
    assert "orderOut_" in panel


def test_the_hotkey_is_heard_by_the_layout_even_while_other_modifiers_are_held(mac):
    overlay, heard = macos.open_overlay(), []
    overlay.watch(("ctrl", "alt", "q"), lambda: heard.append(True))
    for code, flags, times in ((12, CONTROL | OPTION, 0), (0, CONTROL, 0), (0, CONTROL | OPTION | SHIFT, 1)):
        mac.queue.append(Object("NSEvent", keyCode=code, modifierFlags=flags, isARepeat=False))
        overlay.wait(0)
        assert len(heard) == times


def test_a_hotkey_that_would_not_be_heard_is_refused(mac):
    overlay = macos.open_overlay()
    assert refusal(overlay.watch, ("ctrl", "alt"), print) == "bad_command"
    mac.classes["NSEvent"]["addGlobalMonitorForEventsMatchingMask_handler_"] = None
    assert refusal(overlay.watch, ("ctrl", "escape"), print) == "unsupported"
    mac.ax.trusted = False
    assert refusal(overlay.watch, ("ctrl", "escape"), print) == "permission_missing"
