"""Each operator's call, written once for arrays, tensors and fake tensors: choose the back end,
allocate the results, and have the back end fill them.

Every public method here is also a PyTorch operator, whose schema is read off its signature.
"""

import math
from abc import ABC, abstractmethod
from itertools import compress
from typing import Any, TypeAlias

from wavetile._backends.choice import Placement, choose_backend
from wavetile._declarations import (
    AlignOptions,
    Float32,
    Floats,
    JointAlignOptions,
    JointInputs,
    JointOptions,
    LatticeInputs,
    LatticeOptions,
    LossInputs,
    MatmulOptions,
    RnntInputs,
    RnntOptions,
    Written,
    duration_count,
)
from wavetile._native import RNNT_LATTICE_WIDTH, SIZE_LIMIT_BITS, ArgumentError

Shape: TypeAlias = tuple[int, ...]


class Calls(ABC):
    """A framework supplies the attributes and the abstract methods.

    Results are allocated before the arguments are checked. So an argument that has no shape, or one
    of the wrong rank, gets a result that costs no memory, and the back end then refuses it.
    """

    _placement: Placement
    _tensor_type: type[Any]
    _float32: Any
    _int32: Any

    @property
    def are_fake(self) -> bool:
        return self._placement.are_fake

    @abstractmethod
    def _empty_like(self, model: Any) -> Any: ...

    @abstractmethod
    def _empty(self, model: Any, shape: Shape, dtype: Any) -> Any:
        """On the device of `model`."""

    def _new_result(self, operator: str, model: Any, shape: Shape, dtype: Any) -> Any:
        """For a result that may be far larger than any input."""
        try:
            return self._empty(model, shape, dtype)
        except (MemoryError, RuntimeError, ValueError):
            if math.prod(shape) <= 2**SIZE_LIMIT_BITS:
                raise
        raise ArgumentError(
            f"{operator}: the result would have shape {list(shape)}; "
            f"it must hold at most 2^{SIZE_LIMIT_BITS} elements"
        )

    def _product_dtype(self, a: Floats, out_dtype: object) -> Any:
        if out_dtype is None or self._float32 == out_dtype:
            return self._float32
        if a.dtype != out_dtype:
            raise ArgumentError(
                f"matmul: out_dtype is {out_dtype}; it must be {self._float32} or the type of a, "
                f"which is {a.dtype}"
            )
        return a.dtype

    def _new_product(self, a: Floats, b: Floats, options: MatmulOptions) -> Any:
        left: Shape = a.shape
        right: Shape = getattr(b, "shape", ())
        fit = len(left) >= 2 and len(right) == 2 and left[-1] == right[0]
        shape = (*left[:-1], right[1]) if fit else (0,)
        return self._new_result("matmul", a, shape, self._product_dtype(a, options.out_dtype))

    def _new_loss(self, inputs: LossInputs, reduction: object) -> Any:
        shape = getattr(inputs.logit_lengths, "shape", ())[:1] if str(reduction) == "none" else ()
        return self._empty(inputs[0], shape, self._float32)

    def asin_grad(self, y: Floats, dy: Floats, backend: str | None) -> Floats:
        out = self._empty_like(y)
        choose_backend("asin_grad", self._placement, backend).asin_grad(y, dy, out)
        return out

    def asin_grad_out(self, y: Floats, dy: Floats, out: Written, backend: str | None) -> None:
        choose_backend("asin_grad", self._placement, backend).asin_grad(y, dy, out)

    def sigmoid(self, x: Floats, rounding: str, backend: str | None) -> Floats:
        result = self._empty_like(x)
        result[...] = x
        self.sigmoid_(result, rounding, backend)
        return result

    def sigmoid_(self, x: Written, rounding: str, backend: str | None) -> None:
        choose_backend("sigmoid_", self._placement, backend).sigmoid_(x, rounding)

    def matmul(self, a: Floats, b: Floats, bias: Floats | None, options: MatmulOptions) -> Floats:
        backend = choose_backend("matmul", self._placement, options.backend)
        out = self._new_product(a, b, options)
        backend.matmul(a, b, bias, out, None, options)
        return out

    def matmul_forward(
        self, a: Floats, b: Floats, bias: Floats | None, options: MatmulOptions
    ) -> tuple[Floats, Floats]:
        """Also returns the activation's slopes. They have no columns if there is no activation,
        or if finding them would take a second product."""
        backend = choose_backend("matmul", self._placement, options.backend)
        out, activation = self._new_product(a, b, options), options.activation
        if activation is not None and "matmul_with_slopes" in backend.capabilities:
            slopes = self._empty_like(out)
            backend.matmul(a, b, bias, out, slopes, options)
            return out, slopes
        backend.matmul(a, b, bias, out, None, options)
        # These two activations keep the sign of their argument, which is all that their slopes
        # depend on. A result that rounds to 0 counts as 0, as it does in PyTorch.
        alpha = options.alpha if activation == "leaky_relu" else 0
        if activation in ("relu", "leaky_relu") and alpha >= 0:
            return out, self._empty_like(out).fill_(alpha).masked_fill_(out > 0, 1)
        return out, self._empty(out, (*out.shape[:-1], 0), out.dtype)

    def matmul_out(
        self, a: Floats, b: Floats, bias: Floats | None, out: Written, options: MatmulOptions
    ) -> None:
        backend = choose_backend("matmul", self._placement, options.backend)
        if options.out_dtype is not None and isinstance(out, self._tensor_type):
            dtype = self._product_dtype(a, options.out_dtype)
            if out.dtype != dtype:
                raise ArgumentError(
                    f"matmul: out has dtype {out.dtype}; it must be out_dtype, which is {dtype}"
                )
        backend.matmul(a, b, bias, out, None, options)

    def rnnt_loss(self, inputs: RnntInputs, options: RnntOptions) -> Float32:
        return self.rnnt_loss_and_grad_out(inputs, None, options)

    def rnnt_loss_and_grad(
        self, inputs: RnntInputs, options: RnntOptions
    ) -> tuple[Float32, Floats]:
        grad = self._empty_like(inputs.logits)
        return self.rnnt_loss_and_grad_out(inputs, grad, options), grad

    def rnnt_loss_and_grad_out(
        self, inputs: RnntInputs, out: Written, options: RnntOptions
    ) -> Float32:
        backend = choose_backend("rnnt_loss", self._placement, options.backend, options.durations)
        loss = self._new_loss(inputs, options.reduction)
        backend.rnnt_loss(inputs, loss, out, options)
        return loss

    def rnnt_forward(self, inputs: RnntInputs, options: RnntOptions) -> tuple[Float32, Float32]:
        """The loss, and the lattice for `rnnt_backward`."""
        backend = choose_backend("rnnt_loss", self._placement, options.backend, options.durations)
        loss = self._new_loss(inputs, options.reduction)
        shape = *inputs.logits.shape[:-1], RNNT_LATTICE_WIDTH + duration_count(options.durations)
        lattice = self._new_result("rnnt_loss", inputs.logits, shape, self._float32)
        backend.rnnt_loss_forward(inputs, loss, lattice, options)
        return loss, lattice

    def rnnt_backward(
        self, inputs: RnntInputs, lattice: Float32, grad_loss: Float32, options: RnntOptions
    ) -> Floats:
        backend = choose_backend("rnnt_loss", self._placement, options.backend, options.durations)
        grad = self._empty_like(inputs.logits)
        backend.rnnt_loss_backward(inputs, lattice, grad_loss, grad, options)
        return grad

    def rnnt_align(self, inputs: RnntInputs, options: AlignOptions) -> tuple[Any, Float32]:
        backend = choose_backend("rnnt_align", self._placement, options.backend, options.durations)
        shape = getattr(inputs.targets, "shape", ())
        frames = self._new_result("rnnt_align", inputs.logits, shape, self._int32)
        posteriors = self._new_result("rnnt_align", inputs.logits, shape, self._float32)
        backend.rnnt_align(inputs, frames, posteriors, options)
        return frames, posteriors

    def joint_rnnt_loss(self, inputs: JointInputs, options: JointOptions) -> Float32:
        backend = choose_backend(
            "joint_rnnt_loss", self._placement, options.backend, options.durations
        )
        loss = self._new_loss(inputs, options.reduction)
        backend.joint_rnnt_loss(inputs, loss, (None,) * 4, options)
        return loss

    def joint_rnnt_loss_and_grad(self, inputs: JointInputs, options: JointOptions) -> list[Floats]:
        """The loss, and then the gradients."""
        backend = choose_backend(
            "joint_rnnt_loss", self._placement, options.backend, options.durations
        )
        wanted = [isinstance(each, self._tensor_type) for each in inputs[:4]]
        loss = self._new_loss(inputs, options.reduction)
        found = [self._empty_like(inputs[i]) if wanted[i] else None for i in range(4)]
        backend.joint_rnnt_loss(inputs, loss, tuple(found), options)
        return [loss, *compress(found, wanted)]

    def joint_forward(self, inputs: JointInputs, options: JointOptions) -> tuple[Float32, Float32]:
        """The loss, and the lattice for `joint_gradients`."""
        backend = choose_backend(
            "joint_rnnt_loss", self._placement, options.backend, options.durations
        )
        loss = self._new_loss(inputs, options.reduction)
        encoder, predictor = inputs.encoder_out.shape, inputs.predictor_out.shape
        cells = (*encoder[:2], predictor[1]) if len(encoder) == len(predictor) == 3 else (0,)
        shape = *cells, RNNT_LATTICE_WIDTH + duration_count(options.durations)
        lattice = self._new_result("joint_rnnt_loss", inputs.encoder_out, shape, self._float32)
        backend.joint_rnnt_loss_forward(inputs, loss, lattice, options)
        return loss, lattice

    def joint_gradients(
        self,
        inputs: JointInputs,
        lattice: Float32,
        grad_loss: Float32,
        wanted: list[bool],
        options: JointOptions,
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """One that is not wanted is empty, since `is_grads_batched` takes only a fixed tuple."""
        backend = choose_backend(
            "joint_rnnt_loss", self._placement, options.backend, options.durations
        )
        found = [self._empty_like(inputs[i]) if wanted[i] else None for i in range(4)]
        backend.joint_rnnt_loss_backward(inputs, lattice, grad_loss, tuple(found), options)
        encoder_out, predictor_out, weight, bias = (
            self._empty(lattice, (0,), self._float32) if each is None else each for each in found
        )
        return encoder_out, predictor_out, weight, bias

    def joint_rnnt_align(
        self, inputs: JointInputs, options: JointAlignOptions
    ) -> tuple[Any, Any, Float32, Float32, Float32]:
        operator = "joint_rnnt_align"
        backend = choose_backend(operator, self._placement, options.backend, options.durations)
        shape = getattr(inputs.targets, "shape", ())
        starts, ends, log_probs, posteriors = (
            self._new_result(operator, inputs.encoder_out, shape, dtype)
            for dtype in (self._int32, self._int32, self._float32, self._float32)
        )
        results = starts, ends, log_probs, posteriors, self._new_loss(inputs, "none")
        backend.joint_rnnt_align(inputs, results, options)
        return results

    def lattice_loss(self, inputs: LatticeInputs, options: LatticeOptions) -> Float32:
        backend = choose_backend("lattice_loss", self._placement, options.backend)
        loss = self._new_loss(inputs, options.reduction)
        backend.lattice_loss(inputs, loss, None, options)
        return loss

    def lattice_forward(
        self, inputs: LatticeInputs, options: LatticeOptions
    ) -> tuple[Float32, Float32]:
        """The loss, and the gradient of its sum."""
        backend = choose_backend("lattice_loss", self._placement, options.backend)
        loss, grad = self._new_loss(inputs, options.reduction), self._empty_like(inputs.scores)
        backend.lattice_loss(inputs, loss, grad, options)
        return loss, grad
