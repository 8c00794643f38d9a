import numpy as np
import pytest
import torch
import torchaudio
from torch_support import as_arrays, each_torch_float, randn, utterances

import wavetile as wt
from rnnt_support import assert_gradient_close, pack
from support import ACTIVATIONS
from wavetile import _reference as reference

TORCH_ACTIVATIONS = {
    None: lambda x, alpha: x,
    "leaky_relu": torch.nn.functional.leaky_relu,
    "gelu": lambda x, alpha: torch.nn.functional.gelu(x),
    "silu": lambda x, alpha: torch.nn.functional.silu(x),
    **{
        name: lambda x, alpha, name=name: getattr(x, name)()
        for name in ("relu", "tanh", "sigmoid", "abs", "sinh")
    },
}


def doubles(*tensors):
    return [tensor.detach().double().requires_grad_() for tensor in tensors]


def assert_gradients_match(tensors, exact_tensors):
    for tensor, exact in zip(tensors, exact_tensors, strict=True):
        assert tensor.grad.dtype == tensor.dtype
        # One rounding to the type, and matmul's bound on the float32 arithmetic before it.
        torch.testing.assert_close(
            tensor.grad.double(),
            exact.grad,
            rtol=torch.finfo(tensor.dtype).eps,
            atol=reference.MATMUL_BOUND * exact.grad.abs().max().item(),
        )


@each_torch_float
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("alpha", [0.1, -0.5])
def test_matmul_gradients(ops, dtype, activation, alpha):
    b = (randn(11, 19) / 4).to(dtype).requires_grad_()
    inputs = randn(2, 3, 7, 11, dtype=dtype, grad=True), b, randn(19, grad=True)
    upstream = randn(2, 3, 7, 19)
    ops.matmul(*inputs, activation=activation, alpha=alpha).backward(upstream)
    exact = doubles(*inputs)
    TORCH_ACTIVATIONS[activation](exact[0] @ exact[1] + exact[2], alpha).backward(upstream.double())
    assert_gradients_match(inputs, exact)


def test_matmul_gradients_of_a_layer_that_the_cpu_multiplies_transposed():
    weight = (randn(301, 403) / 20).requires_grad_()
    inputs = randn(53, 403, grad=True), weight, randn(301, grad=True)
    upstream = randn(53, 301)
    wt.matmul(inputs[0], weight.T, inputs[2], activation="gelu").backward(upstream)
    exact = doubles(*inputs)
    torch.nn.functional.gelu(torch.nn.functional.linear(*exact)).backward(upstream.double())
    assert_gradients_match(inputs, exact)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_matmul_gradients_of_a_16_bit_result(ops, dtype, activation):
    b = (randn(11, 19) / 4).to(dtype).requires_grad_()
    inputs = randn(3, 7, 11, dtype=dtype, grad=True), b, randn(19, grad=True)
    upstream = randn(3, 7, 19, dtype=dtype)
    ops.matmul(*inputs, activation=activation, alpha=0.1, out_dtype=dtype).backward(upstream)
    exact = doubles(*inputs)
    sums = exact[0] @ exact[1] + exact[2]
    (slopes,) = torch.autograd.grad(TORCH_ACTIVATIONS[activation](sums, 0.1).sum(), sums)
    # The slopes are kept in 16 bits, and so is what enters the products.
    sums.backward((slopes.to(dtype) * upstream).double())
    assert_gradients_match(inputs, exact)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_matmul_gradients_at_zero_and_far_out(ops, activation):
    bias = torch.tensor([0.0, 89.3, -89.3], requires_grad=True)
    ops.matmul(torch.zeros(1, 2), torch.zeros(2, 3), bias, activation=activation).sum().backward()
    (exact,) = doubles(bias)
    TORCH_ACTIVATIONS[activation](exact, 0.001).sum().backward()
    torch.testing.assert_close(bias.grad, exact.grad.float())


