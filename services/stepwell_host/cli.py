"""`stepwell-host`. Exit codes: 0 done, 1 failed, 2 bad input."""

import json
import logging
import re
import signal
import sys
import threading
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

from stepwell_host import VERSION, settings
from stepwell_host.desktop import platform, system
from stepwell_host.enrolment import Enrolment
from stepwell_host.faults import Fault
from stepwell_host.folder import Folder
from stepwell_host.settings import ANY, PROFILES, App, Settings, program


def run(argv: Sequence[str]) -> int:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    args = _parser().parse_args(argv)
    try:
        return int(args.command(args, Folder(args.home)) or 0)
    except (Fault, OSError) as fault:
        _say(str(fault), error=True)
        return 2 if isinstance(fault, Fault) and fault.code == "bad_command" else 1
    except KeyboardInterrupt:
        return 0


def enrol(args: Namespace, folder: Folder) -> None:
    """Join a Stepwell with a one-time code, and start at login from now on."""
    if not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", url := args.url.strip().rstrip("/")):
        raise Fault("bad_command", "The address must be Stepwell's own, as in https://stepwell.example.com.")
    wanted = Enrolment(url, args.ca.read_text("ascii", "ignore") if args.ca else "")
    if url.startswith("http:") and not (wanted.is_on_loopback or args.allow_http):
        raise Fault("bad_command", "Over http, others could read this screen. Use https, or pass --allow-http.")
    given = args.profile or args.app or args.user or args.agent
    if (has_settings := folder.settings.exists()) and given:
        raise Fault("bad_command", f"There are settings already. Edit {folder.settings}, and leave those options out.")
    # Before the code is spent: this finds a host that is running, and a folder that cannot be written.
    folder.take()
    (enrolment := wanted.by_code(args.code)).keep(folder)
    if not has_settings:
        own = Settings(args.profile or "local_gui", (*(args.user or [enrolment.owner]),), (*(args.agent or [ANY]),))
        own = replace(own, apps=tuple(App(program(each)) for each in args.app or ()))
        folder.write(folder.settings, settings.first_text(own).encode())
    _say(f"Enrolled as {enrolment.name}. What agents may do here is in {folder.settings}")
    if not (has_settings or args.app or args.profile == "remote_cli"):
        _say("No app is allowed yet. List some under `apps` there.")
    if not args.no_login:
        command = [sys.executable, "-P", "-m", "stepwell_host", "--home", str(folder.path), "run"]
        _say(f"It starts at login, by {system().start_at_login(command)}")
    _say("Start it now with: stepwell-host run")


def serve(args: Namespace, folder: Folder) -> int:
    """Dial in, and take commands until ended or revoked."""
    from stepwell_host.host import Host
    from stepwell_host.links import Link

    link, enrolment = Link(), None if args.pipes else Enrolment.kept(folder)
    folder.take()
    kept = RotatingFileHandler(folder.log, maxBytes=2**20, backupCount=1, encoding="utf-8")
    shown = [logging.StreamHandler()] if sys.stderr and enrolment else []
    logging.basicConfig(format="%(asctime)s %(message)s", handlers=[kept, *shown])
    logging.getLogger("stepwell.host").setLevel(logging.INFO)

    def end(*_: object) -> None:
        link.ended = ""

    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), end)
    host = Host(folder, link, is_local=enrolment is None)
    threading.Thread(target=(lambda: link.dial(enrolment)) if enrolment else link.use_pipes, daemon=True).start()
    host.serve()
    if link.ended:
        logging.getLogger("stepwell.host").error(link.ended)
    return int(bool(link.ended))


def status(args: Namespace, folder: Folder) -> None:
    """Say whether the host is running and linked, and what it allows."""
    enrolment, own = Enrolment.kept(folder), settings.read(folder.settings)
    found: dict[str, Any] = {name: getattr(enrolment, name) for name in ("name", "id", "url")}
    found |= {"running": folder.is_taken(), "linked": False, "state": "off", "detail": ""}
    with suppress(OSError, ValueError):
        found |= json.loads(folder.status.read_bytes()) if found["running"] else {}
    found |= {"state": "stopped"} if folder.stopped.exists() else {}
    found |= {name: getattr(own, name) for name in ("profile", "users", "agents", "stop_hotkey")}
    found |= {"apps": tuple(each.name for each in own.apps), "settings": str(folder.settings), "log": str(folder.log)}
    lines = (f"{name:12} {', '.join(it) if isinstance(it, tuple) else it}" for name, it in found.items() if it != "")
    _say(json.dumps(found) if args.json else "\n".join(lines))


