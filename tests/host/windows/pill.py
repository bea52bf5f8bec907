"""Under Wine: shows a red pill, and prints `stop` for each ctrl+alt+f9."""

import sys

from PIL import Image

from stepwell_host import windows
from stepwell_host.desktop import Box
from stepwell_host.faults import Fault

overlay = windows.open_overlay()
try:
    overlay.watch(("ctrl", "alt", "f9"), lambda: print("stop", flush=True))
except Fault as fault:
    sys.exit(print(fault.code))
box = Box(*map(int, sys.argv[1:]))
face = Image.new("RGBA", (box.width * 2, box.height * 2), "red")
face.paste((0, 0, 0, 0), (0, 0, 16, 16))
overlay.show(face, box)
overlay.wait(0.05)
print("shown", flush=True)
while True:
    overlay.wait(1)
