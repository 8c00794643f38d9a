"""How the bindings treat a tensor on a GPU. These need the module that runs CUDA on the host."""

import ctypes
import os
import re
import weakref
from ctypes import CFUNCTYPE, POINTER, c_int, c_int32, c_int64, c_size_t, c_uint8, c_void_p
from unittest.mock import Mock

import numpy as np
import pytest
import torch

import wavetile as wt
from support import assert_same_bits, defaults_of, each_float, random_joiner, random_utterances
from wavetile import _reference as reference
from wavetile._backends.choice import choose_backend
from wavetile._backends.native import NativeBackend
from wavetile._backends.products import multiply
from wavetile._cli import main
from wavetile._declarations import JointOptions, MatmulOptions, RnntOptions
from wavetile._native import BackendId
from wavetile._torch.allocation import calls_on

NATIVE = os.environ.get("WAVETILE_TEST_NATIVE")
pytestmark = pytest.mark.skipif(not NATIVE, reason="make test-python runs these on host-run CUDA")
CUDA = NativeBackend(BackendId.cuda)
OPTIONS = RnntOptions(**{**defaults_of(wt.rnnt_loss), "blank": 0, "reduction": "none"})
DLPACK_CUDA, DLPACK_BFLOAT = 2, 4


class Description(ctypes.Structure):
    """DLPack's DLTensor."""

    _fields_ = (
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("rank", c_int32),
        ("dtype", c_uint8 * 4),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_int64),
    )


@CFUNCTYPE(c_int, ctypes.py_object, POINTER(Description))
def describe(tensor, description):
    description[0] = tensor.description
    return 0


@CFUNCTYPE(c_int, c_int32, c_int32, POINTER(c_void_p))
def current_stream(_, device, stream):
    stream[0] = stream_of(device)
    return 0


def stream_of(device):
    function = ctypes.CDLL(NATIVE).host_cuda_stream
    function.restype = c_void_p
    return function(device)


def wait_for(device):
    ctypes.CDLL(NATIVE).host_cuda_wait(c_void_p(stream_of(device)))


