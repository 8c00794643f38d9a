"""`wavetile trace`"""

import argparse
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import wavetile as wt
from wavetile import _native
from wavetile._cli.errors import CommandError
from wavetile._files import check_destination
from wavetile._native import MATMUL_ACTIVATIONS
from wavetile._reference import FLOAT_DTYPES, INTEGER_DTYPES, DType

BACKEND = "ascend-sim"
DTYPES = {dtype.name: dtype for dtype in (*FLOAT_DTYPES, *INTEGER_DTYPES)}


# No modelled time depends on the values, so the inputs are zeros.
def _asin_grad(sizes: list[int], dtype: DType, arguments: argparse.Namespace) -> None:
    y = np.zeros(math.prod(sizes), dtype)
    wt.asin_grad(y, y, backend=BACKEND)


def _sigmoid(sizes: list[int], dtype: DType, arguments: argparse.Namespace) -> None:
    wt.sigmoid_(np.zeros(math.prod(sizes), dtype), backend=BACKEND)


def _matmul(sizes: list[int], dtype: DType, arguments: argparse.Namespace) -> None:
    m, k, n = sizes
    a, bias = np.zeros((m, k), dtype), np.zeros(n, np.float32)
    b = np.zeros((k, n), dtype, order="F" if arguments.transpose_b else "C")
    _native.skip_simulated_products(True)
    try:
        wt.matmul(
            a,
            b,
            bias,
            activation=arguments.activation,
            backend=BACKEND,
            out_dtype=arguments.out_dtype,
        )
    finally:
        _native.skip_simulated_products(False)


def _rnnt_loss(sizes: list[int], dtype: DType, arguments: argparse.Namespace) -> None:
    batch, frames, labels, classes = sizes
    loss: Callable[..., Any] = wt.rnnt_loss if arguments.no_grad else wt.rnnt_loss_and_grad
    logits = np.zeros((batch, frames, labels + 1, classes), dtype)
    lengths = np.full(batch, frames), np.full(batch, labels)
    loss(logits, np.zeros((batch, labels), np.int32), *lengths, reduction="none", backend=BACKEND)


class Operator(NamedTuple):
    call: Callable[[list[int], DType, argparse.Namespace], None]
    axes: str | None
    """The names of the sizes that --shape takes, or None if it takes any number of them."""
    shape: str
    dtype: str


OPERATORS = {
    "asin_grad": Operator(_asin_grad, None, "2097152", "float32"),
    "sigmoid": Operator(_sigmoid, None, "2097152", "float32"),
    "matmul": Operator(_matmul, "M,K,N", "1024,256,640", "float16"),
    "rnnt_loss": Operator(_rnnt_loss, "B,T,U,V", "4,150,40,500", "float32"),
}


def add_timeline_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--soc", help="default: Ascend910B1")
    parser.add_argument(
        "-o",
        "--save",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="write a Perfetto trace (.json) or a chart (.svg); may be repeated",
    )


@contextmanager
def tracing(arguments: argparse.Namespace) -> Iterator["wt.sim.Trace"]:
    """Records the launches inside it, and then saves them as those arguments say."""
    with wt.sim.trace(arguments.soc) as trace:
        for path in arguments.save:
            check_destination(path)
            trace.render(path)  # Refuses an unknown file extension before the work starts.
        yield trace
    for path in arguments.save:
        trace.save(path)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    operators = parser.add_subparsers(dest="operator", required=True)
    for name, operator in OPERATORS.items():
        command = operators.add_parser(name)
        shape = operator.axes or "SIZES"
        command.add_argument(
            "--shape", default=operator.shape, metavar=shape, help="default: %(default)s"
        )
        command.add_argument(
            "--dtype", default=operator.dtype, choices=DTYPES, help="default: %(default)s"
        )
        add_timeline_arguments(command)
        if name == "matmul":
            command.add_argument("--activation", choices=MATMUL_ACTIVATIONS)
            command.add_argument(
                "--out-dtype",
                choices=[dtype.name for dtype in FLOAT_DTYPES],
                help="float32, the default, or the factors' type",
            )
            command.add_argument(
                "--transpose-b", action="store_true", help="store B as [N, K], as Linear does"
            )
        if name == "rnnt_loss":
            command.add_argument("--no-grad", action="store_true", help="the loss alone")


def _sizes(shape: str, axes: str | None) -> list[int]:
    words = shape.split(",")
    if not all(word.strip().isdecimal() for word in words):
        raise CommandError(f"--shape is {shape!r}; it must be whole numbers with commas between")
    if axes is not None and len(words) != len(axes.split(",")):
        raise CommandError(f"--shape is {shape!r}; it must be {axes}")
    sizes = [int(word) for word in words]
    if math.prod(max(size, 1) for size in sizes) >= 1 << 56:
        raise CommandError(f"--shape is {shape!r}, which no memory could hold")
    return sizes


def execute(arguments: argparse.Namespace) -> int:
    operator = OPERATORS[arguments.operator]
    sizes = _sizes(arguments.shape, operator.axes)
    with tracing(arguments) as trace:
        operator.call(sizes, DTYPES[arguments.dtype], arguments)
    print(trace)
    return 0
