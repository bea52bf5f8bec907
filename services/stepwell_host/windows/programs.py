"""The commands that start an app, or run a line in the shell."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from stepwell_host.windows import registry

APP_PATHS = r"Software\Microsoft\Windows\CurrentVersion\App Paths"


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


def launcher(app: str, opened: Sequence[str], flags: Sequence[str]) -> list[str] | None:
    if not app.strip(". ") or re.search(r'[\\/:*?"<>|\x00-\x1f]', app):
        return None
    found = executable(app)
    return [str(found), *flags, *opened] if found else None
