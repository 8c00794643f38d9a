"""Runs the C++ compiler, and stops it."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from wavetile._sim.errors import BuildError

# How GCC and Clang say that a program of theirs died, or that the machine failed it.
_BREAKDOWN = re.compile(
    r"^.*(?:signal terminated program|terminated with signal|unable to execute command"
    r"|internal compiler error|out of memory allocating|memory exhausted"
    r"|No space left on device).*",
    re.M,
)
# What the compiler is told that its working directory is called, wherever that is.
WORKING_DIRECTORY = "/proc/self/cwd"

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")


class CompilerError(BuildError):
    """The compiler is absent or broke down, so nothing is known about the code."""


class Refusal(Exception):
    """The compiler ran, and found errors."""

    def __init__(self, output: str, messages: str) -> None:
        super().__init__(messages)
        self.output = output
        self.messages = messages


def _stop(process: subprocess.Popen[bytes]) -> None:
    # The group has the driver's children too. SIGTERM lets the driver remove its temporary files.
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGTERM)


class Compiler:
    """`$CXX`, or else `c++`. Several threads may run it at once."""

    def __init__(self) -> None:
        self._command = shlex.split(os.environ.get("CXX") or "c++")
        self.name = self._command[0]
        found = shutil.which(self.name)
        if found is None:
            raise CompilerError(
                f"there is no C++ compiler named {self.name}; install g++, or set CXX"
            )
        self.identity = self._command, Path(found).stat().st_mtime_ns
        self._lock = threading.Lock()
        self._running: set[subprocess.Popen[bytes]] = set()
        self._is_stopped = False

    @cached_property
    def is_clang(self) -> bool:
        return "clang" in self.run("--version")[0]

    def run(self, *arguments: object, text: str = "") -> tuple[str, str]:
        """Return its output and its messages, or raise Refusal. `text` is its input."""
        with self._lock:
            if self._is_stopped:
                raise CompilerError("the build was stopped")
            process = subprocess.Popen(
                [*self._command, *map(str, arguments)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={**os.environ, "LC_ALL": "C", "PWD": WORKING_DIRECTORY},
                start_new_session=True,
            )
            self._running.add(process)
        try:
            output, messages = map(os.fsdecode, process.communicate(os.fsencode(text)))
        except BaseException:
            with process:
                _stop(process)
            raise
        finally:
            with self._lock:
                self._running.remove(process)
        if process.returncode == 0:
            return output, messages
        breakdown = _BREAKDOWN.search(messages)
        if breakdown or process.returncode < 0 or not messages:
            _stop(process)
            cause = breakdown[0] if breakdown else f"its status was {process.returncode}"
            raise CompilerError(f"{self.name} did not finish: {cause}")
        raise Refusal(output, messages)

    def in_parallel(self, work: Callable[[_Job], _Result], jobs: Iterable[_Job]) -> list[_Result]:
        """Do jobs that run this compiler. An exception ends the runs of all the other jobs."""
        self._is_stopped = False
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            try:
                return list(pool.map(work, jobs))
            except BaseException:
                with self._lock:
                    self._is_stopped = True
                    for process in self._running:
                        _stop(process)
                raise
