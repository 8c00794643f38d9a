"""TDT and `lattice_loss` in PyTorch. Their values are tested in the folder contract."""

import pickle

import numpy as np
import pytest
import torch
from torch_support import as_arrays, joiner, lattices, utterances

import wavetile as wt
from manual import documented
from rnnt_support import known_answers, needs_data, pack
from support import FULL_BACKENDS
from wavetile import _reference as reference

TDT = {"durations": [2, 0, 1], "sigma": 0.05}
UPSTREAM = torch.tensor([2.0, 0.0, -0.5])
each_backend = pytest.mark.parametrize("name", FULL_BACKENDS)


def tdt_batch():
    logits, targets, *lengths = utterances()
    return logits, targets % 5, *lengths


@each_backend
def test_a_backward_pass_scales_both_softmaxes(name):
    batch = tdt_batch()
    _, exact = reference.rnnt_loss_and_grad(*as_arrays(batch), **TDT)
    batch[0].data[1, 0, 0, -1] = torch.nan
    wt.nn.RNNTLoss(reduction="none", backend=name, **TDT)(*batch).backward(UPSTREAM)
    torch.testing.assert_close(
        batch[0].grad, torch.tensor(exact).float() * UPSTREAM.view(3, 1, 1, 1)
    )


@each_backend
def test_the_joiner_has_the_gradients_of_stored_logits(name):
    *floats, targets, frames, labels = joiner()
    transcripts = targets % 6, frames, labels
    hidden = (floats[0][:, :, None] + floats[1][:, None]).tanh()
    logits = torch.nn.functional.linear(hidden, *floats[2:])
    stored = wt.rnnt_loss(logits, *transcripts, reduction="none", **TDT)
    fused = wt.joint_rnnt_loss(*floats, *transcripts, reduction="none", backend=name, **TDT)
    torch.testing.assert_close(
        *((x, torch.autograd.grad(x, floats, UPSTREAM)) for x in (fused, stored))
    )


@each_backend
@pytest.mark.parametrize("is_packed", [False, True])
def test_a_backward_pass_scales_each_utterances_posteriors(name, is_packed):
    scores, steps, *lengths = lattices()
    expected = wt.lattice_loss_and_grad(scores, steps, *lengths, "none")[1] * UPSTREAM.view(
        3, 1, 1, 1
    )
    scores.data[1, 0, 0, 0] = torch.nan
    if is_packed:
        scores, expected = (
            torch.tensor(pack(*as_arrays([x, *lengths]))).float() for x in (scores, expected)
        )
    wt.lattice_loss(scores.requires_grad_(), steps, *lengths, "none", backend=name).backward(
        UPSTREAM
    )
    torch.testing.assert_close(scores.grad, expected)


@each_backend
def test_no_path_and_padding_keep_a_zero_gradient_under_an_infinite_upstream_one(name):
    logits, targets, *lengths = utterances([2, 4], [3, 1])
    for costs in (
        wt.rnnt_loss(
            logits, targets % 5, *lengths, reduction="none", durations=[1, 2], backend=name
        ),
        wt.lattice_loss(logits[..., :2], [(1, 0), (1, 1)], *lengths, "none", backend=name),
    ):
        (grad,) = torch.autograd.grad(costs, logits, torch.full((2,), torch.inf))
        assert costs[0] == torch.inf
        assert not grad[0].any()
        assert not grad[1, :, 2:].any()


def test_lattice_loss_refuses_a_second_derivative():
    batch = lattices()
    (grad,) = torch.autograd.grad(wt.lattice_loss(*batch), batch[0], create_graph=True)
    with pytest.raises(RuntimeError, match="lattice_loss: second derivatives"):
        grad.square().sum().backward()


@pytest.mark.filterwarnings("ignore::DeprecationWarning:torch")
@pytest.mark.parametrize("function", ["rnnt_loss", "lattice_loss"])
def test_compiled_exported_and_mapped_calls_agree(function):
    first, *rest = tdt_batch() if function == "rnnt_loss" else lattices()

    class Loss(torch.nn.Module):
        def forward(self, x):
            return getattr(wt, function)(2 * x, *rest, **(TDT if function == "rnnt_loss" else {}))

    def results(call):
        loss = call(first)
        return loss, torch.autograd.grad(loss, first)[0]

    expected = results(Loss())
    compiled = torch.compile(Loss(), fullgraph=True, backend="aot_eager")
    for call in (compiled, torch.export.export(Loss(), (first,)).module()):
        torch.testing.assert_close(results(call), expected)
    mapped = torch.vmap(torch.func.grad(Loss()))(torch.stack([-first, first]).detach())
    torch.testing.assert_close(mapped[1], expected[1])


def test_a_module_pickled_without_durations_runs():
    module, batch = wt.nn.RNNTLoss(), utterances()
    del module.durations, module.sigma
    assert pickle.loads(pickle.dumps(module))(*batch) == wt.rnnt_loss(*batch)


@pytest.mark.skipif(not hasattr(torch.jit, "script"), reason="this PyTorch has no TorchScript")
def test_the_module_scripts_with_durations():
    module = wt.nn.RNNTLoss(durations=(2, 0, 1), sigma=1)
    assert torch.jit.script(module)(*tdt_batch()) == module(*tdt_batch())


@needs_data
def test_the_manuals_multi_blank_loss_gives_nemos_answers():
    for case in known_answers("multiblank_loss"):
        given = case["inputs"]
        logits = torch.tensor(given["logits"], requires_grad=True)
        transcripts = (torch.tensor(given[key]) for key in ("targets", "T", "U"))
        costs = documented("multi_blank_loss")(
            logits, *transcripts, given["big_blank_durations"], given["sigma"]
        )
        costs.sum().backward()
        np.testing.assert_allclose(costs.detach(), case["loss"], 1e-6)
        np.testing.assert_allclose(logits.grad, case["gradient"]["logits"], 0, 1e-6)
