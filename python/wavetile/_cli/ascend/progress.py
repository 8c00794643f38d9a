"""Says how far the kernels' build has got. The vendor's own messages give no total."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

# Often enough to look alive, and a binary takes several times as long.
_POLL_SECONDS = 1


def _planned(build: Path) -> int:
    """Configuring lists the operators for each family. Each type in a list becomes a binary."""
    listings = (each.read_text("utf-8") for each in build.glob("autogen/aic-*-ops-info.ini"))
    return sum(
        types.count(",") + 1
        for listing in listings
        for types in re.findall(r"^input0\.dtype=(.*)", listing, re.MULTILINE)
    )


def _compiled(build: Path) -> int:
    return len(list(build.glob("op_kernel/kernels/binary/ascend*/*/*.o")))


@contextmanager
def counting_binaries(build: Path, say: Callable[[str], None]) -> Iterator[None]:
    """While this lasts, say each new count. `build` has been configured."""
    total, start = _planned(build), time.monotonic()
    has_ended = threading.Event()

    def watch() -> None:
        said, is_last = None, False
        while True:
            if (count := _compiled(build)) != said:
                say(f"[{count}/{total} binaries compiled, in {time.monotonic() - start:.0f} s]")
                said = count
            if is_last:
                return
            is_last = has_ended.wait(_POLL_SECONDS)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        has_ended.set()
        watcher.join()
