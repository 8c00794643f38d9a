"""Each operator here takes the four inputs, then its own tensors, then the settings."""

from typing import Any

import torch
from torch import Tensor

from wavetile import _native
from wavetile._arguments import RNNT_TENSOR_NAMES, RnntOptions
from wavetile._torch._library import check_tensor, choose_backend, fresh
from wavetile._torch._transducer import Family

_FAMILY = Family(
    "rnnt_loss",
    RNNT_TENSOR_NAMES,
    (
        "int blank",
        "float clamp",
        "str reduction",
        "bool fused_log_softmax",
        "float fastemit_lambda",
        "float delay_penalty",
        "bool one_sym_per_frame",
        "str backend",
    ),
)


def _allocate_loss_and_lattice(*arguments: Any) -> tuple[Tensor, Tensor]:
    logits: Tensor = arguments[0]
    shape = (*logits.shape[:-1], _native.RNNT_LATTICE_WIDTH)
    return _FAMILY.allocate_loss(*arguments), logits.new_empty(shape, dtype=torch.float32)


def _allocate_gradient(logits: Tensor, *_: object) -> Tensor:
    return torch.empty_like(logits)


def _allocate_loss_and_gradient(*arguments: Any) -> tuple[Tensor, Tensor]:
    return _FAMILY.allocate_loss(*arguments), _allocate_gradient(*arguments)


def _run_loss(*arguments: Any) -> Tensor:
    loss = _FAMILY.allocate_loss(*arguments)
    _FAMILY.call(_native.rnnt_loss, arguments, loss, None)
    return loss


def _run_loss_and_grad(*arguments: Any) -> tuple[Tensor, Tensor]:
    loss, grad = _allocate_loss_and_gradient(*arguments)
    _FAMILY.call(_native.rnnt_loss, arguments, loss, fresh(grad))
    return loss, grad


def _run_loss_and_grad_out(*arguments: Any) -> Tensor:
    loss, out = _FAMILY.allocate_loss(*arguments), arguments[4]
    _FAMILY.call(_native.rnnt_loss, arguments, loss, out)
    return loss


def _run_forward(*arguments: Any) -> tuple[Tensor, Tensor]:
    loss, lattice = _allocate_loss_and_lattice(*arguments)
    _FAMILY.call(_native.rnnt_forward, arguments, loss, fresh(lattice))
    return loss, lattice


def _run_backward(*arguments: Any) -> Tensor:
    grad = fresh(_allocate_gradient(*arguments))
    _FAMILY.call(_native.rnnt_backward, arguments, *_FAMILY.own_arguments(arguments), grad)
    return grad


def _loss_and_grad_untracked(*arguments: Any) -> Any:
    with torch.no_grad():
        return _LOSS_AND_GRAD(*arguments)


def _loss_and_grad_out_untracked(*arguments: Any) -> Any:
    logits, out = arguments[0], arguments[4]
    if out is not logits and out.requires_grad:
        raise _native.ArgumentError(
            "rnnt_loss: out requires a gradient; it must be the logits, or require none"
        )
    with torch.no_grad():
        return _LOSS_AND_GRAD_OUT(*arguments)


_LOSS = _FAMILY.define(
    "rnnt_loss",
    "",
    "Tensor",
    _run_loss,
    _FAMILY.allocate_loss,
    with_gradient=lambda *arguments: _FORWARD(*arguments)[0],
)
_LOSS_AND_GRAD = _FAMILY.define(
    "rnnt_loss_and_grad",
    "",
    "(Tensor, Tensor)",
    _run_loss_and_grad,
    _allocate_loss_and_gradient,
    with_gradient=_loss_and_grad_untracked,
)
_LOSS_AND_GRAD_OUT = _FAMILY.define(
    "rnnt_loss_and_grad_out",
    "Tensor(a!) out",
    "Tensor",
    _run_loss_and_grad_out,
    _FAMILY.allocate_loss,
    with_gradient=_loss_and_grad_out_untracked,
)
_FORWARD: Any = _FAMILY.define(
    "rnnt_forward", "", "(Tensor, Tensor)", _run_forward, _allocate_loss_and_lattice
)
_BACKWARD = _FAMILY.define(
    "rnnt_backward", "Tensor lattice, Tensor grad_loss", "Tensor", _run_backward, _allocate_gradient
)
_FAMILY.register_gradient(
    _FORWARD, _BACKWARD, lambda ctx, grad: (_BACKWARD(*ctx.saved_tensors, grad, *ctx.settings),)
)


def rnnt_loss(inputs: tuple[Tensor, ...], options: RnntOptions, backend: str | None) -> Tensor:
    device = _FAMILY.check(inputs)
    loss: Tensor = _LOSS(*inputs, *options, choose_backend(backend, device.type))
    return loss


def rnnt_loss_and_grad(
    inputs: tuple[Tensor, ...], options: RnntOptions, out: Tensor | None, backend: str | None
) -> tuple[Tensor, Tensor]:
    device = _FAMILY.check(inputs)
    settings = *options, choose_backend(backend, device.type)
    if out is None:
        loss, grad = _LOSS_AND_GRAD(*inputs, *settings)
        return loss, grad
    check_tensor("rnnt_loss", "out", out, device)
    return _LOSS_AND_GRAD_OUT(*inputs, out, *settings), out
