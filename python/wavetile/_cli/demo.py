"""`wavetile demo`"""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

import wavetile as wt
from wavetile import _reference as reference
from wavetile._cli import samples
from wavetile._cli.console import console_for_tables
from wavetile._cli.timing import format_seconds

ELEMENTS = 1 << 22
MATMUL_SHAPE = (1024, 256, 640)
RNNT_SHAPE = (4, 150, 40, 500)
TIMED_CALLS = 5
# The simulator checks every access, so it gets less: still every core, with tails.
SIMULATED_ELEMENTS = 500_003
SIMULATED_RNNT_SHAPE = (4, 50, 12, 500)
JOINER_SHAPE = (2, 60, 15, 256, 500)  # B, T, U, D, V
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


@dataclass(frozen=True)
class Trial:
    """One back end's share of the demo."""

    backend: str

    @property
    def is_simulated(self) -> bool:
        return self.backend == "ascend-sim"

    @property
    def elements(self) -> int:
        return SIMULATED_ELEMENTS if self.is_simulated else ELEMENTS

    @property
    def rnnt_shape(self) -> tuple[int, int, int, int]:
        return SIMULATED_RNNT_SHAPE if self.is_simulated else RNNT_SHAPE

    def time(self, call: Callable[[], object], reset: Callable[[], object] = lambda: None) -> float:
        times = []
        for _ in range(1 if self.is_simulated else TIMED_CALLS):
            reset()
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
        return min(times)


def _asin_grad(dtype: reference.DType, trial: Trial) -> Iterator[Row]:
    y, dy = samples.asin_grad_inputs(trial.elements, dtype)
    z = np.empty_like(y)
    seconds = trial.time(lambda: wt.asin_grad(y, dy, out=z, backend=trial.backend))
    error = reference.ulp_error(z, reference.asin_grad(y, dy)).max()
    yield Row("asin_grad", f"{dtype}", error, reference.ulp_bound(dtype), "ulp", seconds)


def _sigmoid(dtype: reference.DType, trial: Trial) -> Iterator[Row]:
    x = samples.sigmoid_input(trial.elements, dtype)
    result = np.empty_like(x)
    seconds = trial.time(
        lambda: wt.sigmoid_(result, backend=trial.backend), lambda: np.copyto(result, x)
    )
    if dtype in reference.FLOAT_DTYPES:
        error = reference.sigmoid_ulp_error(result, x).max()
        yield Row("sigmoid_", f"{dtype}", error, reference.ulp_bound(dtype), "ulp", seconds)
    else:
        wrong = np.count_nonzero(result != reference.integer_sigmoid(x))
        yield Row("sigmoid_", f"{dtype}", int(wrong), 0, "wrong", seconds)


def _matmul(dtype: reference.DType, activation: str | None, trial: Trial) -> Iterator[Row]:
    a, b, bias = samples.matmul_inputs(*MATMUL_SHAPE, dtype)
    plain = wt.matmul(a, b, bias, backend=trial.backend)
    c = np.empty_like(plain)
    time.sleep(BLAS_SPIN_SECONDS)
    seconds = trial.time(
        lambda: wt.matmul(a, b, bias, activation=activation, out=c, backend=trial.backend)
    )
    if activation == "sinh":
        error = reference.ulp_error(c, reference.activate(plain, activation)).max()
        yield Row("matmul", f"{dtype} sinh", error, reference.ACTIVATION_ULP_BOUND, "ulp", seconds)
    else:  # These activations cannot magnify an error.
        exact, magnitude = reference.matmul(a, b, bias)
        error = (np.abs(c - reference.activate(exact, activation)) / magnitude).max()
        case = f"{dtype} {activation or ''}"
        yield Row("matmul", case, error, reference.MATMUL_BOUND, "rel", seconds)


