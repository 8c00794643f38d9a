"""`wavetile run`"""

import argparse
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import wavetile as wt
from wavetile._cli import npz
from wavetile._declarations import JointInputs, LatticeInputs, RnntInputs
from wavetile._native import JOINER_ACTIVATIONS, MATMUL_ACTIVATIONS
from wavetile._reference import FLOAT_DTYPES


@dataclass(frozen=True)
class Operator:
    function: Callable[..., Any]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    optional_inputs: tuple[str, ...] = ()


def _joint_loss_and_grad(**arguments: Any) -> tuple[Any, ...]:
    loss, gradients = wt.joint_rnnt_loss_and_grad(**arguments)
    return loss, *gradients


_JOINT_INPUTS = tuple(name for name in JointInputs._fields if name != "bias")
_JOINT_OUTPUTS = "loss", *(f"grad_{name}" for name in JointInputs._fields[:4])
_LATTICE_INPUTS = *LatticeInputs._fields, "steps"
OPERATORS = {
    "asin_grad": Operator(wt.asin_grad, ("y", "dy"), ("z",)),
    "sigmoid": Operator(wt.sigmoid_, ("x",), ("x",)),
    "matmul": Operator(wt.matmul, ("a", "b"), ("c",), optional_inputs=("bias",)),
    "rnnt_loss": Operator(wt.rnnt_loss, RnntInputs._fields, ("loss",)),
    "rnnt_loss_and_grad": Operator(wt.rnnt_loss_and_grad, RnntInputs._fields, ("loss", "grad")),
    "joint_rnnt_loss": Operator(wt.joint_rnnt_loss, _JOINT_INPUTS, ("loss",), ("bias",)),
    "joint_rnnt_loss_and_grad": Operator(
        _joint_loss_and_grad, _JOINT_INPUTS, _JOINT_OUTPUTS, ("bias",)
    ),
    "joint_rnnt_align": Operator(
        wt.joint_rnnt_align, _JOINT_INPUTS, wt.Alignment._fields, ("bias",)
    ),
    "lattice_loss": Operator(wt.lattice_loss, _LATTICE_INPUTS, ("loss",)),
    "lattice_loss_and_grad": Operator(wt.lattice_loss_and_grad, _LATTICE_INPUTS, ("loss", "grad")),
}


def integers(text: str) -> list[int]:
    """argparse refuses a bad value by this name."""
    return [int(each) for each in text.split(",")]


def _add_reduction(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--reduction", choices=["mean", "sum", "none"], help="default: mean")


def _add_step_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--blank", type=int, help="the blank's class (default: the last)")
    parser.add_argument("--one-sym-per-frame", action="store_true", help="a label takes a frame")
    parser.add_argument("--durations", type=integers, help="TDT's, such as 0,1,2,3,4")
    parser.add_argument("--sigma", type=float, help="taken off each token's log-probability in TDT")


def _add_rnnt_options(parser: argparse.ArgumentParser) -> None:
    _add_step_options(parser)
    parser.add_argument("--clamp", type=float, help="clip the gradient to this magnitude")
    _add_reduction(parser)
    parser.add_argument("--fastemit-lambda", type=float, help="FastEmit's weight")
    parser.add_argument("--delay-penalty", type=float, help="the reward for early labels")


def _add_activation(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--activation",
        type=lambda word: None if word == "none" else word,
        help=f"{', '.join(JOINER_ACTIVATIONS)} or none (default: tanh)",
    )
    parser.add_argument("--alpha", type=float, help="leaky_relu's slope (default: 0.01)")


def _add_joiner_options(parser: argparse.ArgumentParser) -> None:
    _add_activation(parser)
    parser.add_argument("--dropout", type=float, help="the probability of zeroing a feature")
    parser.add_argument("--seed", type=int, help="of the dropout (default: a fresh one)")
    parser.add_argument("--skip-below", type=float, help="leave out cells less probable than this")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    choices = parser.add_subparsers(dest="operator", required=True)
    for name, operator in OPERATORS.items():
        inputs = [*operator.inputs, *(f"optionally {key}" for key in operator.optional_inputs)]
        summary = f"reads {', '.join(inputs)}; writes {', '.join(operator.outputs)}"
        # An option that is not given is left to the function's own default.
        command = choices.add_parser(
            name,
            aliases=["sigmoid_"] if name == "sigmoid" else [],
            help=summary,
            description=summary,
            argument_default=argparse.SUPPRESS,
        )
        command.set_defaults(chosen=operator)
        command.add_argument("input", type=Path, help="an .npz file")
        command.add_argument("output", type=Path, help="the .npz file to write")
        command.add_argument("--backend", help="default: cpu")
        if name == "sigmoid":
            command.add_argument("--rounding", choices=["trunc", "nearest"], help="for integers")
        elif name == "matmul":
            command.add_argument("--activation", choices=MATMUL_ACTIVATIONS)
            command.add_argument("--alpha", type=float, help="leaky_relu's slope (default: 0.001)")
            command.add_argument(
                "--out-dtype",
                choices=[dtype.name for dtype in FLOAT_DTYPES],
                help="float32, the default, or the factors' type",
            )
        elif name.startswith("rnnt"):
            _add_rnnt_options(command)
            command.add_argument(
                "--no-fused-log-softmax",
                dest="fused_log_softmax",
                action="store_false",
                help="take the logits as log-probabilities",
            )
        elif name == "joint_rnnt_align":
            _add_step_options(command)
            _add_activation(command)
        elif name.startswith("joint"):
            _add_rnnt_options(command)
            _add_joiner_options(command)
        elif name.startswith("lattice"):
            _add_reduction(command)


def execute(arguments: argparse.Namespace) -> int:
    operator: Operator = arguments.chosen
    source: Path = arguments.input
    destination: Path = arguments.output
    npz.check_files(source, destination)

    not_options = {"command", "execute", "operator", "chosen", "input", "output"}
    options = {key: value for key, value in vars(arguments).items() if key not in not_options}
    if "alpha" in options and options.get("activation") != "leaky_relu":
        print("wavetile: ignoring --alpha, which only leaky_relu takes", file=sys.stderr)
    wanted = operator.inputs + operator.optional_inputs
    arrays = npz.read_arrays(source, wanted.__contains__, operator.inputs)
    result = operator.function(**{name: arrays.get(name) for name in wanted}, **options)
    values = result if isinstance(result, tuple) else (result,)
    outputs = {k: v for k, v in zip(operator.outputs, values, strict=True) if v is not None}
    npz.write_arrays(destination, outputs)
    return 0
