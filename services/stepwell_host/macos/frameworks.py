"""The one place where pyobjc is loaded. Write each of its names out as `Quartz.Name`: a test looks them all up."""

from importlib import import_module
from typing import Any, TypeAlias

from stepwell_host.faults import Fault

Native: TypeAlias = Any
"""An object of Objective-C or Core Foundation."""

try:
    objc: Any = import_module("objc")
    AppKit: Any = import_module("AppKit")
    Quartz: Any = import_module("Quartz")
    AX: Any = import_module("HIServices")
    ScreenCaptureKit: Any = import_module("ScreenCaptureKit")
except ImportError as error:
    raise Fault("unsupported", f"pyobjc did not load ({error}). Install stepwell-host again with pip.") from error
