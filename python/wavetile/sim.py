"""Runs Ascend C operators on the simulator, and models their time. No time comes from an NPU."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from wavetile import _native
from wavetile._native import ArgumentError
from wavetile._sim import loaded_operator, process
from wavetile._sim.errors import BuildError, Fault, Finding, Limit, Mismatch, Unsupported
from wavetile._sim.trace import Launch, LineCost, Trace
from wavetile._workbench.golden import Golden
from wavetile._workbench.report import check_report_path, write_report
from wavetile._workbench.results import Results
from wavetile._workbench.testing import run_cases

__all__ = [
    "BuildError",
    "Fault",
    "Finding",
    "Launch",
    "Limit",
    "LineCost",
    "Mismatch",
    "Operator",
    "Results",
    "Trace",
    "Unsupported",
    "load",
    "trace",
]


class Operator(loaded_operator.Operator):
    __doc__ = loaded_operator.Operator.__doc__

    def test(
        self,
        golden: str | os.PathLike[str] | ModuleType | Callable[..., Any],
        *,
        shapes: Sequence[Any] | None = None,
        ranges: Mapping[str, tuple[float, float]] | None = None,
        attributes: Sequence[Mapping[str, Any]] | None = None,
        case: int | None = None,
        report: str | os.PathLike[str] | None = None,
    ) -> Results:
        """Compare the operator with `golden` on many cases, as `wavetile sim --test` does.

        `golden` is a golden file, its module, or a function. `shapes`, `ranges` and `attributes`
        replace that file's SHAPES, RANGES and ATTRIBUTES. `case` runs only the one of that number.
        `report` names an .html file, which is written whether or not the cases pass.

        Raises Mismatch, which is an AssertionError, or Fault, for the smallest case that fails.
        """
        __tracebackhide__ = True  # For pytest.
        reference = Golden.load(golden, shapes, ranges, attributes)
        if report is not None:
            check_report_path(Path(report))
        results = run_cases(self, reference, case)
        if report is not None:
            write_report(Path(report), results)
        if results.smallest_failure:
            raise results.failure()
        return results


@contextmanager
def trace(soc: str | None = None) -> Iterator[Trace]:
    """Record this thread's simulated launches, which meanwhile run on the chip `soc`.

    The default chip is the one that WAVETILE_SIM_SOC names, or else "Ascend910B1".
    """
    if not isinstance(soc, str | None):
        raise ArgumentError(f"trace: soc is {soc!r}; it must be a name such as 'Ascend910B1'")
    recording = _native.Trace(soc)
    process.recording.trace = recording
    try:
        yield Trace(recording)
    finally:
        process.recording.trace = None
        recording.stop()


def load(
    folder: str | os.PathLike[str],
    name: str | None = None,
    *,
    allow: Sequence[str] = (),
    pedantic: bool = False,
    auto_sync: bool | None = None,
    limit: int | None = None,
    include: Sequence[str | os.PathLike[str]] = (),
    define: Sequence[str] = (),
) -> Operator:
    """Build the Ascend C operator whose op_host and op_kernel are in `folder`.

    `name` picks one, if there are several. `allow` names checks that only warn. `pedantic` also
    refuses what the manual forbids but the device gets right. `auto_sync` is the vendor's
    --cce-auto-sync, and by default follows the operator's build files. `limit` is the most
    instructions that one launch may run. `include` and `define` work like a compiler's -I and -D.

    Raises BuildError if it does not compile, which is Unsupported if the simulator is to blame. A
    call raises Fault if a check fails, which is Limit if the launch does not end.
    """
    for argument, value in (("allow", allow), ("include", include), ("define", define)):
        if isinstance(value, str):
            raise ArgumentError(
                f"load: {argument} is {value!r}; it must be a list, such as [{value!r}]"
            )
    checks = process.Checks(tuple(allow), pedantic, auto_sync, limit)
    folders = [Path(each) for each in include]
    return Operator(loaded_operator.Options(Path(folder), name, checks, folders, tuple(define)))
