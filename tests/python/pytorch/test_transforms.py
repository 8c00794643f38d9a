"""torch.func and batched gradients give what a loop over plain autograd does."""

from functools import partial

import pytest
import torch
from torch import func
from torch_support import joiner, lattices, randn, utterances

import wavetile as wt
from wavetile._native import MATMUL_ACTIVATIONS
from wavetile.compat import k2, optimized_transducer, warp_rnnt, warprnnt_pytorch

INDICES = utterances()[1:]
LATTICES = lattices(grad=False)
PACKED = randn(7 * 4 + 5 * 5 + 6, 9)
FACTORS = randn(2, 4, 3), randn(3, 5) / 2, randn(5)
SYMBOLS, BOUNDARY = torch.tensor([[1, 2, 3], [4, 1, 0]]), torch.tensor([[0, 0, 3, 4], [0, 0, 2, 3]])
RANGES = torch.tensor([[0, 0, 1, 1], [0, 0, 0, 0]])[..., None] + torch.arange(3)
LM_AND_AM = randn(2, 4, 5), randn(2, 4, 5).flip(2)


def pruned_recipe(lm, am, symbols=SYMBOLS, boundary=BOUNDARY):
    shared = {"boundary": boundary, "reduction": "none"}
    simple, posteriors = k2.rnnt_loss_simple(lm, am, symbols, 0, return_grad=True, **shared)
    ranges = k2.get_rnnt_prune_ranges(*posteriors, boundary, 3)
    logits = torch.add(*k2.do_rnnt_pruning(am, lm, ranges)).tanh()
    return simple + k2.rnnt_loss_pruned(logits, symbols, ranges, 0, **shared)


# Each is a function of float tensors, and those.
CASES = {
    "sigmoid_": (lambda x: wt.sigmoid_(2 * x), [randn(3, 4)]),
    "sigmoid_ of a view": (lambda x: wt.sigmoid_((2 * x)[1:]), [randn(3, 4)]),
    **{
        f"matmul {name}": (lambda *each, name=name: wt.matmul(*each, activation=name), FACTORS)
        for name in (None, "relu", "leaky_relu", "gelu", "sinh")
    },
    "rnnt_loss": (
        lambda logits: wt.rnnt_loss(logits, *INDICES, reduction="none"),
        utterances(grad=False)[:1],
    ),
    "joint_rnnt_loss": (
        lambda *floats: wt.joint_rnnt_loss(*floats, *INDICES, reduction="none"),
        joiner(grad=False)[:4],
    ),
    "joint_rnnt_loss without a bias": (
        lambda *floats: wt.joint_rnnt_loss(*floats, None, *INDICES),
        joiner(grad=False)[:3],
    ),
    "lattice_loss": (lambda x: wt.lattice_loss(x, *LATTICES[1:], "none"), LATTICES[:1]),
    "warp_rnnt loss": (lambda x: warp_rnnt.rnnt_loss(x, *INDICES), utterances(grad=False)[:1]),
    "warp_rnnt loss, compact": (
        lambda x: warp_rnnt.rnnt_loss(x, torch.arange(1, 8), *INDICES[1:], compact=True),
        [PACKED],
    ),
    "warprnnt_pytorch loss": (
        lambda x: warprnnt_pytorch.rnnt_loss(x, *INDICES),
        utterances(grad=False)[:1],
    ),
    "optimized_transducer loss": (
        lambda x: optimized_transducer.transducer_loss(x, *INDICES, 0, False),
        [PACKED],
    ),
    **{
        f"k2 {kind} loss": (
            lambda x, kind=kind: k2.rnnt_loss(x, SYMBOLS, 0, BOUNDARY, kind, reduction="none"),
            [randn(2, 4, 4, 5)],
        )
        for kind in ("regular", "modified")
    },
    **{
        f"k2 pruned loss, HAT {is_hat}": (
            lambda x, is_hat=is_hat: k2.rnnt_loss_pruned(
                x, SYMBOLS, RANGES, 0, BOUNDARY, use_hat_loss=is_hat
            ),
            [randn(2, 4, 3, 5)],
        )
        for is_hat in (False, True)
    },
    "k2 smoothed loss": (
        lambda *x: k2.rnnt_loss_smoothed(*x, SYMBOLS, 0, boundary=BOUNDARY),
        LM_AND_AM,
    ),
    "k2 losses of a recipe": (pruned_recipe, LM_AND_AM),
}
each_case = pytest.mark.parametrize(("function", "inputs"), CASES.values(), ids=CASES)
assert_close = torch.testing.assert_close


