"""Starting apps, and asking browsers through AppleScript."""

import subprocess
from collections.abc import Sequence

from stepwell_host.desktop import Window
from stepwell_host.faults import Fault
from stepwell_host.macos.frameworks import AppKit

_SAFARI, _CHROME, _EDGE = "com.apple.Safari", "com.google.Chrome", "com.microsoft.edgemac"
BROWSERS = {_SAFARI: "Safari", _CHROME: "Google Chrome", _EDGE: "Microsoft Edge"}
_SHORT_NAMES = {"chrome": _CHROME, "google-chrome": _CHROME, "edge": _EDGE, "msedge": _EDGE}

# Each is given a window's number, its four edges and its title. Only Safari numbers its windows as the system does.
_BY_NUMBER = """on run argv
    set wanted to (item 1 of argv) as integer
    tell application id "BUNDLE" to set found to URL of current tab of window id wanted
    if found is missing value then return ""
    return found
end run"""
_BY_FRAME = """on run argv
    set edges to {}
    repeat with n from 2 to 5
        set end of edges to (item n of argv) as integer
    end repeat
    set caption to item 6 of argv
    set found to {}
    tell application id "BUNDLE"
        repeat with candidate in windows
            if (get bounds of candidate) is edges then
                if caption starts with (get title of active tab of candidate) then
                    set end of found to (get URL of active tab of candidate)
                end if
            end if
        end repeat
    end tell
    if (count of found) is 1 then return item 1 of found
    return ""
end run"""
_SCRIPTS = {id.lower(): (_BY_NUMBER if id == _SAFARI else _BY_FRAME).replace("BUNDLE", id) for id in BROWSERS}


def launcher(app: str, opened: Sequence[str], flags: Sequence[str]) -> list[str] | None:
    if dashed := [each for each in opened if each.startswith("-")]:
        raise Fault("bad_command", f"{dashed[0]!r} would be taken for an option. Give a full path or a URL.")
    # The owner allows apps by name, and a path could lead to any other.
    if not app or "/" in app:
        return None
    workspace = AppKit.NSWorkspace.sharedWorkspace()
    url = workspace.URLForApplicationWithBundleIdentifier_(_SHORT_NAMES.get(app.lower(), app))
    if not (path := workspace.fullPathForApplication_(app) if url is None else url.path()):
        return None
    # Flags reach only a new process.
    rest = ["-n", "--args", *flags, *opened] if flags else opened
    return ["/usr/bin/open", "-a", str(path), *rest]


def address(window: Window) -> str:
    script = next((_SCRIPTS[each] for each in window.aliases if each in _SCRIPTS), None)
    if script is None or not window.id.isdigit():
        return ""
    x, y, width, height = window.box
    # The number goes first: options end there, and what follows may begin with a dash.
    given = [window.id, *map(str, (x, y, x + width, y + height)), window.title.replace("\0", "")]
    try:
        done = subprocess.run(["/usr/bin/osascript", "-e", script, *given], capture_output=True, check=True, timeout=3)
    except subprocess.SubprocessError:
        return ""
    return done.stdout.decode(errors="replace").strip()
