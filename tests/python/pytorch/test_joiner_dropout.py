"""The joiner's dropout follows PyTorch's generator, and its two passes see one mask."""

from functools import partial

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils.checkpoint import checkpoint
from torch_support import joiner

import wavetile as wt

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:torch")


def loss_of(*inputs, **options):
    return wt.joint_rnnt_loss(*inputs, activation="gelu", dropout=0.3, **options)


def checkpointed(reentrant):
    return lambda *inputs: checkpoint(loss_of, *inputs, use_reentrant=reentrant)


def step(function, manual_seed=None):
    if manual_seed is not None:
        torch.manual_seed(manual_seed)
    inputs = joiner()
    loss = function(*inputs)
    torch.rand(1)  # Whatever is drawn between the passes must not matter.
    loss.backward()
    return loss.detach(), [each.grad for each in inputs[:4]]


def assert_equal(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def test_manual_seed_repeats_a_mask_and_each_call_has_a_new_one():
    first = step(loss_of, 0)
    assert step(loss_of)[0] != first[0]
    assert_equal(step(loss_of, 0), first)
    torch.manual_seed(0)
    loss, gradients = wt.joint_rnnt_loss_and_grad(*joiner(), activation="gelu", dropout=0.3)
    assert_equal((loss, gradients), first)


def test_nothing_is_drawn_without_dropout_or_with_a_seed():
    before = torch.get_rng_state()
    wt.joint_rnnt_loss(*joiner(), dropout=0.0)
    arrays = [each.numpy() for each in joiner(grad=False)]
    for seed in (7, torch.tensor(7)):
        assert loss_of(*joiner(), seed=seed).item() == loss_of(*arrays, seed=7)
    assert torch.equal(torch.get_rng_state(), before)
    with pytest.raises(wt.ArgumentError, match="seed is of type Tensor; it must be an integer"):
        loss_of(*joiner(), seed=torch.tensor(0.5))


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing(reentrant):
    assert_equal(step(checkpointed(reentrant), 0), step(loss_of, 0))


def test_a_second_backward_pass():
    inputs = joiner()
    loss = loss_of(*inputs)
    assert_equal(*(torch.autograd.grad(loss, inputs[:4], retain_graph=True) for _ in range(2)))


@pytest.mark.parametrize("function", [loss_of, checkpointed(False)], ids=["plain", "checkpointed"])
def test_compiled_steps_have_new_masks_and_gradients_to_match(function):
    torch.compiler.reset()
    compiled = torch.compile(function, fullgraph=True)
    first = step(compiled, 0)
    assert step(compiled)[0] != first[0]
    assert_equal(step(compiled, 0), first)
    # The compiler draws in its own way, so find the slope of the same draw.
    inputs, direction = joiner(), first[1][2] / first[1][2].norm()
    losses = []
    for distance in (0.01, -0.01):
        torch.manual_seed(0)
        weight = (inputs[2] + distance * direction).detach().requires_grad_()
        losses.append(compiled(*inputs[:2], weight, *inputs[3:]).item())
    assert (losses[0] - losses[1]) / 0.02 == pytest.approx(first[1][2].norm().item(), rel=3e-3)


def test_a_compiler_merges_no_two_draws_and_takes_a_changing_seed():
    torch.compiler.reset()
    twice = torch.compile(lambda *x: loss_of(*x) - loss_of(*x), fullgraph=True, backend="aot_eager")
    assert twice(*joiner()) != 0
    seeded = torch.compile(loss_of, fullgraph=True, backend="aot_eager")
    for seed in range(12):
        assert seeded(*joiner(), seed=torch.tensor(seed)) == loss_of(*joiner(), seed=seed)


class Model(torch.nn.Module):
    def forward(self, *inputs):
        return loss_of(*inputs)


RECORDERS = {
    "export": lambda: torch.export.export(Model(), joiner()).module(),
    "strict export": lambda: torch.export.export(Model(), joiner(), strict=True).module(),
    "lowered": lambda: torch.export.export(Model(), joiner()).run_decompositions().module(),
    "make_fx": lambda: make_fx(Model())(*joiner(grad=False)),
    "trace": lambda: torch.jit.trace(Model(), joiner(), check_trace=False),
}


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize("way", RECORDERS)
def test_a_recorded_program_draws_each_time(way):
    if way == "trace" and not hasattr(torch.jit, "script"):
        pytest.skip("this PyTorch has no TorchScript")
    recorded = RECORDERS[way]()
    assert_equal(step(recorded, 0), step(loss_of, 0))
    assert step(recorded)[0] != step(recorded)[0]


@pytest.mark.parametrize("randomness", ["same", "different"])
def test_vmap_shares_a_mask_or_not_as_it_is_told(randomness):
    encoder_out, *rest = joiner(grad=False)
    slopes = torch.vmap(torch.func.grad(lambda x: loss_of(x, *rest)), randomness=randomness)
    first, second = slopes(torch.stack([encoder_out] * 2))
    assert torch.equal(first, second) == (randomness == "same")


@pytest.mark.parametrize("backend", ["cpu", "torch"])
@pytest.mark.parametrize("name", ["joint_rnnt_loss", "joint_rnnt_loss_and_grad", "joint_forward"])
def test_the_registered_operators_need_a_seed(name, backend):
    operator = partial(getattr(torch.ops.wavetile, name), dropout=0.3, backend=backend)
    for inputs in (joiner(), [each.to("meta") for each in joiner()]):
        with pytest.raises(wt.ArgumentError, match=r"dropout is 0\.3, but there is no seed"):
            operator(*inputs)
    with pytest.raises(wt.ArgumentError, match="seed is of type Tensor; it must be an integer"):
        operator(*joiner(), seed=torch.rand(()))  # It would round to 0 at every step.
    found = operator(*joiner(), seed=torch.tensor(0))
    expected = wt.joint_rnnt_loss(*joiner(), dropout=0.3, seed=0, backend=backend)
    assert (found if name == "joint_rnnt_loss" else found[0]) == expected
