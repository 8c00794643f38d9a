"""Refuses an old PyTorch before anything else can fail on it."""

import torch

if tuple(map(int, torch.__version__.split(".")[:2])) < (2, 8):
    raise ImportError(f"wavetile needs PyTorch 2.8 or later; this is {torch.__version__}")
