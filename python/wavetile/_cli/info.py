"""`wavetile info`"""

import argparse
import json
import textwrap
from collections.abc import Iterator

import wavetile as wt
from wavetile import _native

# Where the values start.
_INDENT = 17


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def _describe_gpus() -> Iterator[str]:
    lines = [
        ": ".join(filter(None, (f"{number}, {name}", _native.why_cuda_is_unusable(number))))
        for number, name in enumerate(wt.gpus())
    ]
    heading = "GPUs:"
    for line in lines or [f"none in use, since {_native.why_cuda_is_unusable(None)}"]:
        yield textwrap.fill(
            line,
            width=100,
            initial_indent=heading.ljust(_INDENT),
            subsequent_indent=" " * _INDENT,
            break_long_words=False,
            break_on_hyphens=False,
        )
        heading = ""


def execute(arguments: argparse.Namespace) -> int:
    info = wt.info()
    if arguments.json:
        print(json.dumps(info))
        return 0
    print(f"wavetile {info['version']}")
    print(f"back ends:       {', '.join(info['backends'])}")
    print("                 (ascend-sim simulates; its kernels have not run on an NPU)")
    print("                 (cuda is compiled and host-tested, but has not yet run on a GPU)")
    for line in _describe_gpus():
        print(line)
    available = ", ".join(info["instruction_sets"])
    print(f"instruction set: {info['instruction_set']} (this processor runs {available})")
    print(f"threads:         {info['threads']}")
    return 0
