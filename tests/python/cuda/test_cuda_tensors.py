"""PyTorch's tensors on a device. What is not particular to a GPU also runs on the CPU."""

import numpy as np
import pytest
import torch
from torch_support import each_torch_float

import wavetile as wt
from rnnt_support import assert_costs_close, assert_gradient_close
from support import random_joiner, random_utterances
from wavetile import _reference as reference
from wavetile._cli.samples import trained_joiner_inputs

GPUS = torch.cuda.device_count() if wt.gpus() else 0
needs_gpu = pytest.mark.skipif(not GPUS, reason="there is no GPU")
each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])


def utterances(device, indices_device="cpu", classes=500):
    arrays = random_utterances(np.random.default_rng(0), [30, 17, 22], [9, 12, 0], classes)
    logits, *indices = map(torch.from_numpy, arrays)
    return logits.to(device), *(each.to(indices_device) for each in indices)


def array_of(tensor):
    return tensor.detach().cpu().numpy()


def exact_results(batch):
    return reference.rnnt_loss_and_grad(*map(array_of, batch))


@each_device
@pytest.mark.parametrize("indices_follow", [False, True])
@pytest.mark.parametrize("classes", [29, 500, 4097])
def test_the_loss_and_its_upstream_gradient(device, indices_follow, classes):
    batch = utterances(device, device if indices_follow else "cpu", classes)
    costs = wt.rnnt_loss(batch[0].requires_grad_(), *batch[1:], reduction="none")
    upstream = torch.tensor([1, -0.5, 0], device=device)
    costs.backward(upstream)
    exact_costs, exact_grad = exact_results(batch)
    assert costs.device == batch[0].device
    assert_costs_close(array_of(costs), exact_costs)
    assert_gradient_close(
        array_of(batch[0].grad), exact_grad * array_of(upstream)[:, None, None, None]
    )


def joiner_on(device, indices_device="cpu", dtype=torch.float32):
    arrays = random_joiner(np.random.default_rng(0), [60, 17, 45], [19, 22, 0], 77, 1025)
    tensors = [torch.from_numpy(each) for each in arrays]
    floats = [each.to(device, dtype).requires_grad_() for each in tensors[:4]]
    return *floats, *(each.to(indices_device) for each in tensors[4:])


@each_device
@each_torch_float
@pytest.mark.parametrize("indices_follow", [False, True])
def test_the_joiner_and_its_upstream_gradient(device, dtype, indices_follow):
    def step(device, indices_device):
        inputs = joiner_on(device, indices_device, dtype)
        with torch.autocast(device, dtype, enabled=dtype != torch.float32):
            costs = wt.joint_rnnt_loss(*inputs, 0, "none", activation="gelu", dropout=0.2, seed=1)
            gradients = torch.autograd.grad(costs, inputs[:4], costs.new_tensor([1, -0.5, 0]))
        return [each.detach().cpu().float() for each in (costs, *gradients)]

    # The two back ends draw one mask. Only on a GPU are the factors rounded to their type.
    allowed = 2 * reference.JOINT_GRADIENT_BOUND + 4 * torch.finfo(dtype).eps
    found = step(device, device if indices_follow else "cpu")
    for ours, theirs in zip(found, step("cpu", "cpu"), strict=True):
        assert (ours - theirs).abs().max() <= allowed * theirs.abs().max()


@each_device
def test_the_joiner_with_bounds_and_its_aligner(device):
    arrays = trained_joiner_inputs([(90, 30), (40, 0), (70, 21)], 400, 300)
    tensors = [torch.from_numpy(each).to(device) for each in arrays]
    costs, found = wt.joint_rnnt_loss_and_grad(*tensors, 0, "none")
    exact_costs, exact = reference.joint_rnnt_loss_and_grad(*arrays, blank=0)
    assert_costs_close(array_of(costs), exact_costs)
    assert_joint_gradients_close(found, exact)
    starts = wt.joint_rnnt_align(*tensors, 0).starts
    np.testing.assert_array_equal(array_of(starts), wt.joint_rnnt_align(*arrays, 0).starts)