def stop(args: Namespace, folder: Folder) -> None:
    """Break off what an agent is doing, and allow nothing more. The stop hotkey does the same."""
    folder.write(folder.stopped, b"")
    _say("Stopped. To undo that: stepwell-host resume")


def resume(args: Namespace, folder: Folder) -> None:
    """Undo a stop."""
    folder.stopped.unlink(missing_ok=True)
    _say("Agents may work here again.")


def leave(args: Namespace, folder: Folder) -> None:
    """Revoke this host, forget its token, and start at login no more. The settings stay."""
    enrolment = Enrolment.kept(folder)
    try:
        enrolment.leave()
    except Fault as fault:
        if fault.code != "not_allowed":
            folder.write(folder.stopped, b"")
            _say(f"{fault} The host is stopped. Revoke it there too: stepwell hosts revoke {enrolment.id}", error=True)
    folder.enrolment.unlink()
    system().start_at_login(None)
    _say(f"{enrolment.name} has left {enrolment.url}.")


def selftest(args: Namespace, folder: Folder) -> int:
    """Drive a window of its own, and report each capability and each missing permission, with the fix."""
    from stepwell_host.selftest import capabilities

    found = capabilities(folder)
    # Without it, windows that have no tree are blanked, and all others work.
    ok = all(each.ok or each.name == "ocr" for each in found)
    if args.json:
        _say(json.dumps({"ok": ok, "platform": platform(), "version": VERSION, "capabilities": [*map(asdict, found)]}))
    for each in () if args.json else found:
        _say(f"{'ok' if each.ok else 'NO':3} {each.name:18} {each.detail} {each.fix}".rstrip())
    return int(not ok)


def _parser() -> ArgumentParser:
    parser = ArgumentParser("stepwell-host", description="Lets Stepwell's agents work here, on your terms.")
    parser.add_argument("--version", action="version", version=VERSION)
    parser.add_argument("--home", type=Path, metavar="FOLDER", help="for its files; or set STEPWELL_HOST_HOME")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, command: Callable[[Namespace, Folder], int | None], *aliases: str) -> ArgumentParser:
        added = commands.add_parser(name, aliases=aliases, help=command.__doc__, description=command.__doc__)
        added.set_defaults(command=command)
        return added

    joining = add("enrol", enrol, "enroll")
    joining.add_argument("url", metavar="URL", help="Stepwell's address")
    joining.add_argument("code", metavar="CODE", help="from `stepwell hosts add`, or from the console")
    joining.add_argument("--profile", choices=PROFILES, help="screen, shell or both; local_gui by default")
    joining.add_argument("--app", action="append", help="a program that may be seen and used; may be repeated")
    joining.add_argument("--user", action="append", help="whose runs may act; by default, who made the code")
    joining.add_argument("--agent", action="append", help="an agent that may act; by default, any")
    joining.add_argument("--ca", type=Path, metavar="FILE", help="a PEM file of more authorities to trust")
    joining.add_argument("--allow-http", action="store_true", help="accept an address that is not https")
    joining.add_argument("--no-login", action="store_true", help="do not start at login")
    add("run", serve).add_argument("--pipes", action="store_true", help=SUPPRESS)
    for reporting in (add("status", status), add("selftest", selftest)):
        reporting.add_argument("--json", action="store_true", help="print one JSON object")
    for name, command in (("stop", stop), ("resume", resume), ("leave", leave)):
        add(name, command)
    return parser


def _say(text: str, *, error: bool = False) -> None:
    # At login on Windows there is no console.
    if stream := sys.stderr if error else sys.stdout:
        stream.write(text + "\n")
