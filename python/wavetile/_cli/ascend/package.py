"""Builds and installs the CANN operator package, whose sources the wheel carries."""

import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import wavetile as wt
from wavetile._cli.errors import CommandError

SOURCES = Path(wt.__file__).with_name("ascend_package")
SPECIFIED_PACKAGE = "wavetile"
# src/ascend/acl.cpp looks for this package, and for its operators under the prefix Wavetile.
PREFIXED_PACKAGE = "wavetile_backend"
_OPERATORS = ("AsinGrad", "InplaceSigmoid", "MatmulActivation", "MatmulBias", "OptimizedTransducer")

# Runs a command in an environment, and says whether it succeeded.
Run = Callable[[Sequence[str | Path], Mapping[str, str]], bool]


def require_tools() -> None:
    if not os.environ.get("ASCEND_HOME_PATH"):
        raise CommandError("this needs CANN; install it, and source its set_env.sh")
    if missing := [each for each in ("cmake", "make") if shutil.which(each) is None]:
        raise CommandError(f"this needs {' and '.join(missing)} on PATH")


def _prefixed(text: str) -> str:
    """CANN derives a kernel's name from its operator's, and tiling structs' names are global."""
    kernels = (re.sub(r"\B(?=[A-Z])", "_", each).lower() for each in _OPERATORS)
    text = re.sub(rf"\b(?={'|'.join(_OPERATORS)})", "Wavetile", text)
    text = re.sub(rf"\b(?={'|'.join(kernels)})", "wavetile_", text)
    return text.replace(f"(package_name {SPECIFIED_PACKAGE})", f"(package_name {PREFIXED_PACKAGE})")


def write_prefixed_sources(folder: Path) -> None:
    """Under their specified names, two of the operators would take the place of CANN's own."""
    for source in SOURCES.rglob("*.*"):
        copy = folder / _prefixed(str(source.relative_to(SOURCES)))
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(_prefixed(source.read_text("utf-8")), "utf-8")


def build_and_install(source: Path, build: Path, destination: Path | None, run: Run) -> None:
    """With no `destination`, it goes inside CANN."""
    # The installer would take this for where to install.
    environment = {k: v for k, v in os.environ.items() if k != "ASCEND_CUSTOM_OPP_PATH"}

    def require(purpose: str, *command: str | Path) -> None:
        if not run(command, environment):
            raise CommandError(f"{purpose} the package failed; its own messages are above")

    # The vendor's CMake modules work only with these.
    settings = "-GUnix Makefiles", "-DCMAKE_BUILD_TYPE=Release"
    require("configuring", "cmake", "-S", source, "-B", build, *settings)
    jobs = f"-j{len(os.sched_getaffinity(0))}"
    for target in ("binary", "package"):
        require("building", "cmake", "--build", build, "--target", target, jobs)
    installer = next(build.glob("custom_opp_*.run"), None)
    if installer is None:
        raise CommandError("the build made no custom_opp_*.run; it needs CANN 8.5 or later")
    place = [] if destination is None else [f"--install-path={destination}"]
    require("installing", installer, "--quiet", *place)
