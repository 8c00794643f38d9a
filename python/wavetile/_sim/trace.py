"""Modelled timelines, as Python sees them. No time comes from an NPU."""

import os
from dataclasses import dataclass
from pathlib import Path

from wavetile import _native
from wavetile._files import replacing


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
    """One of the keys of `busy`, "launch", "no overlap" or "waiting"."""


@dataclass(frozen=True)
class LineCost:
    """The work that one line of source gave to one pipe."""

    file: Path
    line: int
    instruction: str
    pipe: str
    microseconds: float
    """For each launch, the mean over the cores that had work."""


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
    def lines(self) -> list[LineCost]:
        """Over all the launches, with the costliest first."""
        return [LineCost(**fields) for fields in self._recording.lines()]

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
