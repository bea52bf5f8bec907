"""What the adapter uses that pyobjc's wheels do not describe.

They describe a selector only if it makes an object or its types need a note, and leave the rest to the Objective-C
runtime. Add one here only after finding it, on that class, in Apple's headers or in bindings made from them, such as
github.com/madsmtm/objc2-generated. On a Mac, running this file looks them all up.
"""

import ctypes
import sys

SELECTORS = {
    "NSObject": "+alloc init",
    "NSApplication": "+sharedApplication finishLaunching sendEvent: setMainMenu: updateWindows",
    "NSColor": "+clearColor",
    "NSDate": "+dateWithTimeIntervalSinceNow:",
    "NSError": "code localizedDescription",
    "NSEvent": "charactersByApplyingModifiers: keyCode modifierFlags",
    "NSImageView": "setImage: setImageScaling:",
    "NSMenuItem": "setSubmenu:",
    "NSPasteboard": "+generalPasteboard clearContents stringForType: types",
    "NSRunningApplication": "+runningApplicationWithProcessIdentifier: activationPolicy bundleIdentifier bundleURL "
    "executableURL localizedName",
    "NSText": "copy: paste: selectAll:",
    "NSURL": "path",
    "NSView": "addSubview:",
    "NSWindow": "contentView makeKeyAndOrderFront: orderFrontRegardless orderOut: setBackgroundColor: "
    "setCollectionBehavior: setContentView: setLevel: setSharingType: setTitle:",
    "NSWorkspace": "+sharedWorkspace URLForApplicationWithBundleIdentifier: fullPathForApplication:",
    "SCDisplay": "displayID",
    "SCShareableContent": "displays windows",
    "SCStreamConfiguration": "setColorSpaceName: setHeight: setSourceRect: setWidth:",
    "SCWindow": "title windowLayer",
}
"""By class. A plus marks those of the class itself."""
INHERITS = {"NSPanel": "NSWindow", "NSImageView": "NSView", "NSTextField": "NSView"}
C_FUNCTIONS = {"AECreateDesc": 4, "AEDeterminePermissionToAutomateTarget": 4, "AEDisposeDesc": 1}
"""Called through ctypes, with their argument counts."""


def absent():
    import objc
    import Quartz  # noqa: F401
    import ScreenCaptureKit  # noqa: F401

    for name, selectors in SELECTORS.items():
        kind = objc.lookUpClass(name)
        for each in selectors.split():
            answers = kind.respondsToSelector_ if each.startswith("+") else kind.instancesRespondToSelector_
            if not answers(each.lstrip("+")):
                yield f"{name} {each}"
    services = ctypes.CDLL("/System/Library/Frameworks/CoreServices.framework/CoreServices")
    yield from (each for each in C_FUNCTIONS if not hasattr(services, each))


if __name__ == "__main__":
    sys.exit("\n".join(absent()) or 0)