@pytest.mark.parametrize("shape", [(0, 3, 2), (3, 0, 2), (3, 2, 0)])
def test_matmul_gradients_of_empty_factors(ops, shape):
    m, k, n = shape
    a, b = randn(m, k, grad=True), randn(k, n, grad=True)
    ops.matmul(a, b, activation="abs").sum().backward()
    assert torch.equal(a.grad, torch.zeros(m, k))
    assert torch.equal(b.grad, torch.zeros(k, n))


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_result_of_matmul_may_be_changed_in_place(ops, activation):
    weight = randn(5, 3, grad=True)
    ops.matmul(randn(4, 3), weight.T, activation=activation).mul_(-2).sum().backward()
    (exact,) = doubles(weight)
    (-2 * TORCH_ACTIVATIONS[activation](randn(4, 3).double() @ exact.T, 0.001)).sum().backward()
    assert_gradients_match([weight], [exact])


@pytest.mark.parametrize("activation", ["leaky_relu", "abs"])
def test_matmul_slopes_at_nan_are_pytorchs(ops, activation):
    bias = torch.tensor([np.nan, -np.nan], requires_grad=True)
    ops.matmul(torch.zeros(1, 2), torch.zeros(2, 2), bias, activation=activation).sum().backward()
    assert bias.grad.tolist() == pytest.approx([0.001 if activation == "leaky_relu" else 0] * 2)


def test_relu_stops_an_infinite_gradient(ops):
    bias = torch.tensor([-1.0, 4.0], requires_grad=True)
    ops.matmul(
        torch.zeros(1, 2), torch.zeros(2, 2), bias, activation="relu"
    ).sqrt().sum().backward()
    assert bias.grad.tolist() == [0, 0.25]


@pytest.mark.parametrize("activation", ["relu", "gelu"])
def test_the_backward_pass_of_matmul_makes_only_its_own_two_products(ops, activation):
    result = ops.matmul(randn(4, 3, grad=True), randn(3, 5, grad=True), activation=activation)
    with torch.profiler.profile() as profile:
        result.backward(randn(4, 5))
    products = sum(
        event.name == "wavetile::matmul" and event.cpu_parent.name != event.name
        for event in profile.events()
    )
    assert products == 2 + ("ascend" in ops.backend and activation == "gelu")


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_second_derivatives_through_matmul_and_sigmoid(ops, activation):
    def penalise_gradient(inputs, layer):
        (slope,) = torch.autograd.grad(layer(*inputs).sum(), inputs[0], create_graph=True)
        slope.square().sum().backward()

    inputs = randn(4, 3, grad=True), (randn(3, 5) / 2).requires_grad_()
    exact = doubles(*inputs)
    penalise_gradient(inputs, lambda a, b: ops.sigmoid_(ops.matmul(a, b, activation=activation)))
    penalise_gradient(exact, lambda a, b: TORCH_ACTIVATIONS[activation](a @ b, 0.001).sigmoid())
    assert_gradients_match(inputs, exact)


@each_torch_float
@pytest.mark.parametrize("part", [np.s_[...], np.s_[1:, ::2]], ids=["whole", "view"])
def test_sigmoid_gradient(ops, dtype, part):
    gradients = []
    for sigmoid_ in (ops.sigmoid_, torch.sigmoid_):
        leaf = randn(5, 8, dtype=dtype, grad=True)
        x = leaf * 2
        sigmoid_(x if part is ... else x[part])
        x.backward(randn(5, 8, dtype=dtype))
        gradients.append(leaf.grad)
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize(
    ("choose", "pattern"),
    [
        (lambda leaf: leaf, "a leaf that requires a gradient"),
        (lambda leaf: leaf[0], "or a view of one"),
        (lambda leaf: (leaf * 1).unbind()[0], "a view that autograd cannot track"),
    ],
)
def test_sigmoid_refuses_before_writing_what_autograd_would_refuse_after(ops, choose, pattern):
    x = choose(torch.zeros(2, 3, requires_grad=True))
    with pytest.raises(wt.ArgumentError, match=pattern):
        ops.sigmoid_(x)
    assert not x.any()


def test_sigmoid_may_change_a_parameter_under_no_grad(ops):
    with torch.no_grad():
        assert ops.sigmoid_(torch.nn.Parameter(torch.zeros(1))).item() == 0.5


@pytest.mark.parametrize("name", ["y", "dy", "out"])
def test_asin_grad_refuses_a_tensor_that_needs_a_gradient(ops, name):
    tensors = {key: torch.zeros(3, requires_grad=key == name) for key in ("y", "dy", "out")}
    with pytest.raises(wt.ArgumentError, match=f"{name} requires a gradient, but asin_grad is not"):
        ops.asin_grad(**tensors)
    with torch.no_grad():
        assert ops.asin_grad(**tensors) is tensors["out"]


