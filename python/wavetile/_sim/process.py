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
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wavetile import _native
from wavetile._native import ArgumentError
from wavetile._sim import debugger
from wavetile._sim.errors import Failure, Fault, Finding, Limit, Unsupported
from wavetile._sim.headers import is_authors_file

CHECKS = _native.simulator_checks()
_CRASHES = {
    signal.SIGSEGV: "a bad pointer",
    signal.SIGFPE: "an integer division by zero",
    signal.SIGABRT: "a failed assert, or abort",
}
_LIMITS = {
    signal.SIGXCPU: "the kernel has run for too long without an instruction, as in an endless loop",
    signal.SIGKILL: "the program was killed, as happens when the machine runs out of memory",
}
_FAILURES = {kind.verdict: kind for kind in (Fault, Limit, Unsupported)}


class _Recording(threading.local):
    """What this thread's runs are added to."""

    trace: _native.Trace | None = None
    """The one that `wt.sim.trace` has open."""
    warnings: list[Finding] | None = None
    records: list[bytes] | None = None
    """The launches of each run, from which a trace can be made."""
    is_quiet: bool = False
    """Whether what the programs print is dropped."""

    @contextmanager
    def changed(self, **fields: object) -> Iterator[None]:
        earlier = {name: getattr(self, name) for name in fields}
        vars(self).update(fields)
        try:
            yield
        finally:
            vars(self).update(earlier)

    def add_launches(self, record: bytes) -> None:
        if self.trace is not None:
            self.trace.add_record(record)
        if self.records is not None:
            self.records.append(record)

    def add_warnings(self, findings: Iterable[Finding]) -> None:
        if self.warnings is not None:
            self.warnings += findings


recording = _Recording()


@dataclass(frozen=True)
class Checks:
    allow: Sequence[str] = ()
    pedantic: bool = False
    auto_sync: bool | None = None
    """None leaves it to an operator's build files, and is otherwise on."""
    limit: int | None = None

    def __post_init__(self) -> None:
        if unknown := [name for name in self.allow if name not in CHECKS]:
            raise ArgumentError(
                f"sim: there is no check named {unknown[0]!r}; there are {', '.join(CHECKS)}"
            )
        if not isinstance(self.auto_sync, bool | None):
            raise ArgumentError(f"sim: auto_sync is {self.auto_sync!r}; it must be True or False")
        if self.limit is not None and not (type(self.limit) is int and 0 < self.limit < 1 << 64):
            raise ArgumentError(
                f"sim: limit is {self.limit!r}; it must be a whole number of instructions, above 0"
            )

    @property
    def environment(self) -> dict[str, str]:
        return {
            "WAVETILE_SIM_ALLOW": ",".join(self.allow),
            "WAVETILE_SIM_PEDANTIC": str(int(self.pedantic)),
            "WAVETILE_SIM_AUTO_SYNC": str(int(self.auto_sync is not False)),
            "WAVETILE_SIM_LIMIT": str(self.limit or _native.SIMULATOR_LIMIT),
        }


def _at_crash_site(program: Path, backtrace: Path, check: str, message: str) -> Finding:
    """Blame the author's innermost frame, if there is one."""
    # The byte before a return address is still on the line of the call.
    addresses = [f"{each - 1:#x}" for (each,) in struct.iter_unpack("P", backtrace.read_bytes())]
    if addresses and shutil.which("addr2line"):
        found = subprocess.run(["addr2line", "-e", program, *addresses], capture_output=True).stdout
        for file, line in re.findall(r"^(?:\./)?([^?].*):([1-9]\d*)", os.fsdecode(found), re.M):
            if is_authors_file(file):
                return Finding(check, file, int(line), f"{file}:{line}: {message}")
    return Finding(check, None, None, message)


def _finding(fields: dict[str, Any]) -> Finding:
    file, message = (os.fsdecode(bytes(fields[name])) for name in ("file", "message"))
    return Finding(fields["check"], file or None, fields["line"] or None, message)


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

    def _failure(self, program: Path, status: int, backtrace: Path) -> Failure | None:
        kind: type[Failure]
        if (file := self.folder / "fault.json").exists():
            fault = _take_message(file)
            kind = _FAILURES[fault["verdict"]]
            findings = [
                each if each.file else _at_crash_site(program, backtrace, each.check, each.message)
                for each in map(_finding, fault["findings"])
            ]
        elif -status in _LIMITS:
            kind, reason = Limit, _LIMITS[signal.Signals(-status)]
            findings = [_at_crash_site(program, backtrace, "limit", f"limit: {reason}")]
        elif status < 0:
            crash = signal.Signals(-status)
            cause = f"{_CRASHES[crash]} ({crash.name})" if crash in _CRASHES else crash.name
            kind, reason = Fault, f"the program was stopped by {cause}"
            findings = [_at_crash_site(program, backtrace, "crash", reason)]
        else:
            return None
        return kind("\n".join(each.message for each in findings), findings)

    def _debug(
        self,
        command: Sequence[str],
        stdin: bytes | None,
        environment: Mapping[str, str],
        sources: Sequence[Path],
    ) -> int:
        """Return the status of the last run in the debugger, or raise what it was stopped by."""
        ending = debugger.run(command, stdin, environment, self.folder, sources)
        if "status" in ending:
            return int(ending["status"])
        if "finding" in ending:
            finding = _finding(ending["finding"])
            raise _FAILURES.get(finding.check, Fault)(finding.message, [finding])
        raise debugger.Closed("gdb was closed before the program ended, so there is no verdict")

    def run(
        self,
        program: Path,
        arguments: Sequence[str] = (),
        stdin: bytes | None = None,
        debugged: Sequence[Path] = (),
    ) -> int:
        """Return its exit status, and add its launches and warnings to this thread's.

        A failed check or a crash raises Fault, and code that could not run raises Unsupported.
        To run it in gdb, give the author's files as `debugged`.
        """
        backtrace = self.folder / "backtrace.bin"
        backtrace.touch()
        environment = {
            **os.environ,
            **self.checks.environment,
            "WAVETILE_SIM_REPORTS": str(self.folder),
            "WAVETILE_SIM_SOC": _native.simulated_soc(None),
        }
        command = [str(program), *arguments]
        if debugged:
            status = self._debug(command, stdin, environment, debugged)
        else:
            output = subprocess.DEVNULL if recording.is_quiet else None
            status = subprocess.run(
                command, input=stdin, stdout=output, stderr=output, env=environment
            ).returncode
        if (launches := self.folder / "launches.bin").exists():
            recording.add_launches(launches.read_bytes())
            launches.unlink()
        if (warnings := self.folder / "warnings.json").exists():
            recording.add_warnings(map(_finding, _take_message(warnings)))
        if failure := self._failure(program, status, backtrace):
            raise failure
        return status

    def ask(
        self, program: Path, request: Mapping[str, object], debugged: Sequence[Path] = ()
    ) -> Any:
        """Run an operator's host code or kernel on one request, and return its answer."""
        status = self.run(program, stdin=json.dumps(request).encode(), debugged=debugged)
        answer = self.folder / "answer.json"
        if status != 0 or not answer.exists():
            raise Fault(f"the operator's code exited with status {status}")
        return _take_message(answer)


@contextmanager
def temporary_runner(checks: Checks) -> Iterator[Runner]:
    with tempfile.TemporaryDirectory(prefix="wavetile-") as folder:
        yield Runner(Path(folder), checks)
