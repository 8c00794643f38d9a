"""The `ascend` back end on an NPU: it gives the kernels torch_npu's tensors as they need them.

A tensor that is already dense and of the right type is used in place. Nothing here waits for
the device.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from wavetile._backends.meta import MetaBackend
from wavetile._backends.modes import without_autograd_or_autocast
from wavetile._backends.native import NativeBackend
from wavetile._declarations import MatmulOptions, RnntInputs, RnntOptions
from wavetile._native import ArgumentError, BackendId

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
    on_host = [name for name, each in inputs._asdict().items() if each.is_cpu and each.numel() > 0]
    if on_host and torch.get_device_module(logits.device).is_current_stream_capturing():
        raise ArgumentError(
            f"rnnt_loss: {on_host[0]} is on the host while a graph is being captured, so every"
            " replay would reuse its present values; put the labels and the lengths on the NPU"
        )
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


@contextmanager
def _on_device_of(tensor: Tensor) -> Iterator[None]:
    device = tensor.device
    with without_autograd_or_autocast(device), torch.get_device_module(device).device(device):
        yield


class AscendBackend(NativeBackend):
    """The caller's own tensors are checked first, since the copies would hide their faults."""

    def __init__(self) -> None:
        super().__init__(BackendId.ascend)
        self._checks = MetaBackend(self, are_fake=False)

    def asin_grad(self, y: Tensor, dy: Tensor, out: Tensor) -> None:
        self._checks.asin_grad(y, dy, out)
        with _on_device_of(y), _writing(out) as result:
            super().asin_grad(_dense(y), _dense(dy), result)

    def sigmoid_(self, x: Tensor, rounding: str) -> None:
        self._checks.sigmoid_(x, rounding)
        with _on_device_of(x):
            dense = _dense(x)
            super().sigmoid_(dense, rounding)
            if dense is not x:
                x.copy_(dense)

    def matmul(
        self,
        a: Tensor,
        b: Tensor,
        bias: Tensor | None,
        out: Tensor,
        slopes: Tensor | None,
        options: MatmulOptions,
    ) -> None:
        self._checks.matmul(a, b, bias, out, slopes, options)
        with _on_device_of(a), _writing(out) as result:
            wide_bias = None if bias is None else _dense(bias.float())
            super().matmul(_factor(a), _factor(b), wide_bias, result, slopes, options)

    def rnnt_loss(
        self, inputs: RnntInputs, costs: Tensor, grad: Tensor | None, options: RnntOptions
    ) -> None:
        self._checks.rnnt_loss(inputs, costs, grad, options)
        with _on_device_of(costs), _writing(grad) as result:
            super().rnnt_loss(_batch(inputs), costs, result, options)

    def rnnt_loss_forward(
        self, inputs: RnntInputs, costs: Tensor, lattice: Tensor, options: RnntOptions
    ) -> None:
        self._checks.rnnt_loss_forward(inputs, costs, lattice, options)
        with _on_device_of(costs):
            super().rnnt_loss_forward(_batch(inputs), costs, lattice, options)

    def rnnt_loss_backward(
        self,
        inputs: RnntInputs,
        lattice: Tensor,
        grad_costs: Tensor,
        grad: Tensor,
        options: RnntOptions,
    ) -> None:
        self._checks.rnnt_loss_backward(inputs, lattice, grad_costs, grad, options)
        with _on_device_of(grad), _writing(grad) as result:
            super().rnnt_loss_backward(
                _batch(inputs), _dense(lattice), _dense(grad_costs), result, options
            )