def _rnnt_loss(trial: Trial) -> Iterator[Row]:
    batch = samples.utterances(*trial.rnnt_shape, np.float32)
    exact_costs, exact_grad = reference.rnnt_loss_and_grad(*batch)

    seconds = trial.time(lambda: wt.rnnt_loss(*batch, backend=trial.backend))
    costs, grad = wt.rnnt_loss_and_grad(*batch, reduction="none", backend=trial.backend)
    error = np.abs(costs / exact_costs - 1).max()
    bound = reference.RNNT_LOSS_RELATIVE_BOUND
    yield Row("rnnt_loss", "loss", error, bound, "rel", seconds)

    error = np.abs(grad - exact_grad).max()
    seconds = trial.time(lambda: wt.rnnt_loss_and_grad(*batch, out=grad, backend=trial.backend))
    yield Row("rnnt_loss", "gradient", error, reference.RNNT_GRADIENT_BOUND, "abs", seconds)


def _joiner(trial: Trial) -> Iterator[Row]:
    size, frames, labels, features, classes = JOINER_SHAPE
    inputs = samples.joiner_inputs([(frames, labels)] * size, features, classes)

    def gradients() -> tuple[Any, ...]:
        return wt.joint_rnnt_loss_and_grad(*inputs, reduction="sum", backend=trial.backend)[1]

    seconds = trial.time(gradients)
    pairs = zip(gradients(), reference.joint_rnnt_loss_and_grad(*inputs)[1], strict=True)
    error = max(np.abs(ours - exact).max() / np.abs(exact).max() for ours, exact in pairs)
    yield Row("joiner", "gradients", error, reference.JOINT_GRADIENT_BOUND, "rel", seconds)


def _rows(trial: Trial) -> Iterator[Row]:
    float32, float16, bfloat16 = reference.FLOAT_DTYPES
    for dtype in reference.FLOAT_DTYPES:
        yield from _asin_grad(dtype, trial)
    for dtype in (*reference.FLOAT_DTYPES, *reference.INTEGER_DTYPES):
        yield from _sigmoid(dtype, trial)
    yield from _matmul(float32, None, trial)
    yield from _matmul(float16, "leaky_relu", trial)
    yield from _matmul(bfloat16, "abs", trial)
    yield from _matmul(float16, "sinh", trial)
    yield from _rnnt_loss(trial)
    if not trial.is_simulated:
        yield from _joiner(trial)


def _report(trial: Trial, rows: list[Row], console: Console) -> None:
    info = wt.info()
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
            {"ascend-sim": "Ascend C", "cuda": "CUDA"}.get(trial.backend, info["instruction_set"]),
            "[green]ok" if row.holds else "[bold red]BROKEN",
        )
    threads = f", threads: {info['threads']}" if trial.backend == "cpu" else ""
    console.print(f"wavetile {info['version']} on {trial.backend}{threads}")
    console.print(table)
    console.print(
        f"{trial.elements:,} elements; M,K,N = {','.join(map(str, MATMUL_SHAPE))}; "
        f"B,T,U,V = {','.join(map(str, trial.rnnt_shape))} in float32."
    )
    if trial.backend == "cuda":
        console.print("The arrays are on the host, so each call copies them to the GPU and back.")
    console.print(
        "Times are the simulator's own. Nothing here has run on an NPU.\n"
        if trial.is_simulated
        else f"Times are the best of {TIMED_CALLS} calls.\n"
    )


def _runnable_backends(console: Console) -> list[str]:
    """The cuda back end may be built in and still lack its GPU, or cuBLAS."""
    # The demo has arrays, and ascend takes only tensors that are on an NPU.
    backends = [each for each in wt.info()["backends"] if each != "ascend"]
    if "cuda" in backends:
        try:
            wt.matmul(*np.zeros((2, 1, 1), np.float32), backend="cuda")
        except wt.ArgumentError as error:
            console.print(f"Leaving out cuda: {str(error).removeprefix('matmul: ')}.\n")
            backends.remove("cuda")
    return backends


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--backend", help="default: each that can run here")


def execute(arguments: argparse.Namespace) -> int:
    console = console_for_tables()
    broken = 0
    for backend in [arguments.backend] if arguments.backend else _runnable_backends(console):
        trial = Trial(backend)
        with Console(stderr=True).status(f"Running each operator on {backend}, and in float64"):
            rows = list(_rows(trial))
        _report(trial, rows, console)
        broken += sum(not row.holds for row in rows)
    console.print("Errors are the largest against float64.", end=" ")
    console.print(f"[bold red]Broken contracts: {broken}" if broken else "Every contract holds.")
    return 1 if broken else 0
