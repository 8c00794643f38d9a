"""Which back end a call gets, and how much it passes through on the way."""

import sys
from collections import Counter
from pathlib import Path

import pytest
import torch
from torch_support import joiner

import wavetile as wt
from wavetile import _native
from wavetile._backends import choice
from wavetile._backends.choice import Placement, choose_backend


@pytest.fixture(autouse=True)
def _forget_what_is_installed():
    choice._why_unusable.cache_clear()
    choice._warn_once.cache_clear()
    yield
    choice._why_unusable.cache_clear()


@pytest.mark.parametrize("are_fake", [False, True])
@pytest.mark.parametrize(
    ("operator", "device", "named", "durations", "expected"),
    [
        ("joint_rnnt_loss", "cpu", None, [0, 1], "cpu"),
        ("matmul", "cpu", "torch", None, "torch"),
        ("matmul", "cpu", "ascend-sim", None, "ascend-sim"),
        ("matmul", "hip", None, None, "torch"),
        ("matmul", "xpu", None, None, "torch"),
        ("matmul", "npu", None, None, "ascend"),
        ("rnnt_loss", "npu", None, None, "ascend"),
        ("rnnt_loss", "npu", None, [0, 1], "torch"),
        ("rnnt_align", "npu", None, None, "torch"),
        ("joint_rnnt_loss", "npu", None, None, "torch"),
        ("joint_rnnt_loss", "npu", "ascend", None, "ascend"),
    ],
)
def test_a_call_gets_the_named_back_end_or_the_devices_own_if_that_can_run_it(
    operator, device, named, durations, expected, are_fake, monkeypatch
):
    monkeypatch.setattr(_native, "why_ascend_is_absent", lambda: "")
    placement = Placement(device, are_fake=are_fake)
    assert choose_backend(operator, placement, named, durations).name == expected


@pytest.mark.parametrize(
    ("device", "own", "warning"),
    [
        ("cuda", "cuda", "built without its cuda back end.* reinstall"),
        ("npu", "ascend", "wavetile ascend install.*. The slower torch back end runs instead"),
    ],
)
def test_a_device_without_its_own_back_end_gets_torch_and_one_warning(device, own, warning):
    if own in wt.info()["backends"]:
        pytest.skip(f"{own} is installed")
    with pytest.warns(UserWarning, match=warning) as caught:
        names = [choose_backend("matmul", Placement(device), None).name for _ in range(2)]
    assert (names, len(caught)) == (["torch"] * 2, 1)
    assert choose_backend("matmul", Placement(device), own).name == own


@pytest.mark.skipif(
    not hasattr(torch.Tensor, "__dlpack_c_exchange_api__"),
    reason="without DLPack's exchange table, a few more functions describe the tensors",
)
def test_a_training_step_enters_thirty_of_our_functions_at_most():
    package, entered = str(Path(wt.__file__).parent), set()

    def note(frame, event, _):
        code = frame.f_code
        is_comprehension = code.co_name in ("<listcomp>", "<genexpr>")
        if event == "call" and code.co_filename.startswith(package) and not is_comprehension:
            entered.add(code)

    inputs = joiner()
    wt.joint_rnnt_loss(*inputs).backward()  # The first one imports the layer.
    sys.setprofile(note)
    try:
        wt.joint_rnnt_loss(*inputs).backward()
    finally:
        sys.setprofile(None)
    names = sorted(code.co_name for code in entered)
    assert "joint_rnnt_loss_backward" in names
    assert len(names) <= 30, names


@pytest.mark.parametrize("backend", ["cpu", "torch"])
def test_a_training_step_checks_its_arguments_once_each_way(backend, monkeypatch):
    calls = Counter()

    def count(name, function):
        def counted(*arguments):
            calls[name] += 1
            function(*arguments)

        monkeypatch.setattr(_native, name, counted)

    ways = "joint_rnnt_loss_forward", "joint_rnnt_loss_backward"
    for name in (*ways, "joint_rnnt_loss", "rnnt_loss", "rnnt_loss_forward"):
        count(name, getattr(_native, name))
    wt.joint_rnnt_loss(*joiner(), backend=backend).backward()
    assert calls == dict.fromkeys(ways, 1)


def test_every_operator_either_differentiates_or_refuses_to():
    """Without an autograd kernel, PyTorch would only warn, and leave the gradient None."""
    assert wt.nn  # It registers the operators.
    names = [x for x in torch._C._dispatch_get_all_op_names() if x.startswith("wavetile::")]
    assert "wavetile::joint_forward" in names
    for name in names:
        assert torch._C._dispatch_has_kernel_for_dispatch_key(name, "Autograd"), name
