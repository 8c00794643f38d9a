"""Zipformer's activations. As in k2, the results are float32 whatever the input is.

k2 keeps a derivative in 8 bits, rounded at random. Here it is exact.
"""

from torch import Tensor
from torch.nn.functional import dropout, softplus

# Both are softplus(x - shift) - 0.08 x - offset. These are the shifts and offsets of the paper.
_LEFT, _RIGHT = (4, 0.035), (1, 0.313261687)
_SLOPE = 0.08


def _swoosh(x: Tensor, shift: float, offset: float) -> Tensor:
    x = x.float()
    return softplus(x - shift).sub(x, alpha=_SLOPE).sub_(offset)


def _with_derivative(x: Tensor, shift: float, offset: float) -> tuple[Tensor, Tensor]:
    x = x.detach().float()
    return _swoosh(x, shift, offset), (x - shift).sigmoid_().sub_(_SLOPE)


def swoosh_l(x: Tensor, dropout_prob: float = 0.0) -> Tensor:
    """`log(1 + exp(x - 4)) - 0.08 x - 0.035`, and then dropout."""
    return dropout(_swoosh(x, *_LEFT), dropout_prob)


def swoosh_r(x: Tensor, dropout_prob: float = 0.0) -> Tensor:
    """`log(1 + exp(x - 1)) - 0.08 x - 0.313261687`, and then dropout."""
    return dropout(_swoosh(x, *_RIGHT), dropout_prob)


def swoosh_l_forward(x: Tensor) -> Tensor:
    """`swoosh_l`, which autograd does not record."""
    return _swoosh(x.detach(), *_LEFT)


def swoosh_r_forward(x: Tensor) -> Tensor:
    """`swoosh_r`, which autograd does not record."""
    return _swoosh(x.detach(), *_RIGHT)


def swoosh_l_forward_and_deriv(x: Tensor) -> tuple[Tensor, Tensor]:
    """`swoosh_l_forward`, and its derivative."""
    return _with_derivative(x, *_LEFT)


def swoosh_r_forward_and_deriv(x: Tensor) -> tuple[Tensor, Tensor]:
    """`swoosh_r_forward`, and its derivative."""
    return _with_derivative(x, *_RIGHT)
