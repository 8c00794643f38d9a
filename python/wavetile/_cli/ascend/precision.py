"""Holds each operator's results on the device to the vendor's standards."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, product

import numpy as np

from wavetile._cli.ascend import calls
from wavetile._cli.ascend.acl import Device
from wavetile._cli.ascend.standards import print_verdict
from wavetile._cli.errors import CommandError
from wavetile._reference import FLOAT_DTYPES, INTEGER_DTYPES

Case = Callable[[Device], calls.Call]

# One core, a tail, and every core with several tiles.
_COUNTS = 1, 5135, 5_000_011
# The specified layer; tails; one row; K in slices; and several panels of tiles for a core.
_PRODUCTS = (1024, 256, 640), (150, 77, 333), (1, 300, 700), (90, 4100, 21), (3000, 16, 3100)
# The last two have a row that outgrows a core's buffer, and a lattice of more than one strip.
_LATTICES = (1, 1, 0, 2), (3, 5, 3, 7), (3, 150, 21, 70), (3, 2, 1, 60001), (3, 4, 530, 2)


def _cases() -> Iterator[Case]:
    for dtype, count in product(FLOAT_DTYPES, _COUNTS):
        yield partial(calls.asin_grad, count=count, dtype=dtype)
        yield partial(calls.sigmoid, count=count, dtype=dtype)
    for dtype, rounding in product(INTEGER_DTYPES, ("trunc", "nearest")):
        yield partial(calls.sigmoid, count=_COUNTS[1], dtype=dtype, rounding=rounding)
    # With five sizes, each kind of product meets all four layouts.
    layouts = cycle(product((False, True), (False, True)))
    activations = cycle(calls.ACTIVATIONS[1:])
    for dtype in FLOAT_DTYPES:
        kinds = [(np.dtype(np.float32), True)]
        kinds += [(dtype, True), (dtype, False)] if dtype != np.float32 else []
        for (result, is_activated), sizes in product(kinds, _PRODUCTS):
            yield partial(
                calls.matmul,
                sizes=sizes,
                dtypes=(dtype, result),
                activation=next(activations) if is_activated else None,
                transposes=next(layouts),
            )
    for dtype, lattice, in_two_passes in product(FLOAT_DTYPES, _LATTICES, (False, True)):
        yield partial(calls.transducer, sizes=lattice, dtype=dtype, in_two_passes=in_two_passes)


def _passes(device: Device, call: calls.Call) -> bool:
    try:
        for name, arguments in call.launches:
            device.run(device.ours(name), *arguments)
    except CommandError as error:
        print(f"FAIL           {call.name}: {error}")
        return False
    found = map(device.fetch, call.outputs)
    return print_verdict(call.name, *zip(found, call.exact(), strict=True))


def check(device: Device) -> bool:
    print(f"On {device.chip}. Each case has its largest error against float64, relative above 1.")
    verdicts = []
    for case in _cases():
        with device.scope():
            verdicts.append(_passes(device, case(device)))
    print(f"{sum(verdicts)} of {len(verdicts)} cases meet the standards.")
    return all(verdicts)
