"""Imported as k2 once `compat.install` has put its folder on the path."""

import sys

from wavetile.compat import k2

sys.modules[__name__] = k2
sys.modules |= {"k2.ragged": k2.ragged, "k2.version": k2.version}
