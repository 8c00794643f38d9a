"""Runs the steps of a check on a device, and copies what they print into a report.

`wavetile ascend check` and `make gpu-check` both use it. The latter loads this file by its path,
before the package is built, so it may import only the standard library.
"""

import os
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TextIO

PASSED = "passed"


def _kill_group(leader: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


class Report:
    """Prints each line, and writes it to `file` at once, so that an interruption loses none.

    If there is a `width`, the commands' lines are cut to it.
    """

    def __init__(self, file: TextIO, width: int | None = None) -> None:
        self._file = file
        self._width = width

    def say(self, line: str) -> None:
        print(line, file=self._file, flush=True)
        print(line, flush=True)

    def run(
        self,
        command: Sequence[str | Path],
        seconds: float | None,
        *,
        environment: Mapping[str, str] | None = None,
        folder: Path | None = None,
    ) -> str:
        """Report the command's output, and return PASSED or a phrase that says how it failed.

        It is killed after `seconds`, unless that is None. It runs in a process group of its own,
        which is killed whole, since a child that hangs would keep the output open.
        """
        with subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as process:
            is_out_of_time = threading.Event()

            def time_out() -> None:
                is_out_of_time.set()
                _kill_group(process.pid)

            timer = threading.Timer(seconds or 0, time_out)
            try:
                if seconds is not None:
                    timer.start()
                for line in process.stdout or ():
                    self.say(line.rstrip()[: self._width])
                status = process.wait()
            finally:
                timer.cancel()
                _kill_group(process.pid)
        if status == 0:
            return PASSED
        if is_out_of_time.is_set():
            return f"FAILED: ran out of time after {seconds:g} s"
        return f"FAILED with status {status}" if status > 0 else f"FAILED on signal {-status}"
