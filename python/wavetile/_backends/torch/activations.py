"""The activations and their slopes, in float32.

Where PyTorch's own would overflow early, cancel, or give NaN at an infinity, they are spelt out.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

# By here a gate is exactly 0 or 1 in float32, and its slope 0.
_SATURATED = 110.0
# torch.sinh overflows with exp, a little past this, where half of exp is still finite.
_LARGEST_PLAIN_SINH = 80.0


class ValueAndSlope(NamedTuple):
    """Each takes x and leaky_relu's alpha."""

    activate_: Callable[[Tensor, float], Tensor]
    """It may overwrite x."""
    slope: Callable[[Tensor, float], Tensor]
    """It keeps its relative accuracy where the value has saturated, and is differentiable."""


def _sigmoid_(x: Tensor) -> Tensor:
    """PyTorch's own is 0 where it should be subnormal."""
    return x.clamp(max=0).exp_().div_(x.abs_().neg_().exp_().add_(1))


def _sigmoid_slope(x: Tensor) -> Tensor:
    return x.sigmoid() * x.neg().sigmoid_()


def _normal_cdf(x: Tensor) -> Tensor:
    return torch.erfc(x * -math.sqrt(0.5)).mul_(0.5)


def _gelu_slope(x: Tensor) -> Tensor:
    x = x.clamp(-_SATURATED, _SATURATED)
    bell = x.square().mul_(-0.5).exp_()
    return _normal_cdf(x).addcmul(x, bell, value=1 / math.sqrt(2 * math.pi))


def _silu_slope(x: Tensor) -> Tensor:
    x = x.clamp(-_SATURATED, _SATURATED)
    return x.sigmoid().addcmul(x, _sigmoid_slope(x))


def _sinh(x: Tensor) -> Tensor:
    root = x.abs().mul_(0.5).exp_()
    large = (root * 0.5).mul_(root).mul_(x.sign())  # An Ascend NPU has no copysign.
    return torch.where(x.abs() > _LARGEST_PLAIN_SINH, large, x.sinh())


def _cosh(x: Tensor) -> Tensor:
    """PyTorch's own overflows at 88.7, before the true value does."""
    return (x * 0.5).sinh().square().mul_(2).add_(1)


ACTIVATIONS: dict[str | None, ValueAndSlope] = {
    None: ValueAndSlope(lambda x, _: x, lambda x, _: torch.ones_like(x)),
    "relu": ValueAndSlope(
        lambda x, _: x.relu_(), lambda x, _: torch.ones_like(x).masked_fill_(x <= 0, 0)
    ),
    "leaky_relu": ValueAndSlope(
        torch.nn.functional.leaky_relu_,
        lambda x, alpha: torch.full_like(x, alpha).masked_fill_(x > 0, 1),
    ),
    "tanh": ValueAndSlope(lambda x, _: x.tanh_(), lambda x, _: _sigmoid_slope(x * 2).mul_(4)),
    "sigmoid": ValueAndSlope(lambda x, _: _sigmoid_(x), lambda x, _: _sigmoid_slope(x)),
    "gelu": ValueAndSlope(
        lambda x, _: x.clamp_(min=-_SATURATED).mul_(_normal_cdf(x)), lambda x, _: _gelu_slope(x)
    ),
    "silu": ValueAndSlope(
        lambda x, _: x.clamp_(min=-_SATURATED).mul_(x.sigmoid()), lambda x, _: _silu_slope(x)
    ),
    "abs": ValueAndSlope(lambda x, _: x.abs_(), lambda x, _: x.sign()),
    "sinh": ValueAndSlope(lambda x, _: _sinh(x), lambda x, _: _cosh(x)),
}


def activate_(x: Tensor, activation: str | None, alpha: float) -> Tensor:
    return ACTIVATIONS[activation].activate_(x, alpha)


def slope(x: Tensor, activation: str | None, alpha: float) -> Tensor:
    return ACTIVATIONS[activation].slope(x, alpha)
