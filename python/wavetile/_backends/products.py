"""The products of `cuda` for tensors, which C++ asks for on their memory and on its scratch."""

from typing import TypeAlias

import torch
from torch import Tensor

# A tensor whose storage holds the matrix; and the matrix's address, type, shape and strides.
Matrix: TypeAlias = tuple[Tensor, int, str, tuple[int, int], tuple[int, int]]


def _as_tensor(matrix: Matrix) -> Tensor:
    """It is made from the storage, so that autograd knows nothing of it."""
    owner, address, dtype, shape, strides = matrix
    storage = owner.untyped_storage()
    empty = torch.empty(0, dtype=getattr(torch, dtype), device=storage.device)
    return empty.set_(storage, (address - storage.data_ptr()) // empty.itemsize, shape, strides)


def multiply(*matrices: Matrix) -> None:
    """Write the product of the first two to the third. Autocast leaves a call with `out` alone."""
    a, b, c = map(_as_tensor, matrices)
    if a.dtype == c.dtype:
        torch.mm(a, b, out=c)
    elif a.dtype == torch.float16 and torch.backends.cuda.matmul.allow_fp16_accumulation:
        # With this setting, PyTorch refuses to give a float32 result.
        c.copy_(torch.mm(a, b, out=torch.empty_like(c, dtype=a.dtype)))
    else:
        torch.mm(a, b, out_dtype=c.dtype, out=c)
