"""Runs the back end from PyTorch, as a user would, beside the same calls on the host."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

import wavetile as wt
from wavetile import _native
from wavetile._cli import samples
from wavetile._cli.ascend.standards import print_line, print_verdict
from wavetile._cli.errors import CommandError
from wavetile._reference import FLOAT_DTYPES, Array, DType, ulp

_FLOAT32 = np.dtype(np.float32)
# Two routes that round alike differ by chance. The joiner's worst measured ratio is 1.6.
_ERROR_RATIO = 2


class Case(NamedTuple):
    name: str
    function: Callable[..., Any]
    arrays: Sequence[Any]
    backend: str
    """Naming it keeps a call that should reach the kernels from passing on torch instead."""


def _sigmoid(x: Any, backend: str) -> Any:
    return wt.sigmoid_(x.clone(), backend=backend)


def _loss_of_host_labels(logits: Any, *indices: Any, backend: str) -> Any:
    return wt.rnnt_loss(logits, *(each.cpu().long() for each in indices), backend=backend)


def _cases() -> Iterator[Case]:
    batch = samples.utterances(3, 40, 9, 30, np.float32)
    yield Case("rnnt_loss", wt.rnnt_loss, batch, "ascend")
    yield Case("rnnt_loss with labels on the host", _loss_of_host_labels, batch, "ascend")
    layer = samples.matmul_inputs(50, 70, 30, np.float32)
    yield Case("matmul", wt.matmul, layer, "ascend")
    yield Case(
        "matmul with leaky_relu", partial(wt.matmul, activation="leaky_relu"), layer, "ascend"
    )
    yield Case("sigmoid_", _sigmoid, [samples.sigmoid_input(999, np.float32)], "ascend")
    y, dy = samples.asin_grad_inputs(999, np.float32)
    # In 16 bits the sines next to 1 would round to it, where the result is infinite.
    yield Case("asin_grad", wt.asin_grad, (y.clip(-0.99, 0.99), dy), "ascend")
    joiner = samples.joiner_inputs([(9, 4), (7, 2)], 16, 11)
    yield Case("joint_rnnt_loss", wt.joint_rnnt_loss, joiner, "torch")
    with_dropout = partial(wt.joint_rnnt_loss, dropout=0.2, seed=1)
    yield Case("joint_rnnt_loss with dropout", with_dropout, joiner, "torch")
    trained = samples.trained_joiner_inputs([(30, 9), (21, 5)], 256, 130, margin=8)
    yield Case(
        "joint_rnnt_loss with bounds", partial(wt.joint_rnnt_loss, blank=0), trained, "torch"
    )


def _results(case: Case, device: str, *dtypes: DType) -> list[Array]:
    """The result, and the gradient of each float input, which is first cast to each of `dtypes`."""
    import torch

    tensors = [torch.from_numpy(each) for each in case.arrays]
    for dtype in (getattr(torch, each.name) for each in dtypes):
        tensors = [each.to(dtype) if each.is_floating_point() else each for each in tensors]
    # On the host the joiner stays on torch, since cpu draws another mask for dropout.
    backend = "cpu" if (device, case.backend) == ("cpu", "ascend") else case.backend
    is_differentiable = case.function is not wt.asin_grad
    tensors = [
        each.to(device).requires_grad_(is_differentiable and each.is_floating_point())
        for each in tensors
    ]
    result = case.function(*tensors, backend=backend)
    leaves = [each for each in tensors if each.requires_grad]
    gradients = torch.autograd.grad(result.sum(), leaves) if leaves else ()
    return [each.detach().cpu().float().numpy() for each in (result, *gradients)]


def _passes_in_16_bits(name: str, case: Case, dtype: DType, found: Sequence[Array]) -> bool:
    """Products round their intermediate values, so the host's own error is the yardstick."""
    is_close, worst = True, 0.0
    host, wide = _results(case, "cpu", dtype), _results(case, "cpu", dtype, _FLOAT32)
    for ours, theirs, exact in zip(found, host, wide, strict=True):
        largest = np.abs(exact).max()
        error, hosts_error = (np.abs(each - exact).max() for each in (ours, theirs))
        is_close &= bool(error <= _ERROR_RATIO * hosts_error + ulp(largest, dtype))
        worst = np.maximum(worst, error / largest)
    print_line(name, is_close, worst)
    return is_close


def _passes(case: Case, dtype: DType) -> bool:
    name = f"{case.name}, {dtype}"
    try:
        found = _results(case, "npu", dtype)
    except RuntimeError as error:
        print(f"FAIL           {name}: {error}")
        return False
    if dtype != _FLOAT32:
        return _passes_in_16_bits(name, case, dtype, found)
    return print_verdict(name, *zip(found, _results(case, "cpu", dtype), strict=True))


def check() -> bool:
    try:
        import_module("torch_npu")
    except ImportError as error:
        raise CommandError(
            f"this step needs torch_npu, which cannot be imported: {error}"
        ) from error
    if reason := _native.why_ascend_is_absent():
        raise CommandError(reason)
    print("Each result and its gradients, with the largest difference from float32 on the host.")
    verdicts = [_passes(case, dtype) for case in _cases() for dtype in FLOAT_DTYPES]
    return all(verdicts)
