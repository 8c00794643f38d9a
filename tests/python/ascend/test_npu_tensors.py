"""The ascend back end from PyTorch to the kernels, on the stand-ins for torch_npu and CANN."""

import os
import re
import shutil
from pathlib import Path

import pytest
import torch
from torch_support import each_torch_float, joiner, randn, utterances

import wavetile as wt
from support import BACKENDS, run_python

pytestmark = pytest.mark.skipif("ascend" not in BACKENDS, reason="make test-python runs these")


@pytest.fixture
def npu(stand_in):
    import stand_in_torch_npu

    record = stand_in_torch_npu.RECORD
    record.launches = record.waits = stand_in.bytes_to_host = 0
    stand_in_torch_npu.STREAM.queued_at = None
    yield stand_in_torch_npu
    record.is_capturing = False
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


@pytest.mark.parametrize("name", ["targets", "logit_lengths", "target_lengths"])
def test_a_graph_cannot_capture_indices_that_are_on_the_host(npu, name):
    names = "logits", "targets", "logit_lengths", "target_lengths"
    host = dict(zip(names, utterances(), strict=True))
    batch = dict(zip(names, on_npu(*host.values()), strict=True))
    npu.RECORD.is_capturing = True
    for loss in (wt.rnnt_loss, wt.rnnt_loss_and_grad):
        with pytest.raises(wt.ArgumentError, match=f"{name} is on the host while a graph is being"):
            loss(**batch | {name: host[name]})
    assert npu.RECORD.launches == 0


def test_a_graph_can_capture_a_step_whose_tensors_are_all_on_the_npu(npu):
    logits, *indices = on_npu(*utterances())
    a, bias = on_npu(randn(4, 4, dtype=torch.float16), randn(4, dtype=torch.float16))
    npu.RECORD.is_capturing, npu.RECORD.waits = True, 0
    wt.rnnt_loss(logits, *(each.long() for each in indices)).backward()
    wt.matmul(a, a, bias)
    assert (npu.RECORD.launches, npu.RECORD.waits) == (3, 0)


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


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A copy of the stand-in package, which is the only one that a new process finds."""
    folder = tmp_path / "wavetile_backend"
    installed = Path(os.environ["ASCEND_OPP_PATH"], "vendors", folder.name)
    shutil.copytree(installed, folder, symlinks=True)
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", f"/another:{folder}/:")
    monkeypatch.delenv("ASCEND_OPP_PATH")
    return folder


def test_on_another_chip_tensors_use_torch_with_one_warning():
    code = """
        import pytest, torch, stand_in_torch_npu as npu, wavetile as wt
        with npu.TorchNpu(), pytest.warns() as caught:
            for _ in range(2):
                assert wt.sigmoid_(torch.zeros(1).to("npu")).cpu().tolist() == [0.5]
            with pytest.raises(wt.ArgumentError, match="none for this Ascend950PR_9599$"):
                wt.sigmoid_(torch.zeros(1).to("npu"), backend="ascend")
        assert npu.RECORD.launches == 0
        print(*(each.message for each in caught), sep="\\n")
    """
    warnings = run_python(code, env={"STAND_IN_CHIP": "Ascend950PR_9599"})
    assert re.fullmatch(r"backend ascend .* none for this Ascend950PR_9599\. .* torch .*", warnings)


def why_it_is_absent(**environment):
    """What the warning says. Root may read anything, so it first becomes another user if asked."""
    code = """
        import os, wavetile as wt
        if "AS_ANOTHER_USER" in os.environ and os.getuid() == 0:
            os.setresuid(65534, 0, 0)
        reason = wt._native.why_ascend_is_absent()
        assert ("ascend" in wt.info()["backends"]) == (not reason)
        print(reason)
    """
    return run_python(code, env=environment)


@pytest.mark.parametrize(
    ("chip", "record", "reason"),
    [
        ("Ascend910B4-1", "{} ascend910b", "^$"),
        ("Ascend910_9382", "{} ascend910b ascend910_93", "^$"),
        ("Ascend310P3", "{} ascend910b", "and none for this Ascend310P3$"),
        ("Ascend910B", "{} ascend910b", "and none for this Ascend910B$"),
        ("", "{} ascend910b", "finds no NPU$"),
        ("Ascend910_9382", "{} ascend910b", "not built for this chip, an Ascend910_9382; run"),
        ("Ascend910B3", "0.1.0 ascend910b", "not built for this release .*install` again$"),
        ("Ascend910B3", None, "not built for this release"),
    ],
)
def test_a_package_runs_only_on_its_own_chips_and_release(package, chip, record, reason):
    (package / "built_for").unlink()
    if record is not None:
        (package / "built_for").write_text(record.format(wt.__version__))
    assert re.search(reason, why_it_is_absent(STAND_IN_CHIP=chip))


def test_a_package_that_is_absent_broken_or_unreadable_is_told_apart(package):
    library = package / "op_api/lib/libcust_opapi.so"
    library.unlink()
    assert "finds no operator package" in why_it_is_absent()
    assert "none for this Ascend950DT_9591" in why_it_is_absent(STAND_IN_CHIP="Ascend950DT_9591")
    library.touch()
    assert re.search(r"cannot be loaded \(.*\.so", why_it_is_absent())
    library.chmod(0)
    assert f"no permission to read {package}" in why_it_is_absent(AS_ANOTHER_USER="")
