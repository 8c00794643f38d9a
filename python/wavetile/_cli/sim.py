"""`wavetile sim`"""

import argparse
import re
import shlex
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from wavetile._cli import npz
from wavetile._cli.errors import CommandError
from wavetile._cli.trace import add_timeline_arguments, tracing
from wavetile._files import check_destination
from wavetile._sim import debugger, preludes
from wavetile._sim.build import Builder, TranslationUnit
from wavetile._sim.compiler import CompilerError
from wavetile._sim.errors import Failure, Finding
from wavetile._sim.loaded_operator import Operator, Options
from wavetile._sim.process import CHECKS, Checks, recording, temporary_runner
from wavetile._sim.verdict import write_verdict
from wavetile._workbench import clangd
from wavetile._workbench.golden import Golden
from wavetile._workbench.report import check_report_path, write_report
from wavetile._workbench.results import Results
from wavetile._workbench.starter import write_operator
from wavetile._workbench.testing import run_cases

# A dynamic parameter's arrays are named x_0, x_1 and so on.
_IN_A_LIST = re.compile(r"(.+)_(\d+)")
_FOR_A_RUN = "attr", "passed_on", "save", "json", "gdb"
_FOR_A_BUILD = "operator", "soc", "allow", "pedantic", "auto_sync", "limit", "include", "define"
# The options that each job has no use for.
_JOBS = {"new": (*_FOR_A_RUN, *_FOR_A_BUILD), "clangd": _FOR_A_RUN, "test": ("attr", "passed_on")}
# As many as show where most of a small kernel's time goes.
_COSTLIEST_LINES = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s [options] FILE... [-- ARGS]\n"
        "       %(prog)s [options] FOLDER IN.npz OUT.npz [--attr NAME=VALUE]...\n"
        "       %(prog)s [options] FOLDER --test GOLDEN.py [--case N] [--report FILE.html]\n"
        "       %(prog)s FOLDER --new"
    )
    parser.add_argument(
        "paths",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="a program's sources; or an operator's folder, IN.npz and OUT.npz",
    )
    jobs = parser.add_mutually_exclusive_group()
    jobs.add_argument(
        "--new", action="store_true", help="write a working operator into a new or empty folder"
    )
    jobs.add_argument(
        "--test",
        type=Path,
        metavar="GOLDEN.py",
        help="compare the operator with that file's function, on many types, shapes and values",
    )
    jobs.add_argument(
        "--clangd", action="store_true", help="write the .clangd that an editor needs; run nothing"
    )
    parser.add_argument("--case", type=int, metavar="N", help="run only that case of --test")
    parser.add_argument(
        "--report", type=Path, metavar="FILE.html", help="write the results of --test as one page"
    )
    parser.add_argument("--gdb", action="store_true", help="run it in gdb, and stop at a fault")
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
        "--json", type=Path, metavar="FILE.json", help="write the verdict, for a program to read"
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


def _check_program(arguments: argparse.Namespace) -> None:
    if arguments.attr or arguments.operator:
        raise CommandError("--attr and --operator are for an operator's folder")
    if absent := [path for path in arguments.paths if not path.is_file()]:
        raise CommandError(f"{absent[0]} is neither a file nor an operator's folder")


def _run_program(arguments: argparse.Namespace, checks: Checks) -> int:
    _check_program(arguments)
    subject = ", ".join(map(str, arguments.paths))
    builder = Builder(
        subject, arguments.include, arguments.define, allow=checks.allow, debug=arguments.gdb
    )
    units = [TranslationUnit(path, preludes.PROGRAM) for path in arguments.paths]
    program = builder.build(units)
    with temporary_runner(checks) as runner:
        return runner.run(
            program, arguments.passed_on, debugged=builder.files if arguments.gdb else ()
        )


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


def _load(arguments: argparse.Namespace, checks: Checks, debug: bool = False) -> Operator:
    folder, name = arguments.paths[0], arguments.operator
    return Operator(Options(folder, name, checks, arguments.include, arguments.define, debug))


def _run_operator(arguments: argparse.Namespace, checks: Checks) -> int:
    if len(arguments.paths) != 3 or arguments.passed_on:
        raise CommandError(
            "an operator's folder must be followed by IN.npz and OUT.npz alone, or by --test"
        )
    _, source, destination = arguments.paths
    npz.check_files(source, destination)
    attributes = _attributes(arguments.attr)
    operator = _load(arguments, checks, arguments.gdb)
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


