"""A loss that autograd records runs as its forward operator, which also returns a lattice."""

from itertools import compress
from typing import Any

import torch
from torch import Tensor

from wavetile._calls import Calls
from wavetile._declarations import JointInputs, JointOptions, RnntInputs, RnntOptions
from wavetile._native import ArgumentError
from wavetile._torch._operator import Operator

_LOSS = Operator(Calls.rnnt_loss, "rnnt_loss")
_LOSS_AND_GRAD = Operator(Calls.rnnt_loss_and_grad, "rnnt_loss")
_LOSS_AND_GRAD_OUT = Operator(Calls.rnnt_loss_and_grad_out, "rnnt_loss")
_FORWARD = Operator(Calls.rnnt_forward, "rnnt_loss")
_BACKWARD = Operator(Calls.rnnt_backward, "rnnt_loss")
_ALIGN = Operator(Calls.rnnt_align, "rnnt_align")
_JOINT = Operator(Calls.joint_rnnt_loss, "joint_rnnt_loss", autocasts=3)
_JOINT_AND_GRAD = Operator(Calls.joint_rnnt_loss_and_grad, "joint_rnnt_loss", autocasts=3)
_JOINT_FORWARD = Operator(Calls.joint_forward, "joint_rnnt_loss")
_JOINT_GRADIENTS = Operator(Calls.joint_gradients, "joint_rnnt_loss")
_JOINT_BACKWARD = Operator(Calls.joint_backward, "joint_rnnt_loss")

rnnt_loss, rnnt_align, joint_rnnt_loss = _LOSS.call, _ALIGN.call, _JOINT.call
rnnt_loss_and_grad, rnnt_loss_and_grad_out = _LOSS_AND_GRAD.call, _LOSS_AND_GRAD_OUT.call


def joint_rnnt_loss_and_grad(inputs: JointInputs, options: JointOptions) -> list[Tensor]:
    """Each gradient has the type that its input had before autocast."""
    with torch.no_grad():
        loss, *gradients = _JOINT_AND_GRAD.call(inputs, options)
        given = [each for each in inputs if each is not None]
        return [loss, *(each.to(like.dtype) for each, like in zip(gradients, given, strict=False))]


def _write_untracked(inputs: RnntInputs, out: Tensor, options: RnntOptions) -> Any:
    if out is not inputs.logits and out.requires_grad:
        raise ArgumentError(
            "rnnt_loss: out requires a gradient; it must be the logits, or require none"
        )
    return _LOSS_AND_GRAD_OUT.untracked(inputs, out, options)


def _logit_gradient(
    _needed: list[bool], grad: Tensor, lattice: Tensor, inputs: RnntInputs, options: RnntOptions
) -> list[Tensor]:
    return [_BACKWARD.dispatch(inputs, lattice, grad, options)]


def _joiner_gradients(
    needed: list[bool], grad: Tensor, lattice: Tensor, inputs: JointInputs, options: JointOptions
) -> tuple[Tensor | None, ...]:
    wanted = needed[:4]
    found = _JOINT_GRADIENTS.dispatch(inputs, lattice, grad, wanted, options)
    return tuple(each if is_wanted else None for each, is_wanted in zip(found, wanted, strict=True))


def _wanted_gradients(
    inputs: JointInputs, lattice: Tensor, grad: Tensor, wanted: list[bool], options: JointOptions
) -> list[Tensor]:
    return list(compress(_JOINT_GRADIENTS.dispatch(inputs, lattice, grad, wanted, options), wanted))


_LOSS.when_recorded(lambda inputs, options: _FORWARD.dispatch(inputs, options)[0])
_FORWARD.differentiate(_logit_gradient)
_BACKWARD.refuse_second_derivatives()
_JOINT.when_recorded(lambda inputs, options: _JOINT_FORWARD.dispatch(inputs, options)[0])
_JOINT_FORWARD.differentiate(_joiner_gradients)
_JOINT_GRADIENTS.refuse_second_derivatives()
_JOINT_BACKWARD.when_recorded(_wanted_gradients)
_LOSS_AND_GRAD.when_recorded(_LOSS_AND_GRAD.untracked)
_LOSS_AND_GRAD_OUT.when_recorded(_write_untracked)
_JOINT_AND_GRAD.when_recorded(_JOINT_AND_GRAD.untracked)
_ALIGN.when_recorded(_ALIGN.untracked)
