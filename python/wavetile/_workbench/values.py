"""The values of a case's inputs."""

import math

import ml_dtypes
import numpy as np

from wavetile._frameworks import NumpyArray
from wavetile._reference import DType

Range = tuple[float, float]
WHOLE_RANGE = -math.inf, math.inf
# Where a range has no end, ordinary values stop this far out. That covers the bends of the usual
# activations, and the product of two such integers fits in int8.
_ORDINARY_REACH = 5
# Its exponential overflows every type but float64, and its square overflows none.
_LARGE = 100


def limits_of(dtype: DType) -> Range:
    if dtype.kind == "b":
        return 0, 1
    return (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else WHOLE_RANGE


def within(dtype: DType, wanted: Range) -> Range:
    """The least and the greatest value of the type in that range. They cross if it has none."""
    least, most = limits_of(dtype)
    low, high = max(wanted[0], least), min(wanted[1], most)
    if dtype.kind in "biu":
        return math.ceil(min(low, most + 1)), math.floor(max(high, least - 1))
    dtype = ml_dtypes.finfo(dtype).dtype  # A complex type's parts.
    with np.errstate(over="ignore"):
        first, last = np.array([low, high]).astype(dtype)
    return (
        float(first) if float(first) >= low else _next(float(first), math.inf, dtype),
        float(last) if float(last) <= high else _next(float(last), -math.inf, dtype),
    )


def _next(value: float, towards: float, dtype: DType) -> float:
    with np.errstate(all="ignore"):
        return float(np.nextafter(np.array(value, dtype), np.array(towards, dtype)))


def _ordinary(random: np.random.Generator, count: int, dtype: DType, wanted: Range) -> NumpyArray:
    low, high = within(dtype, wanted)
    start = wanted[0] if math.isfinite(wanted[0]) else min(high, 0) - _ORDINARY_REACH
    end = wanted[1] if math.isfinite(wanted[1]) else max(low, 0) + _ORDINARY_REACH
    low, high = within(dtype, (start, end))
    if dtype.kind in "biu":
        return np.asarray(random.integers(int(low), int(high), count, dtype, endpoint=True))
    return np.asarray(random.uniform(low, high, count).astype(dtype))


def _special(random: np.random.Generator, count: int, dtype: DType, wanted: Range) -> NumpyArray:
    low, high = within(dtype, wanted)
    if dtype.kind in "biu":
        values = [low, high, 0, 1, -1, low + 1, high - 1]
    else:
        info = ml_dtypes.finfo(dtype)
        near_one = _next(1, 0, dtype), 1, _next(1, 2, dtype)
        sizes = 0.0, float(info.smallest_normal), float(info.eps), *near_one, _LARGE
        values = [low, high, *sizes, *(-size for size in sizes)]
        # Beside an end at 0 are subnormal numbers, which a device may flush.
        for end, other in ((low, high), (high, low)):
            if math.isfinite(end) and end != 0:
                values.append(_next(end, other, dtype))
    values = [each for each in values if low <= each <= high]
    if wanted == WHOLE_RANGE and dtype.kind not in "biu":
        values.append(math.nan)
    return np.asarray(random.choice(np.array(values, dtype), count))


def draw(
    random: np.random.Generator,
    shape: tuple[int, ...],
    dtype: DType,
    wanted: Range,
    is_special: bool,
) -> NumpyArray:
    """An array of ordinary or of special values, all within `wanted`."""
    choose, count = _special if is_special else _ordinary, math.prod(shape)
    if dtype.kind == "c":
        parts = choose(random, 2 * count, np.finfo(dtype).dtype, wanted)
        return parts.view(dtype).reshape(shape)
    return choose(random, count, dtype, wanted).reshape(shape)
