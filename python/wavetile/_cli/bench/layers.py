"""matmul as a linear layer, and what it is compared with.

Every contender adds the bias, activates, and returns a new result. The peers run in the factors'
type, and also on float32 factors that were converted beforehand.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import wavetile as wt
from wavetile import _native
from wavetile._cli import samples
from wavetile._cli.bench.contenders import aligned, as_operand, as_words, ours
from wavetile._cli.timing import Contender
from wavetile._frameworks import NumpyArray
from wavetile._reference import DType

_ALPHA = 0.001
# With more rows, PyTorch's float16 product takes minutes on processors that lack the type.
_MOST_FLOAT16_ROWS = 8
# The activations that PyTorch can have oneDNN fuse: its name for each, the scalars and the method.
_FUSED: dict[str | None, tuple[str, list[float], str]] = {
    None: ("none", [], ""),
    "relu": ("relu", [], ""),
    "leaky_relu": ("leaky_relu", [_ALPHA], ""),
    "gelu": ("gelu", [], "none"),
}
# NumPy has no erf, so it is no peer for "gelu".
_IN_NUMPY: dict[str | None, Callable[[NumpyArray], object]] = {
    "relu": lambda x: np.maximum(x, 0, out=x),
    "leaky_relu": lambda x: np.maximum(x, _ALPHA * x, out=x),
    "abs": lambda x: np.abs(x, out=x),
    "sinh": lambda x: np.sinh(x, out=x),
}


def multiply_adds(count: int, is_bfloat16: bool = False) -> Callable[[], None]:
    return partial(_native.probe_multiply_add, count, is_bfloat16)


@dataclass(frozen=True)
class Layer:
    torch: Any
    """The module, or None."""
    shape: tuple[int, ...]
    dtype: DType
    activation: Any
    is_transposed: bool

    def _arrays(self) -> tuple[NumpyArray, NumpyArray, NumpyArray]:
        m, k, n = self.shape
        a, b, bias = samples.matmul_inputs(m, k, n, self.dtype)
        b = aligned(b.T).T if self.is_transposed else aligned(b)
        return aligned(a), b, bias.astype(self.dtype)

    def _ours(self, a: Any, b: Any, bias: Any) -> Any:
        return wt.matmul(a, b, bias, activation=self.activation, alpha=_ALPHA, out_dtype=a.dtype)

    def _activate(self, x: Any) -> Any:
        functional = self.torch.nn.functional
        by_name = {
            "relu": functional.relu_,
            "leaky_relu": partial(functional.leaky_relu_, negative_slope=_ALPHA),
            "gelu": functional.gelu,
            "abs": self.torch.abs_,
            "sinh": self.torch.sinh_,
        }
        return x if self.activation is None else by_name[self.activation](x)

    def _linear(self, a: Any, b: Any, bias: Any) -> Any:
        return self._activate(self.torch.nn.functional.linear(a, b.T, bias))

    def _onednn(self, a: Any, b: Any, bias: Any) -> Any:
        linear = partial(self.torch.ops.mkldnn._linear_pointwise, a, b.T, bias)
        if self.activation in _FUSED:
            return linear(*_FUSED[self.activation])
        return self._activate(linear(*_FUSED[None]))

    def _types(self, operands: list[Any]) -> dict[str, list[Any]]:
        """PyTorch's operands, by what they add to a peer's name."""
        if self.dtype == np.float32:
            return {"": operands}
        ready = {" float32": [each.detach().float() for each in operands]}
        is_hopeless = self.dtype == np.float16 and self.shape[0] > _MOST_FLOAT16_ROWS
        return ready if is_hopeless else {"": operands, **ready}

    def _peak(self, products: int) -> Contender:
        m, k, n = self.shape
        is_bfloat16 = self.dtype.name == "bfloat16"
        return Contender("FMA peak", "limit", multiply_adds(products * m * k * n, is_bfloat16))

    def forward(self) -> list[Contender]:
        arrays = self._arrays()
        operands = [as_operand(self.torch, array) for array in arrays]
        a, b, bias = (array.astype(np.float32, copy=False) for array in arrays)

        def in_numpy() -> None:
            sums = a @ b
            sums += bias
            _IN_NUMPY.get(self.activation, id)(sums)

        found = [
            ours(partial(self._ours, *operands)),
            self._peak(1),
            Contender("memory", "limit", partial(_native.probe_read, as_words(arrays[1]))),
        ]
        if self.activation is None or self.activation in _IN_NUMPY:
            name = "NumPy" if self.dtype == np.float32 else "NumPy float32"
            found.append(Contender(name, "peer", in_numpy))
        for suffix, given in self._types(operands).items() if self.torch else ():
            found.append(Contender(f"F.linear{suffix}", "peer", partial(self._linear, *given)))
            if self._has_onednn(given[0].dtype):
                found.append(Contender(f"oneDNN{suffix}", "peer", partial(self._onednn, *given)))
        return found

    def _has_onednn(self, dtype: Any) -> bool:
        torch = self.torch
        if not torch.backends.mkldnn.is_available():
            return False
        asks = {
            torch.float16: "_is_mkldnn_fp16_supported",
            torch.bfloat16: "_is_mkldnn_bf16_supported",
        }
        return dtype not in asks or bool(getattr(torch.ops.mkldnn, asks[dtype])())

    def training(self) -> list[Contender]:
        """Forward and backward, to the gradients of the input, the weight and the bias."""
        torch = self.torch

        def step(layer: Any, given: list[Any]) -> Callable[[], object]:
            leaves = [each.detach().requires_grad_() for each in given]
            upstream = torch.randn(self.shape[0], self.shape[2]).to(given[0].dtype)
            return lambda: torch.autograd.grad(layer(*leaves), leaves, upstream)

        operands = [as_operand(torch, array) for array in self._arrays()]
        peers = (
            Contender(f"F.linear{suffix}", "peer", step(self._linear, given))
            for suffix, given in self._types(operands).items()
        )
        return [ours(step(self._ours, operands)), self._peak(3), *peers]
