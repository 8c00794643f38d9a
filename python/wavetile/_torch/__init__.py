"""The operators on PyTorch tensors. Importing this registers `torch.ops.wavetile`.

The modules below declare the operators and their gradients. The others are what those share, and
registration.py shows the way of a call through them.
"""

from wavetile._torch import version  # noqa: F401

# isort: split
from wavetile._torch import (
    elementwise_ops,
    k2_ops,
    lattice_ops,
    matmul_ops,
    stored_programs,
    transducer_ops,
)

__all__ = [
    "elementwise_ops",
    "k2_ops",
    "lattice_ops",
    "matmul_ops",
    "stored_programs",
    "transducer_ops",
]
