"""Build the package with CUDA, test and time it on this machine's GPU, and write one report.

It downloads nothing, and writes only to build/gpu-check and the report's folder. The report is
printed and saved line by line, so a run that is killed leaves all that it had found.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import TYPE_CHECKING

from gpu_needs import BUNDLE, HEADER_WHEELS, HEADERS, PIP, ROOT, TOOLS, WORK

if TYPE_CHECKING:
    from wavetile._cli import step_runner
else:  # Importing the package would fail, since it is not built yet.
    _spec = spec_from_file_location("step_runner", ROOT / "python/wavetile/_cli/step_runner.py")
    step_runner = module_from_spec(_spec)
    _spec.loader.exec_module(step_runner)

SITE = WORK / "site"
# Longer lines are cut, since a compiler's message about a template can run to pages.
LINE_WIDTH = 200


@dataclass(frozen=True)
class Step:
    name: str
    seconds: float
    """Its time limit."""
    command: Sequence[str]


def build_command(architecture: str | None) -> list[str]:
    settings = {"WAVETILE_CUDA": "ON"}
    if BUNDLE.exists():
        settings |= {f"WAVETILE_{name.upper()}_INCLUDE_DIR": str(HEADERS) for name in HEADER_WHEELS}
    if architecture:
        settings["WAVETILE_CUDA_ARCHITECTURES"] = architecture
    return [
        *(*PIP, "install", "--no-index", "--no-deps", "--no-build-isolation", "--upgrade"),
        *(f"--target={SITE}", f"-Cbuild-dir={WORK / 'build'}", "."),
        *(f"-Ccmake.define.{name}={value}" for name, value in settings.items()),
    ]


def steps(architecture: str | None) -> list[Step]:
    """The steps for an architecture such as "90", with the joiner's first.

    Their time limits add up to less than nine minutes.
    """
    python = sys.executable
    needs = [python, "tests/cuda/gpu_needs.py"]
    pytest = [python, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--tb=short", "--maxfail=20"]
    contracts = [*pytest, "-n", "6", "-m", "", "tests/python/contract", "tests/python/cuda", "-k"]
    # Of test_large.py, only the tests whose copies to the GPU take the least time are run.
    on_gpu = (
        "cuda and not (cuda_benchmark or cuda_install or gpu_check)"
        " and (not test_large.py or 33 or (sigmoid and 31))"
    )
    joiner = "(joint or joiner)"
    benchmark = [python, "benchmarks/gpu.py", "--only"]
    # Only our kernels are checked. PyTorch's caching allocator is off, so that each tensor is an
    # allocation of its own, whose bounds the sanitizer knows.
    sanitizer = ["env", "PYTORCH_NO_CUDA_MEMORY_CACHING=1", "compute-sanitizer"]
    sanitizer += ["--error-exitcode", "1", "--kernel-name", "kns=wavetile", "--tool"]
    tensors = [*pytest, "tests/python/cuda/test_cuda_tensors.py", "-k"]
    one_joiner = "(upstream and (not joiner or (bfloat16 and True)))"
    memcheck = f"({one_joiner} or aligner or views or (one_sign and 131) or bad_index)"
    racecheck = f"({one_joiner} or with_bounds)"
    # Without this, the tests would pass by leaving the cuda back end out.
    has_gpu = (
        "import torch, wavetile as wt\n"
        "print(wt.gpus(), 'PyTorch', torch.__version__, 'with CUDA', torch.version.cuda)\n"
        "wt.sigmoid_(torch.zeros(1, device='cuda'), backend='cuda')"
    )
    return [
        Step("unpack", 20, [*needs, "unpack"]),
        Step("versions", 5, [*needs, "check"]),
        Step("build", 150, build_command(architecture)),
        Step("gpu", 15, [python, "-c", has_gpu]),
        Step("joiner", 50, [*contracts, f"{on_gpu} and {joiner}"]),
        Step("parakeet", 45, [*pytest, "tests/clients/test_training_step.py", "-k", "cuda"]),
        Step("joiner-benchmark", 60, [*benchmark, "joiner"]),
        Step("memcheck", 40, [*sanitizer, "memcheck", *tensors, f"{memcheck} and not cpu"]),
        Step("racecheck", 30, [*sanitizer, "racecheck", *tensors, f"{racecheck} and not cpu"]),
        Step("contracts", 60, [*contracts, f"{on_gpu} and not {joiner}"]),
        Step("benchmark", 60, [*benchmark, "rnnt_loss", "elementwise", "matmul"]),
    ]


def run_all(chosen: Sequence[Step], path: Path) -> bool:
    """Return whether every step passed. A failure stops none of the later ones."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        report = step_runner.Report(file, LINE_WIDTH)
        report.say(f"# wavetile on a GPU, {time.strftime('%F')}")
        summary = ["\n## Summary\n", "| Step | Time | Verdict |", "|---|---|---|"]
        verdicts = []
        for step in chosen:
            report.say(f"\n## {step.name}\n\n```text")
            began = time.monotonic()
            verdict = report.run(step.command, step.seconds, folder=ROOT)
            verdicts.append(verdict)
            summary.append(f"| {step.name} | {time.monotonic() - began:.0f} s | {verdict} |")
            report.say(f"```\n\n{step.name}: {verdict}")
        report.say("\n".join(summary))
    print(f"\nThe report is {path}.")
    return all(verdict == step_runner.PASSED for verdict in verdicts)


def first_architecture() -> str | None:
    """The first GPU's architecture, as nvcc numbers it, or None if there is no GPU."""
    listed = subprocess.getoutput("nvidia-smi --query-gpu=compute_cap --format=csv,noheader")
    found = re.match(r"(\d+)\.(\d)", listed)
    return found[1] + found[2] if found else None


def main() -> int:
    every = {step.name: step for step in steps(first_architecture())}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=WORK, help="the folder for report.md")
    parser.add_argument("--steps", nargs="+", choices=every, default=every, help="default: all")
    arguments = parser.parse_args()
    for name, folders in (("PYTHONPATH", [SITE, TOOLS]), ("PATH", [TOOLS / "bin"])):
        os.environ[name] = os.pathsep.join(map(str, filter(None, [*folders, os.getenv(name)])))
    os.environ["PYTHONUNBUFFERED"] = "1"
    chosen = [every[name] for name in arguments.steps]
    return 0 if run_all(chosen, arguments.output / "report.md") else 1


if __name__ == "__main__":
    sys.exit(main())
