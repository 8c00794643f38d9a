"""The benchmark's timer."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

# A turn outlasts the time for which the last contender's thread pool keeps spinning, so the median
# of its calls has the cores to itself.
TURN_SECONDS = 0.2
# A turn also runs to this many calls, if they fit in six times its length. In a virtual machine,
# the first call to want fresh memory can be ten times slower than the next.
TURN_CALLS = 3
# A contender sits out the remaining rounds once its calls have taken this long.
PATIENCE_SECONDS = 5.0


@dataclass(frozen=True)
class Contender:
    name: str
    role: Literal["wavetile", "peer", "yardstick", "limit"]
    """A peer is what one would call instead. A yardstick is only there for a target."""
    call: Callable[[], object]
    reset: Callable[[], object] = lambda: None
    """Restores what `call` overwrote. It is not timed."""
    work: float = 1
    """How many times the case's work a call does. Its time is divided by this."""


@dataclass(frozen=True)
class Timing:
    name: str
    role: str
    turns: list[float]
    """The median seconds of a call, in each round."""

    @property
    def seconds(self) -> float:
        return statistics.median(self.turns)

    @property
    def spread(self) -> float:
        """Half the range of the rounds, as a share of their median."""
        return (max(self.turns) - min(self.turns)) / 2 / self.seconds


def _take_turn(contender: Contender, seconds: float) -> float:
    times: list[float] = []
    began = time.perf_counter()
    while not times or time.perf_counter() - began < seconds * (
        6 if len(times) < TURN_CALLS else 1
    ):
        contender.reset()
        start = time.perf_counter()
        contender.call()
        times.append(time.perf_counter() - start)
    return statistics.median(times[len(times) // 2 :]) / contender.work


def race(
    contenders: Sequence[Contender], rounds: int, turn_seconds: float = TURN_SECONDS
) -> list[Timing]:
    """Give each contender a turn in every round, so that drift in the machine hits all alike."""
    timings = [Timing(contender.name, contender.role, []) for contender in contenders]
    for contender in contenders:
        _take_turn(contender, 0)  # Warms up: pages, thread pools and peers' own caches.
    for _ in range(rounds):
        for contender, timing in zip(contenders, timings, strict=True):
            if contender.role == "wavetile" or sum(timing.turns) < PATIENCE_SECONDS:
                timing.turns.append(_take_turn(contender, turn_seconds))
    return timings


def format_seconds(seconds: float) -> str:
    value, unit = (seconds, "s") if seconds >= 0.9995 else (seconds * 1e3, "ms")
    if value < 0.09995:
        value, unit = value * 1e3, "us"
    return f"{value:#.3g}".rstrip(".") + f" {unit}"
