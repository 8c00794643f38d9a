"""Imported as warprnnt_pytorch once `compat.install` has put its folder on the path."""

import sys

from wavetile.compat import warprnnt_pytorch

sys.modules[__name__] = warprnnt_pytorch
