"""The torch back end among PyTorch's other parts, and on a device that is not the CPU."""

import pytest
import torch
from torch_support import joiner, utterances

import wavetile as wt
from support import run_python


def test_autocast_casts_the_factors_and_reaches_no_further():
    inputs = joiner()
    with torch.autocast("cpu", torch.bfloat16):
        loss = wt.joint_rnnt_loss(*inputs, backend="torch")
        product = wt.matmul(inputs[0], inputs[2].T, backend="torch")
    cast = [each.bfloat16() for each in inputs[:3]]
    assert loss == wt.joint_rnnt_loss(*cast, *inputs[3:], backend="torch")
    torch.testing.assert_close(product, cast[0].float() @ cast[2].float().T)


@pytest.mark.filterwarnings("ignore::DeprecationWarning:torch")
def test_the_joiner_compiled_and_with_some_gradients_only():
    torch.compiler.reset()
    compiled = torch.compile(wt.joint_rnnt_loss, fullgraph=True)
    for wanted in ([0, 1, 2, 3], [1], [2]):
        inputs = joiner(grad=False)
        leaves = [inputs[place].requires_grad_() for place in wanted]
        losses = compiled(*inputs, backend="torch"), wt.joint_rnnt_loss(*inputs)
        torch.testing.assert_close(*((x, torch.autograd.grad(x, leaves)) for x in losses))


def test_a_loss_refuses_to_be_captured_in_its_devices_graph(monkeypatch):
    monkeypatch.setattr(torch.cpu, "is_current_stream_capturing", lambda: True, raising=False)
    with pytest.raises(wt.ArgumentError, match="a graph cannot capture it"):
        wt.rnnt_loss(*utterances(), backend="torch")


def test_packed_logits_are_left_as_they_were():
    logits, *indices = utterances([1], [2], grad=False)
    before = logits.clone()
    wt.rnnt_loss_and_grad(logits[0, 0], *indices, backend="torch")
    assert torch.equal(logits, before)


@pytest.mark.skipif(torch.__version__ < "2.11", reason="it cannot make a stand-in device")
def test_a_training_step_on_a_device_sends_only_the_arcs_to_the_host():
    code = """
        import torch, wavetile as wt
        from stand_in_device import StandIn
        from torch_support import joiner

        def step(device):
            *floats, targets, frames, labels = (each.to(device) for each in joiner(grad=False))
            floats = [each.requires_grad_() for each in floats]
            loss = wt.joint_rnnt_loss(*floats, targets, frames.cpu(), labels, activation="gelu")
            return loss.detach(), *torch.autograd.grad(loss, floats)

        with StandIn() as mode:
            found = step("npu")
            print(mode.bytes_to_host, *{each.device.type for each in found})
            found = [each.cpu() for each in found]
            empty, zero = torch.zeros(1, 0, dtype=torch.int32), torch.zeros(1, dtype=torch.int32)
            for mistake in (
                lambda x: x.double(),
                lambda x: x + torch.ones(3),
                lambda x: wt.asin_grad(x[1:], x[1:], out=x[:2]),
                lambda x: wt.rnnt_loss_and_grad(
                    x.clone().view(1, 1, 1, 3), empty, x.view(torch.int32)[:1].fill_(1), zero,
                    out=x.view(1, 1, 1, 3),
                ),
            ):
                try:
                    mistake(torch.ones(3, device="npu"))
                except (TypeError, RuntimeError):
                    print("refused")
        torch.testing.assert_close(found, list(step("cpu")))
    """
    sent, *rest = run_python(code).split()
    assert rest == ["npu", *["refused"] * 4]
    cells, transcripts = 7 * 4 + 5 * 5 + 6, 4 * (3 * 4 + 3)
    assert int(sent) == 8 * cells + 2 * transcripts + 4 * 3


@pytest.mark.skipif(torch.__version__ < "2.11", reason="it cannot make a stand-in device")
def test_each_utterance_adds_only_a_few_operations_on_a_device():
    code = """
        import torch, wavetile as wt
        from stand_in_device import StandIn
        from wavetile._cli.samples import trained_joiner_inputs

        class Counted(StandIn):
            operations = 0

            def note(self, *_):
                self.operations += 1

        for size in (4, 24):
            inputs = [*map(torch.from_numpy, trained_joiner_inputs([(40, 12)] * size, 400, 130))]
            with Counted() as mode:
                floats = [each.to("npu").requires_grad_() for each in inputs[:4]]
                wt.joint_rnnt_loss(*floats, *inputs[4:], 0).backward()
            print(mode.operations)
    """
    few, many = map(int, run_python(code).split())
    assert 0 < many - few <= 20 * 7


@pytest.mark.skipif(torch.__version__ < "2.11", reason="it cannot make a stand-in device")
def test_every_operation_stays_on_an_npus_ai_cores():
    code = """
        from ai_core import AiCore
        from every_call import make_every_call

        with AiCore() as mode:
            make_every_call("npu")
        assert {"bitwise_xor", "baddbmm", "sinh", "index_put", "nan_to_num"} <= mode.seen
        print(*sorted(mode.elsewhere), sep="\\n")
    """
    assert run_python(code) == ""


@pytest.mark.skipif(torch.__version__ < "2.11", reason="it cannot make a stand-in device")
def test_a_seed_gives_its_released_mask_on_the_host_and_on_an_npu():
    code = """
        import torch, zlib
        from stand_in_device import StandIn
        from wavetile._backends.torch.dropout import Dropout

        for device in ("cpu", "npu"):
            with StandIn():
                outputs = torch.empty(2, 50, 640).to(device), torch.empty(2, 9, 640).to(device)
                t, u = torch.arange(50).to(device), torch.arange(9).to(device)
                mask = Dropout(0.3, 7, *outputs).mask(1, t, u[:, None]).cpu()
            print(zlib.crc32((mask != 0).numpy()))
    """
    assert run_python(code).split() == ["1483605899"] * 2
