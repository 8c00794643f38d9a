"""Runs what the builder has made. It is a process of its own, so a crash in it ends only it."""

import os
import re
import shutil
import signal
import struct
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from wavetile import _native
from wavetile._native import ArgumentError
from wavetile._sim.errors import Fault
from wavetile._sim.headers import INCLUDE

CHECKS = _native.simulator_checks()
_CRASHES = {
    signal.SIGSEGV: "a bad pointer",
    signal.SIGFPE: "an integer division by zero",
    signal.SIGABRT: "a failed assert, or abort",
}


class _Recording(threading.local):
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


def request(*items: object) -> bytes:
    """Numbers as words, and strings after their lengths. A list has its items in turn."""

    def encode(item: object) -> bytes:
        if isinstance(item, str):
            return encode(item.encode())
        if isinstance(item, bytes):
            return b"%d %s " % (len(item), item)
        if isinstance(item, float):
            return encode(item.hex())
        if isinstance(item, list):
            return request(len(item), *item)
        if isinstance(item, tuple):
            return request(*item)
        return b"%d " % cast(int, item)

    return b"".join(map(encode, items))


def _crash_site(program: Path, frames: Path) -> str:
    """The innermost line of the author's that was running, or nothing."""
    addresses = [f"{each - 1:#x}" for (each,) in struct.iter_unpack("P", frames.read_bytes())]
    if not addresses or shutil.which("addr2line") is None:
        return ""
    found = subprocess.run(["addr2line", "-e", program, *addresses], capture_output=True).stdout
    for file, line in re.findall(r"^([^?].*):([1-9]\d*)", os.fsdecode(found), re.M):
        if not file.startswith(str(INCLUDE)) and "/include/c++/" not in os.path.normpath(file):
            return f"{file}:{line}: "
    return ""


@dataclass(frozen=True)
class Process:
    """One run. Its reports are files in `folder`."""

    folder: Path

    def run(
        self,
        program: Path,
        checks: Checks,
        arguments: Sequence[str] = (),
        given: bytes | None = None,
    ) -> int:
        """Returns its status, and adds its launches to this thread's trace."""
        frames = self.folder / "frames"
        frames.touch()
        environment = {
            **os.environ,
            "WAVETILE_SIM_REPORTS": str(self.folder),
            "WAVETILE_SIM_SOC": _native.simulated_soc(None),
            "WAVETILE_SIM_ALLOW": ",".join(checks.allow),
            "WAVETILE_SIM_PEDANTIC": str(int(checks.pedantic)),
        }
        status = subprocess.run([program, *arguments], input=given, env=environment).returncode
        if (fault := self.folder / "fault").exists():
            raise Fault(_crash_site(program, frames) + os.fsdecode(fault.read_bytes()))
        if status < 0:
            crash = signal.Signals(-status)
            cause = f"{_CRASHES[crash]} ({crash.name})" if crash in _CRASHES else crash.name
            raise Fault(f"{_crash_site(program, frames)}the program was stopped by {cause}")
        if recording.trace is not None and (launches := self.folder / "launches").exists():
            recording.trace.add_record(launches.read_bytes())
        return status

    def serve(self, program: Path, checks: Checks, given: bytes) -> None:
        if status := self.run(program, checks, given=given):
            raise Fault(f"the operator's code exited with status {status}")


@contextmanager
def process() -> Iterator[Process]:
    with tempfile.TemporaryDirectory(prefix="wavetile-") as folder:
        yield Process(Path(folder))