def assert_joint_gradients_close(found, exact):
    for ours, truth in zip(found, exact, strict=True):
        error = abs(array_of(ours) - truth).max()
        assert error <= reference.JOINT_GRADIENT_BOUND * abs(truth).max()


@each_device
def test_the_joiner_in_several_tiles(device):
    arrays = random_joiner(np.random.default_rng(0), [500, 3, 400, 300], [150, 2, 180, 40], 5, 6)
    tensors = (torch.from_numpy(each).to(device) for each in arrays)
    costs, found = wt.joint_rnnt_loss_and_grad(*tensors, reduction="none", skip_below=0)
    exact_costs, exact = reference.joint_rnnt_loss_and_grad(*arrays)
    assert_costs_close(array_of(costs), exact_costs)
    assert_joint_gradients_close(found, exact)


@each_device
def test_the_aligner(device):
    found = wt.rnnt_align(*utterances(device, device))
    torch.testing.assert_close(found, wt.rnnt_align(*utterances("cpu")), check_device=False)


@each_device
@each_torch_float
def test_element_wise_operators_on_views(device, dtype):
    x = torch.linspace(-0.99, 0.99, 64 * 80, device=device).to(dtype).view(64, 80)
    for view in (
        lambda t: t,
        torch.t,
        lambda t: t[:, 8:24],
        lambda t: t[1::3, 3:],
        lambda t: t[0, 1:],
    ):
        y = view(x)
        exact = y.double() / (1 - y.double() ** 2).sqrt()
        torch.testing.assert_close(wt.asin_grad(y, y), exact.to(dtype))
        written, expected = x.clone(), x.clone()
        wt.sigmoid_(view(written))
        view(expected).copy_(y.double().sigmoid())
        torch.testing.assert_close(written, expected)


@each_device
@each_torch_float
@pytest.mark.parametrize(("m", "k", "n"), [(264, 4096, 392), (131, 77, 1025), (1, 8, 8)])
@pytest.mark.parametrize("transposed", ["", "a", "b", "ab"])
def test_matmul_on_terms_of_one_sign(device, dtype, m, k, n, transposed):
    """Tensor cores truncate, so their errors add up here, where on centred data they cancel."""
    generator = torch.Generator().manual_seed(0)
    a, b, bias = (torch.rand(each, generator=generator).to(device) for each in ((m, k), (k, n), n))
    a = a.to(dtype).T.contiguous().T if "a" in transposed else a.to(dtype)
    b = b.to(dtype).T.contiguous().T if "b" in transposed else b.to(dtype)
    exact = a.double() @ b.double() + bias
    # The vendor promises no bound. This is that of any order of additions that truncate.
    bound = (k + 1) * 2.0**-23 if device == "cuda" else reference.MATMUL_BOUND
    assert ((wt.matmul(a, b, bias) - exact).abs() <= bound * exact).all()


