"""Under Wine: evaluates what a test sends, beside an open desktop. Both ways it is one pickle to a line, in hex."""

import pickle
import sys
import traceback
from pathlib import Path

from stepwell_host import windows
from stepwell_host.faults import Fault

sys.path.insert(0, str(Path(__file__).parent))
names = {"system": windows, "desktop": windows.open_desktop(), "load": __import__}
for line in sys.stdin:
    expression, args = pickle.loads(bytes.fromhex(line))
    try:
        answer = "value", eval(expression, names | {"args": args})
    except Fault as fault:
        answer = "fault", (fault.code, str(fault))
    except Exception:  # noqa: BLE001
        answer = "error", traceback.format_exc()
    print(pickle.dumps(answer).hex(), flush=True)
