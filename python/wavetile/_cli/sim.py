"""`wavetile sim`"""

import argparse
import re
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import wavetile as wt
from wavetile._cli import npz
from wavetile._cli.errors import CommandError
from wavetile._cli.trace import add_timeline_arguments, tracing
from wavetile._files import check_destination
from wavetile._sim import preludes
from wavetile._sim.build import Builder, TranslationUnit
from wavetile._sim.compiler import CompilerError
from wavetile._sim.errors import Failure, Finding
from wavetile._sim.process import CHECKS, Checks, recording, temporary_runner
from wavetile._sim.verdict import write_verdict

# A dynamic parameter's arrays are named x_0, x_1 and so on.
_IN_A_LIST = re.compile(r"(.+)_(\d+)")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s [options] FILE... [-- ARGS]\n"
        "       %(prog)s [options] FOLDER IN.npz OUT.npz [--attr NAME=VALUE]..."
    )
    parser.add_argument(
        "paths",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="a program's sources; or an operator's folder, IN.npz and OUT.npz",
    )
    parser.add_argument(
        "--attr",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an operator's attribute; a list has commas",
    )
    parser.add_argument("--operator", metavar="NAME", help="which one, if the folder has several")
    add_timeline_arguments(parser)
    parser.add_argument(
        "--allow",
        action="append",
        default=[],
        choices=CHECKS,
        metavar="CHECK",
        help=f"make it a warning: {', '.join(CHECKS)}",
    )
    parser.add_argument(
        "--pedantic",
        action="store_true",
        help="also refuse what the manual forbids but the device gets right",
    )
    parser.add_argument(
        "--auto-sync",
        choices=("on", "off"),
        help="as the vendor's --cce-auto-sync; default: on, or as an operator's build files say",
    )
    parser.add_argument(
        "--limit",
        type=int,
        metavar="INSTRUCTIONS",
        help="stop a launch that runs more than so many",
    )
    parser.add_argument(
        "--json", type=Path, metavar="FILE", help="write the verdict, for a program to read"
    )
    parser.add_argument(
        "-I",
        dest="include",
        action="append",
        default=[],
        type=Path,
        metavar="FOLDER",
        help="look for headers there too",
    )
    parser.add_argument(
        "-D",
        dest="define",
        action="append",
        default=[],
        metavar="NAME[=VALUE]",
        help="define a macro",
    )


def _run_program(arguments: argparse.Namespace, checks: Checks) -> int:
    if arguments.attr or arguments.operator:
        raise CommandError("--attr and --operator are for an operator's folder")
    if absent := [path for path in arguments.paths if not path.is_file()]:
        raise CommandError(f"{absent[0]} is neither a file nor an operator's folder")
    subject = ", ".join(map(str, arguments.paths))
    builder = Builder(subject, arguments.include, arguments.define, allow=checks.allow)
    units = [TranslationUnit(path, preludes.PROGRAM) for path in arguments.paths]
    program = builder.build(units)
    with temporary_runner(checks) as runner:
        return runner.run(program, arguments.passed_on)


def _attributes(settings: list[str]) -> dict[str, str]:
    if bare := [each for each in settings if "=" not in each]:
        raise CommandError(f"--attr is {bare[0]!r}; it must be NAME=VALUE")
    return {name: value for name, _, value in (each.partition("=") for each in settings)}


def _read_operands(path: Path, names: set[str]) -> dict[str, Any]:
    def list_of(key: str) -> str | None:
        found = _IN_A_LIST.fullmatch(key)
        return found[1] if found and found[1] in names and key not in names else None

    arrays = npz.read_arrays(path, lambda key: key in names or list_of(key) is not None)
    operands: dict[str, Any] = {key: array for key, array in arrays.items() if key in names}
    for name in filter(None, map(list_of, arrays)):
        keys = [f"{name}_{index}" for index in range(sum(list_of(key) == name for key in arrays))]
        if gaps := [key for key in keys if key not in arrays]:
            raise CommandError(f"{path} has no array named {gaps[0]}, though it has a later one")
        operands[name] = [arrays[key] for key in keys]
    return operands


def _run_operator(arguments: argparse.Namespace, checks: Checks) -> int:
    if len(arguments.paths) != 3 or arguments.passed_on:
        raise CommandError("an operator's folder must be followed by IN.npz and OUT.npz alone")
    folder, source, destination = arguments.paths
    npz.check_files(source, destination)
    attributes = _attributes(arguments.attr)
    operator = wt.sim.load(
        folder,
        arguments.operator,
        allow=checks.allow,
        pedantic=checks.pedantic,
        auto_sync=checks.auto_sync,
        limit=checks.limit,
        include=arguments.include,
        define=arguments.define,
    )
    result = operator(**_read_operands(source, {*operator.inputs, *operator.outputs}) | attributes)
    arrays: dict[str, Any] = {}
    for name, value in zip(
        operator.outputs, result if isinstance(result, tuple) else [result], strict=True
    ):
        arrays |= (
            {f"{name}_{i}": each for i, each in enumerate(value)}
            if isinstance(value, list)
            else {name: value}
        )
    npz.write_arrays(destination, arrays)
    return 0


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """Make SIGTERM an exception, so that the compilers, the program and their files go too."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


@contextmanager
def _collecting_warnings() -> Iterator[list[Finding]]:
    recording.warnings = []
    try:
        yield recording.warnings
    finally:
        recording.warnings = None


def _clear_verdict_file(arguments: argparse.Namespace) -> None:
    """If this run ends with no verdict, an earlier run's must not be taken for it."""
    check_destination(arguments.json)
    for other in (*arguments.paths, *arguments.save):
        if other.resolve() == arguments.json.resolve():
            raise CommandError(f"--json would replace {other}; give it another name")
    arguments.json.resolve().unlink(missing_ok=True)


def execute(arguments: argparse.Namespace) -> int:
    is_operator = arguments.paths[0].is_dir()
    auto_sync = arguments.auto_sync and arguments.auto_sync == "on"
    checks = Checks(arguments.allow, arguments.pedantic, auto_sync, arguments.limit)
    if arguments.json:
        _clear_verdict_file(arguments)

    def conclude(verdict: str, findings: Sequence[Finding] = ()) -> None:
        if arguments.json:
            write_verdict(arguments.json, verdict, findings, warnings, trace)

    try:
        with (
            _unwinding_on_sigterm(),
            _collecting_warnings() as warnings,
            tracing(arguments) as trace,
        ):
            status = (_run_operator if is_operator else _run_program)(arguments, checks)
    except CompilerError:
        raise  # It says nothing about the code.
    except Failure as failure:
        conclude(failure.verdict, failure.findings)
        raise
    if status == 0:
        conclude("pass")
    else:
        reason = f"the program exited with status {status}"
        conclude("mismatch", [Finding("exit-status", None, None, reason)])
    # Standard output is left to the author's program.
    print(trace, file=sys.stdout if is_operator else sys.stderr)
    return status
