"""`wavetile ascend`"""

import argparse
import os
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from wavetile._cli.ascend import check, chips, installation, package
from wavetile._cli.errors import CommandError

_USERS_FOLDER = Path("~/.local/share/wavetile/opp")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    summary = "build the operator package with your CANN, and install it"
    install = actions.add_parser("install", help=summary, description=summary)
    install.add_argument(
        "--path",
        type=Path,
        help=f"default: inside CANN if you may write there, and otherwise {_USERS_FOLDER}",
    )
    summary = "test and time the operators on the NPU, into one report"
    checks = actions.add_parser("check", help=summary, description=summary)
    checks.add_argument(
        "-o",
        "--report",
        type=Path,
        default=Path("wavetile-ascend-report.txt"),
        metavar="FILE",
        help="default: %(default)s",
    )
    checks.add_argument("--quick", action="store_true", help="time only small cases")
    for each in (install, checks):
        each.add_argument(
            "--soc",
            nargs="+",
            type=chips.named_family,
            metavar="CHIP",
            help="compile for these, such as Ascend910B3 or ascend910_93 (default: this machine's)",
        )


def _run(command: Sequence[str | Path]) -> bool:
    return subprocess.run(command, check=False).returncode == 0


def _writable_cann() -> Path | None:
    opp = os.environ.get("ASCEND_OPP_PATH", "")
    if not os.access(opp, os.W_OK) or installation.first_unwritable(Path(opp), is_inside_cann=True):
        return None
    return Path(opp)


def _install(path: Path | None, named_families: Sequence[str] | None) -> None:
    cann = _writable_cann() if path is None else None
    opp = cann or (path or _USERS_FOLDER).expanduser().resolve()
    if denied := installation.first_unwritable(opp, is_inside_cann=False):
        raise CommandError(f"no permission to write to {denied}; name another folder with --path")
    # The build's own output does not pass through this process's buffer.
    say = partial(print, flush=True)
    families = chips.choose_families(named_families, say)
    with tempfile.TemporaryDirectory(prefix="wavetile-") as folder:
        script = installation.place(package.build(Path(folder), families, _run, say), opp)
    if cann:
        installation.register(cann)
    print(f"The operators are installed in {opp}.")
    if not cann:
        print(f"Before you start Python, run: source {shlex.quote(str(script))}")


def execute(arguments: argparse.Namespace) -> int:
    package.require_tools()
    if arguments.action == "check":
        return 0 if check.run_steps(arguments.report, arguments.quick, arguments.soc) else 1
    _install(arguments.path, arguments.soc)
    return 0
