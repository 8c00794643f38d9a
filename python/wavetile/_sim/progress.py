"""Tells the steps of a build that is slow."""

import math
import sys
import time

# A build prints its progress only once it has taken this long.
_QUIET_SECONDS = 2


class Progress:
    def __init__(self) -> None:
        self._quiet_until = math.inf

    def start(self) -> None:
        self._quiet_until = time.monotonic() + _QUIET_SECONDS

    def print(self, step: str, *, is_slow: bool = False) -> None:
        if is_slow:
            self._quiet_until = -math.inf
        if time.monotonic() > self._quiet_until:
            sys.stderr.write(f"wavetile: {step}\n")  # One write, so that threads cannot mix lines.
