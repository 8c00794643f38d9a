"""`wavetile ascend`"""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import wavetile as wt
from wavetile._cli.errors import CommandError

SOURCES = Path(wt.__file__).with_name("ascend_package")
# src/ascend/acl.cpp looks for this package, and for its operators under the prefix Wavetile.
PACKAGE = "wavetile_backend"
_OPERATORS = ("AsinGrad", "InplaceSigmoid", "MatmulActivation", "OptimizedTransducer")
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


def _prefixed(text: str) -> str:
    """CANN derives a kernel's name from its operator's, and tiling structs' names are global."""
    kernels = (re.sub(r"\B(?=[A-Z])", "_", each).lower() for each in _OPERATORS)
    text = re.sub(rf"\b(?={'|'.join(_OPERATORS)})", "Wavetile", text)
    text = re.sub(rf"\b(?={'|'.join(kernels)})", "wavetile_", text)
    return text.replace("set(package_name wavetile)", f"set(package_name {PACKAGE})")


def write_prefixed_sources(folder: Path) -> None:
    """Under their specified names, two of the operators would take the place of CANN's own."""
    for source in SOURCES.rglob("*.*"):
        copy = folder / _prefixed(str(source.relative_to(SOURCES)))
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(_prefixed(source.read_text("utf-8")), "utf-8")


def _run(purpose: str, *command: str | Path) -> None:
    # The installer would take this for where to install.
    environment = {k: v for k, v in os.environ.items() if k != "ASCEND_CUSTOM_OPP_PATH"}
    if subprocess.run(command, env=environment, check=False).returncode != 0:
        raise CommandError(f"{purpose} failed; its own messages are above")


def _build(folder: Path) -> Path:
    """Return the installer."""
    source, build = folder / "source", folder / "build"
    write_prefixed_sources(source)
    # The vendor's CMake modules work only with these.
    settings = "-GUnix Makefiles", "-DCMAKE_BUILD_TYPE=Release"
    _run("configuring the package", "cmake", "-S", source, "-B", build, *settings)
    jobs = f"-j{len(os.sched_getaffinity(0))}"
    for target in ("binary", "package"):
        _run("building the package", "cmake", "--build", build, "--target", target, jobs)
    installer = next(build.glob("custom_opp_*.run"), None)
    if installer is None:
        raise CommandError("the build made no custom_opp_*.run; it needs CANN 8.5 or later")
    return installer


def execute(arguments: argparse.Namespace) -> int:
    if not os.environ.get("ASCEND_HOME_PATH"):
        raise CommandError("this needs CANN; install it, and source its set_env.sh")
    if missing := [each for each in ("cmake", "make") if shutil.which(each) is None]:
        raise CommandError(f"this needs {' and '.join(missing)} on PATH")
    path = arguments.path
    if path is None and not os.access(os.environ.get("ASCEND_OPP_PATH", ""), os.W_OK):
        path = _USERS_FOLDER
    if path is not None:
        path = path.expanduser().resolve()
        path.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="wavetile-") as folder:
        place = [] if path is None else [f"--install-path={path}"]
        _run("installing the package", _build(Path(folder)), "--quiet", *place)
    print("The operators are installed.")
    if path is not None:
        script = path / "vendors" / PACKAGE / "bin/set_env.bash"
        print(f"Before you start Python, run: source {script}")
    return 0
