"""Keeps the caller's modes from reaching the PyTorch operations that a kernel is made of."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch


def without_autocast(device: str) -> AbstractContextManager[Any]:
    is_on = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    return torch.autocast(device, enabled=False) if is_on else nullcontext()


@contextmanager
def without_autograd_or_autocast(device: torch.device) -> Iterator[None]:
    with torch.no_grad(), without_autocast(device.type):
        yield