@each_device
def test_a_compiled_step_under_autocast_equals_the_eager_one(device):
    hidden, *indices = utterances(device, classes=16)
    weight = torch.linspace(-1, 1, 16 * 24, device=device).view(16, 24).requires_grad_()

    def step():
        with torch.autocast(device, torch.bfloat16):
            return wt.rnnt_loss(wt.matmul(hidden, weight, activation="leaky_relu"), *indices)

    compiled = torch.compile(step, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(*(torch.autograd.grad(each(), weight) for each in (step, compiled)))


@needs_gpu
def test_the_loss_follows_slow_work_on_a_side_stream_without_waiting():
    source, *indices = utterances("cuda")
    logits, stream = torch.zeros_like(source), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        # Loading a kernel, or a first allocation, may wait for the GPU.
        wt.rnnt_loss_and_grad(logits, *indices, reduction="none")
        torch.cuda._sleep(2_000_000_000)
        logits.copy_(source)
        costs, _ = wt.rnnt_loss_and_grad(logits, *indices, reduction="none")
    assert not stream.query()
    stream.synchronize()
    assert_costs_close(array_of(costs), exact_results((source, *indices))[0])


@pytest.mark.skipif(GPUS < 2, reason="there is no second GPU")
def test_the_current_device_is_left_as_it_was():
    batch = utterances("cuda:1")
    costs = wt.rnnt_loss(*batch, reduction="none")
    assert (torch.cuda.current_device(), costs.device.index) == (0, 1)
    assert_costs_close(array_of(costs), exact_results(batch)[0])


def test_the_compiler_keeps_the_loss_out_of_its_cuda_graphs():
    wt.rnnt_loss(*utterances("cpu"))
    for name in ("rnnt_loss", "rnnt_forward", "rnnt_backward", "rnnt_loss_and_grad"):
        assert torch.Tag.cudagraph_unsafe in getattr(torch.ops.wavetile, name).default.tags
    assert torch.Tag.cudagraph_unsafe not in torch.ops.wavetile.matmul.default.tags


@needs_gpu
@pytest.mark.filterwarnings("ignore:The CUDA Graph is empty")
def test_a_graph_cannot_hold_labels_that_are_on_the_host():
    batch = utterances("cuda")
    wt.rnnt_loss(*batch)
    with torch.cuda.graph(torch.cuda.CUDAGraph()), pytest.raises(wt.ArgumentError, match="replay"):
        wt.rnnt_loss(*batch)


@needs_gpu
def test_a_graph_replays_the_loss_on_each_new_batch():
    batch = utterances("cuda", "cuda")
    captured, graph = [torch.zeros_like(each) for each in batch], torch.cuda.CUDAGraph()
    expected = wt.rnnt_loss_and_grad(*batch)
    with torch.cuda.graph(graph):
        results = wt.rnnt_loss_and_grad(*captured)
    for destination, source in zip(captured, batch, strict=True):
        destination.copy_(source)
    graph.replay()
    torch.testing.assert_close(results, expected, rtol=0, atol=0)


@needs_gpu
@pytest.mark.filterwarnings("ignore:The CUDA Graph is empty")
@pytest.mark.parametrize("backend", ["cuda", "torch"])
def test_a_graph_cannot_hold_the_joiner(backend):
    inputs = joiner_on("cuda")
    with torch.cuda.graph(torch.cuda.CUDAGraph()), pytest.raises(wt.ArgumentError, match="graph"):
        wt.joint_rnnt_loss(*inputs, backend=backend)


@needs_gpu
def test_scratch_is_pytorchs_and_goes_back():
    batch = utterances("cuda")
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    wt.rnnt_loss(*batch)
    assert torch.cuda.max_memory_allocated() - before >= 24 * batch[0][..., 0].numel()
    assert torch.cuda.memory_allocated() == before


@needs_gpu
@pytest.mark.parametrize(("tensor", "value"), [(1, 500), (1, -1), (2, 0), (2, 10**9), (3, 13)])
def test_a_bad_index_on_the_gpu_gives_its_utterance_nan(tensor, value):
    batch = utterances("cuda", "cuda")
    clean_costs, clean_grad = wt.rnnt_loss_and_grad(*batch, reduction="none")
    batch[tensor][1] = value
    costs, grad = wt.rnnt_loss_and_grad(*batch, reduction="none")
    assert costs[1].isnan()
    assert grad[1, 0, 0].isnan().all()
    assert torch.equal(costs[::2], clean_costs[::2])
    assert torch.equal(grad[::2], clean_grad[::2])


@needs_gpu
@pytest.mark.parametrize(("tensor", "value"), [(4, 1025), (5, 10**9), (6, -1)])
def test_a_bad_index_on_the_gpu_costs_the_joiner_nan(tensor, value):
    inputs = joiner_on("cuda", "cuda")
    inputs[tensor][1] = value
    costs, gradients = wt.joint_rnnt_loss_and_grad(*inputs, reduction="none")
    assert costs.isnan().tolist() == [False, True, False]
    assert gradients[0][::2].isfinite().all()


@needs_gpu
@pytest.mark.slow
def test_element_wise_offsets_past_2_to_the_32():
    x = torch.zeros(2**32 + 5, dtype=torch.float16, device="cuda")
    wt.sigmoid_(x)
    wt.asin_grad(x[1::2], x[1::2], out=x[1::2])
    assert x[::2].min() == x[::2].max() == 0.5
    assert x[1::2].min() == x[1::2].max() == np.float16(3**-0.5)
