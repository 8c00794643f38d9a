"""Keeps a loaded operator to one version of its sources, though its kernels are built later."""

import hashlib
import time
from collections.abc import Iterable
from pathlib import Path

from wavetile._sim.errors import BuildError, Finding
from wavetile._sim.preprocess import read


def _digest(path: Path) -> bytes:
    return hashlib.sha256(read(path)).digest()


class Snapshot:
    """The files as they are now. Those outside `known` are judged by their times at first use."""

    def __init__(self, known: Iterable[Path]) -> None:
        self._taken_ns = time.time_ns()
        self._digests = {path.resolve(): _digest(path) for path in known}

    def _has_changed(self, path: Path) -> bool:
        if path not in self._digests:
            # A time in the future comes from another machine's clock.
            if path.exists() and self._taken_ns < path.stat().st_mtime_ns <= time.time_ns():
                return True
            self._digests[path] = _digest(path)
        return self._digests[path] != _digest(path)

    def vanished(self) -> list[Path]:
        empty = hashlib.sha256().digest()
        return [p for p, digest in self._digests.items() if digest != empty and not p.exists()]

    def check(self, files: Iterable[Path]) -> None:
        """Raise BuildError if one of `files` is not what it was."""
        for path in files:
            if self._has_changed(path.resolve()):
                message = f"{path} has changed since the operator was loaded; load it again"
                raise BuildError(message, [Finding(BuildError.verdict, str(path), 1, message)])
