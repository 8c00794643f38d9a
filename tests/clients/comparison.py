"""Holds a patched model to the stock one."""

import copy
import random
from contextlib import contextmanager

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import wavetile as wt
from wavetile._reference import JOINT_GRADIENT_BOUND

# A prime, so that no other tensor of these small models has an axis of this size.
CLASSES = 13
# For bfloat16, whose every rounding is 0.4%, and which the two sides round at different places.
AUTOCAST_BOUND = 0.03
# oneDNN has no LSTM in bfloat16 on most processors, and PyTorch does not fall back.
torch.backends.mkldnn.enabled = False


def seed():
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002  # The toolkits draw from it.
    torch.manual_seed(0)


def stock_and_patched(model):
    return model, wt.patch(copy.deepcopy(model))


def with_lora(model, head="joint.head", **settings):
    """The adapters start away from zero, so that leaving one out changes the loss."""
    import peft  # The machine that runs gpu-check need not have it.

    torch.manual_seed(1)
    modules = "all-linear" if head == "joint.head" else [head]
    config = peft.LoraConfig(target_modules=modules, r=2, init_lora_weights=False, **settings)
    adapted = peft.get_peft_model(model, config)
    assert any(head in name for name, each in adapted.named_parameters() if each.requires_grad)
    return adapted


def gradients(model):
    return {name: each.grad for name, each in model.named_parameters() if each.requires_grad}


def assert_same_gradients(found, expected, bound=JOINT_GRADIENT_BOUND):
    """Each maps a parameter's name to its gradient."""
    assert found.keys() == expected.keys()
    largest = max(each.abs().max() for each in expected.values() if each is not None)
    assert largest > 0
    # Some gradients, such as a key's bias, are zero except for rounding.
    noise = bound * largest / 100
    for name, exact in expected.items():
        assert (found[name] is None) == (exact is None), name
        if exact is not None:
            assert (found[name] - exact).abs().max() <= bound * exact.abs().max() + noise, name


def assert_same_step(stock, patched, loss_of, bound=JOINT_GRADIENT_BOUND):
    losses = []
    for model in (stock, patched):
        seed()
        model.zero_grad()
        losses.append(loss_of(model))
        losses[-1].sum().backward()
    torch.testing.assert_close(losses[1], losses[0], rtol=bound, atol=0)
    assert_same_gradients(gradients(patched), gradients(stock), bound)


class _LogitsWatcher(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.shapes = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        shape = result.shape if isinstance(result, torch.Tensor) else ()
        # Decoding makes single cells, and patch compares two by two.
        if len(shape) == 4 and shape[3] == CLASSES and min(shape[1:3]) > 2:
            self.shapes.append(shape)
        return result


@contextmanager
def storing_logits(expected):
    """Asserts whether the block makes a tensor of [B, T, U + 1, CLASSES]."""
    with _LogitsWatcher() as watcher:
        yield
    assert bool(watcher.shapes) == expected, watcher.shapes
