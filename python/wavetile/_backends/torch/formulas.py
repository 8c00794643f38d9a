"""The operators that are one formula each."""

import torch
from torch import Tensor

from wavetile._backends.torch.activations import activate_, slope
from wavetile._declarations import MatmulOptions

# The largest integers whose truncated sigmoid is 0, as in core/integer_sigmoid.h.
_LAST_ZERO = {torch.int16: 16, torch.int8: 8, torch.uint8: 8}


def asin_grad(y: Tensor, dy: Tensor, out: Tensor) -> None:
    sine = y.float()
    out.copy_(dy.float() / (1 - sine).mul_(1 + sine).sqrt_())


def sigmoid_(x: Tensor, rounding: str) -> None:
    if x.is_floating_point():
        x.copy_(x.float().sigmoid())
    else:
        # In int32, since an Ascend NPU's cores neither compare int16 nor make it from bool.
        x.copy_(x.int().gt_(_LAST_ZERO[x.dtype] if str(rounding) == "trunc" else 0))


def matmul(
    a: Tensor,
    b: Tensor,
    bias: Tensor | None,
    out: Tensor,
    slopes: Tensor | None,
    options: MatmulOptions,
) -> None:
    # A 16-bit product would round its result to 16 bits.
    products = torch.mm(a.float().flatten(0, -2), b.float())
    if bias is not None:
        products += bias
    if slopes is not None:
        slopes.copy_(slope(products, options.activation, float(options.alpha)).view(out.shape))
    out.copy_(activate_(products, options.activation, float(options.alpha)).view(out.shape))
