"""Builds the CANN operator package, whose sources the wheel carries."""

import os
import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import wavetile as wt
from wavetile._cli.ascend.progress import counting_binaries
from wavetile._cli.errors import CommandError

SOURCES = Path(wt.__file__).with_name("ascend_package")
# src/ascend/acl.cpp looks for this package, for this prefix to its operators, and for this file.
NAME = "wavetile_backend"
PREFIX = "Wavetile"
_RECORD = "built_for"
_OPERATORS = ("AsinGrad", "InplaceSigmoid", "MatmulActivation", "MatmulBias", "OptimizedTransducer")

# Runs a command, and says whether it succeeded.
Run = Callable[[Sequence[str | Path]], bool]


def require_tools() -> None:
    if not os.environ.get("ASCEND_HOME_PATH"):
        raise CommandError("this needs CANN; install it, and source its set_env.sh")
    if missing := [each for each in ("cmake", "make") if shutil.which(each) is None]:
        raise CommandError(f"this needs {' and '.join(missing)} on PATH")


def _prefixed(text: str) -> str:
    """CANN derives a kernel's name from its operator's, and tiling structs' names are global."""
    kernels = (re.sub(r"\B(?=[A-Z])", "_", each).lower() for each in _OPERATORS)
    text = re.sub(rf"(\b|(?<=aclnn))(?={'|'.join(_OPERATORS)})", PREFIX, text)
    text = re.sub(rf"(\b|(?<=aclnn_))(?={'|'.join(kernels)})", "wavetile_", text)
    return text.replace("(package_name wavetile)", f"(package_name {NAME})")


def write_prefixed_sources(folder: Path) -> None:
    """Under their specified names, two of the operators would take the place of CANN's own."""
    for source in SOURCES.rglob("*.*"):
        copy = folder / _prefixed(str(source.relative_to(SOURCES)))
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(_prefixed(source.read_text("utf-8")), "utf-8")


def build(folder: Path, families: Sequence[str], run: Run, say: Callable[[str], None]) -> Path:
    """Build the prefixed package inside the empty `folder`, and return where it is unpacked."""
    source, tree, opp = folder / "source", folder / "build", folder / "opp"
    write_prefixed_sources(source)

    def require(purpose: str, *command: str | Path) -> None:
        if not run(command):
            raise CommandError(f"{purpose} the package failed; its own messages are above")

    say(f"Compiling the kernels for {' and '.join(families)}.")
    # The vendor's CMake modules work only with these.
    settings = "-GUnix Makefiles", "-DCMAKE_BUILD_TYPE=Release"
    chips = f"-DASCEND_COMPUTE_UNIT={';'.join(families)}"
    require("configuring", "cmake", "-S", source, "-B", tree, *settings, chips)
    jobs = f"-j{len(os.sched_getaffinity(0))}"
    with counting_binaries(tree, say):
        require("building", "cmake", "--build", tree, "--target", "binary", jobs)
    require("building", "cmake", "--build", tree, "--target", "package", jobs)
    installer = next(tree.glob("custom_opp_*.run"), None)
    if installer is None:
        raise CommandError("the build made no custom_opp_*.run; it needs CANN 8.5 or later")
    require("unpacking", installer, "--quiet", f"--install-path={opp}")
    say("That folder is temporary, so ignore the script that the installer has just named.")
    unpacked = opp / "vendors" / NAME
    (unpacked / _RECORD).write_text(f"{wt.__version__} {' '.join(families)}\n", "utf-8")
    return unpacked
