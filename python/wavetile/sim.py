"""Runs Ascend C operators on the simulator, and models their time. No time comes from an NPU."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from wavetile import _native
from wavetile._files import replacing
from wavetile._native import ArgumentError
from wavetile._sim import process
from wavetile._sim.errors import BuildError, Fault, Finding, Limit, Unsupported
from wavetile._sim.loaded_operator import Operator

__all__ = [
    "BuildError",
    "Fault",
    "Finding",
    "Launch",
    "Limit",
    "Operator",
    "Trace",
    "Unsupported",
    "load",
    "trace",
]


@dataclass(frozen=True)
class Launch:
    """One kernel launch."""

    name: str
    tiling: str
    microseconds: float
    vector_cores: int
    """The number that had work. `cube_cores` is counted in the same way."""
    cube_cores: int
    vector_instructions: int
    """Over all the cores."""
    ub_bytes: int
    """The most of the unified buffer that a core had at once."""
    busy: dict[str, float]
    """The share of the time for which each pipe, "HBM" and "L2" worked, as a mean over cores."""
    bottleneck: str
    """One of the keys of `busy`, or "launch"."""


class Trace:
    """The launches inside `with trace()`, one after another. `str` gives a summary of each."""

    def __init__(self, recording: _native.Trace) -> None:
        self._recording = recording

    @property
    def soc(self) -> str:
        return self._recording.soc()

    @property
    def launches(self) -> list[Launch]:
        return [Launch(**fields) for fields in self._recording.launches()]

    @property
    def microseconds(self) -> float:
        return sum((launch.microseconds for launch in self.launches), 0.0)

    @property
    def cores_used(self) -> int:
        """The most vector cores that had work in one launch."""
        return max((launch.vector_cores for launch in self.launches), default=0)

    @property
    def vector_instructions(self) -> int:
        return sum(launch.vector_instructions for launch in self.launches)

    def render(self, path: str | os.PathLike[str]) -> bytes:
        """Return what `save` would write to `path`."""
        return self._recording.render(path)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a Perfetto trace if `path` ends in .json, or a chart if it ends in .svg."""
        contents = self.render(path)
        with replacing(Path(path)) as file:
            file.write(contents)

    def __str__(self) -> str:
        return self._recording.summary().rstrip() or "No kernel was launched on ascend-sim."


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
    return Operator(Path(folder), name, checks, [Path(each) for each in include], define)
