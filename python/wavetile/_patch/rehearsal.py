"""Runs a joint on a few cells, so that `patch` can refuse it before training starts."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor
from torch.nn import functional

from wavetile._backends.torch.activations import ACTIVATIONS
from wavetile._lazy_logits import LazyLogits, refuse
from wavetile._patch.fused import call_lazily, refuse_stored_logits
from wavetile._patch.toolkit import UNPATCHED, Toolkit

# Of the norm. It is well above the roundings of a bfloat16 joint, which come to about 1%.
_TOLERANCE = 0.05


@contextmanager
def _leaving_no_trace(joint: torch.nn.Module, device: torch.device) -> Iterator[None]:
    """Restore the modes, the random numbers, and buffers such as a quantiser's ranges."""
    modes = [(each, each.training) for each in joint.modules()]
    buffers = [(each, each.clone()) for each in joint.buffers()]
    accelerators = [] if device.type == "cpu" else [device]
    try:
        with torch.random.fork_rng(accelerators, device_type=device.type):
            yield
    finally:
        for module, was_training in modes:
            module.training = was_training
        with torch.no_grad():
            for buffer, values in buffers:
                buffer.resize_as_(values).copy_(values)


def _lazy_logits(toolkit: Toolkit, inputs: list[Tensor]) -> LazyLogits:
    logits = call_lazily(toolkit.call_joint, *inputs)
    if not isinstance(logits, LazyLogits):
        refuse_stored_logits()
    logits.output_layer()
    return logits


def _computed(logits: LazyLogits) -> Tensor:
    sums = logits.encoder_out.float()[:, :, None] + logits.predictor_out.float()[:, None]
    formulas, plain = ACTIVATIONS[logits.activation], sums.detach()
    slopes = formulas.slope(plain, logits.alpha)
    hidden = formulas.activate_(plain.clone(), logits.alpha) + slopes * (sums - plain)
    return functional.linear(hidden, *(each.float() for each in logits.output_layer()))


def _values_and_gradients(logits: Tensor, inputs: list[Tensor]) -> list[Tensor]:
    """Without each row's mean, to which a softmax is blind. A masked class counts as 0."""
    logits = logits.float().nan_to_num(0, 0, 0)
    centred = logits - logits.mean(-1, keepdim=True)
    upstream = torch.arange(centred.numel(), device=centred.device).view_as(centred).cos()
    return [centred, *torch.autograd.grad(centred, inputs, upstream, materialize_grads=True)]


def rehearse(toolkit: Toolkit) -> None:
    """The comparison finds what `LazyLogits` cannot see, such as a change to the gradient alone."""
    joint = toolkit.joint
    parameters = list(joint.parameters())
    # Sharded parameters can be used only in the job's own step, which then does the refusing.
    if any(type(x) is not torch.nn.Parameter or x.is_meta or not x.numel() for x in parameters):
        return
    like = next(each for each in [*parameters, torch.empty(0)] if each.is_floating_point())
    with (
        _leaving_no_trace(joint, like.device),
        torch.inference_mode(False),
        torch.enable_grad(),
        torch.autocast(like.device.type, enabled=False),
    ):
        inputs = [
            torch.randn(1, 2, width).to(like).requires_grad_() for width in toolkit.input_widths()
        ]
        joint.train()
        _lazy_logits(toolkit, inputs)
        joint.eval()
        ours = _values_and_gradients(_computed(_lazy_logits(toolkit, inputs)), inputs)
        stock = _values_and_gradients(toolkit.call_joint(*inputs), inputs)
    names = "logits", "gradients", "gradients"
    for name, found, expected in zip(names, ours, stock, strict=True):
        if (found - expected).float().norm() > _TOLERANCE * expected.float().norm():
            cause = f"{type(joint).__name__} changes its {name}, as an autograd function may"
            refuse("patch", cause, UNPATCHED)
