"""Commands that start programs, and the desktop entries that some of them come from."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from stepwell_host.faults import Fault

_EDITORS = ("mousepad", "gedit", "gnome-text-editor", "xed", "pluma", "kwrite", "featherpad", "leafpad")
_ESCAPES = {"s": " ", "n": "\n", "t": "\t", "r": "\r", "\\": "\\"}


def launcher(app: str, opened: Sequence[str], flags: Sequence[str] = ()) -> list[str] | None:
    if not app or "/" in app or "\0" in app:
        return None
    # Otherwise a file's name could pass for an option.
    opened = [f"./{each}" if each.startswith(("-", "+")) else each for each in opened]
    # These offer no tree unless they are told to, whatever the desktop's setting.
    if re.match(r"chromium|google.chrome|microsoft.edge|brave", app.lower()):
        flags = ["--force-renderer-accessibility", *flags]
    if found := shutil.which(app) or shutil.which(app.lower()):
        return [found, *flags, *opened]
    for name, entry in _entries():
        names = (name, name.rpartition(".")[2], entry.get("Name", ""), entry.get("StartupWMClass", ""))
        if app.lower() in map(str.lower, names) and (command := _command(entry, opened, flags)):
            return command
    return None


def shell(command: str) -> list[str]:
    return [shutil.which("bash") or "/bin/sh", "-c", command]


def sample(title: str, folder: Path) -> list[str] | None:
    if found := shutil.which("zenity"):
        return [found, "--entry", f"--title={title}", "--text=Stepwell is testing itself"]
    if found := shutil.which("kdialog"):
        return [found, "--title", title, "--inputbox", "Stepwell is testing itself"]
    if found := next(filter(None, map(shutil.which, _EDITORS)), None):
        (file := folder / f"{title}.txt").touch()
        return [found, str(file)]
    return None


def start_at_login(command: Sequence[str] | None) -> str:
    file = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "autostart", "stepwell-host.desktop")
    try:
        if command is None:
            file.unlink(missing_ok=True)
        else:
            file.parent.mkdir(parents=True, exist_ok=True)
            line = " ".join(map(_quoted, command))
            file.write_text(f"[Desktop Entry]\nType=Application\nName=Stepwell host\nExec={line}\n", "utf-8")
    except OSError as cause:
        raise Fault("permission_missing", f"{file} cannot be changed: {cause.strerror}. Check its folder.") from cause
    return str(file)


def _quoted(word: str) -> str:
    """Once for the command line, and once more as the value of a key."""
    if not re.fullmatch(r"[\w/.:=@+,-]+", word):
        word = '"' + re.sub(r'(["`$\\])', r"\\\1", word) + '"'
    return word.translate({ord("%"): "%%"} | {ord(raw): f"\\{name}" for name, raw in _ESCAPES.items() if raw != " "})


def _entries() -> Iterator[tuple[str, dict[str, str]]]:
    own = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share"
    seen = set()
    for folder in (own, *(os.environ.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share").split(":")):
        for file in sorted(Path(folder, "applications").rglob("*.desktop")):
            if file.stem not in seen:
                seen.add(file.stem)
                with suppress(OSError):
                    group = file.read_text("utf-8", "replace").partition("[Desktop Entry]")[2].partition("\n[")[0]
                    yield file.stem, dict(re.findall(r"^([\w-]+) *= *(.*)$", group, re.MULTILINE))


def _command(entry: dict[str, str], opened: Sequence[str], flags: Sequence[str]) -> list[str] | None:
    if entry.get("Type") != "Application" or "true" in (entry.get("Hidden"), entry.get("Terminal")):
        return None
    line = re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[0]), entry.get("Exec", ""))
    try:
        words = [re.sub(r"\\([$`])", r"\1", each) for each in shlex.split(line)]
    except ValueError:
        return None
    if not (words and (program := shutil.which(words[0]))):
        return None
    at = next((at for at, each in enumerate(words) if each in ("%f", "%F", "%u", "%U")), len(words))
    before, after = (
        [re.sub("%(.)", lambda code: "%" * (code[1] == "%"), each) for each in part if not re.fullmatch(r"%\w", each)]
        for part in (words[1:at], words[at + 1 :])
    )
    # Flatpak takes all between @@u and @@ for files.
    mark = [before.pop()] if before and before[-1] in ("@@", "@@u") else []
    return [program, *before, *flags, *mark, *opened, *after]