@pytest.mark.filterwarnings("ignore::FutureWarning:torch", "ignore::DeprecationWarning:torch")
def test_forward_mode_is_refused_rather_than_wrong(ops):
    x = randn(2, 2)
    for function in (ops.sigmoid_, lambda a: ops.matmul(a, x)):
        with pytest.raises(wt.ArgumentError, match="carries a forward-mode tangent"):
            torch.func.jvp(function, (x,), (x,))


def test_out_is_refused_where_it_would_lose_a_gradient(ops):
    with pytest.raises(wt.ArgumentError, match="out is given, but a tensor requires a gradient"):
        ops.matmul(randn(2, 2, grad=True), randn(2, 2), out=torch.empty(2, 2))
    with pytest.raises(wt.ArgumentError, match="out requires a gradient"):
        ops.rnnt_loss_and_grad(*utterances(), out=utterances()[0])


@each_torch_float
@pytest.mark.parametrize("clamp", [-1, 0.1])
def test_rnnt_gradient_follows_each_utterances_upstream_gradient(ops, dtype, clamp):
    batch = utterances(dtype=dtype)
    upstream = torch.tensor([0.5, 9.0, -1.0, 9.0, 0.0])[::2]
    ops.rnnt_loss(*batch, clamp=clamp, reduction="none").backward(upstream)
    _, exact = reference.rnnt_loss_and_grad(*as_arrays(batch), clamp=clamp)
    grad = batch[0].grad.float().numpy().astype(str(dtype).removeprefix("torch."))
    assert_gradient_close(grad, exact * upstream.numpy()[:, None, None, None])


@each_torch_float
@pytest.mark.parametrize("poison", [np.nan, np.inf])
@pytest.mark.parametrize("options", [{}, {"clamp": 0.1}, {"fused_log_softmax": False}], ids=str)
def test_a_bad_utterance_that_is_left_out_gets_zeros(ops, dtype, poison, options):
    logits, *indices = utterances(dtype=dtype)
    ops.rnnt_loss(logits, *indices, reduction="none", **options)[::2].sum().backward()
    spoilt = logits.detach().clone()
    spoilt[1, 0, 0, -1] = poison
    costs = ops.rnnt_loss(spoilt.requires_grad_(), *indices, reduction="none", **options)
    assert costs.isfinite().tolist() == [True, False, True]
    costs[costs.isfinite()].sum().backward()
    assert torch.equal(spoilt.grad, logits.grad)
    assert not spoilt.grad[1].any()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
@pytest.mark.parametrize("autocast", [None, torch.bfloat16, torch.float16], ids=str)
def test_a_16_bit_linear_layer(ops, dtype, autocast):
    inputs = [randn(*shape, dtype=dtype, grad=True) for shape in ((5, 7), (9, 7), (9,))]
    with torch.autocast("cpu", autocast, enabled=autocast is not None):
        result = ops.matmul(inputs[0], inputs[1].T, inputs[2])
    exact = doubles(*(each.to(autocast or dtype) for each in inputs[:2]), inputs[2])
    expected = torch.nn.functional.linear(*exact)
    torch.testing.assert_close(result, expected.float())
    result.backward(randn(5, 9))
    expected.backward(randn(5, 9).double())
    assert_gradients_match(inputs[2:], exact[2:])


def test_rnnt_gradient_of_packed_logits(ops):
    logits, *indices = utterances()
    ops.rnnt_loss(logits, *indices).backward()
    packed = torch.from_numpy(pack(logits.detach().numpy(), *indices[1:])).requires_grad_()
    ops.rnnt_loss(packed, *indices).backward()
    np.testing.assert_array_equal(packed.grad, pack(logits.grad.numpy(), *indices[1:]))


def test_loss_scaling_rescues_float16_gradients(ops):
    batch = utterances([40], [20], dtype=torch.float16)
    (ops.rnnt_loss(*batch) * 2.0**15).backward()
    _, exact = reference.rnnt_loss_and_grad(*as_arrays(batch))
    lost_unscaled = (exact > 2.0**-29) & (exact < 2.0**-25)
    assert lost_unscaled.any()
    scaled = batch[0].grad.double().numpy()
    np.testing.assert_allclose(scaled[lost_unscaled], 2.0**15 * exact[lost_unscaled], rtol=2.0**-10)


