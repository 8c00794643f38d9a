"""The `torch` back end: every operator from PyTorch's own operations, on any of its devices.

Nothing here puts float64 on the device. Each function takes what its namesake in `_native` does.
"""

from collections.abc import Callable

from wavetile._torch._checked import checked
from wavetile._torch.backend import formulas, joiner, loss

_FUNCTIONS: list[Callable[..., None]] = [
    formulas.asin_grad,
    formulas.sigmoid_,
    formulas.matmul,
    loss.rnnt_loss,
    loss.rnnt_forward,
    loss.rnnt_backward,
    loss.rnnt_align,
    loss.lattice_loss,
    joiner.joint_loss,
    joiner.joint_forward,
    joiner.joint_backward,
]


class TorchBackend:
    """Stands in for `_native`."""

    def __init__(self) -> None:
        vars(self).update(
            {each.__name__: checked(each, needs_transcripts_on_host=True) for each in _FUNCTIONS}
        )
