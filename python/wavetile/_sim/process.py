"""Runs a built program in a process of its own, so that its crash cannot end the caller.

The messages are JSON, and sim/src/server/protocol.h describes them.
"""

import json
import os
import re
import shutil
import signal
import struct
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wavetile import _native
from wavetile._native import ArgumentError
from wavetile._sim.errors import Fault
from wavetile._sim.headers import is_authors_file

CHECKS = _native.simulator_checks()
_CRASHES = {
    signal.SIGSEGV: "a bad pointer",
    signal.SIGFPE: "an integer division by zero",
    signal.SIGABRT: "a failed assert, or abort",
}


class _Recording(threading.local):
    """The trace that `wt.sim.trace` has open on this thread."""

    trace: _native.Trace | None = None


recording = _Recording()


@dataclass(frozen=True)
class Checks:
    allow: Sequence[str] = ()
    pedantic: bool = False

    def __post_init__(self) -> None:
        if unknown := [name for name in self.allow if name not in CHECKS]:
            raise ArgumentError(
                f"sim: there is no check named {unknown[0]!r}; there are {', '.join(CHECKS)}"
            )


def _crash_site(program: Path, backtrace: Path) -> str:
    """Return "file:line: " for the author's innermost frame, or "" if there is none."""
    # The byte before a return address is still on the line of the call.
    addresses = [f"{each - 1:#x}" for (each,) in struct.iter_unpack("P", backtrace.read_bytes())]
    if not addresses or shutil.which("addr2line") is None:
        return ""
    found = subprocess.run(["addr2line", "-e", program, *addresses], capture_output=True).stdout
    for file, line in re.findall(r"^([^?].*):([1-9]\d*)", os.fsdecode(found), re.M):
        if is_authors_file(file):
            return f"{file}:{line}: "
    return ""


def _take_message(path: Path) -> Any:
    """Read a JSON file and remove it, so that the next run cannot seem to have written it."""
    message = json.loads(path.read_bytes())
    path.unlink()
    return message


@dataclass(frozen=True)
class Runner:
    """Runs programs one after another. They leave their messages and data in `folder`."""

    folder: Path
    checks: Checks

    def run(self, program: Path, arguments: Sequence[str] = (), stdin: bytes | None = None) -> int:
        """Return its exit status, and add its launches to this thread's trace.

        A failed check or a crash raises Fault.
        """
        backtrace = self.folder / "backtrace.bin"
        backtrace.touch()
        environment = {
            **os.environ,
            "WAVETILE_SIM_REPORTS": str(self.folder),
            "WAVETILE_SIM_SOC": _native.simulated_soc(None),
            "WAVETILE_SIM_ALLOW": ",".join(self.checks.allow),
            "WAVETILE_SIM_PEDANTIC": str(int(self.checks.pedantic)),
        }
        status = subprocess.run([program, *arguments], input=stdin, env=environment).returncode
        if (fault := self.folder / "fault.json").exists():
            message = os.fsdecode(bytes(_take_message(fault)["message"]))
            raise Fault(_crash_site(program, backtrace) + message)
        if status < 0:
            crash = signal.Signals(-status)
            cause = f"{_CRASHES[crash]} ({crash.name})" if crash in _CRASHES else crash.name
            raise Fault(f"{_crash_site(program, backtrace)}the program was stopped by {cause}")
        if recording.trace is not None and (launches := self.folder / "launches.bin").exists():
            recording.trace.add_record(launches.read_bytes())
        return status

    def ask(self, program: Path, request: Mapping[str, object]) -> Any:
        """Run an operator's host code or kernel on one request, and return its answer."""
        status = self.run(program, stdin=json.dumps(request).encode())
        answer = self.folder / "answer.json"
        if status != 0 or not answer.exists():
            raise Fault(f"the operator's code exited with status {status}")
        return _take_message(answer)


@contextmanager
def temporary_runner(checks: Checks) -> Iterator[Runner]:
    with tempfile.TemporaryDirectory(prefix="wavetile-") as folder:
        yield Runner(Path(folder), checks)
