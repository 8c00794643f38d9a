"""What training a transducer takes from k2, on any of PyTorch's devices: the losses, the pruned one
among them; ragged transcripts; and Zipformer's activations.

The functions have k2's arguments, defaults and results. A boundary must start at 0.
"""

from typing import TYPE_CHECKING

import torch

from wavetile.compat._absent import absent_names
from wavetile.compat.k2 import ragged, version
from wavetile.compat.k2._losses import (
    rnnt_loss,
    rnnt_loss_pruned,
    rnnt_loss_simple,
    rnnt_loss_smoothed,
)
from wavetile.compat.k2._pruning import do_rnnt_pruning, get_rnnt_prune_ranges
from wavetile.compat.k2._swoosh import (
    swoosh_l,
    swoosh_l_forward,
    swoosh_l_forward_and_deriv,
    swoosh_r,
    swoosh_r_forward,
    swoosh_r_forward_and_deriv,
)
from wavetile.compat.k2.ragged import RaggedShape, RaggedTensor

with_cuda = torch.backends.cuda.is_built()
if not TYPE_CHECKING:
    __getattr__ = absent_names("k2")

__all__ = [
    "RaggedShape",
    "RaggedTensor",
    "do_rnnt_pruning",
    "get_rnnt_prune_ranges",
    "ragged",
    "rnnt_loss",
    "rnnt_loss_pruned",
    "rnnt_loss_simple",
    "rnnt_loss_smoothed",
    "swoosh_l",
    "swoosh_l_forward",
    "swoosh_l_forward_and_deriv",
    "swoosh_r",
    "swoosh_r_forward",
    "swoosh_r_forward_and_deriv",
    "version",
    "with_cuda",
]
