"""Holds each operator's results on the device to the vendor's standards."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, product

import numpy as np

from wavetile._cli.ascend import workloads
from wavetile._cli.ascend.acl import Device
from wavetile._cli.ascend.standards import print_verdict
from wavetile._cli.errors import CommandError
from wavetile._native import MATMUL_ACTIVATIONS
from wavetile._reference import FLOAT_DTYPES, INTEGER_DTYPES

Case = Callable[[Device], workloads.Workload]

# Element counts that give one core work, that leave a tail, and that give every core several tiles.
_COUNTS = 1, 5135, 5_000_011
# M, K and N for: the specification's example; tails; one row; a K that is summed in slices; and
# several panels of tiles on each core.
_PRODUCTS = (1024, 256, 640), (150, 77, 333), (1, 300, 700), (90, 4100, 21), (3000, 16, 3100)
# B, T, U and V. The fourth has rows too long for UB, and the fifth a lattice of several strips.
_LATTICES = (1, 1, 0, 2), (3, 5, 3, 7), (3, 150, 21, 70), (3, 2, 1, 60001), (3, 4, 530, 2)


def _cases() -> Iterator[Case]:
    for dtype, count in product(FLOAT_DTYPES, _COUNTS):
        yield partial(workloads.asin_grad, count=count, dtype=dtype)
        yield partial(workloads.sigmoid, count=count, dtype=dtype)
    for dtype, rounding in product(INTEGER_DTYPES, ("trunc", "nearest")):
        yield partial(workloads.sigmoid, count=_COUNTS[1], dtype=dtype, rounding=rounding)
    # There are five sizes and four layouts, so each kind of product is run in every layout.
    layouts = cycle(product((False, True), (False, True)))
    activations = cycle(MATMUL_ACTIVATIONS)
    for dtype in FLOAT_DTYPES:
        kinds = [(np.dtype(np.float32), True)]
        kinds += [(dtype, True), (dtype, False)] if dtype != np.float32 else []
        for (result, is_activated), sizes in product(kinds, _PRODUCTS):
            yield partial(
                workloads.matmul,
                sizes=sizes,
                dtypes=(dtype, result),
                activation=next(activations) if is_activated else None,
                transposes=next(layouts),
            )
    for dtype, lattice, in_two_passes in product(FLOAT_DTYPES, _LATTICES, (False, True)):
        yield partial(workloads.transducer, sizes=lattice, dtype=dtype, in_two_passes=in_two_passes)


def _passes(device: Device, workload: workloads.Workload) -> bool:
    try:
        for name, arguments in workload.launches:
            device.run(device.ours(name), *arguments)
    except CommandError as error:
        print(f"FAIL           {workload.name}: {error}")
        return False
    found = map(device.fetch, workload.outputs)
    return print_verdict(workload.name, *zip(found, workload.exact(), strict=True))


def check(device: Device) -> bool:
    print(f"On {device.chip}. Each case has its largest error against float64, relative above 1.")
    verdicts = []
    for case in _cases():
        with device.scope():
            verdicts.append(_passes(device, case(device)))
    print(f"{sum(verdicts)} of {len(verdicts)} cases meet the standards.")
    return all(verdicts)
