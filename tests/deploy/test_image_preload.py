"""`python -m stepwell.preload`, outside any image."""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.conftest import EXCUSED
from tests.outside import closed_port

SMALL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"


def preload(folder, *models, **env):
    command = [sys.executable, "-m", "stepwell.preload", folder, *models]
    return subprocess.run(command, env=os.environ | env, umask=0o077, capture_output=True, text=True)


@pytest.mark.skipif(not find_spec("openvino_genai"), reason="needs the `local` extra")
def test_what_is_preloaded_is_open_to_other_users_and_needs_the_hub_no_more(tmp_path):
    done = preload(folder := tmp_path / "models", "embeddings", SMALL)
    if EXCUSED in done.stderr:
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stderr
    assert [path for path in (folder, *folder.rglob("*")) if not path.stat().st_mode & 0o004] == []
    assert not any(folder.rglob("*.safetensors"))
    again = preload(folder.rename(tmp_path / "moved"), "embeddings", SMALL, HF_ENDPOINT=closed_port())
    assert (again.returncode, again.stdout.count("and loads")) == (0, 2), again.stderr


def test_a_wrong_name_or_an_absent_hub_fails_with_its_cause(tmp_path):
    wrong = preload(tmp_path / "models", "embeddings", "gpt-4o")
    assert wrong.returncode == 2 and "gpt-4o cannot be preloaded" in wrong.stderr
    assert "reranker:ORG/NAME" in preload(tmp_path / "models", "reranker").stderr
    assert not (tmp_path / "models").exists()
    away = preload(tmp_path / "models", "embeddings", HF_ENDPOINT=closed_port())
    assert away.returncode == 1 and "the hub cannot be reached" in away.stderr
