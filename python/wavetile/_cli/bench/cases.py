"""What is timed, and the speed that the project holds itself to."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import ModuleType

import numpy as np

from wavetile._cli.bench import contenders, simulator
from wavetile._cli.timing import Contender
from wavetile._reference import FLOAT_DTYPES

ELEMENTS = 1 << 24
SIMULATED_ELEMENTS = 1 << 22


@dataclass(frozen=True)
class Target:
    """wavetile runs at `ratio` times the rate of the contender named `versus`, or faster."""

    versus: str
    ratio: float


@dataclass(frozen=True)
class Case:
    name: str
    contenders: Callable[[], list[Contender]]
    target: Target | None = None
    is_simulated: bool = False


def _elementwise_cases(torch: ModuleType | None) -> list[Case]:
    cases = [
        Case(
            f"asin_grad 2^24 {dtype}",
            partial(contenders.asin_grad, torch, ELEMENTS, dtype),
            Target(contenders.TORCH_ADD, 0.5),
        )
        for dtype in FLOAT_DTYPES
    ]
    for dtype, target in (
        *((dtype, Target(contenders.TORCH_SIGMOID, 1.0)) for dtype in FLOAT_DTYPES),
        (np.dtype(np.int16), Target(contenders.TORCH_NEG, 0.3)),
        (np.dtype(np.int8), None),
    ):
        build = partial(contenders.sigmoid, torch, ELEMENTS, dtype)
        cases.append(Case(f"sigmoid_ 2^24 {dtype}", build, target))
    return cases


def _matmul_cases(torch: ModuleType | None) -> list[Case]:
    float32, float16, bfloat16 = FLOAT_DTYPES
    layer = Target(contenders.TORCH_ADDMM, 0.8)
    square, thin = Target(contenders.TORCH_MM, 0.7), Target(contenders.TORCH_MM, 0.5)
    return [
        Case(
            f"matmul {','.join(map(str, shape))} {dtype} {activation or ''}".strip()
            + (" B^T" if transposed else ""),
            partial(contenders.matmul, torch, shape, dtype, activation, transposed),
            target,
        )
        for shape, dtype, activation, transposed, target in (
            ((1024, 256, 640), float16, "leaky_relu", False, layer),
            ((1024, 256, 640), float16, "abs", False, layer),
            ((1024, 256, 640), float16, "sinh", False, layer),
            ((2048, 2048, 2048), float32, None, False, square),
            ((2048, 2048, 2048), float16, None, False, square),
            ((2048, 2048, 2048), bfloat16, None, False, square),
            ((1, 4096, 4096), float16, None, False, thin),
            ((1, 4096, 4096), float16, None, True, thin),
            ((8, 4096, 4096), float16, None, False, None),
            ((8, 4096, 4096), float16, None, True, None),
        )
    ]


def _rnnt_cases(torch: ModuleType | None) -> list[Case]:
    return [
        Case(
            f"rnnt_loss {','.join(map(str, shape))} {'autograd' if autograd else 'out='}",
            partial(contenders.rnnt_loss, torch, shape, autograd),
            target,
        )
        for shape, autograd, target in (
            ((16, 150, 40, 28), True, Target(contenders.TORCHAUDIO, 10)),
            ((8, 400, 90, 500), False, Target(contenders.TORCH_COPY, 0.25)),
            ((1, 400, 90, 500), False, None),
            ((4, 150, 20, 5000), True, None),
        )
        if torch is not None or not autograd
    ]


def _simulator_cases() -> list[Case]:
    return [
        Case(f"simulator {name}", partial(simulator.contenders, build), is_simulated=True)
        for name, build in (
            ("asin_grad 2^22", partial(simulator.asin_grad, SIMULATED_ELEMENTS)),
            ("sigmoid_ 2^22", partial(simulator.sigmoid, SIMULATED_ELEMENTS)),
            ("matmul example", partial(simulator.matmul, (1024, 256, 640))),
        )
    ]


def all_cases() -> list[Case]:
    torch = contenders.import_peer("torch")
    return (
        _elementwise_cases(torch) + _matmul_cases(torch) + _rnnt_cases(torch) + _simulator_cases()
    )
