"""Starting programs on Linux."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from stepwell_host.linux import programs
from tests.desktops import needs
from tests.servers import eventually

AWKWARD = ["two words", 'a "quote"', "$HOME `id`", "back\\slash", "100%", "%f", "it's", "é", ""]


@pytest.fixture(autouse=True)
def applications(tmp_path, monkeypatch):
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_DATA_DIRS"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "applications").mkdir()
    return tmp_path / "applications"


def test_an_app_is_found_on_the_path_or_by_its_entry_but_never_by_a_path(applications):
    entry = (
        '[Desktop Entry]\nType=Application\nName=My Notes\nExec=sh "a b" %U %i --last\n[Desktop Action x]\nExec=no\n'
    )
    (applications / "org.example.Jotter.desktop").write_text(entry)
    (applications / "removed-app.desktop").write_text(entry.replace("Name=My Notes", "Hidden=true"))
    sh = shutil.which("sh")
    assert programs.launcher("sh", ["-c"], ["-e"]) == [sh, "-e", "./-c"]
    for name in ("my notes", "jotter", "org.example.Jotter"):
        assert programs.launcher(name, ["/f"], ["--flag"]) == [sh, "a b", "--flag", "/f", "--last"]
    assert [programs.launcher(each, []) for each in (sh, "removed-app", "no-such-app", "")] == [None] * 4


@needs("gio")
def test_the_login_entry_gives_glib_the_very_words_of_the_command(tmp_path):
    got = tmp_path / "got"
    script = f"import json, os, sys; print(json.dumps(sys.argv[1:]), file=open({str(got)!r}, 'w'), flush=True)"
    entry = programs.start_at_login([sys.executable, "-c", script, *AWKWARD])
    subprocess.run(["gio", "launch", entry], check=True)
    assert json.loads(eventually(lambda: got.exists() and got.read_text())) == AWKWARD
    assert programs.start_at_login(None) == entry
    assert not Path(entry).exists()


def test_the_login_entry_reads_back_as_its_command(applications):
    shutil.copy(programs.start_at_login([sys.executable, *AWKWARD]), applications)
    assert programs.launcher("Stepwell host", []) == [sys.executable, *AWKWARD]
