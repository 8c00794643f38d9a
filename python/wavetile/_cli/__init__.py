"""The `wavetile` command."""

import argparse
import io
import signal
import sys
from collections.abc import Sequence

import wavetile as wt
from wavetile._cli import ascend, bench, demo, info, run, sim, trace
from wavetile._cli.errors import CommandError


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand, and return the exit status. Without `argv`, this is the whole program."""
    if argv is None:
        # End quietly when the reader has gone, as other commands do. Files are written first.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(
        prog="wavetile", description="Fused operators, and a simulator for Ascend C."
    )
    parser.add_argument("--version", action="version", version=f"wavetile {wt.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module, summary in (
        ("info", info, "print the version, back ends, instruction set and threads"),
        ("demo", demo, "run each operator, and check it against float64"),
        ("run", run, "apply an operator to the arrays of an .npz file"),
        ("bench", bench, "time each operator beside its peers and the machine's limit"),
        ("trace", trace, "model an Ascend kernel's timeline on the simulator"),
        ("sim", sim, "run your own Ascend C program or operator on the simulator"),
        ("ascend", ascend, "install or check the operators on an Ascend NPU"),
    ):
        command = commands.add_parser(name, help=summary, description=summary)
        module.add_arguments(command)
        command.set_defaults(execute=module.execute)

    words = list(sys.argv[1:] if argv is None else argv)
    # What follows -- is for the simulated program. argparse would take it for more sources.
    end = words.index("--") if words[:1] == ["sim"] and "--" in words else len(words)
    arguments = parser.parse_args(words[:end])
    if arguments.command == "sim":
        arguments.passed_on = words[end + 1 :]
    try:
        status: int = arguments.execute(arguments)
    except (CommandError, RuntimeError, OSError) as error:  # wt.ArgumentError is a RuntimeError.
        print(f"wavetile: {error}", file=sys.stderr)
        return 1
    except MemoryError as error:
        print(f"wavetile: out of memory ({error})", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return status
