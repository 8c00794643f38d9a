"""Each call into C++, written once for arrays, tensors and fake tensors: allocate, then call.

Every public method here is also a PyTorch operator, whose schema is read off its signature.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import compress
from typing import Any, TypeAlias

from wavetile import _native
from wavetile._declarations import (
    AlignOptions,
    Float32,
    Floats,
    Integers,
    JointInputs,
    JointOptions,
    LatticeInputs,
    LatticeOptions,
    LossInputs,
    MatmulOptions,
    RnntInputs,
    RnntOptions,
    Written,
)

Shape: TypeAlias = tuple[int, ...]
_MATMUL_DEFAULTS = MatmulOptions()


def _shape_of(tensor: object) -> Shape:
    """What has none is refused by C++, as is a shape of the wrong rank."""
    return getattr(tensor, "shape", ())


def _product_shape(a: Shape, b: Shape) -> Shape:
    """Factors that will be refused get one that costs no memory."""
    return (*a[:-1], b[1]) if len(a) >= 2 and len(b) == 2 and a[-1] == b[0] else (0,)


def _joint_cells(encoder_out: Shape, predictor_out: Shape) -> Shape:
    """Likewise."""
    have_rank = len(encoder_out) == len(predictor_out) == 3
    return (*encoder_out[:2], predictor_out[1]) if have_rank else (0,)


def lattice_width(durations: Integers | None) -> int:
    """The floats that a forward pass keeps for each cell."""
    return _native.RNNT_LATTICE_WIDTH + (0 if durations is None else len(durations))


class Calls(ABC):
    """A framework supplies the attributes and the abstract methods."""

    _tensor_type: type[Any]
    _float32: Any
    _int32: Any

    def __init__(self) -> None:
        self._native = _native

    @abstractmethod
    def _empty_like(self, model: Any) -> Any: ...

    @abstractmethod
    def _empty(self, model: Any, shape: Shape, dtype: Any) -> Any:
        """On the device of `model`."""

    def _result(self, operator: str, model: Any, shape: Shape, dtype: Any) -> Any:
        try:
            return self._empty(model, shape, dtype)
        except (MemoryError, RuntimeError, ValueError):
            if math.prod(shape) <= 2**_native.SIZE_LIMIT_BITS:
                raise
        raise _native.ArgumentError(
            f"{operator}: the result would have shape {list(shape)}; "
            f"it must hold at most 2^{_native.SIZE_LIMIT_BITS} elements"
        )

    def _product_dtype(self, a: Floats, out_dtype: object) -> Any:
        if out_dtype is None or self._float32 == out_dtype:
            return self._float32
        if a.dtype != out_dtype:
            raise _native.ArgumentError(
                f"matmul: out_dtype is {out_dtype}; it must be {self._float32} or the type of a, "
                f"which is {a.dtype}"
            )
        return a.dtype

    def _product(self, a: Floats, b: Floats, options: MatmulOptions) -> Any:
        dtype = self._product_dtype(a, options.out_dtype)
        return self._result("matmul", a, _product_shape(a.shape, _shape_of(b)), dtype)

    def _loss(
        self, inputs: LossInputs, options: RnntOptions | JointOptions | LatticeOptions
    ) -> Any:
        shape = _shape_of(inputs.logit_lengths)[:1] if str(options.reduction) == "none" else ()
        return self._empty(inputs[0], shape, self._float32)

    def _lattice(self, operator: str, model: Any, cells: Shape, durations: Integers | None) -> Any:
        return self._result(operator, model, (*cells, lattice_width(durations)), self._float32)

    def _gradients(self, inputs: JointInputs, wanted: Sequence[bool]) -> tuple[Any, ...]:
        return tuple(self._empty_like(inputs[i]) if wanted[i] else None for i in range(4))

    def asin_grad(self, y: Floats, dy: Floats, backend: str | None = None) -> Floats:
        out = self._empty_like(y)
        self._native.asin_grad(y, dy, out, backend)
        return out

    def asin_grad_out(
        self, y: Floats, dy: Floats, out: Written, backend: str | None = None
    ) -> None:
        self._native.asin_grad(y, dy, out, backend)

    def sigmoid(self, x: Floats, rounding: str = "trunc", backend: str | None = None) -> Floats:
        result = self._empty_like(x)
        result[...] = x
        self.sigmoid_(result, rounding, backend)
        return result

    def sigmoid_(self, x: Written, rounding: str = "trunc", backend: str | None = None) -> None:
        self._native.sigmoid_(x, rounding, backend)

    def matmul(
        self,
        a: Floats,
        b: Floats,
        bias: Floats | None = None,
        options: MatmulOptions = _MATMUL_DEFAULTS,
    ) -> Floats:
        out = self._product(a, b, options)
        self._native.matmul(a, b, bias, out, None, options)
        return out

    def matmul_forward(
        self, a: Floats, b: Floats, bias: Floats | None, options: MatmulOptions
    ) -> tuple[Floats, Floats]:
        """Also returns the activation's slopes. They have no columns if there is no activation,
        or if finding them would take a second product."""
        out = self._product(a, b, options)
        activation, backend = options.activation, options.backend
        is_ascend = a.device.type == "npu" if backend is None else backend.startswith("ascend")
        if activation is not None and not is_ascend:
            slopes = self._empty_like(out)
            self._native.matmul(a, b, bias, out, slopes, options)
            return out, slopes
        self._native.matmul(a, b, bias, out, None, options)
        # Ascend's kernel has one result, but these two leave the sum's sign in it. A sum that
        # rounds to 0 counts as 0, as it does in PyTorch.
        alpha = options.alpha if activation == "leaky_relu" else 0
        if activation in ("relu", "leaky_relu") and alpha >= 0:
            return out, self._empty_like(out).fill_(alpha).masked_fill_(out > 0, 1)
        return out, self._empty(out, (*out.shape[:-1], 0), out.dtype)

    def matmul_out(
        self, a: Floats, b: Floats, bias: Floats | None, out: Written, options: MatmulOptions
    ) -> None:
        if options.out_dtype is not None and isinstance(out, self._tensor_type):
            dtype = self._product_dtype(a, options.out_dtype)
            if out.dtype != dtype:
                raise _native.ArgumentError(
                    f"matmul: out has dtype {out.dtype}; it must be out_dtype, which is {dtype}"
                )
        self._native.matmul(a, b, bias, out, None, options)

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
        loss = self._loss(inputs, options)
        self._native.rnnt_loss(inputs, loss, out, options)
        return loss

    def rnnt_forward(self, inputs: RnntInputs, options: RnntOptions) -> tuple[Float32, Float32]:
        loss = self._loss(inputs, options)
        lattice = self._lattice(
            "rnnt_loss", inputs.logits, inputs.logits.shape[:-1], options.durations
        )
        self._native.rnnt_forward(inputs, loss, lattice, options)
        return loss, lattice

    def rnnt_backward(
        self, inputs: RnntInputs, lattice: Float32, grad_loss: Float32, options: RnntOptions
    ) -> Floats:
        grad = self._empty_like(inputs.logits)
        self._native.rnnt_backward(inputs, lattice, grad_loss, grad, options)
        return grad

    def rnnt_align(self, inputs: RnntInputs, options: AlignOptions) -> tuple[Any, Float32]:
        frames, posteriors = (
            self._result("rnnt_align", inputs.logits, _shape_of(inputs.targets), dtype)
            for dtype in (self._int32, self._float32)
        )
        self._native.rnnt_align(inputs, frames, posteriors, options)
        return frames, posteriors

    def joint_rnnt_loss(self, inputs: JointInputs, options: JointOptions) -> Float32:
        loss = self._loss(inputs, options)
        self._native.joint_loss(inputs, loss, (None,) * 4, options)
        return loss

    def joint_rnnt_loss_and_grad(self, inputs: JointInputs, options: JointOptions) -> list[Floats]:
        """The loss, and then the gradients."""
        wanted = [isinstance(each, self._tensor_type) for each in inputs[:4]]
        loss, found = self._loss(inputs, options), self._gradients(inputs, wanted)
        self._native.joint_loss(inputs, loss, found, options)
        return [loss, *compress(found, wanted)]

    def joint_forward(self, inputs: JointInputs, options: JointOptions) -> tuple[Float32, Float32]:
        loss = self._loss(inputs, options)
        cells = _joint_cells(inputs.encoder_out.shape, inputs.predictor_out.shape)
        lattice = self._lattice("joint_rnnt_loss", inputs.encoder_out, cells, options.durations)
        self._native.joint_forward(inputs, loss, lattice, options)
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
        found = self._gradients(inputs, wanted)
        self._native.joint_backward(inputs, lattice, grad_loss, found, options)
        encoder_out, predictor_out, weight, bias = (
            self._empty(lattice, (0,), self._float32) if each is None else each for each in found
        )
        return encoder_out, predictor_out, weight, bias

    def joint_backward(
        self,
        inputs: JointInputs,
        lattice: Float32,
        grad_loss: Float32,
        wanted: list[bool],
        options: JointOptions,
    ) -> list[Floats]:
        """Only the wanted ones. Programs that the first release exported may call it."""
        found = self.joint_gradients(inputs, lattice, grad_loss, wanted, options)
        return list(compress(found, wanted))

    def lattice_loss(self, inputs: LatticeInputs, options: LatticeOptions) -> Float32:
        loss = self._loss(inputs, options)
        self._native.lattice_loss(inputs, loss, None, options)
        return loss

    def lattice_forward(
        self, inputs: LatticeInputs, options: LatticeOptions
    ) -> tuple[Float32, Float32]:
        """The loss, and the gradient of its sum."""
        loss, grad = self._loss(inputs, options), self._empty_like(inputs.scores)
        self._native.lattice_loss(inputs, loss, grad, options)
        return loss, grad

    lattice_loss_and_grad = lattice_forward
