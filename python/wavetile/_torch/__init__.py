"""The operators on PyTorch tensors. Importing this registers `torch.ops.wavetile`."""

from wavetile._torch import _version  # noqa: F401
from wavetile._torch._elementwise import asin_grad, asin_grad_out, sigmoid_
from wavetile._torch._lattice import lattice_loss, lattice_loss_and_grad
from wavetile._torch._matmul import matmul, matmul_out
from wavetile._torch._tensors import seed_tensor
from wavetile._torch._transducer import (
    joint_rnnt_loss,
    joint_rnnt_loss_and_grad,
    rnnt_align,
    rnnt_loss,
    rnnt_loss_and_grad,
    rnnt_loss_and_grad_out,
)

__all__ = [
    "asin_grad",
    "asin_grad_out",
    "joint_rnnt_loss",
    "joint_rnnt_loss_and_grad",
    "lattice_loss",
    "lattice_loss_and_grad",
    "matmul",
    "matmul_out",
    "rnnt_align",
    "rnnt_loss",
    "rnnt_loss_and_grad",
    "rnnt_loss_and_grad_out",
    "seed_tensor",
    "sigmoid_",
]
