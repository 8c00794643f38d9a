"""A joiner of 16-bit tensors, against PyTorch's own."""

import pytest
import torch
from torch_support import as_arrays

import wavetile as wt
from wavetile import _reference as reference


def squared_errors(dtype, seed, backend):
    """Of each gradient: ours, and then that of PyTorch's joiner."""
    torch.manual_seed(seed)
    floats = (
        torch.randn(2, 90, 64),
        torch.randn(2, 31, 64),
        torch.randn(50, 64) / 4,
        torch.randn(50),
    )
    floats = [each.to(dtype).requires_grad_() for each in floats]
    indices = torch.randint(49, (2, 30)), torch.tensor([90, 70]), torch.tensor([30, 22])
    costs, gradients = reference.joint_rnnt_loss_and_grad(*as_arrays([*floats, *indices]))
    hidden = torch.tanh(floats[0][:, :, None] + floats[1][:, None])
    errors = []
    for loss in (
        wt.joint_rnnt_loss(*floats, *indices, reduction="sum", backend=backend),
        wt.rnnt_loss(torch.nn.functional.linear(hidden, *floats[2:]), *indices, reduction="sum"),
    ):
        assert loss.item() == pytest.approx(costs.sum(), rel=torch.finfo(dtype).eps / 10)
        found = zip(torch.autograd.grad(loss, floats), gradients, strict=True)
        errors.append([torch.dist(x.double(), torch.from_numpy(y)) ** 2 for x, y in found])
    return torch.tensor(errors)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
def test_it_is_on_average_as_exact(full_ops, dtype):
    """Both routes round the hidden values, so a single batch can go either way."""
    ours, theirs = sum(squared_errors(dtype, seed, full_ops.backend) for seed in range(12)).sqrt()
    assert (ours[:3] < theirs[:3]).all()
    # The bias's error is its own last rounding, for both.
    assert ours[3].item() == pytest.approx(theirs[3].item(), rel=0.1)
