"""For each operator: wavetile, the peers that are installed, and the machine's limit.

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
ONEDNN = "oneDNN"
TORCH_FORMULA = "torch formula"
TORCH_ADD = "torch.add"
TORCH_SIGMOID = "torch sigmoid_"
TORCH_NEG = "torch neg_"
TORCH_ADDMM = "torch addmm"
TORCH_MM = "torch.mm float32"
TORCH_COPY = "torch copy_"
TORCHAUDIO = "torchaudio"


def import_peer(name: str) -> ModuleType | None:
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


def _operand(torch: ModuleType | None, array: NumpyArray) -> Any:
    """A tensor on the array's memory, or the array itself without PyTorch."""
    if torch is None:
        return array
    return torch.from_numpy(array.view(f"i{array.itemsize}")).view(getattr(torch, array.dtype.name))


def _aligned(array: NumpyArray) -> NumpyArray:
    """A copy that starts on a cache line, as PyTorch's own tensors do."""
    room = np.empty(array.nbytes + 64, np.uint8)
    start = -room.ctypes.data % 64
    copy = room[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def _words(array: NumpyArray) -> NumpyArray:
    """Nearly all the array's bytes, in the form that the probes take."""
    return array.ravel("K")[: array.size // 4 * 4].view(np.float32)


def _ours(call: Any, **reset: Any) -> Contender:
    return Contender("wavetile", "wavetile", call, **reset)


def asin_grad(torch: ModuleType | None, count: int, dtype: DType) -> list[Contender]:
    y_array, dy_array = map(_aligned, samples.asin_grad_inputs(count, dtype))
    arrays = y_array, dy_array, _aligned(y_array)
    y, dy, z = (_operand(torch, array) for array in arrays)
    words = [_words(array) for array in arrays]

    def numpy_formula() -> None:
        with np.errstate(all="ignore"):
            np.divide(dy_array, np.sqrt(1 - y_array * y_array), out=arrays[2])

    found = [
        _ours(lambda: wt.asin_grad(y, dy, out=z)),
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
    source = _aligned(samples.sigmoid_input(count, dtype) * dtype.type(scale))
    array = _aligned(source)
    x, words = _operand(torch, array), _words(array)
    is_integer = np.issubdtype(dtype, np.integer)

    def refill() -> None:
        np.copyto(array, source)

    def numpy_formula() -> None:
        with np.errstate(all="ignore"):
            array[...] = 1 / (1 + np.exp(-array.astype(np.float32, copy=False)))

    found = [
        _ours(lambda: wt.sigmoid_(x), reset=refill),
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
    y, dy, z = (_operand(torch, np.full(16, 0.5, np.float32)) for _ in range(3))

    def repeated(function: Any) -> Any:
        def call() -> None:
            for _ in range(1000):
                function(y, dy, out=z)

        return call

    name, add = (NUMPY_ADD, np.add) if torch is None else (TORCH_ADD, torch.add)
    return [_ours(repeated(wt.asin_grad)), Contender(name, "limit", repeated(add))]


def _torch_matmuls(
    torch: ModuleType, a: Any, b: Any, bias: Any, c: Any, activation: str | None
) -> list[Contender]:
    activate = {
        None: lambda x: x,
        "leaky_relu": lambda x: torch.nn.functional.leaky_relu_(x, 0.001),
        "abs": torch.abs_,
        "sinh": torch.sinh_,
    }[activation]
    ready_a, ready_b = a.float(), b.float()

    def addmm() -> None:
        activate(torch.addmm(bias, a.float(), b.float(), out=c))

    def onednn() -> None:
        linear = torch.ops.mkldnn._linear_pointwise
        if activation == "leaky_relu":  # The only one of the three that PyTorch has it fuse.
            linear(a.float(), b.float().T, bias, activation, [0.001], "")
        else:
            activate(linear(a.float(), b.float().T, bias, "none", [], ""))

    found = [
        Contender(TORCH_ADDMM, "peer", addmm),
        # The bare products skip work: the conversion, the bias and the activation.
        Contender(TORCH_MM, "peer", lambda: torch.mm(ready_a, ready_b, out=c)),
    ]
    # Many rows of float16 take PyTorch minutes on most processors.
    if a.dtype == torch.bfloat16 or (a.dtype == torch.float16 and len(a) <= 8):
        found.append(Contender("torch.mm 16-bit", "peer", lambda: torch.mm(a, b)))
    if torch.backends.mkldnn.is_available():
        found.append(Contender(ONEDNN, "peer", onednn))
    return found


def matmul(
    torch: ModuleType | None,
    shape: tuple[int, ...],
    dtype: DType,
    activation: Any,
    transposed: bool,
) -> list[Contender]:
    m, k, n = shape
    a_array, b_array, bias_array = map(_aligned, samples.matmul_inputs(m, k, n, dtype))
    if transposed:
        b_array = _aligned(b_array.T).T
    c_array = _aligned(np.zeros((m, n), np.float32))
    a, b, bias, c = (_operand(torch, array) for array in (a_array, b_array, bias_array, c_array))
    b_words, is_bfloat16 = _words(b_array), dtype.name == "bfloat16"

    def numpy_formula() -> None:
        left, right = (array.astype(np.float32, copy=False) for array in (a_array, b_array))
        np.add(np.matmul(left, right, out=c_array), bias_array, out=c_array)
        if activation == "leaky_relu":
            np.maximum(c_array, 0.001 * c_array, out=c_array)
        elif activation is not None:
            getattr(np, activation)(c_array, out=c_array)

    found = [
        _ours(lambda: wt.matmul(a, b, bias, activation=activation, out=c)),
        Contender("NumPy", "peer", numpy_formula),
        Contender("FMA peak", "limit", lambda: _native.probe_multiply_add(m * k * n, is_bfloat16)),
        Contender("memory", "limit", lambda: _native.probe_read(b_words)),
    ]
    return found if torch is None else found + _torch_matmuls(torch, a, b, bias, c, activation)


def loss_traffic(logits: NumpyArray, grad: NumpyArray) -> Contender:
    """Two reads of the logits and a write of their gradient."""
    logit_words, grad_words = _words(logits), _words(grad)

    def move() -> None:
        _native.probe_read(logit_words)
        _native.probe_map(logit_words, None, grad_words)

    return Contender("memory", "limit", move)


def rnnt_loss(
    torch: ModuleType | None, shape: tuple[int, ...], autograd: bool, scale: int
) -> list[Contender]:
    size, frames, labels, classes = shape
    batch = samples.utterances(size, frames, labels, classes, np.float32)
    logits_array, grad_array = _aligned(batch.logits * scale), _aligned(batch.logits)
    logits, grad, *indices = (
        _operand(torch, array) for array in (logits_array, grad_array, *batch[1:])
    )

    def through_autograd(loss: Any) -> Any:
        return lambda: loss(logits.detach().requires_grad_(), *indices).backward()

    found = [
        _ours(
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
