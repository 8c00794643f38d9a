"""The vendor's two standards of precision, for `wavetile ascend check` and the aclnn tests."""

from typing import NamedTuple

import numpy as np

from wavetile import _reference as reference
from wavetile._reference import Array


class Limits(NamedTuple):
    """The first three are the CANN ecosystem's standard of July 2026."""

    relative: float
    absolute: float
    cap: float
    """No element's error may pass this, unless it is within _CAP_ULPS."""
    op_test: float
    """AscendOpTest's default: both its tolerance, and the share of elements that may miss it."""


_LIMITS = {
    "float32": Limits(2**-10, 2**-16, 0.01, 1e-4),
    "float16": Limits(2**-9, 2**-9, 0.1, 1e-3),
    "bfloat16": Limits(2**-6, 2**-6, 1, 4e-3),
}
# The share of the elements that may miss `relative` and `absolute`.
_ECOSYSTEM_MISSES = 0.01
_CAP_ULPS = 32


def judge(actual: Array, exact: Array) -> tuple[bool, float]:
    """Return whether `actual` meets both standards, and its largest error.

    That error is absolute for values below 1, and relative for larger ones.
    Integers must be equal, since the standards' tolerance of 1 would pass any sigmoid.
    """
    found, exact = actual.astype(np.float64), exact.astype(np.float64)
    differs = (found != exact) & ~(np.isnan(found) & np.isnan(exact))
    found, exact = found[differs], exact[differs]
    if not (np.isfinite(found).all() and np.isfinite(exact).all()):
        return False, np.inf
    error, size = np.abs(found - exact), np.abs(exact)
    scaled = error / np.where(size < 1, 1, np.maximum(size, np.abs(found)))
    worst = float(scaled.max(initial=0))
    if actual.dtype.name not in _LIMITS:
        return worst == 0, worst
    relative, absolute, cap, op_test = _LIMITS[actual.dtype.name]
    passes = (
        (error <= np.maximum(cap, _CAP_ULPS * reference.ulp(size, actual.dtype))).all()
        and (error > absolute + relative * size).sum() <= _ECOSYSTEM_MISSES * actual.size
        and (scaled > op_test).sum() <= op_test * actual.size
    )
    return bool(passes), worst


def print_line(name: str, passes: bool, error: float) -> None:
    print(f"{'pass' if passes else 'FAIL'}  {error:7.1e}  {name}")


def print_verdict(name: str, *results: tuple[Array, Array]) -> bool:
    """Print one line, and return whether all pass. Each result is a pair: actual and exact."""
    verdicts, errors = zip(*(judge(*each) for each in results), strict=True)
    print_line(name, all(verdicts), max(errors))
    return all(verdicts)
