"""Other libraries' interfaces on wavetile's operators, so that moving takes one import."""

from wavetile.compat import k2, optimized_transducer

__all__ = ["k2", "optimized_transducer"]
