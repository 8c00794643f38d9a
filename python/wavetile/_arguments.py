"""Checks of Python types. C++ checks everything else."""

from collections.abc import Callable
from operator import index
from typing import Any, NoReturn

import numpy as np

from wavetile._native import MAX_STEP_COUNT, ArgumentError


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


def _items(operator: str, name: str, values: Any, allowed: str) -> list[Any]:
    if isinstance(values, (set, frozenset, dict)):  # These have no order.
        refuse_type(operator, name, values, allowed)
    try:
        count = len(values)
    except (TypeError, OverflowError):
        refuse_type(operator, name, values, allowed)
    if count == 0:
        raise ArgumentError(f"{operator}: {name} is empty; it must be {allowed}")
    if count > MAX_STEP_COUNT:  # A range or a broadcast array may stand for gigabytes.
        raise ArgumentError(
            f"{operator}: {name} has {count} entries; it must have at most {MAX_STEP_COUNT}"
        )
    return list(values)


def integers(operator: str, name: str, values: object) -> list[int]:
    items = _items(operator, name, values, "a list of integers")
    return [integer(operator, f"{name}[{place}]", each) for place, each in enumerate(items)]


def flattened_pairs(operator: str, name: str, pairs: object) -> list[int]:
    flat = []
    for place, given in enumerate(_items(operator, name, pairs, "a list of pairs of integers")):
        pair = integers(operator, f"{name}[{place}]", given)
        if len(pair) != 2:
            raise ArgumentError(f"{operator}: {name}[{place}] is {pair}; it must be a pair")
        flat += pair
    return flat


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


def seed_bits(operator: str, seed: object) -> int:
    """As a signed 64-bit integer. `torch.seed()` gives unsigned ones."""
    if isinstance(seed, (int, np.uint64)) and 1 << 63 <= seed < 1 << 64:
        return int(seed) - (1 << 64)
    return integer(operator, "seed", seed)


def _choice(_operator: str, _name: str, value: object) -> str:
    """Whoever acts on it knows the choices, and lists them when it refuses one."""
    return str(value)


# What makes an option exactly of its declared type, for the binding and for PyTorch's schemas.
CHECK_OF_TYPE: dict[type, Callable[[str, str, Any], Any]] = {
    int: integer,
    float: real,
    bool: flag,
    str: _choice,
}
