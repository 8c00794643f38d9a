"""What a compiler's dump says about a source's functions. See gimple.py and llvm_ir.py."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto

from wavetile._sim.source_text import Place


class Operation(Enum):
    """Scalar operations on values that are not constants."""

    DOUBLE = auto()
    """Arithmetic on a double, or a conversion to or from one."""
    FLOAT_WITH_CONSTANT = auto()
    """GCC turns `x * 0.5` into this, though the source asks for a double."""
    UNSIGNED_TO_FLOAT = auto()
    FLOAT_TO_UNSIGNED = auto()
    """Both are for 32 or 64 bits."""


@dataclass
class Function:
    place: Place | None
    is_device: bool
    """Whether it is marked __aicore__ or __global__."""
    stack_bytes: int = 0
    """At most what its variables need on the device."""
    calls: list[tuple[Place, str]] = field(default_factory=list)
    variables: list[tuple[Place, str]] = field(default_factory=list)
    """The symbols that it uses other than in a call."""
    operations: list[tuple[Place, Operation]] = field(default_factory=list)


@dataclass(frozen=True)
class CallGraph:
    kernels: list[str]
    find: Callable[[str], Function | None]
    """Reads the function with that symbol. None if this source does not define it."""


def base_object_symbol(symbol: str, defined: Callable[[str], bool]) -> str:
    """A constructor or destructor is called by one name, and often defined under another."""
    if not defined(symbol):
        for at in range(len(symbol) - 1):
            other = f"{symbol[: at + 1]}2{symbol[at + 2 :]}"
            if symbol[at : at + 2] in ("C1", "D1") and defined(other):
                return other
    return symbol
