"""A tensor without memory is refused. Each test has its own process, in case it crashes."""

import pytest

from support import run_python

# It makes each call with one tensor at a time replaced by `spoilt(tensor)`.
EACH_CALL = """
    import torch, wavetile as wt, wavetile.nn
    from torch_support import joiner, lattices, randn, utterances
    from wavetile.compat import k2

    x, batch, joint = randn(3, 3), utterances(grad=False), joiner(grad=False)
    ranges = torch.arange(2).repeat(3, 7, 1)
    boundary = torch.tensor([[0, 0, 1, 7]] * 3)
    band = batch[0][:, :, :2], batch[1], ranges, 0, boundary
    with_backend = [
        (wt.asin_grad, (x, x)),
        (wt.sigmoid_, (x,)),
        (wt.matmul, (x, x, x[0])),
        (wt.rnnt_loss, batch),
        (wt.rnnt_loss_and_grad, batch),
        (wt.rnnt_align, batch),
        (wt.joint_rnnt_loss, joint),
        (wt.joint_rnnt_loss_and_grad, joint),
        (wt.joint_rnnt_align, joint),
        (wt.lattice_loss, lattices()),
        (torch.ops.wavetile.sigmoid, (x,)),
        (torch.ops.wavetile.rnnt_loss, batch),
        (torch.ops.wavetile.joint_rnnt_loss, joint),
    ]
    calls = [(*each, {"backend": name}) for each in with_backend for name in (None, "cpu", "torch")]
    calls += [
        (wt.nn.RNNTLoss(), batch, {}),
        (torch.autocast("cpu")(wt.matmul), (x, x), {}),
        (k2.rnnt_loss_pruned, band, {}),
        (k2.rnnt_loss_simple, (randn(3, 5, 9), randn(3, 7, 9), batch[1], 0, boundary), {}),
        (k2.do_rnnt_pruning, (randn(3, 7, 9), randn(3, 5, 9), ranges), {}),
    ]
    for function, arguments, options in calls:
        for place, each in enumerate(arguments):
            if torch.is_tensor(each):
                try:
                    function(*arguments[:place], spoilt(each), *arguments[place + 1 :], **options)
                    print(function, place, "ran")
                except wt.ArgumentError as error:
                    print(error)
"""


def test_a_tensor_that_has_been_freed():
    spoil = """
    def spoilt(tensor):
        tensor = tensor.detach().clone()
        tensor.untyped_storage().resize_(0)
        return tensor
    """
    said = run_python(spoil + EACH_CALL).splitlines()
    assert said[0].startswith("asin_grad: y has no memory")
    assert [each for each in said if "has no memory" not in each] == []


def test_a_tensor_on_the_lazy_device():
    pytest.importorskip("torch._lazy.ts_backend")
    spoil = """
    import torch._lazy.ts_backend
    torch._lazy.ts_backend.init()

    def spoilt(tensor):
        return tensor.to("lazy")
    """
    said = run_python(spoil + EACH_CALL).splitlines()
    assert said[0].startswith("asin_grad: y is on lazy:0, whose tensors have no memory")
    assert [each for each in said if "no memory" not in each and "same device" not in each] == []
