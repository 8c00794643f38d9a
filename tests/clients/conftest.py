"""The real toolkits, with their loggers and telemetry switched off."""

import os
import sys
from types import SimpleNamespace

import pytest
import torch

import wavetile as wt

os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "WANDB_MODE": "disabled"}
os.environ["NUMBA_ENABLE_CUDASIM"] = "1"  # SpeechBrain's loss is a CUDA kernel.
sys.modules["nemo.lightning.one_logger_callback"] = SimpleNamespace(OneLoggerNeMoCallback=object)
# The stock ESPnet and FunASR need warp-transducer and warp-rnnt, which PyPI has no build of.
wt.compat.install()


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)
