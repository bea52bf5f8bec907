"""Builds the images with whatever Docker is at hand.

BASE_IMAGE replaces the Dockerfile's base, and WHEELS names a folder from which to install with no network.
LOAD_IMAGE is a command that puts the image it is given on the cluster's nodes; kind and minikube need none.
"""

import fcntl
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]
BASE_IMAGE = os.environ.get("BASE_IMAGE")
WHEELS = os.environ.get("WHEELS")


def run(*command, **options):
    """Its stdout. A failure shows all that it printed."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{shlex.join(done.args)}\n{done.stdout[-6000:]}\n{done.stderr[-6000:]}"
    return done.stdout


def lacking():
    """Why no image can be built here, if that is so."""
    answers = shutil.which("docker") and subprocess.run(["docker", "info"], capture_output=True).returncode == 0
    return None if answers else "needs a Docker Engine"


def checkout(folder):
    """A copy of the working tree without what git ignores, so with none of the developer's settings or secrets."""
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0")
    for name in filter(lambda name: (ROOT / name).is_file(), names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(ROOT / name, folder / name)
    if WHEELS:
        shutil.copytree(WHEELS, folder / "deploy" / "wheels")
    return folder


def build_command(folder, target, tag, **arguments):
    arguments = ({"BASE": BASE_IMAGE} if BASE_IMAGE else {}) | arguments
    options = [f"--build-arg={name}={value}" for name, value in arguments.items()]
    return [
        "docker",
        "build",
        "-f",
        f"{folder}/deploy/Dockerfile",
        "--target",
        target,
        "-t",
        tag,
        *options,
        str(folder),
    ]


@cache
def build(target="core"):
    """The image's tag."""
    tag = f"localhost/stepwell:test-{target}"
    with open(__file__) as turn, tempfile.TemporaryDirectory() as folder:
        # One test process at a time, so that the second finds every layer built.
        fcntl.flock(turn, fcntl.LOCK_EX)
        checkout(Path(folder))
        if target == "browser":
            skip_knowledge(Path(folder))
        run(*build_command(folder, target, tag))
    return tag


def skip_knowledge(folder):
    """As BuildKit does by itself for `browser`. The classic builder would spend minutes on those stages."""
    file = folder / "deploy" / "Dockerfile"
    file.write_text(
        re.sub(r"^FROM \S+ AS knowledge.*?(?=^FROM )", "", file.read_text(), flags=re.DOTALL | re.MULTILINE)
    )


def load(tag):
    """Put the image on the nodes of the cluster that kubectl is set to."""
    if command := os.environ.get("LOAD_IMAGE"):
        run(*shlex.split(command), tag)
    elif (context := run("kubectl", "config", "current-context").strip()).startswith("kind-"):
        run("kind", "load", "docker-image", "--name", context.removeprefix("kind-"), tag)
    else:
        assert context == "minikube", f"Set LOAD_IMAGE to a command that puts an image on the nodes of {context}."
        run("minikube", "image", "load", tag)
