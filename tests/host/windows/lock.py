"""Under Wine: the input desktop cannot be opened, as the secure desktop cannot, until this is ended in any way.

It prints `locked` once that is so. Wine cannot switch desktops, so this takes the right away instead.
A program that starts meanwhile gets no desktop, so start those that you need first.
"""

import ctypes
import subprocess
import sys
from ctypes import byref, c_size_t, c_void_p

DACL, DESKTOP_SWITCHDESKTOP, WRITE_DAC = 4, 0x100, 0x40000


def deny(handle, rights):
    """To everyone, while all else is allowed."""
    rules, described = f"D:{f'(D;;{rights:#x};;;WD)' * bool(rights)}(A;;GA;;;WD)", c_void_p()
    advapi32 = ctypes.windll.advapi32
    assert advapi32.ConvertStringSecurityDescriptorToSecurityDescriptorW(rules, 1, byref(described), None)
    assert advapi32.SetKernelObjectSecurity(c_size_t(handle), DACL, described)


def hold():
    desktop = ctypes.windll.user32.OpenDesktopW("Default", 0, False, WRITE_DAC | 0x20081)
    deny(desktop, DESKTOP_SWITCHDESKTOP)
    print("locked", flush=True)
    sys.stdin.read()
    deny(desktop, 0)


if __name__ == "__main__":
    if sys.argv[1:] == ["hold"]:
        hold()
    else:
        # Outside this process group, it outlives a kill, and unlocks as its pipe closes.
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        holder = subprocess.Popen(
            [sys.executable, __file__, "hold"], creationflags=subprocess.CREATE_NEW_PROCESS_GROUP, **pipes
        )
        print(holder.stdout.readline().decode().strip(), flush=True)
        holder.wait()
