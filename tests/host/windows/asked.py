"""Under Wine: what the tests need of Win32 that the adapter does not offer."""

import ctypes
import subprocess
from contextlib import contextmanager

from stepwell_host.windows import clipboard, native, registry, session

send, read, write = native.send, registry.read, registry.write


def run(command):
    done = subprocess.run(command, input=b"", capture_output=True, creationflags=subprocess.CREATE_NO_WINDOW)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def start(command):
    quiet = subprocess.DEVNULL
    return subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet).pid


def conceal():
    kind = native.user32.RegisterClipboardFormatW("ExcludeClipboardContentFromMonitorProcessing")
    with clipboard._opened(0):
        clipboard.put(kind, b"\0", first=False)


def raw_clipboard():
    with clipboard._opened(0):
        return ctypes.wstring_at(native.kernel32.GlobalLock(native.user32.GetClipboardData(13)))


@contextmanager
def _station():
    user32 = ctypes.windll.user32
    own = user32.GetProcessWindowStation()
    assert user32.SetProcessWindowStation(user32.CreateWindowStationW("Service", 0, 0x37F, None))
    try:
        yield
    finally:
        user32.SetProcessWindowStation(own)


def as_a_service():
    """In a window station that is on no screen."""
    with _station():
        return session.obstacle(session.current()).code
