"""The benchmark's results, as tables and as JSON."""

import importlib.metadata
import os
import platform
import re
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich import box
from rich.table import Table

import wavetile as wt
from wavetile._cli.bench.alone import GROWN, GROWTH, ONE_THREAD
from wavetile._cli.bench.cases import FASTEST_PEER, LIMIT, Case, Target
from wavetile._cli.console import console_for_tables
from wavetile._cli.timing import Timing, format_seconds

# Wide enough that no row wraps.
TABLE_WIDTH = 120


@dataclass(frozen=True)
class Result:
    case: Case
    timings: list[Timing]
    peak_bytes: dict[str, int]
    """By contender, where memory was measured."""

    def _with_role(self, role: str) -> list[Timing]:
        """Fastest first."""
        return sorted((t for t in self.timings if t.role == role), key=lambda t: t.seconds)

    @property
    def ours(self) -> Timing:
        return self._with_role("wavetile")[0]

    @property
    def fastest_peer(self) -> Timing | None:
        return next(iter(self._with_role("peer")), None)

    @property
    def limit(self) -> Timing:
        """The slowest of the limits is the one that binds. A scaling case has none."""
        return self._with_role("limit")[-1]

    def named(self, name: str) -> Timing:
        return next(timing for timing in self.timings if timing.name == name)

    def measure(self, target: Target) -> float | None:
        """None if what it names is not installed."""
        named = next((each for each in self.timings if each.name == target.versus), None)
        other = {FASTEST_PEER: self.fastest_peer, LIMIT: self.limit}.get(target.versus, named)
        return self.ratio_to(other) if other else None

    def ratio_to(self, other: Timing) -> float:
        """wavetile's rate over the other's. Pairing the rounds cancels the machine's drift."""
        rounds = zip(other.turns, self.ours.turns, strict=False)
        return statistics.median(theirs / ours for theirs, ours in rounds)


def describe_machine() -> dict[str, Any]:
    model = re.search(r"^model name\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    info = wt.info()
    peers = [name for name in ("numpy", "torch", "torchaudio") if name in sys.modules]
    return {
        "processor": model[1] if model else platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "threads": info["threads"],
        "instruction_set": info["instruction_set"],
        "versions": {
            "wavetile": info["version"],
            "python": platform.python_version(),
            **{name: importlib.metadata.version(name) for name in peers},
        },
    }


def summarise_machine(machine: dict[str, Any]) -> str:
    return (
        f"{machine['processor']}, {machine['instruction_set']}, "
        f"{machine['threads']} of {machine['cores']} cores"
    )


def _table(title: str, *headings: str) -> Table:
    """A heading that starts with ">" is set flush right."""
    table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in headings:
        table.add_column(heading.lstrip(">"), justify="right" if heading[0] == ">" else "left")
    return table


def _memory_table(results: list[Result]) -> Table:
    table = _table("Peak extra memory", "case", "route", ">size", ">of the padded logits")
    for result in results:
        whole = result.case.logits_bytes() if result.case.logits_bytes else 0
        for name, size in result.peak_bytes.items():
            table.add_row(result.case.name, name, f"{size / 1e6:.0f} MB", f"{size / whole:.1%}")
    return table


def _target_table(results: list[Result]) -> Table:
    table = _table("Targets", "case", "against", ">at least", ">measured", "result")
    for result in results:
        for target in result.case.targets:
            outcome = ["", "not installed"]
            if (ratio := result.measure(target)) is not None:
                outcome = [
                    f"{ratio:.2f}x",
                    "[green]met" if ratio >= target.ratio else "[red]MISSED",
                ]
            table.add_row(result.case.name, target.versus, f"{target.ratio:.3g}x", *outcome)
    return table


def print_tables(
    results: list[Result], machine: dict[str, Any], rounds: int, shows_targets: bool
) -> None:
    speeds = _table(
        "Speed", "case", ">time", ">spread", "fastest peer", ">speed-up", "limit", ">reached"
    )
    scaling = _table(
        "Scaling", "case", ">time", ">spread", ">over one thread", f">an element's time at {GROWN}"
    )
    simulator = _table("The simulator's own time", "case", ">time", ">spread", ">over the cpu's")
    for result in results:
        timed = result.case.name, format_seconds(result.ours.seconds), f"{result.ours.spread:.0%}"
        if result.case.table == "scaling":
            gain = result.ratio_to(result.named(ONE_THREAD))
            growth = result.ratio_to(result.named(GROWN)) / GROWTH
            scaling.add_row(*timed, f"{gain:.2f}x", f"{growth:.2f}x")
            continue
        if result.case.table == "simulator":
            simulator.add_row(*timed, f"{1 / result.ratio_to(result.limit):.0f}x")
            continue
        peer = result.fastest_peer
        speeds.add_row(
            *timed,
            peer.name if peer else "none",
            f"{result.ratio_to(peer):.2f}x" if peer else "",
            result.limit.name,
            f"{result.ratio_to(result.limit):.0%}",
        )

    console = console_for_tables(TABLE_WIDTH)
    console.print(summarise_machine(machine))
    console.print(", ".join(f"{name} {version}" for name, version in machine["versions"].items()))
    console.print(f"Medians of {rounds} interleaved rounds; the spread is half their range.\n")
    targets = _target_table(results if shows_targets else [])
    for table in (speeds, targets, _memory_table(results), scaling, simulator):
        if table.rows:
            console.print(table)


def as_json(results: list[Result], machine: dict[str, Any]) -> dict[str, Any]:
    cases = []
    for result in results:
        peer = result.fastest_peer
        targets = [{**vars(each), "measured": result.measure(each)} for each in result.case.targets]
        cases.append(
            {
                "name": result.case.name,
                "speedup": result.ratio_to(peer) if peer else None,
                "share_of_limit": None
                if result.case.table == "scaling"
                else result.ratio_to(result.limit),
                "target": next(iter(targets), None),
                "further_targets": targets[1:],
                "peak_bytes": result.peak_bytes,
                "timings": [
                    {**vars(timing), "seconds": timing.seconds, "spread": timing.spread}
                    for timing in result.timings
                ],
            }
        )
    return {"machine": machine, "cases": cases}
