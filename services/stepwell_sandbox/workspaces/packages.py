"""Installs what profiles and skills need, outside any box. No package's own code runs while it is installed."""

import asyncio
import json
import logging
import re
import shutil
import sys
import sysconfig
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import distributions
from pathlib import Path

from stepwell_protocol.base import digest
from stepwell_protocol.files import Setup, WorkspaceUnavailable
from stepwell_protocol.skills import NPM

PROFILES = {
    "py-full": "pandas~=3.1 numpy~=2.4 matplotlib~=3.11 pillow~=13.0 openpyxl~=3.1 xlsxwriter~=3.3 python-docx~=1.2 "
    "python-pptx~=1.0 pypdf~=7.4 reportlab~=5.2 tabulate~=0.10.0 jinja2~=3.1",
    "node-full": "npm:exceljs@^4.4 npm:docx@^9.16 npm:pptxgenjs@^4.0 npm:pdf-lib@^1.17 npm:papaparse@^5.7",
}
INSTALL_SECONDS = 900
_ALLOW = "Run `stepwell workspace prepare`, or set `workspace.install: true`."


@dataclass(frozen=True)
class Target:
    """The Python that packages are for."""

    name: str = sysconfig.get_config_var("SOABI") or ""
    options: tuple[str, ...] = ()
    """Those that have pip fetch for it."""

    @classmethod
    def of_linux(cls, version: str, machine: str, glibc: str | None) -> "Target":
        tags = [f"manylinux_2_{minor}" for minor in range(17, int(glibc.split(".")[1]) + 1)] if glibc else []
        tags += ["manylinux2014"] if glibc else ["musllinux_1_1", "musllinux_1_2"]
        options = (f"--python-version={version}", "--no-compile", *(f"--platform={tag}_{machine}" for tag in tags))
        return cls(f"{version.rpartition('.')[0]}-{machine}-{glibc or 'musl'}", options)


@dataclass
class Installed:
    python: list[str] = field(default_factory=list)
    node: list[str] = field(default_factory=list)
    unmet: dict[str, str] = field(default_factory=dict)


class Packages:
    """Each set of packages is a folder in `store`, named after what was asked for, and never changed."""

    def __init__(self, store: Path) -> None:
        self._store, self._installing = store, defaultdict[Path, asyncio.Lock](asyncio.Lock)

    async def of(self, setup: Setup, target: Target) -> Installed:
        """A skill's packages come after the profile's, and fit them."""
        found, may = Installed(), setup.config.install
        for profile in setup.config.profile:
            try:
                await self._add(found, PROFILES.get(profile, "").split(), target, may)
            except OSError as error:
                raise WorkspaceUnavailable(f"The profile {profile} cannot be used: {error}") from None
        base = Installed([*found.python], [*found.node])
        for skill, wanted in setup.requirements.items():
            try:
                await self._add(found, [each for each in wanted if not _has(base, each)], target, may, base.python)
            except OSError as error:
                found.unmet[skill] = str(error)
        return found

    async def _add(
        self, found: Installed, wanted: Sequence[str], target: Target, may: bool, beside: Sequence[str] = ()
    ) -> None:
        for is_node, folders in ((False, found.python), (True, found.node)):
            if not (own := sorted({each for each in wanted if each.startswith(NPM) == is_node})):
                continue
            key = [own] if is_node else [own, target.name, [Path(each).name for each in beside]]
            folder = self._store / f"{'node' if is_node else 'python'}-{digest(key)[:16]}"
            async with self._installing[folder]:
                if not folder.is_dir():
                    if not may:
                        raise OSError(f"{', '.join(own)} {'is' if len(own) == 1 else 'are'} not installed. {_ALLOW}")
                    await self._install(folder, own, target, beside)
            folders += [str(folder)] * (str(folder) not in folders)

    async def _install(self, folder: Path, wanted: list[str], target: Target, beside: Sequence[str]) -> None:
        logging.getLogger("stepwell").warning("Installing %s for the workspace. This is done once.", ", ".join(wanted))
        try:
            self._store.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._store, prefix=".") as scratch:
                (made := Path(scratch, "made")).mkdir()
                if wanted[0].startswith(NPM):
                    command = [shutil.which("npm") or "npm", "install", f"--prefix={made}", "--ignore-scripts"]
                    command += ["--no-audit", "--no-fund", "--loglevel=error", *(each[len(NPM) :] for each in wanted)]
                else:
                    pins = "".join(f"{name}=={version}\n" for name, version in _versions(beside).items())
                    (constraints := Path(scratch, "pins.txt")).write_text(pins)
                    command = [*_pip(), "install", "--quiet", "--disable-pip-version-check", "--only-binary=:all:"]
                    command += [f"--target={made}", f"--constraint={constraints}", *target.options, *wanted]
                await output_of(command, cwd=scratch)
                # A container's job is another user.
                await output_of(["chmod", "-R", "a+rX", str(made)])
                with suppress(OSError):  # Another process has done the same.
                    made.rename(folder)
        except OSError as error:
            raise OSError(
                f"installing {', '.join(wanted)} has failed ({error}). Check the names and the index."
            ) from None


async def output_of(command: Sequence[str], cwd: str | None = None) -> bytes:
    """Raises `OSError` with the last that it said."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *command, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe, cwd=cwd
    )
    try:
        out, said = await asyncio.wait_for(process.communicate(), INSTALL_SECONDS)
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode:
        # An index's address may hold a login.
        lines = re.sub(r"\w+://\S+", "...", said.decode(errors="replace")).strip().splitlines()
        raise OSError(" ".join([line for line in lines if "error" in line.lower()][:2] or lines[-2:])[:400].rstrip("."))
    return out


def _pip() -> list[str]:
    """Without pip in this environment, Python's own bundled wheel of it."""
    from importlib.util import find_spec

    if find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    folders = [sysconfig.get_config_var("WHEEL_PKG_DIR"), f"{sysconfig.get_path('stdlib')}/ensurepip/_bundled"]
    for wheel in (each for folder in filter(None, folders) for each in Path(folder).glob("pip-*.whl")):
        return [sys.executable, f"{wheel}/pip"]
    raise OSError("this Python has no pip")


def _versions(folders: Sequence[str]) -> dict[str, str]:
    from packaging.utils import canonicalize_name

    return {canonicalize_name(each.name): each.version for each in distributions(path=[*folders])}


def _has(installed: Installed, wanted: str) -> bool:
    from packaging.requirements import InvalidRequirement, Requirement
    from packaging.utils import canonicalize_name

    if wanted.startswith(NPM):
        name, _, version = wanted[len(NPM) + 1 :].partition("@")
        files = [Path(each, "node_modules", wanted[len(NPM)] + name, "package.json") for each in installed.node]
        versions = [f"{json.loads(each.read_text())['version']}." for each in files if each.exists()]
        return any(each.startswith(f"{version.lstrip('^')}.".lstrip(".")) for each in versions)
    try:
        asked = Requirement(wanted)
    except InvalidRequirement:
        return False
    has = _versions(installed.python).get(canonicalize_name(asked.name))
    return has is not None and not asked.extras and has in asked.specifier
