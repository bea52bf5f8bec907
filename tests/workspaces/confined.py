"""What every backend is held to. A test module gives the `backend` fixture: the config's keys that choose one."""

import os
import secrets
import socket
from pathlib import Path

import pytest

from stepwell_protocol.files import Job, Lacking, Setup, sha256
from stepwell_protocol.workspaces import WorkspaceConfig
from stepwell_sandbox.workspaces.service import WorkspaceService

LIMITS = {"megabytes": 200, "disk_megabytes": 8, "processes": 24, "output_chars": 1000}


class Bench:
    def __init__(self, folder, backend):
        self.service, self.backend = WorkspaceService(folder / "packages", [folder / "home"]), backend

    def setup(self, limits=None, requirements=None, **config):
        config = WorkspaceConfig.model_validate(self.backend | {"limits": LIMITS | (limits or {})} | config)
        return Setup(tenant="t", config=config, requirements=requirements or {}, key=config.api_key and "e2b_0123")

    async def run(self, code, language="python", thread="one", files=None, variables=None, **config):
        files = files or {}
        own = {"language": language, "code": code, "thread": thread, "variables": variables or {}}
        job = Job(setup=self.setup(**config), files={path: sha256(data) for path, data in files.items()}, **own)
        if isinstance(outcome := await self.service.run(job), Lacking):
            contents = {sha256(data): data for data in files.values() if sha256(data) in outcome.digests}
            outcome = await self.service.run(job.model_copy(update={"contents": contents}))
        print(outcome.stdout, outcome.stderr)
        return outcome


@pytest.fixture
async def bench(tmp_path, backend):
    made = Bench(tmp_path, backend)
    yield made
    await made.service.aclose()


def attempts(*tries):
    """Code that prints the name of each error, or else what the expression gave."""
    return f"""
import os, socket, subprocess
for each in {tries!r}:
    try:
        print(repr(eval(each)))
    except OSError as error:
        print(type(error).__name__)
"""


