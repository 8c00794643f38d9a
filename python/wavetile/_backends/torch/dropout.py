"""The joiner's dropout.

A feature's random number is a hash of its index, so the two passes may cut their tiles differently.
"""

import numpy as np
import torch
from torch import Tensor

# As in transducer/dropout.h, but signed: few devices have unsigned integers.
_GOLDEN, _FIRST_ODD, _SECOND_ODD = (
    each - (1 << 32) for each in (0x9E3779B9, 0x85EBCA6B, 0xC2B2AE35)
)


def _shifted(bits: Tensor, places: int) -> Tensor:
    """`bits >> places`, which an Ascend NPU would leave to its slow AI CPU."""
    if bits.device.type != "npu":
        return bits >> places  # A CPU has no vector instruction that divides integers.
    # Without its low bits the quotient is exact, even if the kernel divides in float32.
    divisor = 1 << places
    return (bits & -divisor).floor_divide_(divisor)


class Dropout:
    def __init__(
        self, probability: float, seed: int, encoder_out: Tensor, predictor_out: Tensor
    ) -> None:
        # A cell's two keys are the sums of its frame's and its position's.
        generator = np.random.default_rng(seed % (1 << 64))
        self._frame_keys, self._position_keys = (
            torch.from_numpy(
                generator.integers(-(1 << 31), 1 << 31, (*each.shape[:2], 2), np.int32)
            ).to(each.device)
            for each in (encoder_out, predictor_out)
        )
        features = torch.arange(encoder_out.size(2), dtype=torch.int32, device=encoder_out.device)
        self._counters = features * _GOLDEN
        self._lowest_kept = min(round(probability * (1 << 32)), (1 << 32) - 1) - (1 << 31)
        self._kept_factor = 1 / (1 - probability) if probability < 1 else 0

    def mask(self, b: Tensor | int, t: Tensor, u: Tensor) -> Tensor:
        """0 for each feature that is dropped, and 1 / (1 - probability) for the rest.

        The cells' indices broadcast against each other.
        """
        keys = self._frame_keys[b, t] + self._position_keys[b, u]
        bits = self._counters + keys[..., :1]
        bits.bitwise_xor_(_shifted(bits, 16)).mul_(_FIRST_ODD)
        bits.bitwise_xor_(_shifted(bits, 13)).bitwise_xor_(keys[..., 1:]).mul_(_SECOND_ODD)
        return (bits >= self._lowest_kept).to(torch.float32).mul_(self._kept_factor)
