"""Pretend programs behind the Accessibility functions, which answer in the shapes that pyobjc gives."""

from dataclasses import dataclass

POINT, SIZE, RECT, RANGE, ERROR = range(1, 6)
FAILURE, GONE, NO_ANSWER, UNSUPPORTED = -25200, -25202, -25204, -25205
NULL = object()


@dataclass(frozen=True)
class Value:
    kind: int
    held: object


class Element:
    """Attributes are given without their `AX`. One that is a function takes a parameter."""

    def __init__(self, role, box=None, *children, settable=(), actions=(), **attributes):
        self.has = {"AXRole": role, "AXChildren": list(children)} | {f"AX{k}": v for k, v in attributes.items()}
        if box:
            self.has |= {"AXPosition": Value(POINT, box[:2]), "AXSize": Value(SIZE, box[2:])}
        for each in children:
            each.has["AXParent"] = self
        self.settable, self.actions, self.asked, self.done = settable, actions, [], []
        self.error, self.timeout, self.on_action = 0, 0, lambda: 0

    def get(self, name):
        self.asked.append(name)
        return self.error or (0 if name in self.has else UNSUPPORTED), None if self.error else self.has.get(name)

    def get_all(self, names, *_):
        values = [value if not error else Value(ERROR, error) for error, value in map(self.get, names)]
        return self.error, None if self.error else values

    def get_some(self, name, first, most, _):
        error, values = self.get(name)
        return error, values and values[first : first + most]

    def ask(self, name, parameter, _):
        error, answer = self.get(name)
        return error, answer and answer(getattr(parameter, "held", parameter))

    def set(self, name, value):
        if name not in self.settable:
            return UNSUPPORTED
        self.has[name] = value
        return 0

    def perform(self, action):
        self.done.append((action, self.timeout))
        return self.on_action() or 0 if action in self.actions else FAILURE


class Accessibility:
    def __init__(self):
        self.apps, self.front, self.trusted, self.hit, self.system_error = {}, 0, True, None, 0

    def functions(self):
        def system():
            made = Element("AXSystemWide", FocusedApplication=self.apps.get(self.front))
            made.error = self.system_error
            return made

        return {
            "AXIsProcessTrusted": lambda: self.trusted,
            "AXUIElementCreateSystemWide": system,
            "AXUIElementCreateApplication": lambda pid: self.apps.get(pid) or Element("AXApplication"),
            "AXUIElementGetPid": lambda app, _: (0, next(pid for pid, each in self.apps.items() if each is app)),
            "AXUIElementSetMessagingTimeout": lambda element, seconds: setattr(element, "timeout", seconds),
            "AXUIElementCopyAttributeValue": lambda element, name, _: element.get(name),
            "AXUIElementCopyAttributeValues": Element.get_some,
            "AXUIElementCopyMultipleAttributeValues": Element.get_all,
            "AXUIElementCopyParameterizedAttributeValue": Element.ask,
            "AXUIElementCopyElementAtPosition": lambda *_: (0, self.hit),
            "AXUIElementCopyActionNames": lambda element, _: (element.error, element.actions),
            "AXUIElementIsAttributeSettable": lambda element, name, _: (element.error, name in element.settable),
            "AXUIElementSetAttributeValue": Element.set,
            "AXUIElementPerformAction": Element.perform,
            "AXValueCreate": Value,
            "AXValueGetType": lambda value: value.kind,
            "AXValueGetValue": lambda value, kind, _: (True, value.held),
            "AXValueGetTypeID": lambda: 1,
            "CFNullGetTypeID": lambda: 2,
            "CFGetTypeID": lambda value: 1 if isinstance(value, Value) else 2 if value is NULL else 3,
        }
