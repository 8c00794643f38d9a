"""The `ascend` back end in Python: it gives the kernels torch_npu's tensors as they need them.

A tensor that already is so is used where it lies. Nothing here waits for the device. Each function
takes what its namesake in `_native` does.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import torch
from torch import Tensor

from wavetile import _native
from wavetile._declarations import MatmulOptions, RnntInputs, RnntOptions
from wavetile._torch._checked import checked
from wavetile._torch.backend import TorchBackend

# NCHW, NHWC, ND and NCDHW. In torch_npu's other formats, memory does not follow the strides.
_PLAIN_FORMATS = (0, 1, 2, 30)
_ND = 2


def _is_plain(tensor: Tensor) -> bool:
    return int(sys.modules["torch_npu"].get_npu_format(tensor)) in _PLAIN_FORMATS


def _plain(tensor: Tensor) -> Any:
    return tensor if _is_plain(tensor) else sys.modules["torch_npu"].npu_format_cast(tensor, _ND)


def _dense(tensor: Tensor) -> Any:
    return _plain(tensor).contiguous()


def _factor(tensor: Tensor) -> Any:
    """The kernel reads a transposed matrix too."""
    plain = _plain(tensor)
    return plain if plain.dim() == 2 and plain.T.is_contiguous() else plain.contiguous()


def _indices(tensor: Tensor, device: torch.device) -> Any:
    if tensor.dtype != torch.int32:
        # Whatever does not fit is still out of range afterwards.
        tensor = tensor.clamp(-1, torch.iinfo(torch.int32).max).int()
    if tensor.is_cpu:
        # torch_npu waits for the stream after a copy from memory that is not pinned. It is a new
        # block, since the caller may change theirs before the copy is done.
        pinned = torch.empty_like(tensor, memory_format=torch.contiguous_format, pin_memory=True)
        tensor = pinned.copy_(tensor).to(device, non_blocking=True)
    return _dense(tensor)


def _batch(inputs: RnntInputs) -> RnntInputs:
    logits, *transcripts = inputs
    return RnntInputs(_dense(logits), *(_indices(each, logits.device) for each in transcripts))


@contextmanager
def _writing(tensor: Tensor | None) -> Iterator[Tensor | None]:
    """The kernels write as if an output were contiguous."""
    if tensor is None or (tensor.is_contiguous() and _is_plain(tensor)):
        yield tensor
        return
    result = torch.empty(tensor.shape, dtype=tensor.dtype, device=tensor.device)
    yield result
    tensor.copy_(result)


def asin_grad(y: Tensor, dy: Tensor, out: Tensor, backend: object) -> None:
    with _writing(out) as result:
        _native.asin_grad(_dense(y), _dense(dy), result, backend)


def sigmoid_(x: Tensor, rounding: str, backend: object) -> None:
    dense = _dense(x)
    _native.sigmoid_(dense, rounding, backend)
    if dense is not x:
        x.copy_(dense)


def matmul(
    a: Tensor,
    b: Tensor,
    bias: Tensor | None,
    out: Tensor,
    slopes: Tensor | None,
    options: MatmulOptions,
) -> None:
    wide_bias = None if bias is None else _dense(bias.float())
    with _writing(out) as result:
        _native.matmul(_factor(a), _factor(b), wide_bias, result, slopes, options)


def rnnt_loss(inputs: RnntInputs, costs: Tensor, grad: Tensor | None, options: RnntOptions) -> None:
    with _writing(grad) as result:
        _native.rnnt_loss(_batch(inputs), costs, result, options)


def rnnt_forward(inputs: RnntInputs, costs: Tensor, lattice: Tensor, options: RnntOptions) -> None:
    _native.rnnt_forward(_batch(inputs), costs, lattice, options)


def rnnt_backward(
    inputs: RnntInputs, lattice: Tensor, grad_costs: Tensor, grad: Tensor, options: RnntOptions
) -> None:
    with _writing(grad) as result:
        _native.rnnt_backward(_batch(inputs), _dense(lattice), _dense(grad_costs), result, options)


def _on_its_device(function: Callable[..., None]) -> Callable[..., None]:
    @wraps(function)
    def call(first: Any, *rest: Any) -> None:
        device = (first.logits if isinstance(first, RnntInputs) else first).device
        with torch.get_device_module(device).device(device):
            function(first, *rest)

    return call


def _without_durations(
    own: Callable[..., None], of_torch: Callable[..., None]
) -> Callable[..., None]:
    """The kernels have none. If the back end was named, the checks then refuse the call."""

    def call(*arguments: Any) -> None:
        (own if getattr(arguments[-1], "durations", None) is None else of_torch)(*arguments)

    return call


class AscendBackend(TorchBackend):
    """Stands in for `_native`. What the kernels lack is the torch back end's."""

    def __init__(self) -> None:
        super().__init__()
        for each in (asin_grad, sigmoid_, matmul, rnnt_loss, rnnt_forward, rnnt_backward):
            function = checked(_on_its_device(each), needs_transcripts_on_host=False)
            setattr(self, each.__name__, _without_durations(function, getattr(self, each.__name__)))
