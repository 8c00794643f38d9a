"""Runs the installed back end from PyTorch, as a user would, beside the cpu one."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

import wavetile as wt
from wavetile import _native
from wavetile._cli import samples
from wavetile._cli.ascend.standards import print_verdict


def _results(function: Callable[..., Any], arrays: tuple[Any, ...], device: str) -> Any:
    """The result, and then the gradient of each float input."""
    import torch

    is_differentiable = function is not wt.asin_grad
    tensors = [
        torch.from_numpy(each)
        .to(device)
        .requires_grad_(is_differentiable and each.dtype.kind == "f")
        for each in arrays
    ]
    result = function(*tensors)
    leaves = [each for each in tensors if each.requires_grad]
    gradients = torch.autograd.grad(result.sum(), leaves) if leaves else ()
    return [each.detach().cpu().numpy() for each in (result, *gradients)]


def check() -> bool:
    try:
        import_module("torch_npu")
    except ImportError as error:
        print(f"Skipped, since torch_npu cannot be imported: {error}")
        return True
    if reason := _native.why_ascend_is_absent():
        print(f"Skipped, since {reason}")
        return True
    cases: dict[str, tuple[Callable[..., Any], tuple[Any, ...]]] = {
        "rnnt_loss": (wt.rnnt_loss, samples.utterances(3, 40, 9, 30, np.float32)),
        "matmul": (wt.matmul, samples.matmul_inputs(50, 70, 30, np.float32)),
        "sigmoid_": (lambda x: wt.sigmoid_(x.clone()), (samples.sigmoid_input(999, np.float32),)),
        "asin_grad": (wt.asin_grad, samples.asin_grad_inputs(999, np.float32)),
        "joint_rnnt_loss": (wt.joint_rnnt_loss, samples.joiner_inputs([(9, 4), (7, 2)], 16, 11)),
        "joint_rnnt_loss with bounds": (
            partial(wt.joint_rnnt_loss, blank=0),
            samples.trained_joiner_inputs([(30, 9), (21, 5)], 256, 130, margin=8),
        ),
    }
    print("Each result and its gradients, with the largest difference from the cpu back end's.")
    verdicts = [
        print_verdict(name, *zip(_results(*case, "npu"), _results(*case, "cpu"), strict=True))
        for name, case in cases.items()
    ]
    return all(verdicts)
