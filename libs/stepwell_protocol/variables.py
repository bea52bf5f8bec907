"""Values that a run is given by name."""

import keyword
import re
from collections.abc import Mapping

from stepwell_protocol.base import Json, plain
from stepwell_protocol.errors import BadInput

NAME = rf"^(?!(?:final_answer|{'|'.join(keyword.kwlist)})$)[A-Za-z][A-Za-z0-9_]{{0,99}}$"


def checked(given: object) -> dict[str, Json]:
    if not isinstance(given, Mapping):
        raise BadInput("`variables` takes names and values, as in {'rows': rows}. Correct it.")
    if wrong := [name for name in given if not (isinstance(name, str) and re.fullmatch(NAME, name))]:
        raise BadInput(f"{wrong[0]!r} cannot be the name of a variable. Use a letter, then letters, digits and _.")
    return {name: plain(value) for name, value in given.items()}
