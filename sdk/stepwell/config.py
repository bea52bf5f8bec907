"""Reads `stepwell.yaml` into the version that runs are pinned to."""

import logging
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from stepwell import models, toolfiles
from stepwell.held import Held, without_secrets
from stepwell_chassis.documents import parse, read_text, stamp
from stepwell_chassis.settings import environment
from stepwell_chassis.validation import Where, locating, validate
from stepwell_protocol.base import Json
from stepwell_protocol.config import AgentConfig
from stepwell_protocol.errors import BadConfig
from stepwell_protocol.models import ModelChoice
from stepwell_protocol.runs import Version
from stepwell_protocol.sections import lower_keys

if TYPE_CHECKING:
    from stepwell_protocol.policies import Policy


class Files:
    """An agent's config file, if it has one, and the files of tool sources that are added to it."""

    def __init__(
        self,
        file: Path | None,
        tool_files: Sequence[Path] = (),
        given: AgentConfig | None = None,
        policies: Json = None,
    ) -> None:
        """`policies` are added to the file's, and spelled like them. Their paths start at the working directory."""
        if any(each.parts[:1] in (("http:",), ("https:",)) for each in tool_files):
            raise BadConfig(
                "A list of tools is a file. For a URL, write `tools: {NAME: {openapi: URL}}` in the config."
            )
        self._file = file and file.expanduser().absolute()
        self._tool_files = [each.expanduser().absolute() for each in tool_files]
        self._given, self._folder = given or AgentConfig(), self._file.parent if self._file else Path.cwd()
        self._policies = None if policies is None else (Path.cwd(), policies)
        self._added: list[Policy] = []
        self._dropped: set[str] = set()
        self._for_secrets = False
        self._stamps: dict[Path, object] = {}
        self._version: Version | None = None
        self._warn: Callable[[str], None] = partial(logging.getLogger("stepwell").warning, "%s")
        self.held = Held()

    @classmethod
    def of(cls, version: Version) -> "Files":
        """Those behind a version, to read its secrets from. Their warnings have been given."""
        files = cls(Path(version.file) if version.file else None, [*map(Path, version.tool_files)])
        files._folder, files._warn = Path(version.folder), lambda warning: None
        files._for_secrets = True
        return files

    def version(self) -> Version:
        """As the files are now. It is the same object until one of them is written."""
        if self._version is None or any(stamp(path) != was for path, was in self._stamps.items()):
            self._version, self._stamps, self.held = None, {}, Held()
            self._version = self._load()
        return self._version

    def change_policies(self, new: Sequence["Policy"] = (), without: Sequence[str] = ()) -> None:
        """Whatever the files come to say. `without` has ids."""
        self._added = [*(each for each in self._added if each.id not in without), *new]
        self._dropped.update(without)
        self._version = None

    def _load(self) -> Version:
        config, tool_files = self._given, list(self._tool_files)
        policies: list[tuple[Path, Json, Where]] = []
        if file := self._file:
            text = self._read(file)
            document = parse(text, str(file), unique_keys=True)
            document = lower_keys(document, ["tools", "policies"]) if isinstance(document, dict) else document
            if isinstance(document, dict) and (names := tool_file_names(document.get("tools"))):
                tool_files[:0] = [self._folder / os.path.expanduser(name) for name in names]
                document = document | {"tools": None}
            where = locating(file, text)
            if isinstance(document, dict) and document.get("policies") is not None:
                policies.append((self._folder, document["policies"], lambda path: where(["policies", *path])))
                document = document | {"policies": None}
            config = validate({} if document is None else document, where)
        if self._policies:
            policies.append((*self._policies, lambda path: "Agent(policies=...)"))
        if (policies or self._added) and not self._for_secrets:
            from stepwell import policyfiles
            from stepwell_chassis.policies import distinct

            kept = (
                it for it in policyfiles.read(policies, self._stamps, self._warn, file) if it.id not in self._dropped
            )
            config = config.model_copy(update={"policies": tuple(distinct([*kept, *self._added]))})
        tools = dict(config.tools)
        for path in dict.fromkeys(tool_files):
            self._stamps[self._folder / ".env"] = stamp(self._folder / ".env")
            apps = toolfiles.read(path, self._read(path), environment(self._folder), self.held, self._warn)
            for app, source in apps.items():
                if tools.setdefault(app, source) is not source:
                    raise BadConfig(f"{path} has an app named {app}, and so has the config already. Rename one.")
        return Version(
            config=without_secrets(config.model_copy(update={"tools": tools}), self.held),
            folder=str(self._folder),
            file=str(self._file) if self._file else None,
            tool_files=tuple(map(str, self._tool_files)),
        )

    def _read(self, path: Path) -> str:
        self._stamps[path] = stamp(path)
        return read_text(path)


def with_model(version: Version, override: ModelChoice | None = None) -> Version:
    """`version` with its models settled."""
    return version.but(config=models.settled(version, override))


def changed(version: Version, **settings: object) -> Version:
    return version.but(config=version.config.model_copy(update=settings))


def tool_file_names(tools: Json) -> list[str]:
    names = tools if isinstance(tools, list) else [tools]
    return names if all(isinstance(name, str) and name.strip() for name in names) else []