def plain_gradients(function, inputs, upstream=None):
    leaves = [each.detach().requires_grad_() for each in inputs]
    result = function(*leaves)
    return torch.autograd.grad(result.sum() if upstream is None else result, leaves, upstream)


def stacked(tuples):
    return tuple(map(torch.stack, zip(*tuples, strict=True)))


def grad_of_sum(function, inputs):
    return func.grad(lambda *each: function(*each).sum(), tuple(range(len(inputs))))


def mappings(inputs):
    """Each input alone and then all of them, mapped over their last axis."""
    for chosen in (*({place} for place in range(len(inputs))), range(len(inputs))):
        examples = [
            [each * scale if place in chosen else each for place, each in enumerate(inputs)]
            for scale in (1, 0.5, -1)
        ]
        axes = tuple(-1 if place in chosen else None for place in range(len(inputs)))
        mapped = [
            column[0] if axis is None else torch.stack(column, axis)
            for axis, column in zip(axes, zip(*examples, strict=True), strict=True)
        ]
        yield examples, axes, mapped


@each_case
def test_grad_and_vjp(function, inputs):
    assert_close(grad_of_sum(function, inputs)(*inputs), plain_gradients(function, inputs))
    result, pull_back = func.vjp(function, *inputs)
    upstream = randn(*result.shape)
    assert_close(result, function(*inputs))
    assert_close(pull_back(upstream), plain_gradients(function, inputs, upstream))


@each_case
def test_batched_gradients(function, inputs):
    leaves = [each.detach().requires_grad_() for each in inputs]
    result = function(*leaves)
    upstreams = torch.eye(result.numel()).reshape(-1, *result.shape)
    expected = stacked(plain_gradients(function, inputs, each) for each in upstreams)
    assert_close(torch.autograd.grad(result, leaves, upstreams, is_grads_batched=True), expected)
    assert_close(func.jacrev(function)(*inputs).reshape(expected[0].shape), expected[0])


@each_case
def test_vmap_alone_and_on_either_side_of_grad(function, inputs):
    for examples, axes, mapped in mappings(inputs):
        assert_close(
            func.vmap(function, axes)(*mapped), torch.stack([function(*x) for x in examples])
        )
        each = stacked(plain_gradients(function, example) for example in examples)
        assert_close(func.vmap(grad_of_sum(function, inputs), axes)(*mapped), each)
        together = tuple(
            gradients.sum(0) if axis is None else gradients.movedim(0, axis)
            for gradients, axis in zip(each, axes, strict=True)
        )
        assert_close(grad_of_sum(func.vmap(function, axes), inputs)(*mapped), together)
        assert_close(plain_gradients(func.vmap(function, axes), mapped), together)


def test_each_utterances_own_gradient_of_the_weight():
    encoder_out, predictor_out, weight, bias, *indices = joiner(grad=False)

    def loss_of(weight, *utterance):
        encoder, predictor, *own = (each[None] for each in utterance)
        return wt.joint_rnnt_loss(encoder, predictor, weight, bias, *own)

    batch = encoder_out, predictor_out, *indices
    found = func.vmap(func.grad(loss_of), (None, 0, 0, 0, 0, 0))(weight, *batch)
    costs = wt.joint_rnnt_loss(
        encoder_out, predictor_out, weight.requires_grad_(), bias, *indices, reduction="none"
    )
    assert_close(found, *torch.autograd.grad(costs, weight, torch.eye(3), is_grads_batched=True))


def test_what_lies_outside_a_transform_gets_its_gradient_too():
    def penalty(layer):
        slope = func.grad(lambda a, b: layer(a, b).sum())
        return lambda b: slope(FACTORS[0], b).square().sum()

    ours = penalty(lambda a, b: wt.sigmoid_(wt.matmul(a, b, activation="sinh")))
    exact = func.grad(penalty(lambda a, b: (a @ b).sinh().sigmoid()))(FACTORS[1])
    assert_close(func.grad(ours)(FACTORS[1]), exact)
    assert_close(*plain_gradients(ours, FACTORS[1:2]), exact)


