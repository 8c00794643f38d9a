"""wavetile against itself: on the simulator, on one thread, and at ten times the size."""

from collections.abc import Callable
from functools import partial

import numpy as np

import wavetile as wt
from wavetile._cli import samples
from wavetile._cli.timing import Contender

# An operator with everything but its back end.
Call = Callable[..., object]

GROWTH = 10
ONE_THREAD = "one thread"
GROWN = f"{GROWTH} times the size"


def asin_grad(count: int) -> Call:
    y, dy = samples.asin_grad_inputs(count, np.float32)
    return partial(wt.asin_grad, y, dy, out=np.empty_like(y))


def sigmoid(count: int) -> Call:
    return partial(wt.sigmoid_, samples.sigmoid_input(count, np.float32))


def matmul(shape: tuple[int, int, int]) -> Call:
    out = np.empty((shape[0], shape[2]), np.float32)
    return partial(
        wt.matmul, *samples.matmul_inputs(*shape, np.float16), activation="leaky_relu", out=out
    )


def matmul_of_rows(rows: int) -> Call:
    return matmul((rows, 2048, 2048))


def matmul_of_columns(columns: int) -> Call:
    return matmul((1, 4096, columns))


def rnnt_loss_of_batch(size: int) -> Call:
    batch = samples.utterances(size, 400, 90, 500, np.float32)
    return partial(wt.rnnt_loss_and_grad, *batch, out=np.empty_like(batch.logits))


def simulated(build: Callable[[], Call]) -> list[Contender]:
    call = build()
    return [
        Contender("wavetile", "wavetile", partial(call, backend="ascend-sim")),
        Contender("cpu back end", "limit", partial(call, backend="cpu")),
    ]


def scaled(build: Callable[[int], Call], size: int) -> list[Contender]:
    call, threads = build(size), wt.get_num_threads()

    def on_one_thread() -> None:
        wt.set_num_threads(1)
        try:
            call()
        finally:
            wt.set_num_threads(threads)

    return [
        Contender("wavetile", "wavetile", call),
        Contender(ONE_THREAD, "yardstick", on_one_thread),
        Contender(GROWN, "yardstick", build(GROWTH * size)),
    ]
