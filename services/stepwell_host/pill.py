"""The host's second process. It shows the pill, hears the stop hotkey, and lets go of keys if the host is killed.

It reads what to show from its input, a JSON list on each line, and says once whether it is ready.
"""

import json
import sys
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from queue import SimpleQueue

from PIL import Image, ImageDraw, ImageFont

from stepwell_host import keys
from stepwell_host.desktop import Box, Desktop, Display, Overlay, system
from stepwell_host.faults import Fault
from stepwell_host.folder import Folder
from stepwell_host.holding import Holding

HEIGHT, MARGIN = 26, 8
SHY = 48
"""How near the pointer may come."""
COLOURS = {"ready": "#3ecf8e", "acting": "#ffb224", "stopped": "#ff6369", "away": "#9ba1a6"}
_FINE = 3


def face(state: str, text: str) -> Image.Image:
    """`_FINE` times as large as it is shown."""
    font, high = ImageFont.load_default(13 * _FINE), HEIGHT * _FINE
    image = Image.new("RGBA", (round(font.getlength(text) / _FINE + HEIGHT + 12) * _FINE, high))
    pen = ImageDraw.Draw(image)
    pen.rounded_rectangle((0, 0, image.width - 1, high - 1), high // 2, "#1b2321", COLOURS[state], _FINE)
    pen.ellipse((high * 0.36, high * 0.33, high * 0.70, high * 0.67), COLOURS[state])
    pen.text((high, high / 2), text, "white", font, "lm")
    return image


def place(width: int, display: Display, pointer: tuple[int, int], *, is_scaled: bool) -> Box:
    """At the top in the middle, or else at the side that is further from the pointer."""
    area, scale = display.box, display.scale if is_scaled else 1
    across, down, top = round(width * scale), round(HEIGHT * scale), area.y + (MARGIN if is_scaled else 5 * MARGIN)
    box = Box(area.x + (area.width - across) // 2, top, across, down)
    if not Box(box.x - SHY, box.y - SHY, across + 2 * SHY, down + 2 * SHY).has(*pointer):
        return box
    return box._replace(x=area.x + (MARGIN if pointer[0] > area.centre[0] else area.width - across - MARGIN))


def serve(overlay: Overlay, desktop: Desktop) -> None:
    said: SimpleQueue[str] = SimpleQueue()

    def listen() -> None:
        for line in sys.stdin:
            said.put(line)
        said.put("")

    threading.Thread(target=listen, daemon=True).start()
    image, shown = None, None
    while True:
        overlay.wait(0.05)
        while not said.empty():
            if not (line := said.get()):
                return
            image, shown = face(*json.loads(line)), None
        # There may be no pointer to ask for while the screen is locked.
        with suppress(Fault):
            if image:
                where = image.width // _FINE, desktop.displays()[0], desktop.pointer()
                if (box := place(*where, is_scaled=desktop.platform != "macos")) != shown:
                    overlay.show(image, box)
                    shown = box


def main(args: Sequence[str]) -> None:
    folder, hotkey = Folder(Path(args[0])), args[1]
    try:
        desktop, overlay = system().open_desktop(), system().open_overlay()
        overlay.watch(keys.chord(hotkey), folder.stopped.touch)
    except Fault as fault:
        sys.stdout.write(json.dumps([fault.code, str(fault)]) + "\n")
        return
    sys.stdout.write("[]\n")
    sys.stdout.flush()
    with closing(desktop):
        serve(overlay, desktop)
        Holding(desktop, folder.held).release_all()


if __name__ == "__main__":
    main(sys.argv[1:])