class Confined:
    async def test_code_reads_changes_and_removes_files(self, bench):
        code = "import os\nopen('sum.txt', 'w').write(str(sum(map(int, open('in/n.txt')))+more))\nos.remove('old')"
        files = {"in/n.txt": b"1\n2\n", "old": b"x", "empty/": b""}
        outcome = await bench.run(
            code + "\nos.makedirs('a/b')\nos.listdir('empty')", files=files, variables={"more": 4}
        )
        assert (outcome.stdout, outcome.removed) == ("[]\n", ("old",))
        assert outcome.written == {"sum.txt": b"7", "a/b/": b""}

    async def test_a_box_follows_the_files_that_it_is_given(self, bench):
        await bench.run("open('made', 'w').write('x'); open('a', 'w').write('2')", files={"a": b"1", "d/e/f": b""})
        outcome = await bench.run("find . | sort; cat a d", "shell", files={"a": b"1", "d": b"3"})
        assert (outcome.stdout, outcome.written, outcome.removed) == (".\n./a\n./d\n13", {}, ())

    @pytest.mark.parametrize("lifetime", ["call", "thread", "pool"])
    async def test_code_cannot_read_another_threads_files(self, bench, lifetime):
        own, secret = {"lifetime": lifetime, "pool_size": 1} if lifetime == "pool" else {"lifetime": lifetime}, "s3cr3t"
        leave = "mkdir -p ~/.cache; cp secret.txt ~/.cache/; cp secret.txt $TMPDIR/; pwd"
        theirs = (await bench.run(leave, "shell", files={"secret.txt": secret.encode()}, **own)).stdout.strip()
        look = f"cat {theirs}/secret.txt secret.txt ~/.cache/* $TMPDIR/*.txt; grep -rs s3cr3[t] {theirs}/.. .. -l"
        outcome = await bench.run(look, "shell", thread="two", **own)
        assert outcome.stdout == ""

    async def test_code_cannot_read_the_services_environment_or_files(self, bench, tmp_path, monkeypatch):
        monkeypatch.setenv("PAYROLL_TOKEN", secret := secrets.token_hex(8))
        (tmp_path / "note").write_text(secret)
        tries = [f"open('/proc/{pid}/environ').read()" for pid in ("self", os.getpid(), 1)]
        tries += ["dict(os.environ)", f"open('{tmp_path}/note').read()", "open(f'/proc/{os.getppid()}/mem', 'rb')"]
        outcome = await bench.run(attempts(*tries), limits={"output_chars": 9000})
        assert secret not in outcome.stdout and "PAYROLL" not in outcome.stdout
        assert outcome.stdout.endswith("Error\nPermissionError\n") and "'PATH'" in outcome.stdout

    async def test_code_cannot_reach_a_listener(self, bench, tmp_path):
        name = f"\0stepwell-{secrets.token_hex(4)}"
        with (
            socket.create_server(("127.0.0.1", 0)) as tcp,
            socket.socket(type=socket.SOCK_DGRAM) as udp,
            socket.create_server(name, family=socket.AF_UNIX) as unix,
        ):
            udp.bind(("127.0.0.1", 0))
            tries = [f"socket.create_connection({tcp.getsockname()})", f"socket.socket(1).connect({name!r})"]
            tries += [f"socket.socket(type=2).sendto(b'x', {udp.getsockname()})", "socket.socketpair(type=2)"]
            assert (await bench.run(attempts(*tries))).stdout == "PermissionError\n" * 4
            assert (await bench.run(f"echo x >/dev/tcp/127.0.0.1/{tcp.getsockname()[1]}", "shell")).exit_code
            for take in (tcp.accept, unix.accept, lambda: udp.recv(1)):
                for each in (tcp, udp, unix):
                    each.setblocking(False)
                with pytest.raises(BlockingIOError):
                    take()

    async def test_the_system_and_the_skills_are_read_only(self, bench):
        files = {"skills/s/run.sh": b"#!/bin/sh\necho ran"}
        tries = ["open('skills/s/run.sh', 'w')", "os.remove('skills/s/run.sh')", "open('../planted', 'w')"]
        tries += ["os.rename('../work', '../moved')", "subprocess.getoutput('skills/s/run.sh')"]
        outcome = await bench.run(attempts(*tries), files=files)
        assert (outcome.stdout, outcome.written) == ("PermissionError\n" * 4 + "'ran'\n", {})

    async def test_a_skills_folder_finds_the_files_by_a_variable(self, bench):
        outcome = await bench.run(
            'cd skills/s; cp "$WORKSPACE/a" "$WORKSPACE/b"', "shell", files={"skills/s/x": b"", "a": b"1"}
        )
        assert outcome.written == {"b": b"1"}

    async def test_a_name_that_code_writes_is_kept_in_its_composed_form(self, bench):
        made = await bench.run("printf 1 >e\u0301; printf 2 >ü; printf 3 >u\u0308", "shell")
        assert (made.written, made.dropped) == ({"é": b"1", "ü": b"2"}, ("u\\u0308",))
        assert (await bench.run("cat é; ls", "shell", files=made.written)).stdout == "1é\nü\n"

    async def test_a_link_is_never_followed_or_kept(self, bench):
        code = (
            "ln -s ../canary link; ln -s .. up; mkfifo pipe; ln ../canary hard; printf x > $'bad\\nname'; echo 1 > ok"
        )
        outcome = await bench.run(code, "shell")
        assert outcome.written == {"ok": b"1\n"}
        assert sorted(outcome.dropped) == ["bad\\nname", "link", "pipe", "up"]

    @pytest.mark.parametrize(
        ("limit", "language", "code"),
        [
            ("processes", "shell", "bomb() { bomb | bomb & }; bomb; while :; do :; done"),
            ("processes", "python", "import os\nwhile True:\n try: os.fork() or os.setsid()\n except OSError: pass"),
            ("disk_megabytes", "shell", "cat /dev/zero > full"),
            ("disk_megabytes", "shell", "for n in $(seq 99); do head -c 1000000 /dev/zero > $TMPDIR/$n; done"),
            ("disk_megabytes", "python", "for n in range(10**6): open(str(n), 'w')"),
            (
                "disk_megabytes",
                "python",
                "import tempfile, time\nheld = [tempfile.TemporaryFile() for _ in range(9)]\n"
                "for each in held: each.write(bytes(4 << 20))\ntime.sleep(30)",
            ),
            ("megabytes", "python", "import time\nheld = b'x' * (300 << 20)\ntime.sleep(30)"),
            ("output_chars", "shell", "yes"),
            ("seconds", "shell", "trap '' TERM; sleep 100"),
        ],
    )
    async def test_a_limit_ends_that_call_alone(self, bench, limit, language, code):
        own = {"limits": {"seconds": 1}} if limit == "seconds" else {}
        await bench.run("1", thread="other", files={"a": b"kept"}, **own)
        outcome = await bench.run(code, language, **own)
        assert (outcome.limit, outcome.written) == (limit, {}) and len(outcome.stdout) < 1100
        for thread in ("one", "other"):
            assert (await bench.run("cat a", "shell", thread, {"a": b"kept"}, **own)).stdout == "kept"

    async def test_no_process_outlives_its_call(self, bench):
        await bench.run(
            "setsid sh -c 'while :; do echo x >> ~/.cache/alive; done' & mkdir ~/.cache; sleep 0.1", "shell"
        )
        outcome = await bench.run("rm ~/.cache/alive && sleep 0.2 && ls ~/.cache", "shell")
        assert (outcome.exit_code, outcome.stdout) == (0, "")

    async def test_ordinary_programs_work(self, bench):
        script = (
            "printf '#!/bin/sh\\necho $word' > s; chmod +x s; ./s; timeout 0.05 sleep 9; echo $?; cp s t; python3 -V"
        )
        outcome = await bench.run(script, "shell", variables={"word": "hello"})
        assert outcome.stdout.startswith("hello\n124\nPython 3") and sorted(outcome.written) == ["s", "t"]

    async def test_the_probe_reports_what_was_blocked(self, bench):
        assert "opening a connection" in (await bench.service.prepare(bench.setup())).blocked

    async def test_a_skills_requirement_is_installed_only_if_allowed(self, bench, tmp_path, monkeypatch):
        monkeypatch.setenv("PIP_NO_INDEX", "1")
        monkeypatch.setenv("PIP_FIND_LINKS", str(wheel(tmp_path)))
        needs = {"greet": ("greeting==1.0",), "broken": ("no-such-package",)}
        unmet = (await bench.service.prepare(bench.setup(requirements=needs))).unmet
        assert "greeting==1.0 is not installed" in unmet["greet"] and not (tmp_path / "packages").exists()
        assert [*(await bench.service.prepare(bench.setup(requirements=needs, install=True))).unmet] == ["broken"]
        code = "import greeting\nprint(greeting.WORD)\n" + attempts("open(greeting.__file__, 'a')")
        outcome = await bench.run(code, requirements=needs, install=True)
        assert outcome.stdout in ("hello\nPermissionError\n", "hello\nOSError\n")


def wheel(folder: Path) -> Path:
    import zipfile

    with zipfile.ZipFile(folder / "greeting-1.0-py3-none-any.whl", "w") as made:
        made.writestr("greeting.py", "WORD = 'hello'")
        made.writestr("greeting-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n")
        made.writestr("greeting-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        made.writestr("greeting-1.0.dist-info/RECORD", "")
    return folder
