"""What the images hold and lack, and that they work with no network and a read-only root."""

import subprocess

import pytest

from tests.deploy import images
from tests.deploy.images import ROOT, run

pytestmark = [pytest.mark.deployed, pytest.mark.timeout(1200)]

CONFINED = ["--network=none", "--read-only", "--cap-drop=ALL", "--tmpfs=/tmp", "--tmpfs=/var/lib/stepwell:uid=10001"]


def shell(image, script, *options):
    return run("docker", "run", "--rm", *CONFINED, *options, "--entrypoint", "sh", image, "-ec", script)


def installed(image):
    listing = "import importlib.metadata as m; [print(f'{d.name}=={d.version}') for d in m.distributions()]"
    return set(shell(image, f'python -c "{listing}"').lower().replace("-", "_").split())


def unpinned(image):
    pinned = set((ROOT / "constraints.txt").read_text().lower().replace("-", "_").split())
    return {each.partition("=")[0] for each in installed(image) - pinned} - {"stepwell", "dumb_init", "async_timeout"}


def test_the_core_holds_the_pinned_packages_compiled_and_nothing_that_built_them(image):
    assert shell(image, "id -u; id -g").split() == ["10001", "10001"]
    assert unpinned(image) == set()
    assert not {each.partition("=")[0] for each in installed(image)} & {"pip", "hatchling", "pytest", "numpy"}
    assert shell(image, "ls -d /src /wheels /opt/tools /etc/pip.conf /usr/bin/gcc || true") == ""
    files = shell(image, "find /opt/stepwell/lib -path '*/stepwell*' -name '*.py*'").split()
    assert sum(name.endswith(".py") for name in files) == sum(name.endswith(".pyc") for name in files) > 100


def test_no_secret_or_environment_enters_the_build(image, tmp_path):
    folder = images.checkout(tmp_path)
    private = [
        ".env",
        ".venv/key",
        "sdk/.env",
        "libs/x/.venv/key",
        "deploy/compose/registry.env",
        "deploy/models/token",
    ]
    for name in private:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("private")
    tag = "localhost/stepwell:test-context"
    run("docker", "build", "-t", tag, "-f", "-", folder, input=f"FROM {image}\nCOPY . /context")
    try:
        sent = shell(tag, "cd /context; find . -type f -printf '%P\\n'").split()
    finally:
        run("docker", "rmi", tag)
    assert "sdk/stepwell/cluster.py" in sent and not set(sent) & set(private)


def test_an_unknown_extra_stops_the_build(image, tmp_path):
    command = images.build_command(images.checkout(tmp_path), "core", "localhost/stepwell:never", EXTRAS="langchan")
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode != 0 and "no extra called langchan. Choose from" in done.stdout + done.stderr


def test_orphans_are_collected_and_sigterm_ends_a_service_at_any_point(image):
    command = ["-e", f"STEPWELL_SANDBOX_TOKEN={'s' * 16}", image, "service", "sandbox"]
    container = run("docker", "run", "--detach", *CONFINED, *command).strip()
    try:
        orphan = run("docker", "exec", container, "sh", "-c", "sleep 0.1 >/dev/null & echo $!").strip()
        run("docker", "exec", container, "timeout", "10", "sh", "-c", f"while [ -e /proc/{orphan} ]; do sleep .1; done")
        run("docker", "restart", container)
        run("docker", "stop", container)
        assert run("docker", "wait", container).strip() in ("0", "143")
    finally:
        run("docker", "rm", "--force", container)
