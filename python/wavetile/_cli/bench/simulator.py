"""How long the simulator itself takes, with every check on, beside the CPU back end."""

from collections.abc import Callable
from functools import partial

import numpy as np

import wavetile as wt
from wavetile._cli import samples
from wavetile._cli.timing import Contender

# An operator with everything but its back end.
Call = Callable[..., object]


def asin_grad(count: int) -> Call:
    y, dy = samples.asin_grad_inputs(count, np.dtype(np.float32))
    return partial(wt.asin_grad, y, dy, out=np.empty_like(y))


def sigmoid(count: int) -> Call:
    return partial(wt.sigmoid_, samples.sigmoid_input(count, np.dtype(np.float32)))


def matmul(shape: tuple[int, int, int]) -> Call:
    return partial(
        wt.matmul, *samples.matmul_inputs(*shape, np.dtype(np.float16)), activation="leaky_relu"
    )


def contenders(build: Callable[[], Call]) -> list[Contender]:
    call = build()
    return [
        Contender("wavetile", "wavetile", partial(call, backend="ascend-sim")),
        Contender("cpu back end", "limit", partial(call, backend="cpu")),
    ]