def test_vmap_does_not_hide_a_gradient(ops):
    logits, *indices = utterances()
    torch.vmap(lambda each: ops.rnnt_loss(each, *indices))(logits[None]).sum().backward()
    assert torch.equal(logits.grad, ops.rnnt_loss_and_grad(logits, *indices)[1])
    with pytest.raises(wt.ArgumentError, match="y requires a gradient"):
        torch.vmap(ops.asin_grad)(logits, logits)


@pytest.mark.parametrize("is_transposed", [False, True])
def test_the_bias_gradient_does_not_depend_on_threads(ops, is_transposed):
    a, b, bias = randn(70_000, 2), randn(2, 3), randn(3, grad=True)
    upstream = randn(3, 70_000).T if is_transposed else randn(70_000, 3)
    gradients = []
    for threads in (1, 4):
        wt.set_num_threads(threads)
        gradients += torch.autograd.grad(ops.matmul(a, b, bias), bias, upstream)
    ops.assert_repeats(*(each.numpy() for each in gradients))


def test_blank_may_be_a_tensor_as_in_torchaudio(ops):
    assert ops.rnnt_loss(*utterances(), torch.tensor(0)) == ops.rnnt_loss(*utterances(), 0)


def test_rnnt_backward_can_be_repeated(ops):
    batch = utterances()
    loss = ops.rnnt_loss(*batch)
    first, second = (torch.autograd.grad(loss, batch[0], retain_graph=True)[0] for _ in range(2))
    assert torch.equal(first, second)
    assert torch.equal(first, ops.rnnt_loss_and_grad(*batch)[1])


def test_rnnt_second_derivatives_are_refused_rather_than_zero(ops):
    batch = utterances()
    (grad,) = torch.autograd.grad(ops.rnnt_loss(*batch), batch[0], create_graph=True)
    with pytest.raises(RuntimeError, match="second derivatives are not implemented"):
        grad.square().sum().backward()


def test_rnnt_gradient_may_overwrite_the_logits_and_drive_backward(ops):
    leaf, *indices = utterances()
    logits = leaf * 1
    loss, grad = ops.rnnt_loss_and_grad(logits, *indices, out=logits)
    assert not loss.requires_grad
    logits.backward(grad)
    assert torch.equal(leaf.grad, ops.rnnt_loss_and_grad(leaf, *indices)[1])


@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
@pytest.mark.parametrize("options", [(), (0,), (0, 0.1), (-1, -1, False)])
def test_the_module_and_the_function_stand_in_for_torchaudio(reduction, options):
    keywords = dict(zip(("blank", "clamp", "fused_log_softmax"), options, strict=False))
    keywords["reduction"] = reduction
    results = []
    for loss_of in (
        torchaudio.transforms.RNNTLoss(**keywords),
        wt.nn.RNNTLoss(**keywords),
        lambda *batch: wt.rnnt_loss(*batch, **keywords),
    ):
        batch = utterances()
        loss = loss_of(*batch)
        (3 * loss).sum().backward()
        results.append((loss, batch[0].grad))
    # torchaudio's float32 lattice is itself some 1e-5 out at this size.
    torch.testing.assert_close(results[1], results[0], rtol=1e-6, atol=3e-5)
    torch.testing.assert_close(results[2], results[1], rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
def test_autocast_casts_the_factors_and_nothing_else(ops, dtype):
    _, *indices = utterances()
    inputs = randn(3, 7, 5, 6, grad=True), randn(6, 9, grad=True), randn(9, grad=True)

    def loss_of(a, b, bias):
        loss = ops.rnnt_loss(ops.sigmoid_(ops.matmul(a, b, bias, activation="abs")), *indices)
        return loss, torch.autograd.grad(loss, inputs)

    with torch.autocast("cpu", dtype):
        actual = loss_of(*inputs)
    expected = loss_of(inputs[0].to(dtype), inputs[1].to(dtype), inputs[2])
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)
    assert actual[0] != loss_of(*inputs)[0]
