"""Imported as fast_rnnt once `compat.install` has put its folder on the path.

That library is k2's transducer losses on their own.
"""

from wavetile.compat._absent import absent_names
from wavetile.compat.k2 import (  # noqa: F401
    do_rnnt_pruning,
    get_rnnt_prune_ranges,
    rnnt_loss,
    rnnt_loss_pruned,
    rnnt_loss_simple,
    rnnt_loss_smoothed,
)

__getattr__ = absent_names("fast_rnnt")