# DLPackExchangeAPI, of version 1.
EXCHANGE = (c_void_p * 7)(
    1, 0, 0, 0, 0, *(ctypes.cast(each, c_void_p) for each in (describe, current_stream))
)
CAPSULE_NAME = b"dlpack_exchange_api"
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class GpuTensor:
    """As much of PyTorch's tensor as the bindings use, over an array."""

    __dlpack_c_exchange_api__ = new_capsule(EXCHANGE, CAPSULE_NAME, None)

    def __init__(self, array, device):
        self.array, self.device, self.scratch = array, device, []
        sizes = c_int64 * array.ndim
        self.description = Description(
            self.data_ptr(),
            (DLPACK_CUDA, device),
            array.ndim,
            ({"f": 2, "i": 0}.get(array.dtype.kind, DLPACK_BFLOAT), 8 * array.itemsize, 1, 0),
            sizes(*array.shape),
            sizes(*(stride // array.itemsize for stride in array.strides)),
        )
        adopt, address = ctypes.CDLL(NATIVE).host_cuda_adopt, c_void_p(self.data_ptr())
        adopt(address, c_size_t(array.nbytes), device)
        weakref.finalize(self, adopt, address, c_size_t(0), -1)

    def data_ptr(self):
        return self.array.ctypes.data

    def storage_offset(self):
        return 0

    def new_empty(self, size):
        self.scratch.append(GpuTensor(np.empty(size, self.array.dtype), self.device))
        return self.scratch[-1]

    def untyped_storage(self):
        """PyTorch's work on this runs at once, so what the stream has before it must too."""
        wait_for(self.device)
        return torch.from_numpy(self.array.view(f"i{self.array.itemsize}")).untyped_storage()


@pytest.fixture
def batch():
    return random_utterances(np.random.default_rng(0), [6, 4], [2, 3], 9)


@pytest.mark.parametrize("device", [0, 1])
def test_work_goes_on_the_frameworks_stream_with_its_memory(batch, device):
    costs, grad = wt.rnnt_loss_and_grad(*batch, 0, reduction="none", backend="cuda")
    logits, targets, loss = (GpuTensor(x, device) for x in (*batch[:2], np.zeros_like(costs)))
    CUDA.rnnt_loss((logits, targets, *batch[2:]), loss, logits, OPTIONS)
    assert not loss.array.any()
    assert logits.scratch
    assert ctypes.CDLL(NATIVE).host_cuda_pool_blocks() == 0

    wait_for(device)
    assert_same_bits(loss.array, costs)
    assert_same_bits(logits.array, grad)


@pytest.fixture
def widening_product():
    """PyTorch multiplies 16-bit factors into float32 only on a GPU."""
    library = torch.library.Library("aten", "IMPL")
    library.impl("mm.dtype_out", lambda a, b, kind, out: out.copy_(a.to(kind) @ b.to(kind)), "CPU")
    yield
    library._destroy()


@each_float
@pytest.mark.usefixtures("widening_product")
def test_the_joiners_products_are_pytorchs(dtype):
    inputs = random_joiner(np.random.default_rng(0), [30, 9], [7, 12], 21, 35, dtype)
    expected_loss, expected = wt.joint_rnnt_loss_and_grad(*inputs, backend="cuda")
    on_gpu = [GpuTensor(each, 1) for each in inputs]
    loss, *gradients = (GpuTensor(np.zeros_like(each), 1) for each in (expected_loss, *expected))
    options = JointOptions(**defaults_of(wt.joint_rnnt_loss))
    with torch.profiler.profile(acc_events=True) as seen:
        CUDA.joint_rnnt_loss(tuple(on_gpu), loss, tuple(gradients), options)
    wait_for(1)
    assert sum(each.name == "aten::mm" and not each.cpu_parent for each in seen.events()) == 4
    assert loss.array == pytest.approx(expected_loss, rel=1e-6)
    for ours, theirs in zip(gradients, expected, strict=True):
        largest = float(abs(theirs).max())
        allowed = max(reference.ulp(np.float64(largest), dtype), 1e-5 * largest)
        assert abs(ours.array.astype(float) - theirs.astype(float)).max() <= allowed


@each_float
@pytest.mark.usefixtures("widening_product")
@pytest.mark.parametrize("device", [1, 2])
@pytest.mark.parametrize("columns", [5, 2**20 + 1])
@pytest.mark.parametrize("is_narrow", [False, True])
def test_matmuls_products_are_pytorchs(dtype, device, columns, is_narrow):
    """The factors are slices of one array, and the wider b is taken in two pieces."""
    whole = np.random.default_rng(0).integers(-4, 5, (4, columns + 3)).astype(dtype)
    a, b, bias = whole[:3, 1:3].T, whole[1:, 3:], whole[0, 3:]
    out = np.zeros((2, columns), dtype if is_narrow else np.float32)
    tensors = [GpuTensor(each, device) for each in (a, b, bias, out)]
    for each in tensors[:2]:
        each.untyped_storage = GpuTensor(whole, device).untyped_storage
    with torch.profiler.profile(acc_events=True) as seen:
        CUDA.matmul(*tensors, None, MatmulOptions("abs", 0.0, None, None))
    wait_for(device)
    products = sum(each.name == "aten::mm" and not each.cpu_parent for each in seen.events())
    assert products == 1 + columns // 2**20
    np.testing.assert_array_equal(out, abs(a.astype(float) @ b.astype(float) + bias))


def test_a_product_follows_the_setting_that_asks_for_float16_sums(monkeypatch):
    monkeypatch.setattr(torch.backends.cuda, "matmul", Mock(allow_fp16_accumulation=True))
    ones, result = torch.ones(4).half(), torch.empty(4)
    factor = ones, ones.data_ptr(), "float16", (2, 2), (2, 1)
    multiply(factor, factor, (result, result.data_ptr(), "float32", (2, 2), (2, 1)))
    assert result.tolist() == [2] * 4


def test_the_frameworks_own_error_for_a_lack_of_memory_comes_through(batch):
    class OutOfMemoryError(RuntimeError):
        pass

    def refuse(_):
        raise OutOfMemoryError

    logits, loss = GpuTensor(batch[0], 0), GpuTensor(np.zeros(2, np.float32), 0)
    logits.new_empty = refuse
    with pytest.raises(OutOfMemoryError):
        CUDA.rnnt_loss((logits, *batch[1:]), loss, None, OPTIONS)


@pytest.mark.parametrize("backend", [BackendId.cpu, BackendId.ascend_sim])
def test_the_other_back_ends_refuse_gpu_memory(backend):
    other = NativeBackend(backend)
    with pytest.raises(
        wt.ArgumentError, match=f"x is in a GPU's memory; backend {other.name} needs"
    ):
        other.sigmoid_(GpuTensor(np.zeros(3, np.float32), 0), "trunc")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("number", [0, 1, 2])
def test_tensors_on_a_gpu_get_the_cuda_back_end_by_default(number):
    assert choose_backend("rnnt_loss", placement_on(number), None, [0, 1]).name == "cuda"


@pytest.mark.parametrize(
    ("number", "reason"),
    [(3, "cuda:3 has compute capability 7.0; backend cuda needs 7.5"), (4, "cuda:4 .*reinstall")],
)
def test_a_gpu_that_cannot_run_it_gets_torch_and_one_warning(number, reason, capsys):
    with pytest.warns(UserWarning, match=f"{reason}.* torch back end runs instead") as caught:
        names = [
            choose_backend(each, placement_on(number), None).name for each in CUDA.capabilities
        ]
    assert (set(names), len(caught)) == ({"torch"}, 1)
    main(["info"])
    assert re.search(
        f"{number}, host stand-in: {reason}", " ".join(capsys.readouterr().out.split())
    )


def placement_on(number):
    return calls_on(torch.device("cuda", number))._placement
