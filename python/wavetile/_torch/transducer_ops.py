"""The transducer's operators, and their gradients."""

from typing import Any

import torch
from torch import Tensor

from wavetile._arguments import refuse_type, seed_bits
from wavetile._calls import Calls
from wavetile._declarations import JointInputs, JointOptions, RnntInputs, RnntOptions
from wavetile._native import ArgumentError
from wavetile._torch import autograd
from wavetile._torch.private import let_programs_return
from wavetile._torch.registration import Operator
from wavetile._transducer import Alignment, joint_rnnt_align, joint_rnnt_loss, rnnt_align, rnnt_loss

RNNT_LOSS = Operator(Calls.rnnt_loss, rnnt_loss)
_RNNT_FORWARD = Operator(Calls.rnnt_forward, rnnt_loss)
_RNNT_BACKWARD = Operator(Calls.rnnt_backward, rnnt_loss)


def _rnnt_loss_backward(
    _needed: list[bool], grad: Tensor, lattice: Tensor, inputs: RnntInputs, options: RnntOptions
) -> list[Tensor]:
    return [_RNNT_BACKWARD.dispatch(inputs, lattice, grad, options)]


autograd.differentiate(RNNT_LOSS, _RNNT_FORWARD, _rnnt_loss_backward)
autograd.refuse_second_derivatives(_RNNT_BACKWARD)

JOINT_RNNT_LOSS = Operator(Calls.joint_rnnt_loss, joint_rnnt_loss, autocasts=3)
_JOINT_FORWARD = Operator(Calls.joint_forward, joint_rnnt_loss)
JOINT_GRADIENTS = Operator(Calls.joint_gradients, joint_rnnt_loss)


def _joint_rnnt_loss_backward(
    needed: list[bool], grad: Tensor, lattice: Tensor, inputs: JointInputs, options: JointOptions
) -> list[Tensor | None]:
    wanted = needed[:4]
    found = JOINT_GRADIENTS.dispatch(inputs, lattice, grad, wanted, options)
    return [each if is_wanted else None for each, is_wanted in zip(found, wanted, strict=True)]


autograd.differentiate(JOINT_RNNT_LOSS, _JOINT_FORWARD, _joint_rnnt_loss_backward)
autograd.refuse_second_derivatives(JOINT_GRADIENTS)

RNNT_ALIGN = Operator(Calls.rnnt_align, rnnt_align)
JOINT_RNNT_ALIGN = Operator(Calls.joint_rnnt_align, joint_rnnt_align, autocasts=3)
_RNNT_LOSS_AND_GRAD = Operator(Calls.rnnt_loss_and_grad, rnnt_loss)
_RNNT_LOSS_AND_GRAD_OUT = Operator(Calls.rnnt_loss_and_grad_out, rnnt_loss)
_JOINT_RNNT_LOSS_AND_GRAD = Operator(Calls.joint_rnnt_loss_and_grad, joint_rnnt_loss, autocasts=3)


def _write_unrecorded(inputs: RnntInputs, out: Tensor, options: RnntOptions) -> Any:
    if out is not inputs.logits and out.requires_grad:
        raise ArgumentError(
            "rnnt_loss: out requires a gradient; it must be the logits, or require none"
        )
    with torch.no_grad():
        return _RNNT_LOSS_AND_GRAD_OUT.dispatch(inputs, out, options)


let_programs_return(Alignment)
torch.serialization.add_safe_globals([Alignment])

autograd.never_record(RNNT_ALIGN)
autograd.never_record(JOINT_RNNT_ALIGN)
autograd.never_record(_RNNT_LOSS_AND_GRAD)
autograd.when_recorded(_RNNT_LOSS_AND_GRAD_OUT, _write_unrecorded)
autograd.never_record(_JOINT_RNNT_LOSS_AND_GRAD)


def rnnt_loss_and_grad(inputs: RnntInputs, out: Any, options: RnntOptions) -> tuple[Any, Any]:
    if out is None:
        results: tuple[Any, Any] = _RNNT_LOSS_AND_GRAD.call(inputs, options)
        return results
    return _RNNT_LOSS_AND_GRAD_OUT.call(inputs, out, options), out


def joint_rnnt_loss_and_grad(inputs: JointInputs, options: JointOptions) -> list[Any]:
    """Each gradient has the type that its input had before autocast."""
    with torch.no_grad():
        loss, *gradients = _JOINT_RNNT_LOSS_AND_GRAD.call(inputs, options)
        given = [each for each in inputs if each is not None]
        return [loss, *(each.to(like.dtype) for each, like in zip(gradients, given, strict=False))]


def seed_tensor(seed: object) -> Tensor:
    """Made outside the operator, where checkpointing can replay the draw and a compiler sees it."""
    if seed is None:
        return torch.randint(2**63 - 1, (), device="cpu")
    if not isinstance(seed, Tensor):
        return torch.full((), seed_bits("joint_rnnt_loss", seed), dtype=torch.int64, device="cpu")
    if seed.dim() != 0 or seed.dtype not in (torch.int32, torch.int64):
        refuse_type(
            "joint_rnnt_loss", "seed", seed, "an integer, or a 0-D tensor of int32 or int64"
        )
    return seed
