"""The back ends that are written in C++: cpu, cuda, ascend and ascend-sim."""

from wavetile import _native
from wavetile._backends.protocol import Operand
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


class NativeBackend:
    """Each method leads through python/bindings/operators.cpp to its namesake in src/ops."""

    def __init__(self, backend_id: _native.BackendId) -> None:
        self.id = backend_id
        self.name = _native.name_of(backend_id)
        self.capabilities = frozenset(_native.capabilities_of(backend_id))

    def asin_grad(self, y: Operand, dy: Operand, out: Operand) -> None:
        _native.asin_grad(self.id, y, dy, out)

    def sigmoid_(self, x: Operand, rounding: str) -> None:
        _native.sigmoid_(self.id, x, rounding)

    def matmul(
        self,
        a: Operand,
        b: Operand,
        bias: Operand | None,
        out: Operand,
        slopes: Operand | None,
        options: MatmulOptions,
    ) -> None:
        _native.matmul(self.id, a, b, bias, out, slopes, options)

    def rnnt_loss(
        self, inputs: RnntInputs, costs: Operand, grad: Operand | None, options: RnntOptions
    ) -> None:
        _native.rnnt_loss(self.id, inputs, costs, grad, options)

    def rnnt_loss_forward(
        self, inputs: RnntInputs, costs: Operand, lattice: Operand, options: RnntOptions
    ) -> None:
        _native.rnnt_loss_forward(self.id, inputs, costs, lattice, options)

    def rnnt_loss_backward(
        self,
        inputs: RnntInputs,
        lattice: Operand,
        grad_costs: Operand,
        grad: Operand,
        options: RnntOptions,
    ) -> None:
        _native.rnnt_loss_backward(self.id, inputs, lattice, grad_costs, grad, options)

    def rnnt_align(
        self, inputs: RnntInputs, frames: Operand, posteriors: Operand, options: AlignOptions
    ) -> None:
        _native.rnnt_align(self.id, inputs, frames, posteriors, options)

    def joint_rnnt_loss(
        self, inputs: JointInputs, costs: Operand, gradients: JointGradients, options: JointOptions
    ) -> None:
        _native.joint_rnnt_loss(self.id, inputs, costs, gradients, options)

    def joint_rnnt_loss_forward(
        self, inputs: JointInputs, costs: Operand, lattice: Operand, options: JointOptions
    ) -> None:
        _native.joint_rnnt_loss_forward(self.id, inputs, costs, lattice, options)

    def joint_rnnt_loss_backward(
        self,
        inputs: JointInputs,
        lattice: Operand,
        grad_costs: Operand,
        gradients: JointGradients,
        options: JointOptions,
    ) -> None:
        _native.joint_rnnt_loss_backward(self.id, inputs, lattice, grad_costs, gradients, options)

    def joint_rnnt_align(
        self, inputs: JointInputs, results: AlignmentResults, options: JointAlignOptions
    ) -> None:
        _native.joint_rnnt_align(self.id, inputs, results, options)

    def lattice_loss(
        self, inputs: LatticeInputs, costs: Operand, grad: Operand | None, options: LatticeOptions
    ) -> None:
        _native.lattice_loss(self.id, inputs, costs, grad, options)


CPU = NativeBackend(_native.BackendId.cpu)
