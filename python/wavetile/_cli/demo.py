"""`wavetile demo`"""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

import wavetile as wt
from wavetile import _reference as reference
from wavetile._cli import samples
from wavetile._cli.timing import format_seconds
from wavetile._operators import Activation

ELEMENTS = 1 << 22
MATMUL_SHAPE = (1024, 256, 640)
RNNT_SHAPE = (4, 150, 40, 500)
TIMED_CALLS = 5
# NumPy's BLAS threads keep spinning this long after the reference, on the cores being timed.
BLAS_SPIN_SECONDS = 0.15


@dataclass(frozen=True)
class Row:
    operator: str
    case: str
    error: float
    bound: float
    unit: str
    seconds: float

    @property
    def holds(self) -> bool:
        return self.error <= self.bound


def _best_time(call: Callable[[], object], reset: Callable[[], object] = lambda: None) -> float:
    times = []
    for _ in range(TIMED_CALLS):
        reset()
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def _asin_grad(dtype: reference.DType, backend: str) -> Iterator[Row]:
    y, dy = samples.asin_grad_inputs(ELEMENTS, dtype)
    z = np.empty_like(y)
    seconds = _best_time(lambda: wt.asin_grad(y, dy, out=z, backend=backend))
    error = reference.ulp_error(z, reference.asin_grad(y, dy)).max()
    yield Row("asin_grad", f"{dtype}", error, reference.ulp_bound(dtype), "ulp", seconds)


def _sigmoid(dtype: reference.DType, backend: str) -> Iterator[Row]:
    x = samples.sigmoid_input(ELEMENTS, dtype)
    result = np.empty_like(x)
    seconds = _best_time(lambda: wt.sigmoid_(result, backend=backend), lambda: np.copyto(result, x))
    if dtype in reference.FLOAT_DTYPES:
        error = reference.sigmoid_ulp_error(result, x).max()
        yield Row("sigmoid_", f"{dtype}", error, reference.ulp_bound(dtype), "ulp", seconds)
    else:
        wrong = np.count_nonzero(result != reference.integer_sigmoid(x))
        yield Row("sigmoid_", f"{dtype}", int(wrong), 0, "wrong", seconds)


def _matmul(dtype: reference.DType, activation: Activation | None, backend: str) -> Iterator[Row]:
    a, b, bias = samples.matmul_inputs(*MATMUL_SHAPE, dtype)
    plain = wt.matmul(a, b, bias, backend=backend)
    c = np.empty_like(plain)
    time.sleep(BLAS_SPIN_SECONDS)
    seconds = _best_time(
        lambda: wt.matmul(a, b, bias, activation=activation, out=c, backend=backend)
    )
    if activation == "sinh":
        error = reference.ulp_error(c, reference.activate(plain, activation)).max()
        yield Row("matmul", f"{dtype} sinh", error, reference.SINH_ULP_BOUND, "ulp", seconds)
    else:  # These activations cannot magnify an error.
        exact, magnitude = reference.matmul(a, b, bias)
        error = (np.abs(c - reference.activate(exact, activation)) / magnitude).max()
        case = f"{dtype} {activation or ''}"
        yield Row("matmul", case, error, reference.MATMUL_BOUND, "rel", seconds)


def _rnnt_loss(backend: str) -> Iterator[Row]:
    batch = samples.utterances(*RNNT_SHAPE, np.float32)
    exact_costs, exact_grad = reference.rnnt_loss_and_grad(*batch)

    seconds = _best_time(lambda: wt.rnnt_loss(*batch, backend=backend))
    costs, grad = wt.rnnt_loss_and_grad(*batch, reduction="none", backend=backend)
    error = np.abs(costs / exact_costs - 1).max()
    bound = reference.RNNT_LOSS_RELATIVE_BOUND
    yield Row("rnnt_loss", "loss", error, bound, "rel", seconds)

    error = np.abs(grad - exact_grad).max()
    seconds = _best_time(lambda: wt.rnnt_loss_and_grad(*batch, out=grad, backend=backend))
    yield Row("rnnt_loss", "gradient", error, reference.RNNT_GRADIENT_BOUND, "abs", seconds)


def _rows(backend: str) -> Iterator[Row]:
    float32, float16, bfloat16 = reference.FLOAT_DTYPES
    for dtype in reference.FLOAT_DTYPES:
        yield from _asin_grad(dtype, backend)
    for dtype in (*reference.FLOAT_DTYPES, *reference.INTEGER_DTYPES):
        yield from _sigmoid(dtype, backend)
    yield from _matmul(float32, None, backend)
    yield from _matmul(float16, "leaky_relu", backend)
    yield from _matmul(bfloat16, "abs", backend)
    yield from _matmul(float16, "sinh", backend)
    yield from _rnnt_loss(backend)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--backend", default="cpu", help="default: cpu")


def execute(arguments: argparse.Namespace) -> int:
    info = wt.info()
    console = Console(highlight=False)
    with Console(stderr=True).status("Running each operator and its float64 reference"):
        rows = list(_rows(arguments.backend))

    table = Table(box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0))
    for heading in ("operator", "case", "error", "bound", "", "time", "kernels", "check"):
        table.add_column(
            heading, justify="right" if heading in ("error", "bound", "time") else "left"
        )
    for row in rows:
        table.add_row(
            row.operator,
            row.case,
            f"{row.error:.2g}",
            f"{row.bound:.2g}",
            row.unit,
            format_seconds(row.seconds),
            info["instruction_set"],
            "[green]ok" if row.holds else "[bold red]BROKEN",
        )
    console.print(f"wavetile {info['version']} on {arguments.backend}, threads: {info['threads']}")
    console.print(table)
    console.print(
        f"Errors are the largest against float64; times are the best of {TIMED_CALLS} calls.\n"
        f"{ELEMENTS:,} elements; M,K,N = {','.join(map(str, MATMUL_SHAPE))}; "
        f"B,T,U,V = {','.join(map(str, RNNT_SHAPE))} in float32."
    )
    broken = sum(not row.holds for row in rows)
    console.print(f"[bold red]Broken contracts: {broken}" if broken else "Every contract holds.")
    return 1 if broken else 0
