"""A small patched Parakeet trains on a device. `make gpu-check` runs this on the GPU."""

import pytest
import torch

from comparison import AUTOCAST_BOUND, assert_same_step, stock_and_patched
from parakeet import batch, parakeet
from wavetile._reference import JOINT_GRADIENT_BOUND

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.mark.filterwarnings("error:.*torch back end")
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("kind", ["TDT", "RNNT"])
@pytest.mark.parametrize("is_mixed", [False, True])
def test_a_step_is_the_stock_one_and_lowers_the_loss(device, kind, is_mixed, monkeypatch):
    if kind == "RNNT":
        pytest.importorskip("torchaudio", reason="the stock loss is torchaudio's")
    # Its rounding would turn the last bits of a gradient into the fourth digit.
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    torch.manual_seed(0)
    # With this many tokens, the joiner uses its bounds.
    stock, patched = stock_and_patched(parakeet(kind, classes=131).to(device))
    inputs = {name: each.to(device) for name, each in batch(kind).items()}

    def loss_of(model):
        torch.manual_seed(0)
        with torch.autocast(device, torch.bfloat16, enabled=is_mixed):
            return model(**inputs).loss

    assert_same_step(stock, patched, loss_of, AUTOCAST_BOUND if is_mixed else JOINT_GRADIENT_BOUND)
    before = loss_of(patched).item()
    torch.optim.AdamW(patched.parameters(), 1e-3).step()
    assert loss_of(patched).item() < before
