"""The Windows adapter's numbers, functions and interfaces, against mingw-w64's headers."""

import inspect
import os
import pkgutil
import re
from ctypes import sizeof
from functools import cache
from importlib import import_module
from pathlib import Path

import pytest

from stepwell_host import windows
from stepwell_host.windows import automation, elements, inputs, menus, native, screens
from tests.host.windows import uia

INCLUDE = Path(os.environ.get("WINDOWS_HEADERS", "/usr/share/mingw-w64/include"))
_FILES = (
    "winuser winnt winbase wingdi commctrl winerror dwmapi dpapi wincrypt wtsapi32 shellscalingapi oleacc handleapi "
    "memoryapi processthreadsapi libloaderapi securitybaseapi wow64apiset uiautomationclient uiautomationcore "
    "uiautomationcoreapi"
)
_WIDTHS = {
    "void": "VOID void",
    "u8": "BYTE",
    "u16": "SHORT WCHAR ATOM",
    "uint": "WINBOOL BOOL int UINT DWORD LONG HRESULT COLORREF STDAPI TOKEN_INFORMATION_CLASS WTS_INFO_CLASS "
    "ACCESS_MASK MONITOR_DPI_TYPE PROCESS_DPI_AWARENESS",
}
"""Any other type is as wide as a pointer."""
headers = pytest.mark.skipif(not INCLUDE.is_dir(), reason="needs mingw-w64-common, or WINDOWS_HEADERS")
recent = pytest.mark.skipif(
    not (INCLUDE / "uiautomationclient.idl").exists(), reason="needs mingw-w64 12 in WINDOWS_HEADERS"
)


@cache
def source():
    return "\n".join((INCLUDE / f"{each}.h").read_text(errors="replace") for each in _FILES.split())


@cache
def definitions():
    found = re.findall(r"^\s*(\w+)\s*=\s*(\w+),?$", source(), re.M)
    return dict(found + re.findall(r"^#\s*define[ \t]+(\w+)[ \t]+([^\n/]+)", source(), re.M))


def number(name):
    text = re.sub(r"__MSABI_LONG|_HRESULT_TYPEDEF_|\((HWND|int|DWORD|UINT)\)", "", definitions()[name])
    text = re.sub(
        r"\b(0x[\da-fA-F]+|\d+)[uUlL]*", lambda found: str(int(found[1], 16 if "x" in found[1] else 10)), text
    )
    return eval(re.sub(r"[A-Za-z_]\w+", lambda found: str(number(found[0])), text), {})


def width(declaration):
    words = set(declaration.split())
    narrow = (kind for kind, names in _WIDTHS.items() if "*" not in declaration and words & set(names.split()))
    return next(narrow, "ptr")


@headers
def test_constants_have_the_headers_values():
    ours = {}
    for each in pkgutil.iter_modules(windows.__path__):
        module = import_module(f"{windows.__name__}.{each.name}")
        ours |= {(each.name, name): value for name, value in vars(module).items() if type(value) is int}
    known = {at: value for at, value in ours.items() if at[1] in definitions()}
    assert len(known) > 180
    assert known == {at: number(at[1]) for at in known}


@headers
def test_functions_are_declared_with_the_headers_widths():
    same = {"i16": "u16", "int": "uint", "handle": "ptr", "size": "ptr", "lparam": "ptr"}
    lines = re.findall(r"^[ \t]*([\w \t]+?)[ \t]+(\w+) ?\(([^()#;{]*)\);", source(), re.M)
    theirs = {name: (result, *arguments.split(",")) for result, name, arguments in lines if "return" not in result}
    for library in (each for each in vars(native).values() if isinstance(each, native.Library)):
        for name, declared in library.declared.items():
            result, *arguments = map(width, theirs[name])
            wanted = [result, *(each for each in arguments if each != "void")] if theirs[name][1] else [result]
            assert [same.get(each, each) for each in declared] == wanted, name


@headers
def test_automations_ids_are_the_headers():
    ours = {f"UIA_{name}PropertyId": value for name, value in elements.PROPERTIES.items()}
    ours |= {f"UIA_{name}PatternId": value for name, value in elements.PATTERNS.items()}
    assert ours == {name: number(name) for name in ours}


@recent
def test_control_types_are_the_headers():
    assert all(number(f"UIA_{name}ControlTypeId") == value for value, (name, _) in elements.CONTROL_TYPES.items())


@recent
def test_the_stand_in_for_automation_has_only_members_of_the_real_interfaces():
    idl = (INCLUDE / "uiautomationclient.idl").read_text()

    def members(interface):
        base, body = re.search(rf"interface {interface} ?: (\w+)\s*{{(.*?)}}", idl, re.S).groups()
        found = {} if base == "IUnknown" else members(base)
        for marks, name, arguments in re.findall(r"(\[prop\w+\])?\s*HRESULT (\w+)\((.*?)\);", body, re.S):
            found[name] = "property" if marks else arguments.count("[in]")
        return found

    for name, stand_in in vars(uia).items():
        if name.startswith("IUIAutomation"):
            ours = {
                member: each.__code__.co_argcount - 1 if inspect.isfunction(each) else "property"
                for member, each in vars(stand_in).items()
                if not member.startswith("_")
            }
            assert ours.items() <= members(name).items(), name
    (clsid,) = re.findall(r"uuid\(([\w-]+)\)[^\]]*\]\s*coclass CUIAutomation8", idl)
    assert clsid.upper() in inspect.getsource(automation.connect)


def test_structures_have_their_sizes_on_64_bit_windows():
    kinds = inputs.Input, native.Message, native.ThreadInfo, native.WindowClass, menus.ItemInfo, screens.MonitorInfo
    assert list(map(sizeof, kinds)) == [40, 48, 72, 72, 80, 40]
