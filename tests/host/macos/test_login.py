import plistlib
from pathlib import Path

from stepwell_host import macos


def test_it_starts_at_a_graphical_login_until_that_is_undone(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    command = ["/Users/A & B/bin/python", "-m", "stepwell_host", "run"]
    path = Path(macos.start_at_login(command))
    agent = plistlib.loads(path.read_bytes())
    assert path == tmp_path / "Library" / "LaunchAgents" / f"{agent['Label']}.plist"
    assert (agent["ProgramArguments"], agent["RunAtLoad"], agent["LimitLoadToSessionType"]) == (command, True, "Aqua")
    assert macos.start_at_login(None) == str(path)
    assert not path.exists()


def test_what_is_sealed_comes_back():
    assert macos.unsealed(macos.sealed(b"\0key")) == b"\0key"
