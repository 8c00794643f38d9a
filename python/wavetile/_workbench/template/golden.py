"""What MyOperator must compute, for `wavetile sim FOLDER --test golden.py`."""

import numpy as np

# Each of these is optional.
# RANGES = {"x": (-1, 1)}  # The lowest and the highest value of an input
# SHAPES = [(8, 2048), {"x": (3, 5), "y": (3, 5)}]  # In place of the usual ones
# ATTRIBUTES = [{"alpha": 1.0}, {"alpha": -0.5}]  # Each shape is run with each of these


def golden(x, y):
    """Floats come as float64."""
    return np.add(x, y)
