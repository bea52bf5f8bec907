"""A window with one text field, for the self-test: python -m stepwell_host.macos.sample TITLE"""

import sys

from stepwell_host.macos.frameworks import AppKit, Native
from stepwell_host.macos.overlay import serve

_EDITS = (("Select All", "selectAll:", "a"), ("Copy", "copy:", "c"), ("Paste", "paste:", "v"))


def main(title: str) -> None:
    app = AppKit.NSApplication.sharedApplication()
    app.setActivationPolicy_(AppKit.NSApplicationActivationPolicyRegular)
    app.setMainMenu_(_menus())
    app.finishLaunching()
    style = AppKit.NSWindowStyleMaskTitled | AppKit.NSWindowStyleMaskClosable
    style |= AppKit.NSWindowStyleMaskMiniaturizable | AppKit.NSWindowStyleMaskResizable
    window = AppKit.NSWindow.alloc().initWithContentRect_styleMask_backing_defer_(
        ((200, 300), (480, 160)), style, AppKit.NSBackingStoreBuffered, False
    )
    window.setReleasedWhenClosed_(False)
    window.setTitle_(title)
    field = AppKit.NSTextField.alloc().initWithFrame_(((20, 60), (440, 40)))
    window.contentView().addSubview_(field)
    window.makeKeyAndOrderFront_(None)
    window.makeFirstResponder_(field)
    app.activateIgnoringOtherApps_(True)
    while window.isVisible() or window.isMiniaturized() or app.isHidden():
        serve(app, 0.1)


def _menus() -> Native:
    """A field takes Command-A and the like only through a menu."""
    bar, edit = AppKit.NSMenu.alloc().initWithTitle_(""), AppKit.NSMenu.alloc().initWithTitle_("Edit")
    for name, action, key in _EDITS:
        edit.addItemWithTitle_action_keyEquivalent_(name, action, key)
    bar.addItemWithTitle_action_keyEquivalent_("", None, "").setSubmenu_(AppKit.NSMenu.alloc().initWithTitle_(""))
    bar.addItemWithTitle_action_keyEquivalent_("Edit", None, "").setSubmenu_(edit)
    return bar


if __name__ == "__main__":
    main(sys.argv[1])
