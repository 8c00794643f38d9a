"""Threads, and what this build can do."""

import sys
from typing import TypedDict

from wavetile import _native
from wavetile._arguments import integer


class Info(TypedDict):
    """What `info` returns."""

    version: str
    backends: list[str]
    """The back ends that are built in."""
    instruction_set: str
    """The CPU kernels in use: the widest that the processor and WAVETILE_MAX_ISA allow."""
    instruction_sets: list[str]
    """All that the processor can run, widest last."""
    threads: int


def info() -> Info:
    """Describe this build, and what it runs on."""
    return _native.info()


def gpus() -> list[str]:
    """Name the GPUs that the cuda back end sees, by device number. Without that back end, none.

    This starts CUDA, which a child forked afterwards cannot use.
    """
    return _native.gpus()


def set_num_threads(n: int) -> None:
    """Use `n` CPU threads, from 1 to 1024, in later calls. Results do not depend on it.

    wavetile shares its workers with PyTorch, so this and `torch.set_num_threads` change one
    setting, and the later call wins.
    """
    count = integer("set_num_threads", "n", n, bits=32)
    _native.set_num_threads(count)
    if (torch := sys.modules.get("torch")) is not None:
        torch.set_num_threads(count)


def get_num_threads() -> int:
    """Return the CPU threads that a large call uses. It is 1 in a child forked after import."""
    return _native.get_num_threads()