def _run_one_case(operator: Operator, golden: Golden, number: int) -> Results:
    results = run_cases(operator, golden, number)
    (group,) = results.groups
    (outcome,) = group.outcomes
    if outcome.failure is None:
        print(f"{outcome.case} passes, with a largest error of {outcome.error:.1e}")
    if group.timed:
        trace = group.timed[1]
        print(trace)
        for index, cost in enumerate(trace.lines[:_COSTLIEST_LINES]):
            heading = "" if index else "costliest"
            place = f"{cost.instruction} at {cost.file.name}:{cost.line}"
            print(f"  {heading:12}{cost.microseconds:.2f} us of {cost.pipe}, {place}")
    return results


def _test_operator(arguments: argparse.Namespace, checks: Checks) -> int:
    if arguments.report:
        check_report_path(arguments.report)
    golden = Golden.load(arguments.test)
    if arguments.case is not None:
        results = _run_one_case(_load(arguments, checks, arguments.gdb), golden, arguments.case)
    else:
        results = run_cases(
            _load(arguments, checks), golden, on_group=lambda group: print(group, flush=True)
        )
    if arguments.report:
        write_report(arguments.report, results)
        print(f"wrote {arguments.report}", flush=True)
    if smallest := results.smallest_failure:
        if arguments.gdb and arguments.case is None:
            print(f"Debugging {smallest.case}")
            with suppress(debugger.Closed):  # The verdict is known already.
                run_cases(_load(arguments, checks, debug=True), golden, smallest.case.number)
        sys.stdout.flush()
        raise results.failure()
    if arguments.case is None:
        print(f"{results.operator.name}: {results.tally}")
    return 0


def _write_operator(folder: Path) -> None:
    name, files = write_operator(folder)
    test = shlex.join(["wavetile", "sim", str(folder), "--test", str(folder / "golden.py")])
    print(f"wrote {name}, which computes z = x + y:", *files, sep="\n  ")
    print(f"To test it: {test}")


def _write_clangd(arguments: argparse.Namespace, checks: Checks) -> None:
    if arguments.paths[0].is_dir():
        print(f"wrote {clangd.write_for_loaded(_load(arguments, checks))}")
        return
    _check_program(arguments)
    for folder in dict.fromkeys(path.parent for path in arguments.paths):
        print(f"wrote {clangd.write_for_program(folder, arguments.include, arguments.define)}")


def _check_options(arguments: argparse.Namespace) -> None:
    """Refuse an option that would otherwise be ignored."""
    job = next((name for name in _JOBS if getattr(arguments, name)), None)
    for name in _JOBS[job] if job else ():
        if getattr(arguments, name):
            option = {"passed_on": "-- ARGS", "include": "-I", "define": "-D"}.get(name)
            raise CommandError(
                f"{option or '--' + name.replace('_', '-')} does not go with --{job}"
            )
    if job != "test" and (arguments.report or arguments.case is not None):
        raise CommandError("--case and --report need --test GOLDEN.py")
    takes_a_folder = job in ("new", "test") or (job and arguments.paths[0].is_dir())
    if takes_a_folder and len(arguments.paths) > 1:
        raise CommandError(f"--{job} takes one operator's folder, and no other file")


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


def _clear_verdict_file(arguments: argparse.Namespace) -> None:
    """If this run ends with no verdict, an earlier run's must not be taken for it."""
    if arguments.json.suffix.lower() != ".json":  # So that a slip cannot replace a source.
        raise CommandError(
            f"--json takes a file to write, which must end in .json: {arguments.json}"
        )
    check_destination(arguments.json)
    for other in filter(None, (*arguments.paths, *arguments.save, arguments.test)):
        if other.resolve() == arguments.json.resolve():
            raise CommandError(f"--json would replace {other}; give it another name")
    arguments.json.resolve().unlink(missing_ok=True)


def execute(arguments: argparse.Namespace) -> int:
    _check_options(arguments)
    auto_sync = arguments.auto_sync and arguments.auto_sync == "on"
    checks = Checks(arguments.allow, arguments.pedantic, auto_sync, arguments.limit)
    if arguments.new:
        _write_operator(arguments.paths[0])
        return 0
    if arguments.clangd:
        with _unwinding_on_sigterm(), tracing(arguments):  # The second chooses the chip.
            _write_clangd(arguments, checks)
        return 0
    if arguments.gdb:
        debugger.require()
    if arguments.json:
        _clear_verdict_file(arguments)
    is_operator = arguments.paths[0].is_dir()
    run = _test_operator if arguments.test else _run_operator if is_operator else _run_program
    warnings: list[Finding] = []

    def conclude(verdict: str, findings: Sequence[Finding] = ()) -> None:
        if arguments.json:
            write_verdict(arguments.json, verdict, findings, warnings, trace)

    try:
        with (
            _unwinding_on_sigterm(),
            recording.changed(warnings=warnings),
            tracing(arguments) as trace,
        ):
            status = run(arguments, checks)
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
    if not arguments.test:
        # Standard output is left to the author's program.
        print(trace, file=sys.stdout if is_operator else sys.stderr)
    return status
