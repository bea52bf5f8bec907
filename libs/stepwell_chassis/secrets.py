"""Turns references into secrets, and takes every secret that it has handed out back out of text."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

from stepwell_chassis.redaction import Redactor, embedded, is_secret_name, known_to
from stepwell_protocol.base import Json
from stepwell_protocol.errors import BadConfig

ENV = "env://"
FILE = "file://"
REFERENCES = (ENV, FILE)
HELD = "held://"
"""Stands in a stored version for a secret that its config file spells out. The secret stays in the file."""

STORED = "STORED_SECRET_"
"""How the variable begins that stands for a secret of the stored settings."""

MOST_BYTES = 2**16

# Elsewhere, as in `openapi` and `args`, a file's URL is just that.
_WITH_FILES = ("auth", "headers", "env", "server_variables")


def with_flags(args: Sequence[str]) -> list[tuple[str, str]]:
    """Each argument, after the flag that it is the value of, or else after ""."""
    flags = [each if re.fullmatch(r"--?[\w-]+", each) else "" for each in args]
    return [("" if flag else before, each) for before, flag, each in zip(["", *flags], flags, args, strict=False)]


class Secrets(Redactor):
    """It reads each file once, so that what was opened with it is of one piece. `folder` starts relative paths."""

    def __init__(self, env: Mapping[str, str], held: Mapping[str, str] | None = None, folder: Path = Path()) -> None:
        super().__init__()
        self._env, self._folder = env, folder
        self._files: dict[str, str | None] = {}
        self._held = held or {}

    def resolve(self, reference: str, place: str, *, secret: bool = True) -> str:
        """The value behind `reference`, which stands at `place` in the config. A missing one is an error."""
        value = reference
        if reference.startswith(ENV):
            name = reference.removeprefix(ENV)
            if not (value := self._env.get(name, "").strip()):
                raise BadConfig(f"{place} needs the variable {name}, which is not set. Export it, or put it in .env.")
        elif reference.startswith(FILE):
            if not (value := self._file(reference) or ""):
                file = reference.removeprefix(FILE)
                raise BadConfig(f"{place} needs the file {file}, which is empty or cannot be read as text. Check it.")
        elif reference.startswith(HELD) and not (value := self._held.get(reference, "")):
            raise BadConfig(
                f"{place} was spelled out in the config that started this run, and is no longer there. "
                "Put it back, or cancel the run."
            )
        if secret:
            self.remember(value)
        return value

    def setting(self, name: str, reference: str, place: str) -> str:
        """Resolve a variable, header or argument. A plain one, such as a folder, stays readable in results."""
        value = self.resolve(reference, place, secret=False)
        # A value such as `Token abc` may come back in an error without its first word.
        whole = [value, value.rpartition(" ")[2]] if reference.startswith(REFERENCES) or is_secret_name(name) else []
        # A URL's user and password are sent together, in base64.
        for secret in whole + embedded(value) + re.findall(r"://([^/\s:@]*:[^/\s]+)@", value):
            self.remember(secret)
            self.remember(unquote(secret))
        return value

    def rotated(self) -> bool:
        """Whether a file now holds something else. An empty one is taken to be half written."""
        return any(self._read(reference) not in (was, "") for reference, was in self._files.items())

    def apart(self) -> "Secrets":
        """One that finds the same secrets, and starts out redacting the same, but learns on its own."""
        other = Secrets(self._env, self._held, self._folder)
        other._values, other._known = set(self._values), self._known
        return other

    def behind(self, settings: Json, *, files: bool = False) -> list[str | None]:
        """What each reference in an app's `settings` stands for now."""
        if isinstance(settings, dict | list | tuple):
            parts = settings.items() if isinstance(settings, dict) else enumerate(settings)
            return [value for key, part in parts for value in self.behind(part, files=files or key in _WITH_FILES)]
        if files and isinstance(settings, str) and settings.startswith(FILE):
            return [self._file(settings)]
        if isinstance(settings, str) and settings.startswith(ENV):
            return [self._env.get(settings.removeprefix(ENV))]
        return [self._held.get(settings[settings.index(HELD) :])] if HELD in str(settings) else []

    def revealed(self, settings: dict[str, Json], place: str) -> dict[str, Json]:
        """`settings` with its URLs, `args` and `params` in full. Other references are resolved where they are used."""
        found = dict(settings)
        for key, value in settings.items():
            if key == "params":
                found[key] = {name: self.setting(name, each, f"{place}.params.{name}") for name, each in value.items()}
            elif isinstance(value, dict):
                found[key] = (
                    value if key in ("env", "headers", "server_variables") else self.revealed(value, f"{place}.{key}")
                )
            elif key == "args":
                found[key] = [
                    each if each.startswith(FILE) else self.setting(flag, each, f"{place}.args")
                    for flag, each in with_flags(value)
                ]
            elif isinstance(value, str) and f"#{HELD}" in value:
                found[key] = self.setting("", value[value.index(HELD) :], f"{place}.{key}")
        return found

    @classmethod
    def known_to(cls, all_of: Iterable["Secrets"]) -> "Secrets":
        """One that redacts whatever any of them does now."""
        joined = cls({})
        joined._known = known_to(all_of)
        return joined

    def _file(self, reference: str) -> str | None:
        if reference not in self._files:
            self._files[reference] = self._read(reference)
        return self._files[reference]

    def _read(self, reference: str) -> str | None:
        try:
            with (self._folder / Path(reference.removeprefix(FILE)).expanduser()).open("rb") as file:
                data = file.read(MOST_BYTES + 1)
            return data.decode("utf-8-sig").strip() if len(data) <= MOST_BYTES else None
        except (OSError, ValueError, RuntimeError):
            return None
