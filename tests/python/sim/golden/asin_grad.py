"""For `wavetile sim ascend --operator AsinGrad --test`."""

import numpy as np

RANGES = {"y": (-1, 1)}


def golden(y, dy):
    return dy / np.sqrt(1 - y * y)
