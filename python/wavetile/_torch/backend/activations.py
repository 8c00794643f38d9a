"""The activations and their slopes, in float32.

Where PyTorch's own would overflow early, cancel, or give NaN at an infinity, they are spelt out.
"""

import math

import torch
from torch import Tensor

# By here a gate is exactly 0 or 1 in float32, and its slope 0.
_SATURATED = 110.0
# torch.sinh overflows with exp, a little past this, where half of exp is still finite.
_LARGEST_PLAIN_SINH = 80.0


def _gate(x: Tensor, activation: str) -> Tensor:
    return x.sigmoid() if activation == "silu" else torch.erfc(x * -math.sqrt(0.5)).mul_(0.5)


def _sigmoid_slope(x: Tensor) -> Tensor:
    return x.sigmoid() * x.neg().sigmoid_()


def _sinh(x: Tensor) -> Tensor:
    root = x.abs().mul_(0.5).exp_()
    large = (root * 0.5).mul_(root).copysign_(x)
    return torch.where(x.abs() > _LARGEST_PLAIN_SINH, large, x.sinh())


def activate_(x: Tensor, activation: str | None, alpha: float) -> Tensor:
    """May overwrite `x`."""
    if activation in ("gelu", "silu"):
        return x.clamp_(min=-_SATURATED).mul_(_gate(x, activation))
    if activation == "leaky_relu":
        return torch.nn.functional.leaky_relu_(x, alpha)
    if activation == "sinh":
        return _sinh(x)
    if activation == "sigmoid":  # PyTorch's own is 0 where it should be subnormal.
        return x.clamp(max=0).exp_().div_(x.abs_().neg_().exp_().add_(1))
    plain = {"abs": x.abs_, "relu": x.relu_, "tanh": x.tanh_}
    return x if activation is None else plain[activation]()


def slope(x: Tensor, activation: str | None, alpha: float) -> Tensor:
    """It keeps its relative accuracy where the value has saturated, and is differentiable."""
    if activation is None:
        return torch.ones_like(x)
    if activation == "relu":
        return torch.ones_like(x).masked_fill_(x <= 0, 0)
    if activation == "leaky_relu":
        return torch.full_like(x, alpha).masked_fill_(x > 0, 1)
    if activation == "abs":
        return x.sign()
    if activation == "sinh":  # PyTorch's cosh overflows at 88.7, before the true value does.
        return (x * 0.5).sinh().square().mul_(2).add_(1)
    if activation == "sigmoid":
        return _sigmoid_slope(x)
    if activation == "tanh":
        return _sigmoid_slope(x * 2).mul_(4)
    x = x.clamp(-_SATURATED, _SATURATED)
    if activation == "silu":
        return _gate(x, activation).addcmul(x, _sigmoid_slope(x))
    bell = x.square().mul_(-0.5).exp_()
    return _gate(x, activation).addcmul(x, bell, value=1 / math.sqrt(2 * math.pi))
