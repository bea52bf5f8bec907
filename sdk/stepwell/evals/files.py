"""Reads a file of cases."""

from pathlib import Path

from stepwell.evals.cases import Case
from stepwell_chassis.documents import parse, read_text
from stepwell_chassis.validation import checked, locating

SHIPPED = Path(__file__).parent.parent / "demo" / "cases.yaml"


def read(file: Path) -> list[Case]:
    text = read_text(file)
    where = locating(file, text)
    document = parse(text, str(file), unique_keys=True)
    return [checked(Case, each, lambda path, at=at: where([at, *path])) for at, each in enumerate(document)]  # type: ignore[misc]
