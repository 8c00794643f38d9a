import itertools

import pytest
import torch
from torch_support import each_torch_float, joiner, utterances

import wavetile as wt
from support import run_python
from wavetile._cli.bench.memory import PEAK_RESET
from wavetile._reference import JOINT_GRADIENT_BOUND


def through_stored_logits(encoder_out, predictor_out, weight, bias, *indices, **options):
    hidden = torch.tanh(encoder_out[:, :, None] + predictor_out[:, None])
    return wt.rnnt_loss(torch.nn.functional.linear(hidden, weight, bias), *indices, **options)


def assert_equal(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


@pytest.mark.parametrize("options", [{}, {"clamp": 0.1, "fastemit_lambda": 0.5, "blank": 0}])
def test_autograd_agrees_with_the_ordinary_joiner(options):
    inputs, upstream = joiner(), torch.tensor([0.5, -2.0, 0.0])
    ours, ordinary = (
        each(*inputs, reduction="none", **options)
        for each in (wt.joint_rnnt_loss, through_stored_logits)
    )
    torch.testing.assert_close(ours, ordinary)
    for actual, expected in zip(
        *(torch.autograd.grad(each, inputs[:4], upstream) for each in (ours, ordinary)), strict=True
    ):
        assert (actual - expected).abs().max() <= JOINT_GRADIENT_BOUND * expected.abs().max()


@each_torch_float
def test_autograd_gives_the_bits_of_the_direct_call_and_can_be_repeated(dtype):
    inputs = joiner(dtype)
    loss = wt.joint_rnnt_loss(*inputs)
    direct_loss, direct = wt.joint_rnnt_loss_and_grad(*inputs)
    assert not any(each.requires_grad for each in (direct_loss, *direct))
    assert_equal(loss, direct_loss)
    for _ in range(2):
        assert_equal(torch.autograd.grad(loss, inputs[:4], retain_graph=True), direct)


@pytest.mark.parametrize("wanted", list(itertools.product([True, False], repeat=4))[:-1])
def test_any_of_the_inputs_may_be_frozen(wanted):
    inputs = joiner()
    everything = wt.joint_rnnt_loss_and_grad(*inputs)[1]
    for tensor, is_wanted in zip(inputs, wanted, strict=False):
        tensor.requires_grad_(is_wanted)
    wt.joint_rnnt_loss(*inputs).backward()
    expected = [
        each if is_wanted else None for each, is_wanted in zip(everything, wanted, strict=True)
    ]
    assert_equal([each.grad for each in inputs[:4]], expected)


def test_the_bias_may_be_absent():
    *factors, bias, targets, frames, labels = joiner()
    losses = [
        wt.joint_rnnt_loss(*factors, each, targets, frames, labels) for each in (None, 0 * bias)
    ]
    assert_equal(*(torch.autograd.grad(loss, factors) for loss in losses))
    assert wt.joint_rnnt_loss_and_grad(*factors, None, targets, frames, labels)[1][3] is None


def test_loss_scaling_comes_before_the_rounding_to_float16():
    inputs = joiner(torch.float16)
    widened = [each.detach().float().requires_grad_() for each in inputs[:4]]
    gradients = torch.autograd.grad(wt.joint_rnnt_loss(*inputs) * 1000, inputs[:4])
    exact = torch.autograd.grad(wt.joint_rnnt_loss(*widened, *inputs[4:]) * 1000, widened)
    assert_equal(gradients, [x.to(y.dtype) for x, y in zip(exact, inputs, strict=False)])


def test_autocast_casts_all_but_the_bias():
    inputs = joiner()
    with torch.autocast("cpu", torch.bfloat16):
        loss = wt.joint_rnnt_loss(*inputs)
        direct = wt.joint_rnnt_loss_and_grad(*inputs)[1]
    by_hand = wt.joint_rnnt_loss(*(each.bfloat16() for each in inputs[:3]), *inputs[3:])
    assert_equal(loss, by_hand)
    assert_equal(torch.autograd.grad(loss, inputs[:4]), direct)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64], ids=str)
def test_under_autocast_the_bias_may_have_any_float_type(dtype):
    *factors, bias, targets, frames, labels = joiner()
    bias = bias.detach().to(dtype).requires_grad_()
    with torch.autocast("cpu", torch.bfloat16):
        losses = [
            wt.joint_rnnt_loss(*factors, each, targets, frames, labels)
            for each in (bias, bias.float())
        ]
    assert_equal(*losses)
    assert_equal(*(torch.autograd.grad(loss, bias) for loss in losses))


