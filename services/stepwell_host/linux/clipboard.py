"""The CLIPBOARD selection. X keeps no copy of it: its owner hands it to each program that asks."""

import threading
from contextlib import suppress
from typing import Any

from Xlib import X, Xatom
from Xlib.protocol import event

from stepwell_host.faults import Fault
from stepwell_host.linux.x11 import Server

_PIECE = 60_000
_LARGEST = 32 << 20
_PATIENCE = 3
_TEXTS = {"UTF8_STRING": "utf-8", "text/plain;charset=utf-8": "utf-8", "STRING": "latin-1", "text/plain": "utf-8"}


def read(x: Server) -> str | None:
    for _ in range(3):
        if not (owner := x.display.get_selection_owner(x.atom("CLIPBOARD"))):
            return ""
        text = _offered(x)
        # A new owner's text has not been checked for a password manager's mark.
        if x.display.get_selection_owner(x.atom("CLIPBOARD")) == owner:
            return text
    raise Fault("interrupted", "The clipboard keeps changing. Read it again.")


def _offered(x: Server) -> str | None:
    offered = list(_converted(x, "TARGETS"))
    if x.atom("x-kde-passwordManagerHint") in offered:
        return None
    for target, encoding in _TEXTS.items():
        if x.atom(target) in offered:
            return bytes(_converted(x, target)).decode(encoding, "replace")
    return ""


def _converted(x: Server, target: str) -> Any:
    # A window for each question, so that a late answer to one is not taken for the next.
    window, slot = x.root.create_window(0, 0, 1, 1, 0, 0, X.InputOnly, event_mask=X.PropertyChangeMask), x.atom(target)

    def awaited(kind: int) -> Any:
        for each in x.events(_PATIENCE):
            if each.type == kind == X.SelectionNotify and each.requestor == window:
                break
            if each.type == kind == X.PropertyNotify and each.window == window and each.state == X.PropertyNewValue:
                break
        else:
            raise Fault("interrupted", "The program that holds the clipboard does not answer. Copy again.")
        return window.get_property(slot, X.AnyPropertyType, 0, _LARGEST // 4, True)

    try:
        window.convert_selection(x.atom("CLIPBOARD"), slot, slot, X.CurrentTime)
        if not (answer := awaited(X.SelectionNotify)):
            return b""
        if answer.property_type != x.atom("INCR"):
            return answer.value
        whole = bytearray()
        while (piece := awaited(X.PropertyNotify)) is None or piece.value:
            whole += piece.value if piece else b""
            if len(whole) > _LARGEST:
                raise Fault("unsupported", "The clipboard holds over 32 MB of text. Copy less.")
        return whole
    finally:
        window.destroy()


class Offer:
    """Holds the clipboard, on a thread and a connection of its own, until another program takes it."""

    def __init__(self, text: str) -> None:
        self._text, self._x, self._ended = text, Server(), threading.Event()
        self._sending: dict[tuple[int, int], tuple[int, memoryview]] = {}
        x = self._x
        with x.talking():
            # Clipboard managers ask when it was taken, and only an event tells the server's time.
            x.own.change_property(Xatom.WM_NAME, Xatom.STRING, 8, b"stepwell")
            self._since = next((each.time for each in x.events(_PATIENCE) if each.type == X.PropertyNotify), 0)
            x.own.set_selection_owner(x.atom("CLIPBOARD"), self._since)
            x.sync()
        threading.Thread(target=self._serve, name="clipboard", daemon=True).start()

    def end(self) -> None:
        self._ended.set()

    def _serve(self) -> None:
        x, owned = self._x, True
        with suppress(Fault), x.talking():
            while not self._ended.is_set() and (owned or self._sending):
                for each in x.events(0.25):
                    if each.type == X.SelectionRequest:
                        self._answer(each)
                    elif each.type == X.PropertyNotify and each.state == X.PropertyDelete:
                        self._continue(each.window, each.atom)
                    owned &= each.type != X.SelectionClear
        x.close()

    def _answer(self, asked: Any) -> None:
        x, window, slot = self._x, asked.requestor, asked.property or asked.target
        texts = {x.atom(name): encoding for name, encoding in _TEXTS.items()}
        if asked.target == x.atom("TARGETS"):
            window.change_property(slot, Xatom.ATOM, 32, [asked.target, x.atom("TIMESTAMP"), *texts])
        elif asked.target == x.atom("TIMESTAMP"):
            window.change_property(slot, Xatom.INTEGER, 32, [self._since])
        elif asked.target not in texts:
            slot = X.NONE
        elif len(data := self._text.encode(texts[asked.target], "replace")) <= _PIECE:
            window.change_property(slot, asked.target, 8, data)
        else:
            window.change_attributes(event_mask=X.PropertyChangeMask)
            window.change_property(slot, x.atom("INCR"), 32, [len(data)])
            self._sending[window.id, slot] = asked.target, memoryview(data)
        about = {"time": asked.time, "selection": asked.selection, "target": asked.target}
        window.send_event(event.SelectionNotify(requestor=window, property=slot, **about))
        x.sync()

    def _continue(self, window: Any, slot: int) -> None:
        if sending := self._sending.pop((window.id, slot), None):
            target, rest = sending
            window.change_property(slot, target, 8, bytes(rest[:_PIECE]))
            if rest:
                self._sending[window.id, slot] = target, rest[_PIECE:]
            self._x.sync()
