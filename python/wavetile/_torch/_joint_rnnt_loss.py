"""Each operator here takes the seven inputs, then its own arguments, then the settings."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import torch
from torch import Tensor

from wavetile import _native
from wavetile._arguments import JOINT_TENSOR_NAMES, JointOptions
from wavetile._torch._library import autocast, choose_backend, fresh
from wavetile._torch._transducer import Family

_FAMILY = Family(
    "joint_rnnt_loss",
    JOINT_TENSOR_NAMES,
    (
        "int blank",
        "str reduction",
        "str? activation",
        "float? skip_below",
        "float clamp",
        "float fastemit_lambda",
        "float delay_penalty",
        "bool one_sym_per_frame",
        "str backend",
    ),
    optional_inputs=("bias",),
)


def _allocate_loss_and_lattice(*arguments: Any) -> tuple[Tensor, Tensor]:
    encoder_out: Tensor = arguments[0]
    predictor_out: Tensor = arguments[1]
    # Inputs that C++ will refuse get a lattice that costs no memory.
    have_rank = encoder_out.dim() == predictor_out.dim() == 3
    cells = (*encoder_out.shape[:2], predictor_out.size(1)) if have_rank else (0,)
    shape = (*cells, _native.RNNT_LATTICE_WIDTH)
    return _FAMILY.allocate_loss(*arguments), encoder_out.new_empty(shape, dtype=torch.float32)


def _allocate_gradients(*arguments: Any) -> list[Tensor]:
    _, _, wanted = _FAMILY.own_arguments(arguments)
    return [torch.empty_like(each) for each in compress(arguments, wanted)]


def _spread(gradients: Sequence[Tensor], wanted: Sequence[bool]) -> tuple[Tensor | None, ...]:
    """One entry for each input that can have a gradient, from those that were wanted."""
    remaining = iter(gradients)
    return tuple(next(remaining) if is_wanted else None for is_wanted in wanted)


def _run_loss(*arguments: Any) -> Tensor:
    loss = _FAMILY.allocate_loss(*arguments)
    _FAMILY.call(_native.joint_loss, arguments, loss, (None,) * 4)
    return loss


def _run_forward(*arguments: Any) -> tuple[Tensor, Tensor]:
    loss, lattice = _allocate_loss_and_lattice(*arguments)
    _FAMILY.call(_native.joint_forward, arguments, loss, fresh(lattice))
    return loss, lattice


def _run_backward(*arguments: Any) -> list[Tensor]:
    lattice, grad_loss, wanted = _FAMILY.own_arguments(arguments)
    gradients = [fresh(each) for each in _allocate_gradients(*arguments)]
    _FAMILY.call(_native.joint_backward, arguments, lattice, grad_loss, _spread(gradients, wanted))
    return gradients


def _differentiate(ctx: Any, grad_loss: Tensor) -> tuple[Tensor | None, ...]:
    wanted = ctx.needs_input_grad[:4]
    return _spread(_BACKWARD(*ctx.saved_tensors, grad_loss, wanted, *ctx.settings), wanted)


_LOSS = _FAMILY.define(
    "joint_rnnt_loss",
    "",
    "Tensor",
    _run_loss,
    _FAMILY.allocate_loss,
    with_gradient=lambda *arguments: _FORWARD(*arguments)[0],
)
_FORWARD: Any = _FAMILY.define(
    "joint_forward", "", "(Tensor, Tensor)", _run_forward, _allocate_loss_and_lattice
)
_BACKWARD = _FAMILY.define(
    "joint_backward",
    "Tensor lattice, Tensor grad_loss, bool[] wanted",
    "Tensor[]",
    _run_backward,
    _allocate_gradients,
)
_FAMILY.register_gradient(_FORWARD, _BACKWARD, _differentiate)


def _prepare(
    inputs: tuple[Any, ...], options: JointOptions, backend: str | None
) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """The operators' inputs and settings."""
    device = _FAMILY.check(inputs)
    return (*autocast(*inputs[:3]), *inputs[3:]), (*options, choose_backend(backend, device.type))


def joint_rnnt_loss(inputs: tuple[Any, ...], options: JointOptions, backend: str | None) -> Tensor:
    cast, settings = _prepare(inputs, options, backend)
    loss: Tensor = _LOSS(*cast, *settings)
    return loss


def joint_rnnt_loss_and_grad(
    inputs: tuple[Any, ...], options: JointOptions, backend: str | None
) -> tuple[Tensor, tuple[Tensor | None, ...]]:
    with torch.no_grad():
        cast, settings = _prepare(inputs, options, backend)
        wanted = [each is not None for each in inputs[:4]]
        loss, lattice = _FORWARD(*cast, *settings)
        gradients = _BACKWARD(*cast, lattice, torch.ones_like(loss), wanted, *settings)
        uncast = [each.to(given.dtype) for each, given in zip(gradients, inputs, strict=False)]
    return loss, _spread(uncast, wanted)
