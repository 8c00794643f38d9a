"""A build with CUDA, on a machine that may have no GPU."""

import os

import pytest

import wavetile as wt
from support import run_python

pytestmark = pytest.mark.skipif("cuda" not in wt.info()["backends"], reason="CUDA is not built in")


def test_without_a_gpu_the_cpu_works_and_cuda_says_why_it_cannot():
    printed = run_python(
        """
        import numpy as np
        import wavetile as wt

        x = np.zeros(3, np.float32)
        try:
            wt.sigmoid_(x, backend="cuda")
        except wt.ArgumentError as error:
            print(error)
        print(wt.gpus(), wt.sigmoid_(x))
        """,
        env={**os.environ, "CUDA_VISIBLE_DEVICES": ""},
    )
    assert printed.startswith("sigmoid_: backend cuda finds no ")
    assert printed.endswith("[] [0.5 0.5 0.5]")
