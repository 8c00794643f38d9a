"""The build cache. Each entry is named by a hash of what it was made from."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def entry(*inputs: object) -> Path:
    """The path of the file or folder that is made from `inputs`. It may not exist yet."""
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "wavetile" / "sim"
    return root / hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]


@contextmanager
def creating(path: Path) -> Iterator[Path]:
    """Yield a temporary path that is then renamed, so that no other build sees half an entry."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        partial = Path(folder, path.name)
        yield partial
        if partial.exists() and not path.is_dir():
            partial.replace(path)


def text_file(text: str, name: str) -> Path:
    """Return a file called `name` that holds `text`."""
    path = entry(text) / name
    if not path.exists():
        with creating(path) as partial:
            partial.write_bytes(os.fsencode(text))
    return path
