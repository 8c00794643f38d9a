"""The ascend back end from PyTorch to the kernels, on the stand-ins for torch_npu and CANN."""

import pytest
import torch
from torch_support import each_torch_float, joiner, randn, utterances

import wavetile as wt
from support import BACKENDS

pytestmark = pytest.mark.skipif("ascend" not in BACKENDS, reason="make test-python runs these")


@pytest.fixture
def npu(stand_in):
    import stand_in_torch_npu

    record = stand_in_torch_npu.RECORD
    record.launches = record.waits = stand_in.bytes_to_host = 0
    stand_in_torch_npu.STREAM.queued_at = None
    yield stand_in_torch_npu
    assert stand_in_torch_npu.STREAM.npu_stream


def on_npu(*tensors):
    return [each.detach().to("npu").requires_grad_(each.requires_grad) for each in tensors]


@each_torch_float
@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
@pytest.mark.parametrize("indices_follow", [False, True])
def test_a_training_step_is_two_launches_and_no_wait(
    npu, stand_in, dtype, reduction, indices_follow
):
    def step(logits, *indices):
        loss = wt.rnnt_loss(logits, *indices, reduction=reduction)
        return loss.detach(), *torch.autograd.grad((3 * loss).sum(), logits)

    logits, *indices = utterances(dtype=dtype)
    indices = [each.long() for each in indices]
    batch = on_npu(logits, *indices) if indices_follow else [*on_npu(logits), *indices]
    npu.RECORD.waits = 0
    found = step(*batch)
    assert (npu.RECORD.launches, npu.RECORD.waits, stand_in.bytes_to_host) == (2, 0, 0)
    assert npu.RECORD.stream == npu.STREAM.handle
    for ours, theirs in zip(found, step(logits, *indices), strict=True):
        torch.testing.assert_close(
            ours.cpu(), theirs, atol=1e-3, rtol=torch.finfo(dtype).eps + 1e-5
        )


def test_a_layer_and_its_gradients(npu):
    def step(a, weight, bias):
        c = wt.matmul(a, weight.T, bias, activation="leaky_relu")
        return [
            each.detach().cpu() for each in (c, *torch.autograd.grad(c.sum(), (a, weight, bias)))
        ]

    shapes = (2, 5, 7), (9, 7), (9,)
    inputs = [randn(*each, dtype=torch.float16, grad=True) for each in shapes]
    torch.testing.assert_close(step(*on_npu(*inputs)), step(*inputs))
    assert npu.RECORD.launches > 1


@pytest.mark.parametrize(
    "view", [lambda x: x, torch.t, lambda x: x[1:, 3::2], lambda x: x[1, 1:], lambda x: x[2, 3]]
)
def test_views_are_read_and_written_and_nothing_around_them(npu, view):
    def results(x, out):
        wt.asin_grad(view(x), view(x), out=view(out))
        wt.sigmoid_(view(x))
        return x.cpu(), out.cpu()

    tensors = randn(5, 9).tanh(), torch.zeros(5, 9)
    torch.testing.assert_close(results(*on_npu(*tensors)), results(*tensors))
    assert npu.RECORD.launches == 2


def test_private_formats_are_converted_both_ways(npu):
    x = randn(6, 6).tanh()
    a, out = (npu.npu_format_cast(each, npu.FRACTAL_NZ) for each in on_npu(x, x))
    torch.testing.assert_close(wt.matmul(a, a, out=out).cpu(), x @ x)
    torch.testing.assert_close(wt.sigmoid_(a).cpu(), x.sigmoid())


def test_a_bad_index_is_an_error_on_the_host_and_nan_on_the_device(npu):
    logits, targets, *lengths = utterances(grad=False)
    targets = targets.long()
    targets[1, 0] = 2**32 + 1
    with pytest.raises(wt.ArgumentError, match="utterance 1 has the label 4294967297"):
        wt.rnnt_loss(*on_npu(logits), targets, *lengths)
    costs = wt.rnnt_loss(*on_npu(logits, targets, *lengths), reduction="none")
    assert costs.cpu().isnan().tolist() == [False, True, False]


def test_what_the_kernels_lack_runs_on_torch_unless_they_are_named(npu):
    inputs = joiner(grad=False)
    found = wt.joint_rnnt_loss(*on_npu(*inputs))
    torch.testing.assert_close(found.cpu(), wt.joint_rnnt_loss(*inputs))
    with pytest.raises(wt.ArgumentError, match="backend ascend does not have this operator"):
        wt.joint_rnnt_loss(*on_npu(*inputs), backend="ascend")
    assert npu.RECORD.launches == 0


def test_each_back_end_refuses_the_others_memory(npu):
    with pytest.raises(wt.ArgumentError, match="on the host; backend ascend needs them on an NPU"):
        wt.sigmoid_(torch.zeros(3), backend="ascend")
    with pytest.raises(wt.ArgumentError, match="x is in an NPU's memory; backend cpu needs"):
        wt.sigmoid_(*on_npu(torch.zeros(3)), backend="cpu")


def test_durations_and_lattice_loss_go_through_torch_unless_the_back_end_is_named(npu):
    logits, targets, *lengths = utterances()
    for call in (
        lambda x, **named: wt.rnnt_loss(x, targets % 6, *lengths, durations=[0, 1], **named),
        lambda x, **named: wt.lattice_loss(x[..., :2], [(1, 0), (0, 1)], *lengths, **named),
    ):
        results = []
        for x in (logits, *on_npu(logits)):
            loss = call(x)
            results.append([each.detach().cpu() for each in (loss, *torch.autograd.grad(loss, x))])
        torch.testing.assert_close(*results)
        with pytest.raises(wt.ArgumentError, match="backend ascend does not"):
            call(x, backend="ascend")
    assert npu.RECORD.launches == 0
