"""Other libraries' interfaces on wavetile's operators, so that moving takes one import."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from wavetile.compat import optimized_transducer

__all__ = ["k2", "optimized_transducer"]

if TYPE_CHECKING:
    from wavetile.compat import k2
else:

    def __getattr__(name: str) -> ModuleType:
        if name == "k2":  # It loads PyTorch's compiler, which takes seconds.
            return importlib.import_module(f"{__name__}.k2")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
