"""Other libraries' interfaces on wavetile's operators, so that moving takes one import.

`install` makes them importable under those libraries' own names.
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from wavetile.compat._install import install

__all__ = ["install", "k2", "optimized_transducer", "warp_rnnt", "warprnnt_pytorch"]

if TYPE_CHECKING:
    from wavetile.compat import k2, optimized_transducer, warp_rnnt, warprnnt_pytorch
else:

    def __getattr__(name: str) -> ModuleType:
        """They import PyTorch, and k2 its compiler too, which takes seconds."""
        if name in __all__:
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
