"""The vendor's two standards of precision, which judge a result against the exact one."""

from typing import NamedTuple

import numpy as np

from wavetile import _reference as reference
from wavetile._reference import Array


class Limits(NamedTuple):
    """The first three are the CANN ecosystem's standard of July 2026."""

    relative: float
    absolute: float
    cap: float
    """No element's error may pass this, unless it is within CAP_ULPS."""
    op_test: float
    """AscendOpTest's default: both its tolerance, and the share of elements that may miss it."""


LIMITS = {
    "float32": Limits(2**-10, 2**-16, 0.01, 1e-4),
    "float16": Limits(2**-9, 2**-9, 0.1, 1e-3),
    "bfloat16": Limits(2**-6, 2**-6, 1, 4e-3),
}
# The share of the elements that may miss `relative` and `absolute`.
ECOSYSTEM_MISSES = 0.01
CAP_ULPS = 32


class Judgement(NamedTuple):
    passes: bool
    error: float
    """The largest. It is absolute for values below 1, and relative for larger ones."""
    broken_rule: str = ""
    """Such as "off by more than the cap of 0.01"."""
    misses: int = 0
    """How many elements break it."""
    worst: int = 0
    """The flat index of the one of those that has the largest error."""


def _agree(actual: Array, exact: Array) -> Array:
    """Where the two are equal, are both NaN, or overflow `actual`'s type alike."""
    if actual.dtype.kind in "biu":
        return np.asarray(actual == exact)
    found = actual.astype(np.float64)
    overflows = np.isinf(found) & (exact.astype(actual.dtype) == actual)
    return np.asarray((found == exact) | (np.isnan(found) & np.isnan(exact)) | overflows)


@np.errstate(all="ignore")
def judge(actual: Array, exact: Array) -> Judgement:
    """Hold `actual` to both standards.

    Integers must be equal, since the standards' tolerance of 1 would pass any sigmoid. The
    standards have no limits for float64, or for the parts of a complex number, which get float32's.
    """
    if actual.dtype.kind == "c":
        parts = judge(*(np.stack([each.real, each.imag], -1) for each in (actual, exact)))
        return parts._replace(worst=parts.worst // 2)
    differing = np.flatnonzero(~_agree(actual, exact))
    if differing.size == 0:
        return Judgement(True, 0.0)
    found, exact = (each.reshape(-1)[differing].astype(np.float64) for each in (actual, exact))
    error, size = np.abs(found - exact), np.abs(exact)
    scaled = error / np.where(size < 1, 1, np.maximum(size, np.abs(found)))
    scaled[~np.isfinite(error)] = np.inf
    # Each rule has the elements that break it, and the share that may.
    rules = [("wrong", np.ones(differing.size, bool), 0.0)]
    if actual.dtype.kind not in "biu":
        relative, absolute, cap, op_test = LIMITS.get(actual.dtype.name, LIMITS["float32"])
        room = np.maximum(cap, CAP_ULPS * reference.ulp(size, actual.dtype))
        rules = [
            ("wrong, where one side is not finite", np.isinf(scaled), 0),
            ("outside CANN's tolerance", error > absolute + relative * size, ECOSYSTEM_MISSES),
            (f"outside AscendOpTest's tolerance of {op_test:g}", scaled > op_test, op_test),
            (f"off by more than CANN's cap of {cap:g}", error > room, 0),
        ]
    for rule, is_miss, share in rules:
        if (misses := int(is_miss.sum())) > share * actual.size:
            worst = differing[np.where(is_miss, scaled, -1).argmax()]
            return Judgement(False, float(scaled.max()), rule, misses, int(worst))
    return Judgement(True, float(scaled.max()))
