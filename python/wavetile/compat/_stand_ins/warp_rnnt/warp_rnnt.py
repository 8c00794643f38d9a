"""Imported as warp_rnnt once `compat.install` has put its folder on the path."""

import sys

from wavetile.compat import warp_rnnt

sys.modules[__name__] = warp_rnnt
