"""Writes a file without ever losing what was there."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

_WRITABLE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def check_destination(path: Path) -> None:
    """Refuse a path that `replacing` would, before any time goes into the work."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {path.parent}")
    if not path.exists():
        return
    if not path.is_file():
        raise FileExistsError(f"cannot write {path}: it exists and is not a regular file")
    # The system would let a rename replace it, and would let root write to it.
    if not (path.stat().st_mode & _WRITABLE and os.access(path, os.W_OK)):
        raise PermissionError(f"cannot write {path}: it is read-only, and is kept as it was")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that becomes `path` once it is complete. A failure leaves `path` as it was."""
    check_destination(path)
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".wavetile-{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
        partial.replace(target)
    except OSError as error:
        raise type(error)(f"cannot write {path}: {error.strerror}") from error
    finally:
        partial.unlink(missing_ok=True)
