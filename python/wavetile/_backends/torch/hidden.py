"""What the joiner does between the sum of its two inputs and its output layer."""

from torch import Tensor

from wavetile._backends.torch import activations
from wavetile._backends.torch.dropout import Dropout


class Hidden:
    def __init__(self, activation: str | None, alpha: float, dropout: Dropout | None) -> None:
        self._activation = activation, float(alpha)
        self._dropout = dropout

    def dropout_mask(self, b: Tensor | int, t: Tensor, u: Tensor) -> Tensor | None:
        return self._dropout.mask(b, t, u) if self._dropout else None

    def activate_(self, sums: Tensor, mask: Tensor | None) -> Tensor:
        values = activations.activate_(sums, *self._activation)
        return values if mask is None else values.mul_(mask)

    def slopes(self, sums: Tensor) -> Tensor:
        """Before dropout."""
        return activations.slope(sums, *self._activation)
