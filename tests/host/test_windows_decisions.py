"""What the Windows adapter makes of answers that Wine never gives."""

import shutil
import struct
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from stepwell_host.desktop import Box
from stepwell_host.faults import Fault
from stepwell_host.keys import MODIFIERS, NAMED
from stepwell_host.windows import frames, inputs, parts, programs, remote, session, shells
from tests.desktops import needs

OPEN = session.Session(interactive=True, connected=True, locked=False, desktop="Default", input_desktop="Default")


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({}, None),
        ({"locked": True}, "screen_locked"),
        ({"connected": False}, "screen_locked"),
        ({"input_desktop": "Screen-saver"}, "screen_locked"),
        ({"interactive": False, "connected": False, "input_desktop": None}, "permission_missing"),
    ],
)
def test_each_state_of_a_session_has_its_fault(change, code):
    assert getattr(session.obstacle(replace(OPEN, **change)), "code", None) == code


def test_only_a_session_that_says_it_is_locked_is():
    def info(flags):
        return struct.pack("<I4xIii", 1, 0, 0, flags) + bytes(200)

    assert [session.says_locked(each) for each in (info(0), info(1), info(-1), b"")] == [True, False, False, False]


def test_a_higher_or_unknown_integrity_level_is_elevated():
    low, medium, high = 0x1000, 0x2000, 0x3000
    assert [session.outranks(each, medium) for each in (low, medium, high, None)] == [False, False, True, True]
    assert not session.outranks(high, high)


def test_every_pixel_of_displays_left_of_and_above_the_main_one_is_reached():
    plane = Box(-3840, -1080, 3840 + 2560 + 1366, 2520)
    for x in range(plane.x, plane.x + plane.width):
        y = plane.y + x % plane.height
        across, down = inputs.normalised(x, y, plane)
        assert max(across, down) <= 65535
        assert (plane.x + (across * plane.width >> 16), plane.y + (down * plane.height >> 16)) == (x, y)


def test_swapped_buttons_are_swapped_back():
    assert [inputs.button_flag("left", down, swapped=True) for down in (True, False)] == [8, 16]
    assert inputs.button_flag("right", True, swapped=True) == inputs.button_flag("left", True, swapped=False) == 2


def test_every_named_key_has_a_code_of_its_own():
    assert inputs.CODES.keys() == {*MODIFIERS, *NAMED} - {"plus"}
    assert len(set(inputs.CODES.values())) == len(inputs.CODES)


def test_a_browsers_menu_is_a_popup_and_the_taskbar_is_not():
    bare = frames.WS_POPUP, frames.WS_EX_TOOLWINDOW
    assert frames.kind_of("Chrome_WidgetWin_1", *bare, owned=True) == "popup"
    assert frames.kind_of("Shell_TrayWnd", *bare, owned=False) == "window"


def test_chords_are_read_as_menus_write_them():
    assert parts.captioned("&Delete && go\tStrg+Entf") == ("Delete & go", ("alt+d", "ctrl+delete"))
    assert parts.shortcuts("Ctrl++", "Alt, H, V", "") == ("ctrl+plus",)


def test_a_32_bit_program_gets_narrow_pointers():
    assert [remote.layout("IPi", narrow).size for narrow in (True, False)] == [12, 20]


def test_a_start_menu_app_is_found_by_its_whole_name():
    listed = '[{"Name": "Calculator", "AppID": "Microsoft.WindowsCalculator_8wekyb3d8bbwe!App"}]'
    assert programs.start_app("calculator", listed) == "Microsoft.WindowsCalculator_8wekyb3d8bbwe!App"
    assert programs.start_app("calc", listed) is programs.start_app("calculator", "") is None


def test_a_command_too_long_for_windows_is_refused():
    with pytest.raises(Fault, match="too long"):
        shells.powershell(Path("pwsh"), "x" * 30_000)


@needs("pwsh")
@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "status", "out", "errors"),
    [
        ("'é日本😀 \"q\"' # said", 0, 'é日本😀 "q"', ""),
        ("[pscustomobject]@{a=1}", 0, "a\n-\n1", ""),
        ("sh -c 'exit 5'", 5, "", ""),
        ("exit 7", 7, "", ""),
        ("Write-Error boom", 1, "", "boom"),
        ("if (", 1, "", "Missing closing"),
    ],
)
def test_powershell_gives_utf_8_plain_errors_and_the_real_status(command, status, out, errors, monkeypatch):
    monkeypatch.setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
    done = subprocess.run(shells.powershell(shutil.which("pwsh"), command), input="", capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (status, out)
    assert errors in done.stderr and "CLIXML" not in done.stderr and "\x1b" not in done.stderr
