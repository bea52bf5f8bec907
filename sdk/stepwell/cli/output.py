"""What commands print. Results go to stdout and all else to stderr; no model or tool can steer the terminal."""

import json
import sys
from collections.abc import Sequence

import typer

from stepwell_protocol.base import plain
from stepwell_protocol.wording import as_call, as_text, short, visible

__all__ = ["as_call", "as_text", "short", "show", "show_json", "show_table", "tell", "visible"]


def show(text: str) -> None:
    typer.echo(visible(text))


def tell(text: str) -> None:
    typer.echo(visible(text), err=True)


def show_json(value: object) -> None:
    typer.echo(json.dumps(plain(value), indent=2))


def show_table(header: Sequence[str], rows: Sequence[Sequence[str]], *, empty: str) -> None:
    """Only the last column is ever cut, so that ids can be copied."""
    if not rows:
        tell(empty)
        return
    import shutil

    lines = [[" ".join(visible(cell).split()) for cell in row] for row in (header, *rows)]
    widths = [max(len(line[column]) for line in lines) for column in range(len(header) - 1)]
    room = max(shutil.get_terminal_size().columns - sum(widths) - 2 * len(widths), 24) if sys.stdout.isatty() else 200
    for number, (*cells, last) in enumerate(lines):
        text = "  ".join([*(cell.ljust(width) for cell, width in zip(cells, widths, strict=True)), short(last, room)])
        typer.secho(text.rstrip(), bold=number == 0)
