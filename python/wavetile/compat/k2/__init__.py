"""k2's transducer losses, the pruned one among them, on any of PyTorch's devices.

The functions have k2's arguments, defaults and results. A boundary must start at 0.
"""

from wavetile.compat.k2._losses import (
    rnnt_loss,
    rnnt_loss_pruned,
    rnnt_loss_simple,
    rnnt_loss_smoothed,
)
from wavetile.compat.k2._pruning import do_rnnt_pruning, get_rnnt_prune_ranges

__all__ = [
    "do_rnnt_pruning",
    "get_rnnt_prune_ranges",
    "rnnt_loss",
    "rnnt_loss_pruned",
    "rnnt_loss_simple",
    "rnnt_loss_smoothed",
]
