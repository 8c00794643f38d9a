import importlib
import os
import sys
from pathlib import Path

from wavetile._native import ArgumentError

# Each stand-in has a folder of its own here, so that one can be on the path without the others.
_FOLDERS = Path(__file__).with_name("_stand_ins")
_NAMES = "k2", "fast_rnnt", "warp_rnnt", "warprnnt_pytorch", "optimized_transducer"


def _is_importable(name: str) -> bool:
    try:
        importlib.import_module(name)
    except Exception:  # One that was built for another PyTorch fails in many ways.
        return False
    return True


def install(*names: str) -> None:
    """Make k2, fast_rnnt, warp_rnnt, warprnnt_pytorch and optimized_transducer importable.

    Call it before the imports that need them. Processes that this one starts get them too, through
    `sys.path` and PYTHONPATH.

    Args:
        names: The packages to stand in for, even if they are installed. By default, all of those
            that cannot be imported.
    """
    for name in names:
        if name not in _NAMES:
            raise ArgumentError(
                f"install: there is no stand-in for {name!r}; there are: {', '.join(_NAMES)}"
            )
    for name in names or _NAMES:
        folder = str(_FOLDERS / name)
        if folder in sys.path or (not names and _is_importable(name)):
            continue
        for imported in [each for each in sys.modules if each.partition(".")[0] == name]:
            del sys.modules[imported]
        sys.path.insert(0, folder)
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [folder, os.getenv("PYTHONPATH")]))