@pytest.mark.parametrize("name", [name for name in CASES if "loss" in name])
def test_second_derivatives_of_a_loss_are_refused_rather_than_zero(name):
    function, inputs = CASES[name]
    slope = grad_of_sum(function, inputs)
    with pytest.raises(RuntimeError, match="second derivatives are not implemented"):
        func.grad(lambda *each: slope(*each)[0].sum())(*inputs)
    with pytest.raises(RuntimeError, match="second derivatives are not implemented"):
        torch.autograd.functional.hvp(lambda *x: function(*x).sum(), (*inputs,), (*inputs,))


@pytest.mark.parametrize("name", [*MATMUL_ACTIVATIONS, "swoosh"])
def test_the_other_second_derivatives_are_right(name):
    x = torch.linspace(-3, 3, 12)[:, None]
    if name == "swoosh":
        ours, exact = k2.swoosh_l, lambda x: torch.nn.functional.softplus(x - 4)
    else:
        ours = partial(wt.matmul, b=torch.ones(1, 1), activation=name)
        exact = getattr(torch.nn.functional, name, None) or getattr(torch, name)

    def curvature(function):
        return func.grad(lambda x: func.grad(lambda x: function(x).sum())(x).sum())

    assert_close(curvature(ours)(x), curvature(exact)(x.double()).float())


def test_each_utterances_own_gradient_of_the_pruned_recipe():
    def loss_of(*utterance):
        return pruned_recipe(*(each[None] for each in utterance)).sum()

    slopes = func.vmap(func.grad(loss_of, (0, 1)))
    assert_close(slopes(*LM_AND_AM, SYMBOLS, BOUNDARY), plain_gradients(pruned_recipe, LM_AND_AM))
    with pytest.raises(wt.ArgumentError, match="symbols is wrong in one of vmap's examples"):
        slopes(*LM_AND_AM, 2 * SYMBOLS, BOUNDARY)
    with pytest.raises(wt.ArgumentError, match=r"symbols\[0, 2\] is 6"):
        func.grad(loss_of)(*(each[0] for each in (*LM_AND_AM, 2 * SYMBOLS, BOUNDARY)))


@each_case
@pytest.mark.filterwarnings("ignore::FutureWarning:torch", "ignore::DeprecationWarning:torch")
def test_forward_mode_is_refused_behind_another_transform(function, inputs):
    with pytest.raises(wt.ArgumentError, match="only reverse mode is supported"):
        func.hessian(lambda *each: function(*each).sum())(*inputs)
    mapped = tuple(each[None] for each in inputs)
    with pytest.raises(wt.ArgumentError, match="only reverse mode is supported"):
        func.jvp(func.vmap(function), mapped, mapped)


def test_vmap_writes_in_place():
    x, out = randn(3, 2, 4), torch.empty(2, 3, 4)
    expected = wt.sigmoid_(x.clone())
    func.vmap(wt.sigmoid_, 1)(x)
    assert torch.equal(x, expected)
    func.vmap(lambda y, out: wt.asin_grad(y, x[0], out=out), (0, 1))(x, out)
    assert torch.equal(out, wt.asin_grad(x, x[0].expand(3, 2, 4)).transpose(0, 1))
    with pytest.raises(wt.ArgumentError, match="out is written under vmap, so it must be mapped"):
        func.vmap(lambda y: wt.asin_grad(y, y, out=out[:, 0]))(x)
    assert func.vmap(wt.sigmoid_)(torch.zeros(2, *[1] * 8)).sum() == 1


def test_vmap_of_the_calls_that_have_no_gradient():
    logits = utterances(grad=False)[0]
    examples = torch.stack([logits, 2 * logits])
    for function in (
        lambda x: wt.rnnt_align(x, *INDICES),
        lambda x: wt.rnnt_loss_and_grad(x, *INDICES),
        lambda x: wt.rnnt_loss_and_grad(x, *INDICES, out=x),
    ):
        assert_close(
            func.vmap(function)(examples.clone()), stacked(map(function, examples.clone()))
        )
    encoder_out, *rest = joiner(grad=False)
    found = func.vmap(lambda x: wt.joint_rnnt_loss_and_grad(x, *rest))(encoder_out[None])
    assert_close(found[1][2][0], wt.joint_rnnt_loss_and_grad(encoder_out, *rest)[1][2])
