"""How the commands write files, and how they fail."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


class CommandError(Exception):
    """A failure that one line explains to the user."""


def check_destination(path: Path) -> None:
    """Refuse a path that `replacing` could not write, before any time goes into the work."""
    if not path.parent.is_dir():
        raise CommandError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and not path.is_file():
        raise CommandError(f"cannot write {path}: it exists and is not a regular file")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that becomes `path` once it is complete. A failure leaves `path` as it was."""
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".wavetile-{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
        partial.replace(target)
    except OSError as error:
        raise CommandError(f"cannot write {path}: {error.strerror}") from error
    finally:
        partial.unlink(missing_ok=True)
