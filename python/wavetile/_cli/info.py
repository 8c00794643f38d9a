"""`wavetile info`"""

import argparse
import json

import wavetile as wt


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def execute(arguments: argparse.Namespace) -> int:
    info = wt.info()
    if arguments.json:
        print(json.dumps(info))
        return 0
    print(f"wavetile {info['version']}")
    print(f"back ends:       {', '.join(info['backends'])}")
    print("                 (ascend-sim simulates; its kernels have not run on an NPU)")
    print("                 (cuda is compiled and host-tested, but has not yet run on a GPU)")
    if "cuda" in info["backends"]:
        print(f"GPUs:            {', '.join(wt.gpus()) or 'none found'}")
    else:
        print("GPUs:            unused, since this build leaves cuda out")
    available = ", ".join(info["instruction_sets"])
    print(f"instruction set: {info['instruction_set']} (this processor runs {available})")
    print(f"threads:         {info['threads']}")
    return 0
