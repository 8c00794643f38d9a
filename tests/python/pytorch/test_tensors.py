"""Tensors go in and come out as arrays do, and PyTorch's own rules are kept."""

from pathlib import Path

import numpy as np
import pytest
import torch
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch_support import each_torch_float, randn, utterances

import wavetile as wt
from support import run_python


def array_of(tensor):
    if not tensor.is_floating_point():
        return tensor.numpy()
    return tensor.float().numpy().astype(str(tensor.dtype).removeprefix("torch."))


def assert_equal(tensor, array):
    assert isinstance(tensor, torch.Tensor)
    assert array_of(tensor).dtype == array.dtype
    np.testing.assert_array_equal(array_of(tensor), array)


@each_torch_float
def test_strided_tensors_give_the_results_of_arrays(ops, dtype):
    y, dy = randn(9, 40, dtype=dtype).tanh().T, randn(40, 18, dtype=dtype)[:, 1::2]
    assert_equal(ops.asin_grad(y, dy), ops.asin_grad(array_of(y), array_of(dy)))
    ops.assert_repeats(array_of(ops.matmul(y, dy.T)), ops.matmul(array_of(y), array_of(dy).T))
    expected = ops.sigmoid_(array_of(dy).copy())
    assert ops.sigmoid_(dy) is dy
    ops.assert_repeats(array_of(dy), expected)
    batch = utterances(dtype=dtype, grad=False)
    arrays = ops.rnnt_loss_and_grad(*map(array_of, batch))
    for tensor, array in zip(ops.rnnt_loss_and_grad(*batch), arrays, strict=True):
        assert_equal(tensor, array)


@pytest.mark.parametrize("dtype", [torch.int16, torch.int8, torch.uint8], ids=str)
def test_integer_tensors(ops, dtype):
    assert ops.sigmoid_(torch.tensor([0, 5, 20], dtype=dtype)).tolist() == [0, 0, 1]


def test_scalar_and_empty_tensors(ops):
    assert ops.sigmoid_(torch.tensor(0.0)).item() == 0.5
    assert ops.asin_grad(torch.empty(2, 0), torch.empty(2, 0)).shape == (2, 0)
    assert ops.matmul(torch.empty(2, 0), torch.empty(0, 1), torch.ones(1)).tolist() == [[1], [1]]


def test_a_lazily_negated_view(ops):
    x = torch.tensor([1 + 2j, 1 - 3j]).conj().imag
    assert x.is_neg()
    torch.testing.assert_close(ops.asin_grad(torch.zeros(2), x), torch.tensor([-2.0, 3.0]))
    torch.testing.assert_close(ops.sigmoid_(x), torch.tensor([-2.0, 3.0]).sigmoid())


def test_tensors_without_memory_of_their_own():
    lazy_zeros = torch._efficientzerotensor(3)
    assert wt.asin_grad(lazy_zeros, torch.ones(3)).tolist() == [1] * 3
    with pytest.raises(wt.ArgumentError, match="must be a plain dense tensor"):
        wt.sigmoid_(torch.zeros(3).to_mkldnn())


def test_meta_tensors_give_shapes():
    a = torch.empty(2, 3, 4, device="meta", dtype=torch.float16)
    c = wt.matmul(a, a.new_empty(4, 5))
    assert (c.shape, c.dtype, c.is_meta) == ((2, 3, 5), torch.float32, True)


def test_inference_mode(ops):
    with torch.inference_mode():
        assert ops.sigmoid_(torch.zeros(3)).tolist() == [0.5] * 3
        assert ops.rnnt_loss(*utterances(grad=False)) > 0


