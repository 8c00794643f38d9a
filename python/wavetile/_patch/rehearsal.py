"""Runs a joint on a few cells, both lazily and for real, and refuses it if the two differ.

That refuses a joint before training starts. It also finds what `LazyLogits` cannot see: code that
acts only on a real tensor, and an autograd function that changes only the gradient.
"""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.nn import Module, functional
from torch.overrides import TorchFunctionMode

from wavetile._backends.modes import without_autocast
from wavetile._backends.torch.activations import activate_, slope
from wavetile._lazy_logits import LazyLogits, refuse
from wavetile._patch.fused import LazySum, refuse_stored_logits
from wavetile._torch.private import forward_hook_ids, has_backward_hooks
from wavetile._uncompiled import uncompiled

# Gives the logits of [B, T, features] and [B, U + 1, features].
JointCall: TypeAlias = Callable[[Tensor, Tensor], Any]

# Of the norm. Each is about ten times what the roundings of TF32, or of bfloat16, come to.
_FLOAT32_TOLERANCE, _16_BIT_TOLERANCE = 0.01, 0.1
# The structure that each joint had when it last passed.
_PASSED: WeakKeyDictionary[Module, object] = WeakKeyDictionary()


def _structure(joint: Module) -> object:
    return [
        (id(each), id(inspect.getattr_static(each, "forward")), forward_hook_ids(each))
        for each in joint.modules()
    ]


class _WithoutDropout(TorchFunctionMode):
    def __torch_function__(
        self, function: Any, _types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return args[0] if function is functional.dropout else function(*args, **kwargs or {})


@contextmanager
def _leaving_no_trace(joint: Module, is_training: bool, device: torch.device) -> Iterator[None]:
    """Restore the modes, the random numbers, and buffers such as a quantiser's ranges."""
    modes = [(each, each.training) for each in joint.modules()]
    buffers = [(each, each.clone()) for each in joint.buffers()]
    try:
        for module, _ in modes:
            module.training = is_training
        with torch.random.fork_rng(
            [] if device.type == "cpu" else [device], device_type=device.type
        ):
            yield
    finally:
        for module, was_training in modes:
            module.training = was_training
        for buffer, values in buffers:
            if not buffer.equal(values):
                buffer.resize_as_(values).copy_(values)


def _lazily(caller: str, call: JointCall, inputs: list[Tensor]) -> LazyLogits:
    with LazySum(caller):
        logits = call(*inputs)
    if not isinstance(logits, LazyLogits):
        refuse_stored_logits(caller)
    logits.output_layer()
    return logits


def _computed(logits: LazyLogits) -> Tensor:
    sums = logits.encoder_out.float()[:, :, None] + logits.predictor_out.float()[:, None]
    # The formulas work in place, so the slopes are given to autograd separately.
    plain, activation = sums.detach(), (logits.activation, logits.alpha)
    hidden = activate_(plain.clone(), *activation) + slope(plain, *activation) * (sums - plain)
    return functional.linear(hidden, *logits.output_layer())


def _values_and_gradients(logits: Tensor, inputs: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Without each row's mean, to which a softmax is blind. A masked class counts as 0."""
    logits = logits.float().nan_to_num(0, 0, 0)
    centred = logits - logits.mean(-1, keepdim=True)
    upstream = torch.arange(centred.numel(), device=centred.device).view_as(centred).cos()
    gradients = torch.autograd.grad(centred, inputs, upstream, materialize_grads=True)
    return centred, torch.cat(gradients, -1).float()


def _compare(caller: str, joint: Module, call: JointCall, inputs: list[Tensor]) -> None:
    device, dtype = inputs[0].device, inputs[0].dtype
    with _leaving_no_trace(joint, True, device):
        _lazily(caller, call, inputs)  # It refuses dropout in the wrong place.
    tolerance = _FLOAT32_TOLERANCE if dtype == torch.float32 else _16_BIT_TOLERANCE
    for is_training in (True, False):
        with _leaving_no_trace(joint, is_training, device), _WithoutDropout():
            ours = _values_and_gradients(_computed(_lazily(caller, call, inputs)), inputs)
        with _leaving_no_trace(joint, is_training, device), _WithoutDropout():
            stock = _values_and_gradients(call(*inputs), inputs)
        for name, found, expected in zip(("logits", "gradients"), ours, stock, strict=True):
            if (found - expected).norm() > tolerance * expected.norm():
                refuse(
                    caller,
                    f"{type(joint).__name__} changes its {name} in a way that needs a real tensor",
                    "Look for a test such as isinstance(x, Tensor), or an autograd function, in it "
                    "and its hooks",
                )


@uncompiled
def rehearse(caller: str, joint: Module, call: JointCall, widths: Sequence[int]) -> None:
    """It costs next to nothing until the joint's modules or hooks change.

    `call` runs `joint`, on two inputs with those `widths`.
    """
    if any(map(has_backward_hooks, joint.modules())):
        cause = f"{type(joint).__name__} has a backward hook"
        refuse(caller, cause, "Hook its parameters or its inputs instead")
    if _PASSED.get(joint) == (structure := _structure(joint)):
        return
    parameters = [each for each in joint.parameters() if each.is_floating_point()]
    # A joint that is sharded or offloaded can be called only when its owner expects that.
    if not parameters or any(
        type(each) is not torch.nn.Parameter or each.is_meta or not each.numel()
        for each in parameters
    ):
        return
    like = parameters[0]
    if like.dtype == torch.float64:
        refuse(caller, "the joint computes in float64", "Convert the model to float32")
    with (
        torch.inference_mode(False),
        torch.enable_grad(),
        without_autocast(like.device.type),
        # This hides the rehearsal from a checkpoint around the model.
        torch.autograd.graph.saved_tensors_hooks(Tensor.detach, Tensor.detach),
    ):
        generator = torch.Generator().manual_seed(0)
        noise = (torch.randn(1, 2, each, generator=generator, device="cpu") for each in widths)
        _compare(caller, joint, call, [each.to(like).requires_grad_() for each in noise])
    _PASSED[joint] = structure
