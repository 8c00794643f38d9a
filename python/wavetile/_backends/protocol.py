from typing import Any, Protocol, TypeAlias

from wavetile._declarations import (
    AlignmentResults,
    AlignOptions,
    JointAlignOptions,
    JointGradients,
    JointInputs,
    JointOptions,
    LatticeInputs,
    LatticeOptions,
    MatmulOptions,
    RnntInputs,
    RnntOptions,
)

# A NumPy array or a PyTorch tensor.
Operand: TypeAlias = Any


class Backend(Protocol):
    """Each method checks its arguments, and writes its results into those that the caller gives.

    It has the name and the contract of a function in include/wavetile. The exception is matmul's
    `slopes`, the activation's derivative at each element, which is src/ops/slopes.h's.
    """

    name: str
    capabilities: frozenset[str]
    """The operators that it has, and whether it has "matmul_with_slopes" and "durations"."""

    def asin_grad(self, y: Operand, dy: Operand, out: Operand) -> None: ...

    def sigmoid_(self, x: Operand, rounding: str) -> None: ...

    def matmul(
        self,
        a: Operand,
        b: Operand,
        bias: Operand | None,
        out: Operand,
        slopes: Operand | None,
        options: MatmulOptions,
    ) -> None: ...

    def rnnt_loss(
        self, inputs: RnntInputs, costs: Operand, grad: Operand | None, options: RnntOptions
    ) -> None: ...

    def rnnt_loss_forward(
        self, inputs: RnntInputs, costs: Operand, lattice: Operand, options: RnntOptions
    ) -> None: ...

    def rnnt_loss_backward(
        self,
        inputs: RnntInputs,
        lattice: Operand,
        grad_costs: Operand,
        grad: Operand,
        options: RnntOptions,
    ) -> None: ...

    def rnnt_align(
        self, inputs: RnntInputs, frames: Operand, posteriors: Operand, options: AlignOptions
    ) -> None: ...

    def joint_rnnt_loss(
        self, inputs: JointInputs, costs: Operand, gradients: JointGradients, options: JointOptions
    ) -> None: ...

    def joint_rnnt_loss_forward(
        self, inputs: JointInputs, costs: Operand, lattice: Operand, options: JointOptions
    ) -> None: ...

    def joint_rnnt_loss_backward(
        self,
        inputs: JointInputs,
        lattice: Operand,
        grad_costs: Operand,
        gradients: JointGradients,
        options: JointOptions,
    ) -> None: ...

    def joint_rnnt_align(
        self, inputs: JointInputs, results: AlignmentResults, options: JointAlignOptions
    ) -> None: ...

    def lattice_loss(
        self, inputs: LatticeInputs, costs: Operand, grad: Operand | None, options: LatticeOptions
    ) -> None: ...