@pytest.mark.parametrize("operator", ["sigmoid_", "asin_grad", "matmul", "rnnt_loss_and_grad"])
def test_autograd_notices_a_write_to_a_saved_tensor(ops, operator):
    saved, *indices = utterances(classes=5, grad=False)
    loss = (saved * randn(1, grad=True)).sum()
    zeros = torch.zeros_like(saved)
    {
        "sigmoid_": lambda: ops.sigmoid_(saved),
        "asin_grad": lambda: ops.asin_grad(zeros, zeros, out=saved),
        "matmul": lambda: ops.matmul(zeros, torch.eye(5), out=saved),
        "rnnt_loss_and_grad": lambda: ops.rnnt_loss_and_grad(saved, *indices, out=saved),
    }[operator]()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize(
    ("call", "pattern"),
    [
        (
            lambda x: wt.asin_grad(x, x.numpy()),
            "dy is of type ndarray; it must be a PyTorch tensor",
        ),
        (lambda x: wt.asin_grad(x.numpy(), x), "dy is of type Tensor; it must be a NumPy array"),
        (lambda x: wt.asin_grad(x, x, out=x.to("meta")), "out is on meta; .* the same device"),
        (lambda x: wt.asin_grad(x, x, out=x.T), "out partly overlaps y"),
        (lambda x: wt.sigmoid_(x.double()), "x has dtype float64; it must be float32"),
        (lambda x: wt.sigmoid_(x.bool()), "x has dtype bool"),
        (lambda x: wt.sigmoid_(x.to(torch.complex64)), "x has dtype complex64"),
        (lambda x: wt.sigmoid_(x.to(torch.float8_e5m2)), "x has dtype float8"),
        (lambda x: wt.sigmoid_(x.to_sparse()), "x is sparse, .* must be a plain dense tensor"),
        (lambda x: wt.sigmoid_(x.expand(2, 3, 3)), "x overlaps itself"),
        (lambda x: wt.sigmoid_(x.reshape(*[1] * 8, 9)), "x has rank 9"),
        (lambda x: wt.sigmoid_(x, rounding=1), "rounding should be one of"),
        (lambda x: wt.sigmoid_(x, backend="npu"), "backend should be one of"),
        (lambda x: wt.matmul(x, x[:2]), r"b has shape \[2, 3\]; it must be \[3, 3\]"),
        (lambda x: wt.matmul(x, x, 1.0), "bias is of type float"),
        (lambda x: wt.matmul(x, x, activation=torch.sinh), "activation should be one of"),
        (lambda x: wt.rnnt_loss(x, x, [1], x), "logit_lengths is of type list"),
        (lambda x: wt.rnnt_loss(*utterances(), reduction=None), "reduction should be one of"),
        (lambda x: wt.rnnt_loss(*utterances(), blank=9), "blank must be within"),
    ],
)
def test_refusals(call, pattern):
    x = randn(3, 3)
    with pytest.raises(wt.ArgumentError, match=pattern):
        call(x)
    assert torch.equal(x, randn(3, 3))


def test_the_thread_count_is_shared_and_the_later_call_wins():
    wt.set_num_threads(3)
    assert torch.get_num_threads() == 3
    if "libgomp-" in Path("/proc/self/maps").read_text():
        pytest.skip("this PyTorch has renamed its OpenMP, so it cannot be shared")
    torch.set_num_threads(1)
    assert wt.get_num_threads() == 1


@pytest.mark.parametrize(
    "imports", ["import torch, wavetile as wt", "import wavetile as wt, torch"]
)
def test_torch_set_num_threads_decides_how_many_threads_start(imports):
    started = run_python(f"""
        import os, threading
        {imports}
        x = torch.empty(1 << 22)
        def count_workers():
            before = set(os.listdir("/proc/self/task"))  # The last caller may still be ending.
            wt.sigmoid_(x)
            print(len(set(os.listdir("/proc/self/task")) - before))
        for threads in (1, 5):
            torch.set_num_threads(threads)
            caller = threading.Thread(target=count_workers)
            caller.start()
            caller.join()
    """)
    assert started.split() == ["0", "4"]


def test_whatever_watches_operators_still_sees_a_call_on_plain_tensors():
    seen = []

    class Dispatched(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, arguments=(), options=None):
            seen.append(str(operator))
            return operator(*arguments, **(options or {}))

    class Called(torch.overrides.TorchFunctionMode):
        __torch_function__ = Dispatched.__torch_dispatch__

    x = torch.zeros(4)
    for mode in (Dispatched, Called):
        seen.clear()
        with mode():
            wt.sigmoid_(x)
        assert "wavetile.sigmoid_.default" in seen
    with torch.profiler.profile() as profile:
        wt.asin_grad(x, x)
    assert "wavetile::asin_grad" in [event.name for event in profile.events()]


def test_a_slice_of_lazy_zeros_is_zeros():
    zeros = torch._efficientzerotensor(8)[4:]
    assert wt.asin_grad(torch.full((4,), 0.5), zeros).tolist() == [0] * 4


def test_a_slice_of_freed_memory_is_refused():
    x = torch.zeros(8)[4:]
    x.untyped_storage().resize_(0)
    with pytest.raises(wt.ArgumentError, match="x has no memory"):
        wt.sigmoid_(x)


@pytest.mark.parametrize("dtype", [torch.uint4, torch.int7, torch.bits8], ids=str)
def test_types_that_only_look_like_bytes_are_refused(dtype):
    with pytest.raises(wt.ArgumentError, match=f"x has dtype {dtype}"):
        wt.sigmoid_(torch.zeros(4, dtype=torch.uint8).view(dtype))


def test_autograd_notices_a_write_to_a_wrapper_subclass():
    weight = TwoTensor(torch.ones(2), torch.ones(2)).requires_grad_()
    x = TwoTensor(torch.zeros(2), torch.zeros(2))
    loss = (weight * x).sum()
    wt.sigmoid_(x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.filterwarnings("ignore:The PyTorch API of MaskedTensors")
def test_a_masked_tensor_is_refused():
    x = torch.masked.masked_tensor(randn(2, 2), torch.eye(2, dtype=torch.bool))
    with pytest.raises(wt.ArgumentError, match="b has a mask"):
        wt.matmul(randn(2, 2), x)
    with pytest.raises(wt.ArgumentError, match="x has a mask"):
        wt.sigmoid_(x)
