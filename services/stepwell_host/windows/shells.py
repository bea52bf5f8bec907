"""A line for PowerShell, or for cmd where there is none that works."""

import base64
import subprocess
import sys
from functools import cache
from pathlib import Path

from stepwell_host.faults import Fault
from stepwell_host.windows.programs import executable, system_root

CREATE_NO_WINDOW, LONGEST_LINE, LONGEST_FOR_CMD = 0x8000000, 32000, 8000
# Not -EncodedCommand, with which Windows PowerShell writes its errors as XML. Nothing here needs quoting.
_WRAPPER = (
    "$ProgressPreference = 'SilentlyContinue'",
    "if ($PSStyle) { $PSStyle.OutputRendering = 'PlainText' }",
    "$OutputEncoding = New-Object Text.UTF8Encoding $false",
    "try { [Console]::OutputEncoding = $OutputEncoding } catch { }",
    "$stepwellText = $OutputEncoding.GetString([Convert]::FromBase64String('ENCODED'))",
    "try { $stepwellBlock = [ScriptBlock]::Create($stepwellText) }"
    " catch { [Console]::Error.WriteLine($_.Exception.GetBaseException().Message); exit 1 }",
    "$stepwellOk = $true",
    # Or `exit` would drop a table that is still waiting for its columns' widths.
    ". $stepwellBlock | Out-Default",
    "if ($stepwellOk) { exit 0 } elseif ($LASTEXITCODE) { exit $LASTEXITCODE } else { exit 1 }",
)


def shell(command: str) -> list[str]:
    return powershell(program, command) if (program := find_powershell()) else cmd(command)


def powershell(program: Path, command: str) -> list[str]:
    encoded = base64.b64encode(f"{command}\n\n$stepwellOk = $?".encode(errors="replace")).decode()
    script = "; ".join(_WRAPPER).replace("ENCODED", encoded)
    if len(script) > LONGEST_LINE:
        raise Fault("bad_command", "That is too long for a Windows command line. Write it to a file in parts.")
    return [str(program), "-NoLogo", "-NoProfile", "-NonInteractive", "-Command", script]


def cmd(command: str) -> list[str]:
    if len(command.strip().splitlines()) > 1 or len(command) > LONGEST_FOR_CMD:
        raise Fault("bad_command", "This machine has only cmd, which takes one short line. Join commands with &.")
    return [sys.executable, "-I", str(Path(__file__).with_name("prompt.py")), command.strip()]


@cache
def find_powershell() -> Path | None:
    """Each is tried, since Wine's does nothing and succeeds, and a policy may forbid what the wrapper needs."""
    found = executable("pwsh"), system_root() / "System32" / "WindowsPowerShell" / "v1.0" / "powershell.exe"
    return next((each for each in found if output(each, "6 * 7").strip() == "42"), None)


def output(program: Path | None, command: str) -> str:
    """Empty if it cannot be run."""
    if program is None:
        return ""
    line, flags = powershell(program, command), CREATE_NO_WINDOW if sys.platform == "win32" else 0
    try:
        done = subprocess.run(line, input=b"", capture_output=True, timeout=30, creationflags=flags, check=False)
    except OSError:
        return ""
    except subprocess.TimeoutExpired as error:
        # A slow PowerShell is no reason to give its lines to cmd.
        raise Fault("host_fault", "PowerShell has not answered in 30 s. Try again.") from error
    return done.stdout.decode(errors="replace")
