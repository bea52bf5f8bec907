"""The commands that start apps."""

import json
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from stepwell_host.windows import registry

APP_PATHS = r"Software\Microsoft\Windows\CurrentVersion\App Paths"
START_APPS = "ConvertTo-Json -InputObject @(Get-StartApps)"


def system_root() -> Path:
    return Path(os.environ.get("SYSTEMROOT", r"C:\Windows"))


def executable(app: str) -> Path | None:
    """Only an .exe, since cmd would parse a script's arguments, and never one from the current folder."""
    name = f"{app.lower().removesuffix('.exe')}.exe"
    folders = [system_root() / "System32", system_root(), *(Path(each.strip('"')) for each in os.get_exec_path())]
    places = [folder / name for folder in folders]
    if registered := registry.read(rf"{APP_PATHS}\{name}"):
        places.append(Path(registered.strip('"')))
    # A Store app's alias is a link that cannot be followed, but can be started.
    return next(
        (each for each in places if each.is_absolute() and each.suffix.lower() == ".exe" and os.path.lexists(each)),
        None,
    )


def launcher(app: str, opened: Sequence[str], flags: Sequence[str], listed: Callable[[], str]) -> list[str] | None:
    if not app.strip(". ") or re.search(r'[\\/:*?"<>|\x00-\x1f]', app):
        return None
    if found := executable(app):
        return [str(found), *flags, *opened]
    # The shell starts these, and passes them nothing.
    identity = None if opened or flags else start_app(app, listed())
    return [str(system_root() / "explorer.exe"), rf"shell:AppsFolder\{identity}"] if identity else None


def start_app(app: str, listed: str) -> str | None:
    """The id of a Start menu or Store app, from what `START_APPS` has printed."""
    try:
        return next((str(each["AppID"]) for each in json.loads(listed) if each["Name"].lower() == app.lower()), None)
    except (ValueError, KeyError, TypeError):
        return None
