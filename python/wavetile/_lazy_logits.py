"""A placeholder for a joint's [B, T, U + 1, V] tensors, which records what is done to them.

A joint's own code can run on it. Each operation that the fused loss can reproduce updates the
arguments that `joint_rnnt_loss` will get, and any other is refused by name. So hooks, adapters and
subclasses either count exactly or raise an error.
"""

from __future__ import annotations

import builtins
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partialmethod
from typing import Any, NoReturn, TypeAlias

import torch
from torch import Tensor

from wavetile._backends.modes import without_autocast
from wavetile._native import JOINER_ACTIVATIONS, ArgumentError

_Constant: TypeAlias = Tensor | float
_ALL = slice(None)
_WHAT_FUSES = (
    f"It takes a sum, an activation ({', '.join(JOINER_ACTIVATIONS)}), dropout and an affine "
    "output layer, in that order. For anything else, keep the logits: leave the model unpatched, "
    "or give them to rnnt_loss"
)


def refuse(caller: str, cause: str, way_round: str = _WHAT_FUSES) -> NoReturn:
    raise ArgumentError(f"{caller}: {cause}, which the fused loss cannot reproduce. {way_round}.")


def _wide_copy(tensor: Tensor) -> Tensor:
    """A copy, because FSDP frees a layer's parameters when the layer returns."""
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32), copy=True)


