"""`stepwell files`."""

import sys
from pathlib import Path
from typing import Annotated, TypeAlias

import typer

from stepwell.cli.cards import when
from stepwell.cli.options import AgentName, AsJson, Config
from stepwell.cli.output import show, show_json, show_table
from stepwell.cli.workbench import Workbench
from stepwell_protocol.errors import BadInput

app = typer.Typer(name="files", help="The files of a thread's workspace.", no_args_is_help=True)

Thread: TypeAlias = Annotated[str, typer.Option("--thread", metavar="ID", help="Whose files they are.")]
Place: TypeAlias = Annotated[str, typer.Argument(metavar="PATH", help="Its path in the workspace.")]


@app.command("list")
def list_files(thread: Thread, config: Config = None, as_json: AsJson = False) -> None:
    """What was uploaded, and what the agent has written."""
    with Workbench(config) as bench:
        found = bench.wait(bench.of_threads.files(thread))
    if as_json:
        show_json(found)
    else:
        rows = [(f"{each.size:,}", when(each.modified_at), each.path) for each in found]
        show_table(("BYTES", "CHANGED", "PATH"), rows, empty=f"Thread {thread} has no files.")


@app.command()
def put(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    thread: Thread,
    path: Annotated[str | None, typer.Option("--as", metavar="PATH", help="Its path there, if not its name.")] = None,
    config: Config = None,
    agent: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Upload a file. The thread may be a new one."""
    with Workbench(config, agent=agent) as bench:
        stored = bench.wait(bench.own().upload(thread, file, path))
    show_json(stored) if as_json else show(f"{stored.path} is in thread {thread}.")


@app.command()
def get(
    path: Place,
    thread: Thread,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Save it here, or with - print it.")
    ] = None,
    config: Config = None,
) -> None:
    """Download a file. Without --output it keeps its name, and replaces nothing."""
    with Workbench(config) as bench:
        content = bench.wait(bench.of_threads.download(thread, path))
    if str(output) == "-":
        sys.stdout.buffer.write(content)
        return
    named = output is not None and not output.is_dir()
    target = output if output and named else (output or Path()) / Path(path).name
    try:
        with target.open("wb" if named else "xb") as file:
            file.write(content)
    except OSError as error:
        raise BadInput(f"{target} is not written: {error.strerror}. Name a file with --output.") from None
    show(f"Saved {target} ({len(content):,} bytes).")


@app.command()
def delete(path: Place, thread: Thread, config: Config = None, as_json: AsJson = False) -> None:
    """For good."""
    with Workbench(config) as bench:
        gone = bench.wait(bench.of_threads.delete_file(thread, path))
    show_json(gone) if as_json else show(f"{gone.path} is deleted.")
