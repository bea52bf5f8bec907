"""Under Wine: a window with the given title, whose process keeps its token from others, as an elevated one may.

Wine gives every token the same integrity level, and drops no input.
"""

import ctypes
import sys

from lock import WRITE_DAC, deny

from stepwell_host.windows import sample

TOKEN_QUERY = 8
token = ctypes.c_size_t()
assert ctypes.windll.advapi32.OpenProcessToken(ctypes.c_size_t(-1), WRITE_DAC, ctypes.byref(token))
deny(token.value, TOKEN_QUERY)
sample.main(sys.argv[1])