# It is a dataclass so that FSDP finds the tensors in it, and hooks their gradients.
@dataclass(eq=False, repr=False)
class LazyLogits:
    """`dropout(activation(encoder_out[b, t] + predictor_out[b, u])) @ weight.T + bias`.

    Except for `output_layer`, its public methods are a tensor's, or PyTorch's functions.
    """

    caller: str
    """The public function that a refusal names."""
    encoder_out: Tensor
    predictor_out: Tensor
    dtype: torch.dtype
    activation: str | None = None
    alpha: builtins.float = 0.01
    dropout_rate: builtins.float = 0.0
    weight: Tensor | None = None
    """None until something follows the activation. Then it and the bias are float32 or wider."""
    bias: Tensor | None = None
    product_dtype: torch.dtype | None = None
    """The type in which the joint would have multiplied by its output layer."""
    normalised_classes: int = 0
    """How many classes a log_softmax has been taken over. The fused loss normalises anyway."""
    hidden_identity: object = field(default_factory=object)
    """Shared by all that are affine in the same hidden values, with the same dropout mask."""
    is_recorded: bool = field(default_factory=torch.is_grad_enabled)
    """Whether autograd was on at each step."""
    has_slices: bool = False
    """Whether it is a slice or has one. Tensors would then share their memory, and these do not."""

    def output_layer(self) -> tuple[Tensor, Tensor]:
        """The weight and the bias, once the joint has finished."""
        if self.weight is None or self.bias is None:
            refuse(self.caller, "the joint does not end in an output layer")
        if torch.is_grad_enabled() and not self.is_recorded:
            refuse(
                self.caller,
                "the joint runs without autograd, as it does under reentrant checkpointing",
                "Do not checkpoint the joint, since it now stores no logits",
            )
        return self.weight, self.bias

    def _with(self, **changes: Any) -> LazyLogits:
        is_recorded = self.is_recorded and torch.is_grad_enabled()
        return replace(self, is_recorded=is_recorded, has_slices=False, **changes)

    def _become(self, other: LazyLogits) -> LazyLogits:
        """For an operation in place, whose caller may ignore the result."""
        if self.has_slices:
            self._refuse("a change in place, through a slice,")
        vars(self).update(vars(other))
        return self

    def _refuse(self, operation: str) -> NoReturn:
        stage = "the sum of the joint's inputs" if self.activation is None else "the hidden values"
        if self.product_dtype is not None:
            stage = "the log-probabilities" if self.normalised_classes else "the logits"
        refuse(self.caller, f"the model applies {operation} to {stage}")

    # How PyTorch and Python find the operations.

    @classmethod
    def __torch_function__(
        cls, function: Callable[..., Any], _types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        name, kwargs = function.__name__, dict(kwargs or {})
        first, *rest = args or [kwargs.pop("input", None)]
        if name in ("add", "mul") and not isinstance(first, cls):
            first, rest = rest[0], [first, *rest[1:]]
        elif name == "sub" and not isinstance(first, cls):
            name, first, rest = "__rsub__", rest[0], [first, *rest[1:]]
        elif name == "cat" and isinstance(first[0], cls):
            first, rest = first[0], [first[1:], *rest]
        if not isinstance(first, cls):
            given = [*args, *kwargs.values()]
            given += [each for group in given if isinstance(group, list | tuple) for each in group]
            next(each for each in given if isinstance(each, cls))._refuse(name)
        if not hasattr(cls, name):
            first._refuse(name)
        try:
            return getattr(first, name)(*rest, **kwargs)
        except TypeError:
            first._refuse(f"{name} with those arguments")

    def __getattr__(self, name: str) -> NoReturn:
        if not name.startswith("_") and hasattr(Tensor, name):
            self._refuse(name)
        raise AttributeError(name)

    def __setattr__(self, name: str, value: object) -> None:
        if name != "dtype" and hasattr(Tensor, name):
            self._refuse(f"an assignment of {name}")
        super().__setattr__(name, value)

    def _refuse_operator(self, *_: Any) -> NoReturn:
        self._refuse("a comparison, a power, a reciprocal or an assignment")

    __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = _refuse_operator
    __pow__ = __rtruediv__ = __setitem__ = _refuse_operator
    __hash__ = object.__hash__

    # Shape, type and device.

    @property
    def shape(self) -> torch.Size:
        batch, frames, width = self.encoder_out.shape
        classes = width if self.weight is None else self.weight.size(0)
        return torch.Size((batch, frames, self.predictor_out.size(1), classes))

    @property
    def ndim(self) -> int:
        return 4

    @property
    def device(self) -> torch.device:
        return self.encoder_out.device

    @property
    def is_cuda(self) -> bool:
        return self.encoder_out.is_cuda

    def dim(self) -> int:
        return self.ndim

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def numel(self) -> int:
        return self.shape.numel()

    def contiguous(self) -> LazyLogits:
        return self

    def clone(self) -> LazyLogits:
        return self._with()

    def squeeze(self, dim: int) -> LazyLogits:
        """Transformers squeezes the labels' axis, which is longer than 1 except in decoding."""
        return self if dim == 2 else self._refuse("squeeze")

    def to(self, *args: Any, **kwargs: Any) -> LazyLogits:
        like = torch.empty(0, dtype=self.dtype, device=self.device).to(*args, **kwargs)
        if like.device != self.device or not like.is_floating_point():
            self._refuse(f"a move to {like.device} as {like.dtype}")
        return self if like.dtype == self.dtype else self._with(dtype=like.dtype)

    def type_as(self, other: Tensor | LazyLogits) -> LazyLogits:
        return self.to(other.dtype)

    def __getitem__(self, index: Any) -> LazyLogits:
        """It takes a range of the frames, of the labels' positions, or of the classes."""
        parts = list(index) if isinstance(index, tuple) else [index]
        if parts and parts[0] is ...:
            parts[:1] = [_ALL] * (5 - len(parts))
        if not all(isinstance(each, slice) for each in parts) or parts[0] != _ALL:
            self._refuse("indexing")
        _, frames, positions, classes = parts + [_ALL] * (4 - len(parts))
        result = self._with()
        self.has_slices = result.has_slices = True
        if classes != _ALL:
            # Some of the log-probabilities are as good as their logits, to a loss that normalises.
            weight, bias = self._with(normalised_classes=0)._affine("a slice")
            result.weight, result.bias = weight[classes], bias[classes]
        if (frames, positions) != (_ALL, _ALL):
            result.encoder_out = self.encoder_out[:, frames]
            result.predictor_out = self.predictor_out[:, positions]
            result.hidden_identity = object()
        return result

    def narrow(self, dim: int, start: int, length: int) -> LazyLogits:
        start %= self.shape[dim]
        return self[(_ALL,) * (dim % 4) + (slice(start, start + int(length)),)]

    # The activation and the dropout.

    def _hidden(self, operation: str, inplace: bool, **changes: Any) -> LazyLogits:
        if self.weight is not None:
            if self.activation is not None or self.dropout_rate or self.normalised_classes:
                self._refuse(operation)
            # So far it is affine in the sum, and so distributes over the two terms.
            with without_autocast(self.device.type):
                encoder_out, predictor_out = (
                    torch.nn.functional.linear(term.to(self.weight.dtype), self.weight, bias)
                    for term, bias in ((self.encoder_out, self.bias), (self.predictor_out, None))
                )
            changes |= {"encoder_out": encoder_out, "predictor_out": predictor_out}
            changes |= {"weight": None, "bias": None, "product_dtype": None}
        result = self._with(hidden_identity=object(), **changes)
        return self._become(result) if inplace else result

    def _activated(self, name: str, inplace: bool = False, **changes: Any) -> LazyLogits:
        if self.activation is not None or self.dropout_rate:
            self._refuse(name)
        return self._hidden(name, inplace, activation=name, **changes)

    def relu(self, inplace: bool = False) -> LazyLogits:
        return self._activated("relu", inplace)

    def leaky_relu(
        self, negative_slope: builtins.float = 0.01, inplace: bool = False
    ) -> LazyLogits:
        return self._activated("leaky_relu", inplace, alpha=negative_slope)

    def tanh(self) -> LazyLogits:
        return self._activated("tanh")

    def sigmoid(self) -> LazyLogits:
        return self._activated("sigmoid")

    def silu(self, inplace: bool = False) -> LazyLogits:
        return self._activated("silu", inplace)

    def gelu(self, approximate: str = "none") -> LazyLogits:
        return self._activated("gelu") if approximate == "none" else self._refuse("gelu by tanh")

    def dropout(
        self, p: builtins.float = 0.5, training: bool = True, inplace: bool = False
    ) -> LazyLogits:
        if not training or p == 0:
            return self
        return self._hidden("dropout", inplace, dropout_rate=p + self.dropout_rate * (1 - p))

    # The output layer.

    def _affine(self, operation: str) -> tuple[Tensor, Tensor]:
        """The weight and the bias so far, for an operation that will change them."""
        if self.normalised_classes:
            self._refuse(operation)
        if self.weight is None or self.bias is None:
            identity = torch.eye(self.shape[-1], dtype=torch.float32, device=self.device)
            return identity, identity.new_zeros(len(identity))
        return self.weight, self.bias

    def _per_class(self, operation: str, constant: _Constant) -> Tensor:
        """One number for each class, or one for all."""
        if isinstance(constant, int | float):
            return torch.full((1,), constant, dtype=torch.float32, device=self.device)
        if not isinstance(constant, Tensor) or constant.shape[:-1].numel() != 1:
            self._refuse(f"{operation} with a value that differs from cell to cell")
        return _wide_copy(constant).reshape(-1).to(self.device)

    def _require_same_hidden(self, operation: str, other: object) -> LazyLogits:
        if not isinstance(other, LazyLogits):
            self._refuse(operation)
        if other.dropout_rate != self.dropout_rate:
            refuse(
                self.caller,
                "the output layer has dropout inside it, such as LoRA's",
                "Set lora_dropout to 0, or leave that layer out of the adapter",
            )
        if other.hidden_identity is not self.hidden_identity:
            self._refuse(f"{operation} with a second branch")
        return other

    def linear(self, weight: Tensor, bias: Tensor | None = None) -> LazyLogits:
        device = self.device.type
        is_cast = torch.is_autocast_enabled(device) and weight.dtype != torch.float64
        dtype = torch.get_autocast_dtype(device) if is_cast else weight.dtype
        weight = _wide_copy(weight)
        bias = weight.new_zeros(len(weight)) if bias is None else _wide_copy(bias)
        if self.weight is not None:
            earlier_weight, earlier_bias = self._affine("linear")
            with without_autocast(device):
                weight, bias = weight @ earlier_weight, weight @ earlier_bias + bias
        product_dtype = self.product_dtype or dtype
        return self._with(weight=weight, bias=bias, dtype=dtype, product_dtype=product_dtype)

    def matmul(self, other: Tensor) -> LazyLogits:
        is_matrix = isinstance(other, Tensor) and other.dim() == 2
        return self.linear(other.T) if is_matrix else self._refuse("matmul with a batch")

    def add(self, other: LazyLogits | _Constant) -> LazyLogits:
        weight, bias = self._affine("add")
        if not isinstance(other, LazyLogits):
            return self._with(weight=weight, bias=bias + self._per_class("add", other))
        other_weight, other_bias = self._require_same_hidden("add", other)._affine("add")
        result = self._with(weight=weight + other_weight, bias=bias + other_bias)
        result.is_recorded &= other.is_recorded
        return result

    def mul(self, other: LazyLogits | _Constant) -> LazyLogits:
        if isinstance(other, LazyLogits):
            return self._spelt_out_silu(other)
        (weight, bias), scales = self._affine("mul"), self._per_class("mul", other)
        return self._with(weight=weight * scales[:, None], bias=bias * scales)

    def _spelt_out_silu(self, other: LazyLogits) -> LazyLogits:
        """`x * sigmoid(x)`, as FunASR's and WeNet's swish has it."""
        if not (
            {self.activation, other.activation} == {None, "sigmoid"}
            and self.encoder_out is other.encoder_out
            and self.predictor_out is other.predictor_out
            and all(each.weight is None and not each.dropout_rate for each in (self, other))
        ):
            self._refuse("mul with a second branch")
        return self._with(activation="silu", hidden_identity=object())

    def neg(self) -> LazyLogits:
        return self.mul(-1)

    def __rsub__(self, other: _Constant) -> LazyLogits:
        return self.neg().add(other)

    def sub(self, other: LazyLogits | _Constant) -> LazyLogits:
        return self.add(other * -1)

    def div(self, other: _Constant) -> LazyLogits:
        return self.mul(1 / self._per_class("div", other))

    def cat(self, others: Sequence[object], dim: int = 0) -> LazyLogits:
        if dim not in (-1, 3):
            self._refuse("cat")
        parts = [self, *(self._require_same_hidden("cat", each) for each in others)]
        weights, biases = zip(*(each._affine("cat") for each in parts), strict=True)
        result = self._with(weight=torch.cat(weights), bias=torch.cat(biases))
        result.is_recorded &= all(each.is_recorded for each in parts)
        return result

    def log_softmax(self, dim: int, dtype: Any = None, _stacklevel: int = 0) -> LazyLogits:
        if dim not in (-1, 3) or self.weight is None:
            self._refuse("log_softmax")
        return self._with(normalised_classes=self.shape[-1], dtype=dtype or self.dtype)

    def float(self) -> LazyLogits:
        return self.to(torch.float32)

    def _in_place(self, operation: Callable[..., LazyLogits], other: object) -> LazyLogits:
        return self._become(operation(self, other))

    __add__ = __radd__ = add
    __mul__ = __rmul__ = mul
    __sub__, __truediv__, __matmul__, __neg__ = sub, div, matmul, neg
    __iadd__, __isub__ = partialmethod(_in_place, add), partialmethod(_in_place, sub)
    __imul__, __itruediv__ = partialmethod(_in_place, mul), partialmethod(_in_place, div)