def test_no_lattice_is_kept_without_a_gradient():
    with torch.no_grad(), torch.profiler.profile() as profile:
        wt.joint_rnnt_loss(*joiner())
    ours = {event.name for event in profile.events() if event.name.startswith("wavetile::")}
    assert ours == {"wavetile::joint_rnnt_loss"}


def test_packed_inputs_are_refused_before_a_lattice_is_made_for_them():
    packed = torch.zeros(1, requires_grad=True).expand(1 << 20, 1 << 20)
    with pytest.raises(wt.ArgumentError, match="encoder_out must be 3-D"):
        wt.joint_rnnt_loss(packed, packed, *joiner()[2:])


def test_a_second_derivative_is_refused():
    inputs = joiner()
    (gradient,) = torch.autograd.grad(wt.joint_rnnt_loss(*inputs), inputs[2], create_graph=True)
    with pytest.raises(RuntimeError, match="second derivatives are not implemented"):
        gradient.sum().backward()


def test_a_compiled_step_equals_the_eager_one():
    compiled = torch.compile(wt.joint_rnnt_loss, fullgraph=True)
    for frames in ((7, 5, 6), (9, 4, 8)):
        inputs = joiner(frames=frames)
        losses = [each(*inputs, skip_below=1e-3) for each in (compiled, wt.joint_rnnt_loss)]
        assert_equal(*((loss, torch.autograd.grad(loss, inputs[:4])) for loss in losses))


def test_alignment_takes_logits_that_need_a_gradient():
    batch = utterances()
    results = wt.rnnt_align(*batch)
    assert not any(each.requires_grad for each in results)
    from_arrays = wt.rnnt_align(*(each.detach().numpy() for each in batch))
    assert_equal(results, [torch.from_numpy(each) for each in from_arrays])


def test_the_joiners_alignment_is_a_named_tuple_without_a_gradient_also_when_compiled():
    inputs = joiner()
    expected = wt.joint_rnnt_align(*(each.detach().numpy() for each in inputs))
    for align in (wt.joint_rnnt_align, torch.compile(wt.joint_rnnt_align, fullgraph=True)):
        found = align(*inputs)
        assert isinstance(found, wt.Alignment)
        assert not any(each.requires_grad for each in found)
        assert_equal(list(found), [torch.from_numpy(each) for each in expected])


@pytest.mark.skipif(not PEAK_RESET.exists(), reason="the peak of memory cannot be reset")
@pytest.mark.parametrize(("backend", "most_bytes"), [("cpu", 100e6), ("torch", 150e6)])
def test_padding_takes_no_memory(backend, most_bytes):
    # The padded lattice would be 1.6 GB. It runs alone, since memory that was freed is reused.
    code = f"""
        import torch
        from wavetile._cli import samples
        from wavetile._cli.bench import joiner
        from wavetile._cli.bench.memory import peak_extra_bytes

        torch.set_num_threads(2)
        for lengths in ([(5, 2)], [(2000, 400), *[(50, 10)] * 127]):
            inputs = joiner.as_leaves(samples.joiner_inputs(lengths, 8, 16))
            print(peak_extra_bytes(lambda: joiner.fused(inputs, backend="{backend}")))
    """
    assert int(run_python(code).split()[-1]) < most_bytes


@pytest.mark.filterwarnings("ignore:.*not writable", "ignore::FutureWarning")
def test_an_alignment_and_a_program_that_returns_one_can_be_stored(tmp_path):
    class Aligner(torch.nn.Module):
        def forward(self, *inputs):
            return wt.joint_rnnt_align(*inputs)

    inputs = joiner(grad=False)
    expected = Aligner()(*inputs)
    torch.export.save(torch.export.export(Aligner(), inputs), tmp_path / "aligner.pt2")
    torch.save(expected, tmp_path / "alignment.pt")
    program = torch.export.load(tmp_path / "aligner.pt2").module()
    for found in (program(*inputs), torch.load(tmp_path / "alignment.pt")):
        assert isinstance(found, wt.Alignment)
        assert_equal(found, expected)
