import numpy as np
import pytest
import torch

from support import random_joiner, random_utterances

each_torch_float = pytest.mark.parametrize(
    "dtype", [torch.float32, torch.float16, torch.bfloat16], ids=str
)


def randn(*shape, dtype=torch.float32, grad=False):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randn(shape, generator=generator).to(dtype).requires_grad_(grad)


def utterances(frames=(7, 5, 6), labels=(3, 4, 0), classes=9, dtype=torch.float32, grad=True):
    """No label is the first or the last class, so either can be the blank."""
    batch = random_utterances(np.random.default_rng(0), frames, labels, classes)
    logits, targets, *lengths = map(torch.from_numpy, batch)
    return logits.to(dtype).requires_grad_(grad), targets % (classes - 2) + 1, *lengths


def joiner(dtype=torch.float32, frames=(7, 5, 6), grad=True, labels=(3, 4, 0)):
    """The seven inputs of `joint_rnnt_loss`."""
    arrays = random_joiner(np.random.default_rng(0), frames, labels, 10, 9)
    *factors, bias, targets, logit_lengths, target_lengths = map(torch.from_numpy, arrays)
    floats = [each.requires_grad_(grad) for each in (*(x.to(dtype) for x in factors), bias)]
    return *floats, targets, logit_lengths, target_lengths


def lattices(grad=True):
    """The four inputs of `lattice_loss`."""
    scores, _, *lengths = utterances(classes=3, grad=grad)
    return scores, [(1, 0), (0, 1), (2, 1)], *lengths


def as_arrays(tensors):
    return [(t.detach().double() if t.is_floating_point() else t).numpy() for t in tensors]
