"""Every framework name in the adapter's source, against pyobjc's metadata."""

import pytest

from tests.host.macos import declared
from tests.host.macos.metadata import count, needs_wheels
from tests.host.macos.names import Check, sources

pytestmark = needs_wheels


def test_each_name_exists_and_is_given_the_arguments_that_it_takes():
    check = Check(sources())
    assert check.problems == []
    assert {
        ("function", "metadata", "CGEventPost"),
        ("constant", "metadata", "kAXSecureTextFieldSubrole"),
        ("class", "metadata", "SCScreenshotManager"),
        ("selector", "metadata", "setIgnoresMouseEvents:"),
    } <= check.passed


def test_nothing_is_declared_that_is_unused_or_in_the_metadata():
    listed = {each.lstrip("+") for selectors in declared.SELECTORS.values() for each in selectors.split()}
    used = {name for _, source, name in Check(sources()).passed if source == "declared"}
    assert used == listed | set(declared.C_FUNCTIONS)


@pytest.mark.parametrize(
    ("file", "right", "wrong", "problem"),
    [
        ("events.py", "Quartz.CGEventPost(", "Quartz.CGEventSend(", "Quartz has no function CGEventSend"),
        ("events.py", "Post(Quartz.kCGHIDEventTap, event)", "Post(event)", "CGEventPost takes 2 arguments, not 1"),
        ("events.py", "kCGHIDEventTap", "kCGHidEventTap", "no constant or class kCGHidEventTap"),
        ("events.py", "Quartz.CGEventPost", "AX.CGEventPost", "AX has no function CGEventPost"),
        ("events.py", "Post(Quartz.kCGHIDEventTap, event)", "Post(*event)", "cannot be counted"),
        ("events.py", "Quartz.CGEventPost", "getattr(Quartz, 'Post')", "Quartz is passed around"),
        ("events.py", "Native, Quartz", "Native, Quartz as Q", "under its own name"),
        ("events.py", "import time", "from Quartz import CGEventSend", "must come from frameworks.py"),
        ("elements.py", "(value, kind, None)", "(value, kind)", "AXValueGetValue takes 3 arguments, not 2"),
        ("elements.py", "Names(element, None)", "Names(element, [])", "is a result, and must be None"),
        ("overlay.py", "AppKit.NSPanel", "AppKit.NSPane", "no constant or class NSPane"),
        ("overlay.py", "NSColor.clearColor", "NSImage.clearColor", "NSImage lacks the selector clearColor"),
        ("overlay.py", "panel.setOpaque_(", "panel.setOpaqueness_(", "no class has the selector setOpaqueness:"),
        ("overlay.py", "setOpaque_(False)", "setOpaque_()", "setOpaque: takes 1 arguments, not 0"),
        ("overlay.py", "orderOut_(None)", "orderOut()", "no class has the selector orderOut"),
        ("sample.py", '"selectAll:"', '"selectEverything:"', "no class has the selector selectEverything:"),
        ("permissions.py", "AEDisposeDesc(target)", "AEDisposeDesc()", "AEDisposeDesc takes 1 arguments, not 0"),
    ],
)
def test_a_wrong_name_or_count_is_found(file, right, wrong, problem):
    text = sources()[file]
    before, after = (set(Check({file: each}).problems) for each in (text, text.replace(right, wrong)))
    assert any(problem in each for each in after - before)


def test_a_struct_or_a_pointer_counts_as_one_argument():
    assert count("^{__CGEvent=}^{__CGEventSource=}I{CGRect={CGPoint=dd}{CGSize=dd}}^^{__CFArray=}@?^?[4i]") == 8
