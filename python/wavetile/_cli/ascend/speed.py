"""Times each operator on the device, beside the nearest built-in one."""

import ctypes
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np

from wavetile._cli.ascend import workloads
from wavetile._cli.ascend.acl import Device, Tensor
from wavetile._cli.ascend.workloads import Launch, Workload
from wavetile._reference import FLOAT_DTYPES

# aclnnMm's cubeMathType, for multiplying in the factors' own type.
_KEEP_DTYPE = ctypes.c_int8(0)


def _cases(is_quick: bool) -> Iterator[Callable[[Device], Workload]]:
    float32, _, bfloat16 = FLOAT_DTYPES
    counts = [4096] if is_quick else [4096, 1 << 20, 1 << 25]
    layers = [(8, 64, 96)]
    lattices = [(2, 10, 4, 28)]
    if not is_quick:
        layers += [(8, 2048, 7168), (1024, 256, 640), (4096, 256, 7168), (4095, 1536, 3072)]
        lattices += [(16, 150, 40, 28), (8, 400, 90, 500)]
    for workload, dtype, count in product(
        (workloads.asin_grad, workloads.sigmoid), (float32, bfloat16), counts
    ):
        yield partial(workload, count=count, dtype=dtype)
    for layer, activation in product(layers, (None, "leaky_relu")):
        yield partial(
            workloads.matmul,
            sizes=layer,
            dtypes=(bfloat16, bfloat16),
            activation=activation,
            transposes=(False, True),
        )
    for lattice in lattices:
        yield partial(workloads.transducer, sizes=lattice, dtype=float32, in_two_passes=True)


def _nearest_built_in(device: Device, ours: Launch) -> Launch | None:
    if ours.operator == "InplaceSigmoid":
        return ours
    if ours.operator == "AsinGrad":
        return Launch("Mul", ours.arguments)  # aclnn has no AsinGrad. Mul moves the same bytes.
    if not ours.operator.startswith("Matmul"):
        return None
    a, stored_b, *_, out = (each for each in ours.arguments if isinstance(each, Tensor))
    return Launch("Mm", (a, device.send(np.transpose(stored_b.host_array)), out, _KEEP_DTYPE))


def check(device: Device, is_quick: bool) -> bool:
    launches = 2 if is_quick else 50
    print(f"Microseconds on the device's clock, as the mean of {launches} launches in a row.")
    print("A time under about 20 may be the host's. Mm has no bias and no activation.")
    for case in _cases(is_quick):
        with device.scope():
            workload = case(device)
            ours = sum(
                device.microseconds(device.ours(name), *arguments, launches=launches)
                for name, arguments in workload.launches
            )
            peer = _nearest_built_in(device, workload.launches[0])
            operator = None if peer is None else device.built_in(peer.operator)
            comparison = "no built-in"
            if peer is not None and operator is not None:
                theirs = device.microseconds(operator, *peer.arguments, launches=launches)
                comparison = f"{ours / theirs:.2f}x the {theirs:.1f} of {peer.operator}"
            print(f"{ours:10.1f}  {workload.name}: {comparison}")
    return True
