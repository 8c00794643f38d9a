"""Run aclnn_tests, and hold each of its results to the vendor's standards.

The standards are those of `wavetile ascend check`, from the installed package. precision.cpp
writes the results.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from wavetile._cli.ascend.standards import print_verdict


def judge_each(results: BinaryIO) -> Iterator[bool]:
    while heading := results.readline().decode().strip():
        _, dtype, count = heading.split()
        actual, exact = np.frombuffer(results.read(16 * int(count))).reshape(int(count), 2).T
        yield print_verdict(heading, (actual.astype(dtype), exact))


def main(program: str) -> int:
    # Through a pipe, since the results come to a few hundred megabytes.
    read_end, write_end = os.pipe()
    command = program, "--gtest_brief=1", "--export-results", f"/dev/fd/{write_end}"
    with (
        subprocess.Popen(command, pass_fds=[write_end]) as tests,
        os.fdopen(read_end, "rb") as results,
    ):
        os.close(write_end)
        verdicts = list(judge_each(results))
    print(f"{sum(verdicts)} of {len(verdicts)} results meet the standards.")
    return 0 if tests.returncode == 0 and verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
