from typing import Any

import torch
from torch import Tensor

from wavetile import _native
from wavetile._arguments import RNNT_TENSOR_NAMES, AlignOptions
from wavetile._torch._library import choose_backend
from wavetile._torch._transducer import Family

_FAMILY = Family(
    "rnnt_align",
    RNNT_TENSOR_NAMES,
    ("int blank", "bool fused_log_softmax", "bool one_sym_per_frame", "str backend"),
)


def _allocate(logits: Tensor, targets: Tensor, *_: object) -> tuple[Tensor, Tensor]:
    frames = logits.new_empty(targets.shape, dtype=torch.int32)
    return frames, torch.empty_like(frames, dtype=torch.float32)


def _run(*arguments: Any) -> tuple[Tensor, Tensor]:
    frames, posteriors = _allocate(*arguments)
    _FAMILY.call(_native.rnnt_align, arguments, frames, posteriors)
    return frames, posteriors


def _run_untracked(logits: Tensor, *others: Any) -> Any:
    return _ALIGN(logits.detach(), *others)


_ALIGN = _FAMILY.define(
    "rnnt_align", "", "(Tensor, Tensor)", _run, _allocate, with_gradient=_run_untracked
)


def rnnt_align(
    inputs: tuple[Tensor, ...], options: AlignOptions, backend: str | None
) -> tuple[Tensor, Tensor]:
    device = _FAMILY.check(inputs)
    frames, posteriors = _ALIGN(*inputs, *options, choose_backend(backend, device.type))
    return frames, posteriors
