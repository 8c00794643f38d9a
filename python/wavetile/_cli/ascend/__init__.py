"""`wavetile ascend`"""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from wavetile._cli.ascend import check, package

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


def _run(command: Sequence[str | Path], environment: Mapping[str, str]) -> bool:
    return subprocess.run(command, env=environment, check=False).returncode == 0


def _install(path: Path | None) -> None:
    if path is None and not os.access(os.environ.get("ASCEND_OPP_PATH", ""), os.W_OK):
        path = _USERS_FOLDER
    if path is not None:
        path = path.expanduser().resolve()
        path.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="wavetile-") as folder:
        source = Path(folder, "source")
        package.write_prefixed_sources(source)
        package.build_and_install(source, Path(folder, "build"), path, _run)
    print("The operators are installed.")
    if path is not None:
        script = path / "vendors" / package.PREFIXED_PACKAGE / "bin/set_env.bash"
        print(f"Before you start Python, run: source {script}")


def execute(arguments: argparse.Namespace) -> int:
    package.require_tools()
    if arguments.action == "check":
        return 0 if check.run_steps(arguments.report, arguments.quick) else 1
    _install(arguments.path)
    return 0
