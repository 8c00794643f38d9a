from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wavetile._runtime import Info

# A NumPy array, or a tensor. `threads` is 0 for the default.
_Operand: TypeAlias = object
_RnntTensors: TypeAlias = tuple[_Operand, ...]
_RnntSettings: TypeAlias = tuple[int, float, str, bool, float, float, bool, str]
_JointSettings: TypeAlias = tuple[
    int, str, str | None, float | None, float, float, float, bool, str
]

VERSION: str
RNNT_LATTICE_WIDTH: int

class ArgumentError(ValueError, RuntimeError): ...

def are_in_host_memory(tensors: tuple[object, ...], /) -> bool: ...
def asin_grad(y: _Operand, dy: _Operand, out: _Operand, backend: str, threads: int, /) -> None: ...
def sigmoid_(x: _Operand, rounding: str, backend: str, threads: int, /) -> None: ...
def matmul(
    a: _Operand,
    b: _Operand,
    bias: _Operand | None,
    out: _Operand,
    activation: str | None,
    alpha: float,
    backend: str,
    threads: int,
) -> None: ...
def rnnt_loss(
    tensors: _RnntTensors,
    costs: _Operand,
    grad: _Operand | None,
    settings: _RnntSettings,
    threads: int,
) -> None: ...
def rnnt_forward(
    tensors: _RnntTensors,
    costs: _Operand,
    lattice: _Operand,
    settings: _RnntSettings,
    threads: int,
    /,
) -> None: ...
def rnnt_backward(
    tensors: _RnntTensors,
    lattice: _Operand,
    grad_costs: _Operand,
    grad: _Operand,
    settings: _RnntSettings,
    threads: int,
    /,
) -> None: ...
def rnnt_align(
    tensors: _RnntTensors,
    frames: _Operand,
    posteriors: _Operand,
    settings: tuple[int, bool, bool, str],
    threads: int,
    /,
) -> None: ...
def joint_loss(
    tensors: _RnntTensors,
    costs: _Operand,
    gradients: tuple[_Operand | None, ...],
    settings: _JointSettings,
    threads: int,
    /,
) -> None: ...
def joint_forward(
    tensors: _RnntTensors,
    costs: _Operand,
    lattice: _Operand,
    settings: _JointSettings,
    threads: int,
    /,
) -> None: ...
def joint_backward(
    tensors: _RnntTensors,
    lattice: _Operand,
    grad_costs: _Operand,
    gradients: tuple[_Operand | None, ...],
    settings: _JointSettings,
    threads: int,
    /,
) -> None: ...
def gpus() -> list[str]: ...
def info() -> Info: ...
def set_num_threads(count: int, /) -> None: ...
def get_num_threads() -> int: ...
def advise_huge_pages(address: int, size: int, /) -> None: ...
def probe_map(
    first: NDArray[np.float32], second: NDArray[np.float32] | None, output: NDArray[np.float32]
) -> None: ...
def probe_read(values: NDArray[np.float32]) -> None: ...
def probe_multiply_add(count: int, /) -> None: ...
def skip_simulated_products(skips: bool, /) -> None: ...

class Trace:
    def __init__(self, soc: str | None) -> None: ...
    def stop(self) -> None: ...
    def soc(self) -> str: ...
    def launches(self) -> list[dict[str, Any]]: ...
    def summary(self) -> str: ...
    def perfetto(self) -> str: ...
    def chart(self) -> str: ...
