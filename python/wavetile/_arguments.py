"""Checks of Python types, and the shapes of results. C++ checks everything else."""

import math
from collections.abc import Sequence
from operator import index
from typing import Any, NoReturn, TypeAlias

import numpy as np

from wavetile._native import ArgumentError

# blank, clamp, reduction, fused_log_softmax, fastemit_lambda, delay_penalty, one_sym_per_frame
RnntOptions: TypeAlias = tuple[int, float, str, bool, float, float, bool]
# blank, fused_log_softmax, one_sym_per_frame
AlignOptions: TypeAlias = tuple[int, bool, bool]
# blank, reduction, activation, skip_below, clamp, fastemit_lambda, delay_penalty, one_sym_per_frame
JointOptions: TypeAlias = tuple[int, str, str | None, float | None, float, float, float, bool]

INDEX_NAMES = ("targets", "logit_lengths", "target_lengths")
RNNT_TENSOR_NAMES = ("logits", *INDEX_NAMES)
JOINT_TENSOR_NAMES = ("encoder_out", "predictor_out", "weight", "bias", *INDEX_NAMES)


def refuse_type(operator: str, name: str, value: object, allowed: str) -> NoReturn:
    kind = "a NumPy scalar" if isinstance(value, np.generic) else f"of type {type(value).__name__}"
    raise ArgumentError(f"{operator}: {name} is {kind}; it must be {allowed}")


def integer(operator: str, name: str, value: Any, bits: int = 64) -> int:
    try:
        whole = index(value)
    except TypeError:
        refuse_type(operator, name, value, "an integer")
    if not -(1 << bits - 1) <= whole < 1 << bits - 1:
        raise ArgumentError(f"{operator}: {name} is {whole}; it must fit in {bits} bits")
    return whole


def real(operator: str, name: str, value: object) -> float:
    if isinstance(value, (float, np.floating)):
        return float(value)
    if not isinstance(value, (int, np.integer)):
        refuse_type(operator, name, value, "a number")
    return float(integer(operator, name, value))


def flag(operator: str, name: str, value: object) -> bool:
    if not isinstance(value, (int, np.bool_)):
        refuse_type(operator, name, value, "True or False")
    return bool(value)


def rnnt_options(
    blank: int,
    clamp: float,
    reduction: str,
    fused_log_softmax: bool,
    fastemit_lambda: float,
    delay_penalty: float,
    one_sym_per_frame: bool,
) -> RnntOptions:
    return (
        integer("rnnt_loss", "blank", blank),
        real("rnnt_loss", "clamp", clamp),
        str(reduction),
        flag("rnnt_loss", "fused_log_softmax", fused_log_softmax),
        real("rnnt_loss", "fastemit_lambda", fastemit_lambda),
        real("rnnt_loss", "delay_penalty", delay_penalty),
        flag("rnnt_loss", "one_sym_per_frame", one_sym_per_frame),
    )


def align_options(blank: int, fused_log_softmax: bool, one_sym_per_frame: bool) -> AlignOptions:
    return (
        integer("rnnt_align", "blank", blank),
        flag("rnnt_align", "fused_log_softmax", fused_log_softmax),
        flag("rnnt_align", "one_sym_per_frame", one_sym_per_frame),
    )


def joint_options(
    blank: int,
    reduction: str,
    activation: str | None,
    skip_below: float | None,
    clamp: float,
    fastemit_lambda: float,
    delay_penalty: float,
    one_sym_per_frame: bool,
) -> JointOptions:
    operator = "joint_rnnt_loss"
    return (
        integer(operator, "blank", blank),
        str(reduction),
        None if activation is None else str(activation),
        None if skip_below is None else real(operator, "skip_below", skip_below),
        real(operator, "clamp", clamp),
        real(operator, "fastemit_lambda", fastemit_lambda),
        real(operator, "delay_penalty", delay_penalty),
        flag(operator, "one_sym_per_frame", one_sym_per_frame),
    )


def product_shape(a: Sequence[int], b: Sequence[int]) -> tuple[int, ...]:
    """The shape of `a @ b`. Factors that C++ will refuse get one that costs no memory."""
    if len(a) < 2 or len(b) != 2 or a[-1] != b[0]:
        return (0,)
    shape = (*a[:-1], b[1])
    # The framework would fail first, in its own words. Sizes being traced are not ints.
    if isinstance(count := math.prod(shape), int) and count > 2**56:
        raise ArgumentError(
            f"matmul: the result would have shape {list(shape)}; it must hold at most 2^56 elements"
        )
    return shape


def loss_shape(logit_lengths: Sequence[int], reduction: str) -> tuple[int, ...]:
    return tuple(logit_lengths[:1]) if reduction == "none" else ()
