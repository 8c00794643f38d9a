"""The build cache. Each entry is named by a hash of what it was made from."""

import fcntl
import hashlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

LIMIT_BYTES = 2 << 30
# Another run may still need an entry that it asked for this recently.
_IN_USE_SECONDS = 15 * 60
# Sizing a full cache reads thousands of folders, so it waits until this much has been added.
_SLACK_BYTES = LIMIT_BYTES // 16
# This file has a line with the size of each entry that was made since the last trim.
_GROWTH = "growth"


def version() -> int:
    """It changes with this package's code, whose findings are cached."""
    return max(path.stat().st_mtime_ns for path in Path(__file__).parent.glob("*.py"))


def _root() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return home.absolute() / "wavetile" / "sim"


@contextmanager
def _locked(operation: int) -> Iterator[None]:
    """Keeps `trim` from removing an entry at the moment when another run asks for it."""
    folder = os.open(_root(), os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(folder, operation)
        yield
    finally:
        os.close(folder)


def use(path: Path) -> bool:
    """Mark the entry at `path` as recently used. Returns whether it exists."""
    with suppress(OSError), _locked(fcntl.LOCK_SH):
        os.utime(path)
    return path.exists()


def entry(*inputs: object, suffix: str = "") -> Path:
    """The path of the file or folder that is made from `inputs`. It may not exist yet."""
    path = _root() / (hashlib.sha256(ascii(inputs).encode()).hexdigest()[:32] + suffix)
    use(path)
    return path


@contextmanager
def creating(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which is renamed unless the block raises an exception.

    So no build sees half an entry. Whatever else is written beside the temporary path is removed.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        partial = Path(folder, path.name)
        yield partial
        try:
            partial.replace(path)
        except OSError:
            if not path.is_dir():  # Otherwise another run has just made the same folder.
                raise
    with (_root() / _GROWTH).open("a") as growth:
        growth.write(f"{_size(path)}\n")


def text_file(text: str, name: str) -> Path:
    """Return a file called `name` that holds `text`."""
    path = entry(text) / name
    if not path.exists():
        with creating(path) as partial:
            partial.write_bytes(os.fsencode(text))
    return path


def _size(path: Path) -> int:
    with suppress(OSError):
        if path.is_dir() and not path.is_symlink():
            return sum(map(_size, path.iterdir()))
        return path.lstat().st_size
    return 0


def _remove_if_idle(path: Path) -> bool:
    with tempfile.TemporaryDirectory(dir=path.parent) as folder, _locked(fcntl.LOCK_EX):
        is_idle = path.stat().st_mtime < time.time() - _IN_USE_SECONDS
        if is_idle:
            shutil.move(path, folder)  # A folder must vanish at once, not file by file.
    return is_idle


def trim() -> None:
    """Remove the least recently used entries, until the rest fit the limit."""
    (_root() / _GROWTH).unlink(missing_ok=True)
    entries = []
    for path in _root().glob("*"):  # Unlike iterdir, this takes a cache that has been deleted.
        with suppress(OSError):
            entries.append((path.stat().st_mtime, _size(path), path))
    excess = sum(size for _, size, _ in entries) - LIMIT_BYTES
    for _, size, path in sorted(entries):
        with suppress(OSError):
            if excess <= 0 or not _remove_if_idle(path):
                return
        excess -= size


def trim_if_grown() -> None:
    with suppress(FileNotFoundError):
        if sum(map(int, re.findall(rb"\d+", (_root() / _GROWTH).read_bytes()))) > _SLACK_BYTES:
            trim()
