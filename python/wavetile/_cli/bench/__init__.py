"""`wavetile bench`"""

import argparse
import importlib.util
import json
import os
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress

import wavetile as wt
from wavetile._cli.bench import report
from wavetile._cli.bench.cases import DEFAULT_UTTERANCES, Case, all_cases
from wavetile._cli.bench.joiner import LIBRISPEECH
from wavetile._cli.bench.memory import PEAK_RESET, peak_extra_bytes
from wavetile._cli.errors import CommandError
from wavetile._cli.timing import TURN_SECONDS, race
from wavetile._files import check_destination, replacing

CHART_FORMATS = ("svg", "png", "pdf")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("only", nargs="*", help="run the cases whose names contain all these words")
    parser.add_argument("--threads", type=int, help="for wavetile and PyTorch (default: all cores)")
    parser.add_argument(
        "--rounds", type=int, default=5, help="turns for each contender (default: 5)"
    )
    parser.add_argument("--quick", action="store_true", help="one short round, to try the set-up")
    parser.add_argument("--odd", action="store_true", help="move the sizes off round numbers")
    parser.add_argument(
        "--utterances",
        type=int,
        default=DEFAULT_UTTERANCES,
        help=f"in the joiner's batch, up to {len(LIBRISPEECH)} (default: {DEFAULT_UTTERANCES})",
    )
    parser.add_argument(
        "--targets", action="store_true", help="also show the speeds that the developers aim for"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every measurement")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="write an .svg, .png or .pdf")


def _check(arguments: argparse.Namespace) -> None:
    if arguments.rounds < 1:
        raise CommandError(f"--rounds is {arguments.rounds}; it must be at least 1")
    if not 1 <= arguments.utterances <= len(LIBRISPEECH):
        raise CommandError(
            f"--utterances is {arguments.utterances}; it must be from 1 to {len(LIBRISPEECH)}"
        )
    for path in (arguments.json, arguments.chart):
        if path is not None:
            check_destination(path)
    if arguments.chart is None:
        return
    if arguments.chart.suffix[1:].lower() not in CHART_FORMATS:
        raise CommandError(f"--chart is {arguments.chart}; it must end in .svg, .png or .pdf")
    if importlib.util.find_spec("matplotlib") is None:
        raise CommandError("--chart needs matplotlib: pip install matplotlib")


def _save(
    arguments: argparse.Namespace, results: list[report.Result], machine: dict[str, Any]
) -> None:
    if arguments.json is not None:
        with replacing(arguments.json) as file:
            file.write(json.dumps(report.as_json(results, machine), indent=1).encode())
    if arguments.chart is not None:
        from wavetile._cli.bench.chart import draw

        charted = [result for result in results if result.case.table == "speed"]
        with replacing(arguments.chart) as file:
            draw(charted, machine, file, arguments.chart.suffix[1:].lower())


def _measure(case: Case, rounds: int, turn_seconds: float) -> report.Result:
    contenders = case.contenders()
    timings = race(contenders, rounds, turn_seconds)
    peaks = {}
    if case.logits_bytes is not None and os.access(PEAK_RESET, os.W_OK):
        rivals = [each for each in contenders if each.role in ("wavetile", "peer")]
        peaks = {each.name: peak_extra_bytes(each.call) for each in rivals}
    return report.Result(case, timings, peaks)


def execute(arguments: argparse.Namespace) -> int:
    _check(arguments)
    known = all_cases(arguments.odd, arguments.utterances)
    cases = [case for case in known if all(word in case.name for word in arguments.only)]
    if not cases:
        names = "".join(f"\n  {case.name}" for case in known)
        raise CommandError(f"no case matches {' '.join(arguments.only)!r}; the cases are:{names}")
    if arguments.chart is not None and all(case.table != "speed" for case in cases):
        raise CommandError("--chart has nothing to draw for the scaling and simulator cases")
    if arguments.threads is not None:
        wt.set_num_threads(arguments.threads)
    rounds, turn = (1, TURN_SECONDS / 10) if arguments.quick else (arguments.rounds, TURN_SECONDS)

    results = []
    terminal = Console(stderr=True, highlight=False)
    # No refreshing in the background: that thread would take a core from the contenders.
    with Progress(
        console=terminal, auto_refresh=False, transient=True, disable=not terminal.is_terminal
    ) as progress:
        bar = progress.add_task("", total=len(cases))
        for number, case in enumerate(cases, 1):
            progress.update(bar, description=case.name, completed=number - 1, refresh=True)
            if not terminal.is_terminal:
                terminal.print(f"{number}/{len(cases)} {case.name}")
            results.append(_measure(case, rounds, turn))

    machine = report.describe_machine()
    try:
        _save(arguments, results, machine)
    finally:
        report.print_tables(results, machine, rounds, arguments.targets)
    return 0
