"""The memory that a call needs, as Linux counts it."""

import ctypes
import re
from collections.abc import Callable
from pathlib import Path

# Some sandboxes lack it.
PEAK_RESET = Path("/proc/self/clear_refs")


def _resident_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def peak_extra_bytes(call: Callable[[], object]) -> int:
    """How far the process's resident memory rises during the call, its results included."""
    ctypes.CDLL(None).malloc_trim(0)  # Or memory that an earlier call freed would not count.
    PEAK_RESET.write_text("5")
    before = _resident_bytes("VmRSS")
    call()
    return _resident_bytes("VmHWM") - before
