"""What a job's process does once it is confined."""

import ast
import builtins
import json
import linecache
import os
import re
import signal
import site
import sys
import traceback
import types
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NoReturn

NAME = "<code>"
_NOT_ALLOWED = "{} is not among the modules that this workspace allows: {}"
_MAYBE_MODULE = re.compile(r"\b(?:import|export|await)\b")
_AWAIT_AS_NAME = re.compile(r"(?<![.\w$])(?<!for )await\s*(?=[(\[`])")
_IMPORTED = re.compile(r"""(?:\bfrom|\bimport\s*\(?|\brequire\s*\()\s*["'`](?:node:)?((?:@[\w.-]+/)?\w[\w.-]*)""")
_GIVEN = (
    "Object.assign(globalThis, JSON.parse("
    "globalThis.require('fs').readFileSync(globalThis.process.env.TMPDIR + '/variables.json')));"
)
_REQUIRE = "globalThis.require = (await import('node:module')).createRequire(globalThis.process.cwd() + '/');"


def run(job: dict[str, Any], settings: dict[str, Any]) -> int:
    root, packages = settings["root"], settings["python_packages"]
    folders = [f"{root}/bin", *(f"{each}/bin" for each in packages), *settings["path"]]
    folders += [f"{each}/node_modules/.bin" for each in settings["node_packages"]]
    os.environ.clear()
    os.environ.update(PATH=":".join(folders), HOME=f"{root}/tmp", TMPDIR=f"{root}/tmp", PYTHONPATH=":".join(packages))
    os.environ.update(LANG="C.UTF-8", PYTHONUTF8="1", PYTHONDONTWRITEBYTECODE="1", MPLBACKEND="Agg")
    # Each build of OpenSSL has its own place for this file, and Node does not start if it is refused there.
    os.environ.update(OPENSSL_CONF=os.devnull, WORKSPACE=os.getcwd())
    # Else each starts a thread for every core of the machine.
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
    if job["language"] == "python":
        return _python(job["code"], job["variables"], packages, settings["imports"])
    if job["language"] == "node":
        return _node(job["code"], job["variables"], settings["imports"])
    os.environ.update({name: it if isinstance(it, str) else json.dumps(it) for name, it in job["variables"].items()})
    return _become(["bash" if os.path.exists("/bin/bash") else "sh", _saved("command.sh", job["code"])])


def _python(code: str, variables: dict[str, Any], packages: list[str], allowed: list[str] | None) -> int:
    script = sys.modules["__main__"] = types.ModuleType("__main__")
    names = vars(script)
    names.update(variables)
    sys.argv, sys.path[:0] = [NAME], [os.getcwd(), *packages]
    site.setquit()
    linecache.cache[NAME] = len(code), None, code.splitlines(True), NAME
    try:
        tree = ast.parse(code, NAME)
        if allowed is not None:
            names["__builtins__"] = _importing_only(allowed)
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        exec(compile(tree, NAME, "exec"), names)
        if isinstance(last, ast.Expr):
            sys.displayhook(eval(compile(ast.Expression(last.value), NAME, "eval"), names))
    except Exception as error:  # noqa: BLE001 - the model is shown it
        own = error.__traceback__
        while own and own.tb_frame.f_code.co_filename != NAME:
            own = own.tb_next
        traceback.print_exception(type(error), error, own)
        return 1
    return 0


def _importing_only(allowed: Collection[str]) -> dict[str, Any]:
    """Built-ins for the model's own code. What an allowed module imports is its own affair."""

    def checked(name: str, *args: Any, **more: Any) -> Any:
        # C code, as in `datetime.strptime`, imports through its caller's built-ins, and gives an empty list.
        by_library = len(args) > 2 and args[2] == []
        if not by_library and not any(name == each or name.startswith(f"{each}.") for each in [*allowed, "__future__"]):
            raise ImportError(_NOT_ALLOWED.format(name, ", ".join(allowed)))
        return __import__(name, *args, **more)

    return vars(builtins) | {"__import__": checked}


def _node(code: str, variables: dict[str, Any], allowed: list[str] | None) -> int:
    if allowed is not None and (barred := [name for name in _IMPORTED.findall(code) if name not in allowed]):
        sys.stderr.write(_NOT_ALLOWED.format(barred[0], ", ".join(allowed)))
        return 1
    _saved("variables.json", json.dumps(variables))
    code = re.sub(r"^\ufeff?(\s*)#!", r"\1//", code)
    if is_module := _is_module(code):
        # On the code's first line, so that its line numbers stand.
        program = _REQUIRE + _GIVEN + code
    else:
        # As a main file is run, so that `require.main === module` and "use strict" hold.
        source = json.dumps([code, f"{os.getcwd()}/{NAME}", "commonjs"])
        program = f"{{const main = process.mainModule = module; {_GIVEN} main._compile(...{source})}}"
    os.dup2(os.open(_saved("code.js", program), os.O_RDONLY), 0)
    return _become(["node", f"--input-type={'module' if is_module else 'commonjs'}"])


def _is_module(code: str) -> bool:
    """Whether Node cannot read it as CommonJS. There, `await (x)` at the top would pass for a call."""
    if _MAYBE_MODULE.search(code):
        import subprocess

        source = _AWAIT_AS_NAME.sub("await !", code).encode(errors="replace")
        with suppress(OSError):
            command = ["node", "--input-type=commonjs", "--check"]
            return subprocess.run(command, input=source, capture_output=True, check=False).returncode != 0
    return False


def _saved(name: str, text: str) -> str:
    with open(path := f"{os.environ['TMPDIR']}/{name}", "w", errors="replace") as file:
        file.write(text)
    return path


def _become(command: list[str]) -> NoReturn:
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"{command[0]} cannot be run here: {error.strerror}.")
