"""`wavetile ascend check`. Each step is a process of its own, so a crash ends only that step."""

import io
import os
import platform
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import wavetile as wt
from wavetile._cli.ascend import chips, package
from wavetile._cli.errors import CommandError
from wavetile._cli.step_runner import PASSED, Report
from wavetile._files import check_destination, replacing

# A step takes about a minute. One that takes this long has a kernel that waits for ever.
STEP_SECONDS = 900
_STEPS_ON_PACKAGE = ("precision", "speed", "graph", "pytorch")


def _run(
    report: Report,
    command: Sequence[str | Path],
    environment: Mapping[str, str] | None = None,
    seconds: float | None = None,
) -> bool:
    verdict = report.run(command, seconds, environment=environment)
    if verdict != PASSED:
        report.say(verdict)
    return verdict == PASSED


def _run_step(report: Report, name: str, environment: Mapping[str, str], *options: str) -> bool:
    report.say(f"\n== {name}")
    command = sys.executable, "-u", "-m", "wavetile._cli.ascend", name, *options
    return _run(report, command, environment, STEP_SECONDS)


def _describe_machine(report: Report) -> None:
    report.say("== machine")
    report.say(f"wavetile {wt.__version__}, Python {platform.python_version()}")
    report.say(f"{platform.platform()}, CANN in {Path(os.environ['ASCEND_HOME_PATH']).resolve()}")
    if shutil.which("npu-smi"):
        _run(report, ("npu-smi", "info"), seconds=STEP_SECONDS)


def _check_package(
    report: Report, folder: Path, named_families: Sequence[str] | None, is_quick: bool
) -> list[str]:
    """Build in `folder` what `install` would, run the steps on it, and return those that failed."""
    report.say("\n== build")
    try:
        families = chips.choose_families(named_families, report.say)
        unpacked = package.build(folder, families, partial(_run, report), report.say)
    except CommandError as error:
        report.say(f"{error}. So {', '.join(_STEPS_ON_PACKAGE)} cannot run.")
        return ["build"]
    # CANN and the back end both look here before they look for an installed package.
    environment = {**os.environ, "ASCEND_CUSTOM_OPP_PATH": str(unpacked)}
    options = ["--quick"] if is_quick else []
    return [
        name for name in _STEPS_ON_PACKAGE if not _run_step(report, name, environment, *options)
    ]


def run_steps(path: Path, is_quick: bool, named_families: Sequence[str] | None) -> bool:
    """Return whether every step passed. The report is written even if this is interrupted."""
    check_destination(path)
    # The text waits in memory, so that a failure to write it leaves an earlier report as it was.
    text = io.StringIO()
    report = Report(text)
    try:
        _describe_machine(report)
        with tempfile.TemporaryDirectory(prefix="wavetile-") as folder:
            failed = _check_package(report, Path(folder), named_families, is_quick)
        report.say(f"\nFailed: {', '.join(failed)}." if failed else "\nEvery step passed.")
    finally:
        with replacing(path) as file:
            file.write(text.getvalue().encode())
    print(f"The report is in {path}. Please send it to us, whatever it says.")
    return not failed
