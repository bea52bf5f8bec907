"""A skill as a config names it. Its files are stored by their digest, so a version stays small."""

import re
from typing import Annotated, TypeAlias

from pydantic import AfterValidator, Field, StringConstraints

from stepwell_protocol.sections import Section, Text, added

LOAD_SKILL = "load_skill"
FIND_SKILLS = "find_skills"
READ_SKILL = "read_skill"
NPM = "npm:"
MAIN = "SKILL.md"

_PIP = re.compile(r"[A-Za-z0-9][\w.-]*(\[[\w,. -]+\])?( *(===?|[<>!~]=|[<>]) *[\w.*+!-]+ *,?)*( *;[\w .'\"<>=!~()-]+)?")
_NPM = re.compile(r"npm:(@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*(@(?!\.)[\w.^~<>=*| -]+)?")
_ARCHIVE = re.compile(r"(?i)\.(whl|zip|tar|tgz|tbz2?|txz|gz|bz2|xz|lz|lzma)\b")


def requirement(text: str) -> str:
    """A package from an index, and never an option, a URL or a path."""
    if not (_PIP.fullmatch(text) or _NPM.fullmatch(text)) or _ARCHIVE.search(text):
        raise ValueError("it should name a package, as in pandas>=2 or npm:docx@9, and no URL, path or option")
    return text


def _folder_name(name: str) -> str:
    if re.search(r"[/\\\x00-\x1f]|\.\.", name) or name == "." or len(name.encode()) > 128:
        raise ValueError("it should be a short name with no slash and no `..`")
    return name


Requirement: TypeAlias = Annotated[Text, StringConstraints(max_length=200), AfterValidator(requirement)]


class Skill(Section):
    name: Annotated[Text, AfterValidator(_folder_name)]
    description: Annotated[Text, StringConstraints(max_length=4000)]
    digest: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{32}$")]
    path: str = added("")
    """Where it was found."""
    arguments: tuple[Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][\w-]*$")], ...] = added(())
    requirements: Annotated[tuple[Requirement, ...], Field(max_length=100)] = added(())
