"""The products of the joiner on `cuda`, which C++ asks for on scratch that PyTorch gave it."""

from typing import TypeAlias

import torch
from torch import Tensor

# A block of scratch; and the type, the shape and the strides of the matrix at its start.
Matrix: TypeAlias = tuple[Tensor, str, tuple[int, int], tuple[int, int]]


def multiply(*matrices: Matrix) -> None:
    """Write the product of the first two to the third. Autocast leaves a call with `out` alone."""
    a, b, c = (
        block.view(getattr(torch, dtype)).as_strided(shape, strides)
        for block, dtype, shape, strides in matrices
    )
    if a.dtype == c.dtype:
        torch.mm(a, b, out=c)
    elif a.dtype == torch.float16 and torch.backends.cuda.matmul.allow_fp16_accumulation:
        # With this setting, PyTorch refuses to give a float32 result.
        c.copy_(torch.mm(a, b, out=torch.empty_like(c, dtype=a.dtype)))
    else:
        torch.mm(a, b, out_dtype=c.dtype, out=c)
