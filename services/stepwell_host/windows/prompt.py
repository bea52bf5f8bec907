"""Run a line in cmd, which reads no quoting that a list of arguments can give it, and pass on its output as UTF-8."""

import os
import subprocess
import sys
from threading import Thread
from typing import IO


def relay(source: IO[bytes], target: IO[bytes]) -> None:
    while line := source.readline(1 << 20):
        try:
            line.decode()
        except UnicodeDecodeError:
            line = line.decode("oem", "replace").encode()
        target.write(line)
        target.flush()


def main(command: str) -> int:
    system = os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32")
    line, no_window = f'"{system}\\cmd.exe" /d /s /c "{command}"', 0x8000000
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, creationflags=no_window) as running:
        assert running.stdout and running.stderr
        errors = Thread(target=relay, args=(running.stderr, sys.stderr.buffer))
        errors.start()
        relay(running.stdout, sys.stdout.buffer)
        errors.join()
    return running.returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
