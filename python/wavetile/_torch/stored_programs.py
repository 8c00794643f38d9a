"""Operators that nothing here calls, and that stored programs do."""

from itertools import compress

from torch import Tensor

from wavetile._calls import Calls
from wavetile._declarations import Float32, Floats, JointInputs, JointOptions
from wavetile._torch import autograd
from wavetile._torch.registration import Operator
from wavetile._torch.transducer_ops import JOINT_GRADIENTS
from wavetile._transducer import joint_rnnt_loss


def joint_backward(
    calls: Calls,
    inputs: JointInputs,
    lattice: Float32,
    grad_loss: Float32,
    wanted: list[bool],
    options: JointOptions,
) -> list[Floats]:
    """Only the wanted gradients. The first release stores `joint_rnnt_loss_and_grad` as
    `joint_forward` and then this."""
    found = calls.joint_gradients(inputs, lattice, grad_loss, wanted, options)
    return list(compress(found, wanted))


def _record_joint_backward(
    inputs: JointInputs, lattice: Tensor, grad: Tensor, wanted: list[bool], options: JointOptions
) -> list[Tensor]:
    return list(compress(JOINT_GRADIENTS.dispatch(inputs, lattice, grad, wanted, options), wanted))


autograd.when_recorded(Operator(joint_backward, joint_rnnt_loss), _record_joint_backward)
