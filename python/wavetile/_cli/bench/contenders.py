"""For the element-wise operators and the loss: wavetile, its peers, and the machine's limit.

`torch` is None where PyTorch is not installed. Where it is, wavetile is timed on tensors, which
costs more a call than NumPy arrays do.
"""

import importlib
import importlib.util
from types import ModuleType
from typing import Any

import numpy as np

import wavetile as wt
from wavetile import _native
from wavetile._cli import samples
from wavetile._cli.timing import Contender
from wavetile._frameworks import NumpyArray
from wavetile._reference import DType

NUMPY_ADD = "np.add"
TORCH_FORMULA = "torch formula"
TORCH_ADD = "torch.add"
TORCH_SIGMOID = "torch sigmoid_"
TORCH_NEG = "torch neg_"
TORCH_COPY = "torch copy_"
TORCHAUDIO = "torchaudio"
LONG_ROWS = "as many logits at V = 500"


def import_peer(name: str) -> ModuleType | None:
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


def as_operand(torch: ModuleType | None, array: NumpyArray) -> Any:
    """A tensor on the array's memory, or the array itself without PyTorch."""
    if torch is None:
        return array
    return torch.from_numpy(array.view(f"i{array.itemsize}")).view(getattr(torch, array.dtype.name))


def aligned(array: NumpyArray) -> NumpyArray:
    """A copy that starts on a cache line, as PyTorch's own tensors do."""
    room = np.empty(array.nbytes + 64, np.uint8)
    start = -room.ctypes.data % 64
    copy = room[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def as_words(array: NumpyArray) -> NumpyArray:
    """Nearly all the array's bytes, in the form that the probes take."""
    return array.ravel("K")[: array.size // 4 * 4].view(np.float32)


def ours(call: Any, **reset: Any) -> Contender:
    return Contender("wavetile", "wavetile", call, **reset)


def asin_grad(torch: ModuleType | None, count: int, dtype: DType) -> list[Contender]:
    y_array, dy_array = map(aligned, samples.asin_grad_inputs(count, dtype))
    arrays = y_array, dy_array, aligned(y_array)
    y, dy, z = (as_operand(torch, array) for array in arrays)
    words = [as_words(array) for array in arrays]

    def numpy_formula() -> None:
        with np.errstate(all="ignore"):
            np.divide(dy_array, np.sqrt(1 - y_array * y_array), out=arrays[2])

    found = [
        ours(lambda: wt.asin_grad(y, dy, out=z)),
        Contender("NumPy", "peer", numpy_formula),
        Contender("memory", "limit", lambda: _native.probe_map(*words)),
    ]
    if torch is not None:
        found += [
            # The formula in PyTorch's own derivative of asin.
            Contender(TORCH_FORMULA, "peer", lambda: torch.mul(dy, (1 - y * y).rsqrt_(), out=z)),
            Contender(TORCH_ADD, "yardstick", lambda: torch.add(y, dy, out=z)),
        ]
    return found


def sigmoid(torch: ModuleType | None, count: int, dtype: DType, scale: int = 1) -> list[Contender]:
    source = aligned(samples.sigmoid_input(count, dtype) * dtype.type(scale))
    array = aligned(source)
    x, words = as_operand(torch, array), as_words(array)
    is_integer = np.issubdtype(dtype, np.integer)

    def refill() -> None:
        np.copyto(array, source)

    def numpy_formula() -> None:
        with np.errstate(all="ignore"):
            array[...] = 1 / (1 + np.exp(-array.astype(np.float32, copy=False)))

    found = [
        ours(lambda: wt.sigmoid_(x), reset=refill),
        Contender("NumPy", "peer", numpy_formula, refill),
        Contender("memory", "limit", lambda: _native.probe_map(words, None, words), refill),
    ]
    if torch is not None and is_integer:
        via = torch.float32 if dtype == np.int16 else torch.float16
        found += [
            Contender("torch via float", "peer", lambda: x.copy_(x.to(via).sigmoid_()), refill),
            Contender(TORCH_NEG, "yardstick", x.neg_, refill),
        ]
    elif torch is not None:
        found.append(Contender(TORCH_SIGMOID, "peer", x.sigmoid_, refill))
    return found


def tiny_calls(torch: ModuleType | None) -> list[Contender]:
    """Many calls a turn, since one is not much longer than reading the clock."""
    y, dy, z = (as_operand(torch, np.full(16, 0.5, np.float32)) for _ in range(3))

    def repeated(function: Any) -> Any:
        def call() -> None:
            for _ in range(1000):
                function(y, dy, out=z)

        return call

    name, add = (NUMPY_ADD, np.add) if torch is None else (TORCH_ADD, torch.add)
    return [ours(repeated(wt.asin_grad)), Contender(name, "limit", repeated(add))]


def loss_traffic(logits: NumpyArray, grad: NumpyArray) -> Contender:
    """Two reads of the logits and a write of their gradient."""
    logit_words, grad_words = as_words(logits), as_words(grad)

    def move() -> None:
        _native.probe_read(logit_words)
        _native.probe_map(logit_words, None, grad_words)

    return Contender("memory", "limit", move)


def rnnt_loss(
    torch: ModuleType | None, shape: tuple[int, ...], autograd: bool, scale: int
) -> list[Contender]:
    size, frames, labels, classes = shape
    batch = samples.utterances(size, frames, labels, classes, np.float32)
    logits_array, grad_array = aligned(batch.logits * scale), aligned(batch.logits)
    logits, grad, *indices = (
        as_operand(torch, array) for array in (logits_array, grad_array, *batch[1:])
    )

    def through_autograd(loss: Any) -> Any:
        return lambda: loss(logits.detach().requires_grad_(), *indices).backward()

    found = [
        ours(
            through_autograd(wt.rnnt_loss)
            if autograd
            else lambda: wt.rnnt_loss_and_grad(logits, *indices, out=grad)
        ),
        loss_traffic(logits_array, grad_array),
    ]
    if torch is not None:
        found.append(Contender(TORCH_COPY, "yardstick", lambda: grad.copy_(logits)))
        if autograd and (torchaudio := import_peer("torchaudio")) is not None:
            loss = torchaudio.functional.rnnt_loss
            found.append(Contender(TORCHAUDIO, "peer", through_autograd(loss)))
    return found


def short_rows(
    torch: ModuleType | None, shape: tuple[int, ...], usual: tuple[int, ...]
) -> list[Contender]:
    """The loss with `out`, beside its own time for a logit at the `usual` shape."""

    def logits(size: int, frames: int, labels: int, classes: int) -> int:
        return size * frames * (labels + 1) * classes

    call = rnnt_loss(torch, usual, False, 1)[0].call
    yardstick = Contender(LONG_ROWS, "yardstick", call, work=logits(*usual) / logits(*shape))
    return [*rnnt_loss(torch, shape, False, 1), yardstick]
