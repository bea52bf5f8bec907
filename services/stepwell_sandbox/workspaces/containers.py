"""The `container` backend: Docker or Podman, through its own command."""

import json
import os
import secrets
import shutil

from stepwell_protocol.files import Setup, WorkspaceUnavailable
from stepwell_protocol.workspaces import WorkspaceConfig
from stepwell_sandbox.workspaces.boxes import BOOT, Piped
from stepwell_sandbox.workspaces.packages import Installed, Target, output_of

ROOT = "/box"
_RUNNER_MEGABYTES = 64
_ABOUT = "import json, platform as p; print(json.dumps([p.python_version(), p.machine(), p.libc_ver()]))"


def image_of(config: WorkspaceConfig) -> str:
    """The runner needs Python, which Node's full image has."""
    needs_node = any(each.startswith("node") for each in config.profile)
    return config.image or f"docker.io/library/{'node:22-bookworm' if needs_node else 'python:3.12-slim-bookworm'}"


def as_other_user() -> dict[str, object]:
    """The runner's settings. The kernel counts a user's processes across containers, so each box has its own."""
    return {"jail": "user", "user": 20_000 + 2 * secrets.randbelow(20_000), "root": ROOT}


async def target_of(config: WorkspaceConfig) -> Target:
    """This also pulls the image, if the engine lacks it."""
    command = [_engine(config), "run", "--rm", "--network", "none", "--entrypoint", "python3", image_of(config)]
    try:
        version, machine, (library, release) = json.loads(await output_of([*command, "-c", _ABOUT]))
    except (OSError, ValueError) as error:
        raise WorkspaceUnavailable(
            f"{os.path.basename(command[0])} cannot run python3 in {image_of(config)}: {error}. "
            "Check that the engine is running, and `workspace.image`."
        ) from None
    return Target.of_linux(version, machine, release if library == "glibc" else None)


class ContainerBox(Piped):
    def __init__(self, setup: Setup, installed: Installed) -> None:
        self._mounts = {each: f"/packages/{at}" for at, each in enumerate([*installed.python, *installed.node])}
        packages = {
            "python_packages": [self._mounts[each] for each in installed.python],
            "node_packages": [self._mounts[each] for each in installed.node],
        }
        super().__init__(setup, as_other_user() | packages)

    async def open(self) -> None:
        config, limits = self.setup.config, self.setup.config.limits
        # The runner ends a job at its limits. These are the engine's own, behind those. Files are in memory too.
        disk = 2 * limits.disk_megabytes + _RUNNER_MEGABYTES
        memory = f"{2 * limits.megabytes + 2 * disk}m"
        command = [
            _engine(config),
            "run",
            "--rm",
            "--interactive",
            "--label",
            "stepwell=workspace",
            "--log-driver",
            "none",
        ]
        command += ["--network", "none", "--ipc", "none", "--read-only", "--security-opt", "no-new-privileges"]
        command += [
            "--user",
            "0:0",
            "--cap-drop",
            "ALL",
            *(f"--cap-add={each}" for each in ("SETUID", "SETGID", "CHOWN")),
        ]
        command += ["--memory", memory, "--memory-swap", memory, "--pids-limit", str(2 * limits.processes + 8)]
        command += ["--tmpfs", f"{ROOT}:exec,mode=755,size={disk}m"]
        command += [f"--volume={folder}:{place}:ro" for folder, place in self._mounts.items()]
        command += ["--entrypoint", "python3", image_of(config), "-IB", "-X", "utf8", "-c", BOOT]
        await self._start(command, os.environ)


def _engine(config: WorkspaceConfig) -> str:
    names = [config.engine] if config.engine else ["docker", "podman"]
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    raise WorkspaceUnavailable(
        f"The container workspace needs {' or '.join(names)}, which is not installed. "
        "Install it, or choose another `workspace.backend`."
    )
