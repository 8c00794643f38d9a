"""Imported as optimized_transducer once `compat.install` has put its folder on the path."""

import sys

from wavetile.compat import optimized_transducer

sys.modules[__name__] = optimized_transducer
