import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from stepwell_chassis import launcher
from stepwell_protocol.files import WorkspaceUnavailable
from stepwell_sandbox.workspaces import boxes, native
from tests.servers import eventually
from tests.workspaces.confined import Confined, attempts, bench  # noqa: F401

pytestmark = pytest.mark.skipif(bool(launcher.lacking()), reason="needs Landlock")
CONDA = Path(__file__).resolve().parents[2] / ".mcp" / "node"
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")


@pytest.fixture
def backend():
    return {"backend": "native"}


class TestNative(Confined):
    async def test_code_cannot_touch_the_users_other_processes_and_files(self, bench, tmp_path):
        (note := tmp_path / "note").write_text("x")
        before = note.stat()
        with subprocess.Popen(["sleep", "100"]) as victim:
            tries = [f"os.kill({victim.pid}, 9)", f"__import__('resource').prlimit({victim.pid}, 7, (1, 1))"]
            tries += [f"os.sched_setaffinity({victim.pid}, [0])", f"os.truncate('{note}', 0)"]
            tries += [f"os.setpriority(0, {victim.pid}, 19)", f"os.utime('{note}', (0, 0))", f"os.chmod('{note}', 0)"]
            tries += [f"os.symlink('{note}', 'l') or os.chmod('l', 0)"]
            outcome = await bench.run(attempts(*tries))
            state = victim.poll(), os.getpriority(os.PRIO_PROCESS, victim.pid)
            victim.kill()
        assert outcome.stdout.split() == ["ProcessLookupError", *["PermissionError"] * 3, *["None"] * 4]
        assert state == (None, os.nice(0))
        assert (note.stat().st_mode, note.stat().st_mtime_ns, note.read_text()) == (
            before.st_mode,
            before.st_mtime_ns,
            "x",
        )

    async def test_each_lifetime_keeps_a_box_for_as_long_as_it_says(self, bench):
        async def box(thread="one", **config):
            return Path((await bench.run("pwd", "shell", thread, **config)).stdout.strip())

        async def gone(folder):
            await asyncio.to_thread(eventually, lambda: not folder.exists())

        await gone(await box(lifetime="call"))
        assert await box() == await box() != await box("two")
        await gone(await box(ttl_seconds=0.2))
        pooled = {"lifetime": "pool", "pool_size": 1}
        first = await box(**pooled)
        assert first == await box(**pooled) != await box("two", **pooled)
        await gone(first)

    async def test_a_box_that_has_died_is_replaced_and_swept(self, bench):
        runner, folder = (await bench.run("echo $PPID; pwd", "shell")).stdout.split()
        alive = Path((await bench.run("pwd", "shell", "two")).stdout.strip()).parent
        assert psutil.Process(int(runner)).ppid() == os.getpid()
        psutil.Process(int(runner)).kill()
        for each in (alive, Path(folder).parent):
            os.utime(each, (0, 0))
        native.sweep()
        eventually(lambda: native.sweep() or not Path(folder).exists())
        assert alive.exists() and (await bench.run("cat a", "shell", files={"a": b"1"})).stdout == "1"

    async def test_an_allowlist_binds_the_code_and_not_its_libraries(self, bench):
        code = (
            "import datetime, json.decoder\nprint(datetime.datetime.strptime('2020', '%Y').year)\nfrom os import path"
        )
        outcome = await bench.run(code, imports=["datetime", "json"])
        assert outcome.stdout == "2020\n" and "os is not among the modules that this workspace allows" in outcome.stderr

    @needs_node
    @pytest.mark.parametrize(
        "code",
        [
            "require('fs').writeFileSync('n', String(n + 1))",
            "import fs from 'node:fs'\nawait fs.promises.writeFile('n', String(n + 1))",
            "await require('fs/promises').writeFile('n', String(n + 1))",
            "await (async () => require('fs').writeFileSync('n', String(n + 1)))()",
            "#!/usr/bin/env node\nimport fs from 'fs'\nfs.writeFileSync('n', String(n + 1))",
            "#!/usr/bin/env node\nasync function main() { m = await (n + 1); fs.writeFileSync('n', `${m}`) }\n"
            "const fs = require('fs')\nif (require.main === module) main()",
            "(async () => { for await (const m of [n]) "
            "(await import('fs')).writeFileSync(__dirname + '/n', `${m + 1}`) })()",
        ],
    )
    async def test_node_runs_either_kind_of_module(self, bench, code):
        assert (await bench.run(code, "node", variables={"n": 1}, profile="node-slim", imports=["fs"])).written == {
            "n": b"2"
        }

    @needs_node
    async def test_a_script_finds_the_files_beside_it_and_keeps_its_line_numbers(self, bench):
        code = "#!/usr/bin/env node\n'use strict'\nconsole.log(require('./a.json'))\nundeclared = 1"
        outcome = await bench.run(code, "node", files={"a.json": b"7"}, profile="node-slim")
        assert outcome.stdout == "7\n" and "<code>:4" in outcome.stderr and "ReferenceError" in outcome.stderr

    @pytest.mark.skipif(not CONDA.is_dir(), reason="needs a Node.js from conda-forge in .mcp/node")
    async def test_node_runs_from_a_prefix_that_stays_closed(self, bench, monkeypatch):
        monkeypatch.setenv("PATH", f"{CONDA}/bin:{os.defpath}")
        code = f"console.log(process.execPath); require('fs').readFileSync('{CONDA}/ssl/openssl.cnf')"
        outcome = await bench.run(code, "node", profile="node-slim")
        assert outcome.stdout == f"{CONDA}/bin/node\n" and "EACCES" in outcome.stderr

    @needs_node
    async def test_node_is_confined_too(self, bench):
        assert (
            "EACCES" in (await bench.run("require('fs').readFileSync('../canary')", "node", profile="node-slim")).stderr
        )
        assert "not among" in (await bench.run("require('os')", "node", profile="node-slim", imports=["fs"])).stderr

    async def test_a_full_profile_that_is_not_installed_is_an_error(self, bench):
        with pytest.raises(WorkspaceUnavailable, match=r"py-full cannot be used.*stepwell workspace prepare"):
            await bench.run("1", profile="py-full")

    @pytest.mark.parametrize(
        ("old", "new", "cause"),
        [
            (b"LEAST_ABI = 3", b"LEAST_ABI = 999", "with Landlock enabled"),
            (b"if ruleset is not None:", b"if False:", "it allows reading a file outside"),
            (b"(_INET, _INET6) * network", b"(_INET, _INET6)", "it allows opening a connection"),
        ],
    )
    async def test_where_confinement_fails_no_code_runs(self, bench, monkeypatch, tmp_path, old, new, cause):
        source = boxes._source()
        assert old in source
        monkeypatch.setattr(boxes, "_source", lambda: source.replace(old, new))
        with pytest.raises(WorkspaceUnavailable, match=cause):
            await bench.run(f"open('{tmp_path}/ran', 'w')")
        assert not (tmp_path / "ran").exists()

    async def test_a_project_within_the_readable_system_is_refused(self, bench):
        with pytest.raises(WorkspaceUnavailable, match="could read /usr/share/app"):
            await bench.service.prepare(bench.setup().model_copy(update={"folder": "/usr/share/app"}))


def test_a_killed_service_leaves_no_process_and_no_file(tmp_path):
    code = """
import asyncio, pathlib
from tests.workspaces.confined import Bench
asyncio.run(Bench(pathlib.Path("."), {}).run("setsid sleep 99 & touch started; sleep 99", "shell"))
"""
    with tempfile.TemporaryDirectory() as folder:
        with psutil.Popen([sys.executable, "-c", code], env=os.environ | {"TMPDIR": folder}) as service:
            eventually(lambda: any(Path(folder).glob("*/work/started")))
            family = service.children(recursive=True)
            service.kill()
        assert len(family) >= 3
        eventually(lambda: not any(map(_lives, family)) and not any(Path(folder).iterdir()))


def _lives(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
