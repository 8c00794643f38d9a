"""Each bad argument is named, with what it was and what is allowed, before anything is written."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import wavetile as wt
from support import BFLOAT16, assert_refused


def floats(*shape, dtype=np.float32):
    return np.full(shape, 0.25, dtype)


def ints(*values):
    return np.array(values, np.int32)


def read_only(*shape):
    return np.broadcast_to(floats(*shape), shape)


def masked(*shape, dtype=np.float32):
    return np.ma.array(np.ones(shape, dtype), mask=np.arange(np.prod(shape)) == 1)


def self_overlapping(*shape):
    return as_strided(floats(100), shape, (4,) * len(shape))


def shifted_pair(*shape):
    buffer = floats(np.prod(shape) + 1)
    return buffer[:-1].reshape(shape), buffer[1:].reshape(shape)


def named(names, arrays):
    return dict(zip(names.split(), arrays, strict=True))


def test_the_error_is_what_torchaudio_callers_catch():
    assert issubclass(wt.ArgumentError, ValueError)
    assert issubclass(wt.ArgumentError, RuntimeError)


SQUARE = floats(3, 3)
BACKEND_CHANGES = [
    ({"backend": "gpu"}, "backend should be one of 'cpu', .* 'cuda' or 'torch'; it is 'gpu'"),
    ({"backend": "torch"}, "is a NumPy array; backend torch takes PyTorch tensors"),
    ({"backend": 0}, "backend should be one of .*; it is '0'"),
    *(
        ({"backend": name}, f"backend {name} is not built in; this build has cpu")
        for name in ("ascend-sim", "cuda")
        if name not in wt.info()["backends"]
    ),
]


@pytest.mark.parametrize(
    ("changes", "pattern"),
    [
        ({"y": [0.5]}, "y is of type list; it must be a NumPy array or a PyTorch tensor"),
        ({"dy": 1.0}, "dy is of type float; it must be a .*, like the first argument"),
        ({"out": []}, "out is of type list"),
        *(({name: masked(3, 3)}, f"{name} has a mask") for name in ("y", "dy", "out")),
        ({"y": floats(3, 3, dtype=float)}, "y has dtype float64; .* float32, float16 or bfloat16"),
        ({"y": floats(3, 3, dtype=np.int16)}, "y has dtype int16; it must be float32"),
        (
            {"dy": floats(3, 3, dtype=np.float16)},
            "dy has dtype float16; it must be float32, like y",
        ),
        ({"out": floats(3, 3, dtype=np.float16)}, "out has dtype float16; it must be float32"),
        ({"dy": floats(3)}, r"dy has shape \[3\]; it must be \[3, 3\], like y"),
        ({"out": floats(9)}, r"out has shape \[9\]; it must be \[3, 3\]"),
        ({"y": floats(*[1] * 9)}, "y has rank 9; it must be at most 8"),
        ({"out": read_only(3, 3)}, "out is read-only"),
        ({"out": self_overlapping(3, 3)}, "out overlaps itself"),
        (named("y out", shifted_pair(3, 3)), "out partly overlaps y"),
        (named("dy out", (SQUARE, SQUARE.T)), "out partly overlaps dy"),
    ],
)
def test_asin_grad(ops, changes, pattern):
    arguments = {"y": floats(3, 3), "dy": floats(3, 3), "out": floats(3, 3), **changes}
    assert_refused(ops.asin_grad, "asin_grad", arguments, pattern)


@pytest.mark.parametrize(
    ("changes", "pattern"),
    [
        ({"x": None}, "x is of type NoneType"),
        ({"x": np.float32(1)}, "x is a NumPy scalar; it must be a NumPy array"),
        *(
            ({"x": np.zeros(3, dtype)}, f"x has dtype .*{dtype}; it must be .* int8 or uint8")
            for dtype in ("float64", "int32", "uint16", "bool", "complex64", "object", "V2")
        ),
        ({"x": floats(3, dtype=np.dtype("f4").newbyteorder())}, "x has swapped bytes"),
        ({"x": np.zeros(13, np.uint8)[1:].view(np.float32)}, "x is misaligned; .* 4 bytes"),
        ({"x": np.zeros(3, "f4,u1")["f0"]}, "x is misaligned: it has a stride of 5 bytes"),
        ({"x": floats(*[1] * 9)}, "x has rank 9"),
        ({"x": masked(3)}, "x has a mask"),
        ({"x": read_only(3)}, "x is read-only"),
        ({"x": self_overlapping(2, 2)}, "x overlaps itself"),
        ({"x": as_strided(floats(1), (5,), (0,))}, "x overlaps itself"),
        ({"rounding": "up"}, "rounding should be one of 'trunc' or 'nearest'; it is 'up'"),
        ({"rounding": None}, "rounding should be one of .*; it is 'None'"),
    ],
)
def test_sigmoid(ops, changes, pattern):
    assert_refused(ops.sigmoid_, "sigmoid_", {"x": floats(3), **changes}, pattern)


@pytest.mark.parametrize(
    ("changes", "pattern"),
    [
        ({"b": None}, "b is of type NoneType"),
        ({"bias": [0.0] * 3}, "bias is of type list"),
        ({"out": 0}, "out is of type int"),
        ({"a": floats(3, 3, dtype=np.int8)}, "a has dtype int8; it must be float32, float16 or"),
        ({"b": floats(3, 3, dtype=np.float16)}, "b has dtype float16; it must be float32, like a"),
        ({"bias": floats(3, dtype=np.float16)}, "bias has dtype float16; it must be float32"),
        ({"out": floats(3, 3, dtype=np.float16)}, "out has dtype float16; it must be float32"),
        ({"out_dtype": BFLOAT16, "out": None}, "out_dtype is .*bfloat16; it must be .*float32"),
        ({"out_dtype": "nothing", "out": None}, "out_dtype is "),
        (
            {"a": SQUARE.astype("f2"), "b": SQUARE.astype("f2"), "out_dtype": np.dtype("f2")},
            "out has dtype .*float32; it must be out_dtype, which is .*float16",
        ),
        ({"a": floats(3)}, r"a must be at least 2-D, \[..., M, K\]; it has shape \[3\]"),
        ({"a": floats(), "out": None}, "a must be at least 2-D"),
        ({"b": floats(1, 3, 3)}, r"b must be 2-D, \[K, N\]; it has shape \[1, 3, 3\]"),
        ({"b": floats(4, 3), "out": None}, r"b has shape \[4, 3\]; it must be \[3, 3\]"),
        ({"bias": floats(1, 3)}, r"bias has shape \[1, 3\]; it must be \[3\]"),
        ({"out": floats(3, 4)}, r"out has shape \[3, 4\]; it must be \[3, 3\]"),
        ({"out": read_only(3, 3)}, "out is read-only"),
        ({"out": self_overlapping(3, 3)}, "out overlaps itself"),
        ({"a": SQUARE, "out": SQUARE}, "out overlaps a"),
        ({"b": SQUARE, "out": SQUARE}, "out overlaps b"),
        ({"bias": SQUARE[1], "out": SQUARE}, "out overlaps bias"),
        ({"activation": "elu"}, "activation should be one of 'relu', .*; it is 'elu'"),
        ({"alpha": "0.1"}, "alpha is of type str; it must be a number"),
        ({"alpha": np.nan}, "alpha is nan; it must be finite"),
        ({"alpha": 1e39}, "alpha is .*; it must be finite in float32"),
        (
            {"a": SQUARE.astype("f2"), "b": SQUARE.astype("f2"), "bias": floats(3, dtype=BFLOAT16)},
            "bias has dtype bfloat16; it must be float32 or float16",
        ),
        *(({name: masked(3, 3)}, f"{name} has a mask") for name in ("a", "b", "out")),
        ({"bias": masked(3)}, "bias has a mask, which would be ignored; .* bias.data"),
    ],
)
def test_matmul(ops, changes, pattern):
    arguments = {"a": floats(3, 3), "b": floats(3, 3), "bias": floats(3), "out": floats(3, 3)}
    assert_refused(ops.matmul, "matmul", arguments | changes, pattern)


def test_a_masked_array_that_hides_nothing_is_taken(ops):
    assert ops.matmul(np.ma.array(floats(1, 2), mask=False), floats(2, 1)) == 0.125


def rnnt_arguments():
    return {
        "logits": floats(2, 4, 3, 5),
        "targets": ints([1, 2], [3, 4]),
        "logit_lengths": ints(4, 4),
        "target_lengths": ints(2, 2),
    }


@pytest.mark.parametrize(
    ("changes", "pattern"),
    [
        ({"logit_lengths": [4, 4]}, "logit_lengths is of type list"),
        ({"logits": floats(2, 4, 3, 5, dtype=float)}, "logits has dtype float64"),
        ({"targets": floats(2, 2)}, "targets has dtype float32; it must be int32 or int64"),
        ({"logit_lengths": np.ones(2, np.int16)}, "logit_lengths has dtype int16"),
        ({"target_lengths": np.ones(2, np.uint64)}, "target_lengths has dtype uint64"),
        ({"logits": floats(4, 3, 5)}, r"logits must be 4-D, .*; it has shape \[4, 3, 5\]"),
        ({"targets": ints(1, 2)}, "targets must be 2-D"),
        ({"logit_lengths": ints([4, 4])}, "logit_lengths must be 1-D"),
        ({"target_lengths": np.array(2)}, "target_lengths must be 1-D"),
        ({"targets": ints([1, 2])}, "batch dimension mismatch: targets has 1 .* must have 2"),
        ({"logit_lengths": ints(4, 4, 4)}, "batch dimension mismatch: logit_lengths has 3"),
        ({"target_lengths": ints(2)}, "batch dimension mismatch: target_lengths has 1"),
        ({"blank": 5}, r"blank must be within \[-5, 5\).*; it is 5"),
        ({"blank": -6}, "blank must be within .*; it is -6"),
        ({"blank": 2**70}, "blank is 1180591620717411303424; it must fit in 64 bits"),
        ({"blank": 1.0}, "blank is of type float; it must be an integer"),
        ({"logits": floats(2, 4, 3, 0)}, "blank must be within .* 0 classes"),
        ({"reduction": "max"}, "reduction should be one of 'none', 'sum' or 'mean'; it is 'max'"),
        ({"clamp": np.nan}, "clamp is nan"),
        ({"clamp": None}, "clamp is of type NoneType; it must be a number"),
        ({"fused_log_softmax": "no"}, "fused_log_softmax is of type str; it must be True or False"),
        ({"fastemit_lambda": -0.5}, "fastemit_lambda is -0.5; it must be finite and not negative"),
        ({"fastemit_lambda": 1e39}, r"fastemit_lambda is 1e\+39; .* fit in float32"),
        ({"delay_penalty": 1e39}, r"delay_penalty is 1e\+39; .* fit in float32"),
        ({"logits": masked(2, 4, 3, 5)}, "logits has a mask"),
        ({"targets": masked(2, 2, dtype=np.int32)}, "targets has a mask"),
        ({"delay_penalty": np.inf}, "delay_penalty is inf; it must be finite"),
        ({"logit_lengths": ints(4, 0)}, "utterance 1 has logit_lengths 0; it must be at least 1"),
        ({"logit_lengths": ints(4, 5)}, "input length mismatch: utterance 1 .* 5; .* at most 4"),
        ({"logit_lengths": np.array([4, 2**32 + 1])}, "utterance 1 has logit_lengths 4294967297"),
        ({"target_lengths": ints(-1, 2)}, "utterance 0 has target_lengths -1"),
        ({"target_lengths": ints(2, 3)}, "target length mismatch: utterance 1 .* 3; .* at most 2"),
        ({"logits": floats(2, 4, 2, 5)}, r"output length mismatch: .* U\+1 = 3 entries; it has 2"),
        ({"targets": ints([1, 2], [1, 5])}, r"utterance 1 has the label 5 .* \[0, 5\)"),
        ({"targets": ints([-1, 2], [1, 2])}, "utterance 0 has the label -1 at position 0"),
        ({"targets": np.array([[1, 2**32], [1, 2]])}, "the label 4294967296"),
        ({"logits": floats(23, 5)}, "utterance 1 needs .* 4 x 3 rows .*; only 11 are left"),
        ({"logits": floats(25, 5)}, "packed logits has 25 rows; it must have 24"),
    ],
)
def test_rnnt_loss(ops, changes, pattern):
    arguments = rnnt_arguments() | changes
    assert_refused(ops.rnnt_loss, "rnnt_loss", arguments, pattern)
    arguments["out"] = arguments["logits"]
    assert_refused(ops.rnnt_loss_and_grad, "rnnt_loss", arguments, pattern)


def test_padding_may_be_masked(ops):
    logits, targets = floats(2, 4, 3, 5), ints([1, 2], [3, -1])
    logits[0, 3] = logits[1, :, 2] = np.nan
    lengths = ints(3, 4), ints(2, 1)
    hidden = np.ma.masked_invalid(logits), np.ma.masked_equal(targets, -1)
    assert ops.rnnt_loss(*hidden, *lengths) == ops.rnnt_loss(logits, targets, *lengths)


GRADIENT = np.zeros((2, 4, 3, 5), np.float32)


@pytest.mark.parametrize(
    ("changes", "pattern"),
    [
        ({"out": ()}, "out is of type tuple"),
        ({"out": floats(2, 4, 3, 4)}, r"out has shape \[2, 4, 3, 4\]; it must be \[2, 4, 3, 5\]"),
        ({"out": floats(2, 4, 3, 5, dtype=np.float16)}, "out has dtype float16; .* like logits"),
        ({"out": read_only(2, 4, 3, 5)}, "out is read-only"),
        ({"out": self_overlapping(2, 4, 3, 5)}, "out overlaps itself"),
        (named("logits out", shifted_pair(2, 4, 3, 5)), "out partly overlaps logits"),
        ({"out": GRADIENT, "targets": GRADIENT.view("i4")[0, 0, :2, :2]}, "out overlaps targets"),
    ],
)
def test_rnnt_gradient(ops, changes, pattern):
    assert_refused(ops.rnnt_loss_and_grad, "rnnt_loss", rnnt_arguments() | changes, pattern)


@pytest.mark.parametrize(("changes", "pattern"), BACKEND_CHANGES)
def test_a_back_end_that_is_not_there(changes, pattern):
    for name, arguments in {
        "asin_grad": {"y": floats(3), "dy": floats(3), "out": floats(3)},
        "sigmoid_": {"x": floats(3)},
        "matmul": {"a": SQUARE, "b": SQUARE, "out": floats(3, 3)},
        "rnnt_loss": rnnt_arguments(),
        "rnnt_loss_and_grad": rnnt_arguments() | {"out": floats(2, 4, 3, 5)},
    }.items():
        operator = name.removesuffix("_and_grad")
        assert_refused(getattr(wt, name), operator, arguments | changes, pattern)
