"""A server's log: a line for each record, on stderr, with its run and trace and without any secret."""

import json
import logging
import re
import sys
import threading
import traceback
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime

from stepwell_chassis import pii
from stepwell_chassis.redaction import Redactor, without_secrets
from stepwell_chassis.telemetry.scope import current, raised_in
from stepwell_protocol.base import Json
from stepwell_protocol.errors import BadConfig, ModelUnavailable

LEVELS = ("debug", "info", "warning", "error")

_QUOTING = ("mcp", "client")
"""The loggers of the MCP SDK, which quote what a server has sent."""
_REFUSED_VALUE = re.compile(r"input_value=.*, input_type=")
_HERE = "(the message)"
_log = logging.getLogger("stepwell")


def note(level: int, event: str, message: str, **fields: Json) -> None:
    """Log something that has happened. `fields` must hold nothing that a user, a model or a tool has said."""
    _log.log(level, "%s", message, extra={"fields": {"event": event} | fields})


def disclose(event: str, message: str) -> None:
    """Like `note`, for a secret that is meant for whoever started the process. It goes to stdout, as it is."""
    if _log.isEnabledFor(logging.INFO) and isinstance(lines := logging.getLogger().handlers[0].formatter, _Lines):
        record = _log.makeRecord(_log.name, logging.INFO, "", 0, _HERE, (), None, extra={"fields": {"event": event}})
        with suppress(OSError):
            sys.stdout.write(lines.format(record).replace(_HERE, message) + "\n")
            sys.stdout.flush()


def set_up(env: Mapping[str, str], service: str) -> None:
    """Take over all of the process's logging. Other libraries are heard from warnings up, since they quote requests."""
    form = env.get("STEPWELL_LOG_FORMAT", "text" if sys.stderr.isatty() else "json").strip().lower()
    level = env.get("STEPWELL_LOG_LEVEL", "debug" if "STEPWELL_DEBUG" in env else "info").strip().lower()
    level = "warning" if level == "warn" else level
    if form not in ("json", "text"):
        raise BadConfig("STEPWELL_LOG_FORMAT must be json or text. Correct it.")
    if level not in LEVELS:
        raise BadConfig(f"STEPWELL_LOG_LEVEL must be one of {', '.join(LEVELS)}. Correct it.")
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines(env, service, as_json=form == "json"))
    logging.basicConfig(handlers=[handler], level=logging.ERROR if level == "error" else logging.WARNING, force=True)
    logging.captureWarnings(True)
    # The A2A server logs each request that it refuses, and quotes it. Our own faults there are logged by us.
    for name in ("a2a.server", "a2a.compat", "a2a.utils"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    _log.handlers = []
    _log.setLevel(level.upper())
    # Python's own reports would be neither JSON nor redacted.
    sys.excepthook = lambda _, error, __: _uncaught(error)
    threading.excepthook = lambda fault: _uncaught(fault.exc_value)
    sys.unraisablehook = lambda fault: _uncaught(fault.exc_value)


def _uncaught(error: BaseException | None) -> None:
    if not isinstance(error, SystemExit):
        _log.error("An exception was not caught.", exc_info=error)


class _Lines(logging.Formatter):
    def __init__(self, env: Mapping[str, str], service: str, *, as_json: bool) -> None:
        super().__init__()
        self._service, self._as_json, self._secrets = service, as_json, Redactor()
        self._hides_pii = pii.is_on(env)
        for name, value in env.items():
            # The shell's own PWD is a folder.
            self._secrets.note("" if name == "PWD" else name, value)

    def _clean(self, text: str) -> str:
        return str(pii.without_pii(without_secrets(text))) if self._hides_pii else without_secrets(text)

    def format(self, record: logging.LogRecord) -> str:
        message, fault = _said(record)
        line: dict[str, Json] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self._service,
            "logger": record.name,
            "message": self._clean(message),
        }
        more: dict[str, Json] = {}
        told = (*(record.args if isinstance(record.args, tuple) else ()), record.exc_info and record.exc_info[1])
        scopes = (raised_in(each) for each in told if isinstance(each, BaseException))
        if scope := current() or next(filter(None, scopes), None):
            more = {"run_id": scope.run_id, "trace_id": scope.trace_id, "tenant": scope.tenant, "agent": scope.agent}
        more |= {name: value for name, value in getattr(record, "fields", {}).items() if value is not None}
        more = {name: self._clean(value) if isinstance(value, str) else value for name, value in more.items()}
        fault = fault and self._clean(fault)
        if self._as_json:
            return json.dumps(line | more | ({"exception": fault} if fault else {}), default=str)
        text = f"{line['time'][11:19]} {line['level']:7} {line['message']} {more.get('run_id', '')}".rstrip()
        return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text) + (f"\n{fault}" if fault else "")


def _said(record: logging.LogRecord) -> tuple[str, str | None]:
    """Its message and its exception, without the parts that are known to quote a user, a model or a tool."""
    error = record.exc_info and record.exc_info[1]
    if record.name.partition(".")[0] in _QUOTING:
        fault = "".join([*traceback.format_tb(error.__traceback__), type(error).__name__]) if error else None
        return f"The MCP client met a fault in {record.funcName}. Its words are left out, as they quote a tool.", fault
    args = record.args
    if isinstance(args, tuple):
        args = tuple(each.unquoted if isinstance(each, ModelUnavailable) else each for each in args)
    try:
        message = str(record.msg) % args if args else str(record.msg)
    except (TypeError, ValueError, KeyError):
        # Logging's own report of this would print the arguments as they are.
        message = str(record.msg)
    fault = "".join(traceback.format_exception(error)).rstrip() if error else None
    return message, fault and _REFUSED_VALUE.sub("input_type=", fault)
