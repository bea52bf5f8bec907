"""Text values in the registry."""

import sys

if sys.platform == "win32":
    import winreg

    def read(key: str, name: str = "") -> str | None:
        """This user's, or else the machine's in either of its views."""
        machine = winreg.HKEY_LOCAL_MACHINE
        views = (winreg.HKEY_CURRENT_USER, 0), (machine, winreg.KEY_WOW64_64KEY), (machine, winreg.KEY_WOW64_32KEY)
        for root, view in views:
            try:
                with winreg.OpenKey(root, key, access=winreg.KEY_READ | view) as opened:
                    return winreg.ExpandEnvironmentStrings(str(winreg.QueryValueEx(opened, name)[0]))
            except OSError:
                continue
        return None

    def write(key: str, name: str, value: str | None) -> None:
        """For this user. None removes it."""
        with winreg.CreateKey(winreg.HKEY_CURRENT_USER, key) as opened:
            winreg.SetValueEx(opened, name, 0, winreg.REG_SZ, value or "")
            if value is None:
                winreg.DeleteValue(opened, name)

else:

    def read(key: str, name: str = "") -> str | None:
        raise OSError("Only Windows has a registry.")

    def write(key: str, name: str, value: str | None) -> None:
        raise OSError("Only Windows has a registry.")
