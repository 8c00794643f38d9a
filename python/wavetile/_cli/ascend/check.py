"""`wavetile ascend check`. Each step is a process of its own, so a crash ends only that step."""

import os
import platform
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Timer

import wavetile as wt
from wavetile._cli.ascend import package
from wavetile._cli.errors import CommandError
from wavetile._files import check_destination, replacing

# A step takes about a minute. One that takes this long has a kernel that waits for ever.
STEP_SECONDS = 900
_STEPS_ON_PACKAGE = ("precision", "speed", "graph")


def _end_with_children(leader: int) -> None:
    """A child that hangs, such as atc, would keep the step's output open."""
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


class Report:
    """What is printed is also kept."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.failures: list[str] = []

    def say(self, line: str) -> None:
        self.lines.append(line)
        print(line, flush=True)

    def run(
        self,
        command: Sequence[str | Path],
        environment: Mapping[str, str],
        seconds: float | None = None,
    ) -> bool:
        with subprocess.Popen(
            command,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as process:
            limit = Timer(seconds or 0, _end_with_children, [process.pid])
            if seconds is not None:
                limit.start()
            try:
                for line in process.stdout or ():
                    self.say(line.rstrip())
                process.wait()
            finally:
                limit.cancel()
                if process.returncode is None:
                    _end_with_children(process.pid)
        if process.returncode < 0:
            self.say(f"It crashed or ran out of time, and ended on signal {-process.returncode}.")
        return process.returncode == 0

    def step(self, name: str, environment: Mapping[str, str], *options: str) -> None:
        self.say(f"\n== {name}")
        command = sys.executable, "-u", "-m", "wavetile._cli.ascend", name, *options
        if not self.run(command, environment, STEP_SECONDS):
            self.failures.append(name)


def _describe_machine(report: Report) -> None:
    report.say("== machine")
    report.say(f"wavetile {wt.__version__}, Python {platform.python_version()}")
    report.say(f"{platform.platform()}, CANN in {Path(os.environ['ASCEND_HOME_PATH']).resolve()}")
    if shutil.which("npu-smi"):
        report.run(("npu-smi", "info"), os.environ, STEP_SECONDS)


def _check_specified_package(report: Report, folder: Path, options: Sequence[str]) -> None:
    report.say("\n== build")
    shutil.copytree(package.SOURCES, folder / "source")
    try:
        package.build_and_install(folder / "source", folder / "build", folder / "opp", report.run)
    except CommandError as error:
        report.say(f"{error}. So {', '.join(_STEPS_ON_PACKAGE)} cannot run.")
        report.failures.append("build")
        return
    installed = folder / "opp/vendors" / package.SPECIFIED_PACKAGE
    for name in _STEPS_ON_PACKAGE:
        report.step(name, {**os.environ, "ASCEND_CUSTOM_OPP_PATH": str(installed)}, *options)


def run_steps(path: Path, is_quick: bool) -> bool:
    """Return whether every step passed. The report is written even if this is interrupted."""
    check_destination(path)
    report = Report()
    try:
        _describe_machine(report)
        with tempfile.TemporaryDirectory(prefix="wavetile-") as folder:
            _check_specified_package(report, Path(folder), ["--quick"] if is_quick else [])
        report.step("pytorch", os.environ)
        failures = ", ".join(report.failures)
        report.say(f"\nFailed: {failures}." if failures else "\nNo step failed.")
    finally:
        with replacing(path) as file:
            file.write("\n".join([*report.lines, ""]).encode())
    print(f"The report is in {path}. Please send it to us, whatever it says.")
    return not report.failures
