"""What the tests share: the back ends under test, and ways to make inputs."""

import inspect
import math
import os
import socket
import subprocess
import sys
import textwrap
from functools import partial

import ml_dtypes
import numpy as np
import pytest
from hypothesis import strategies as st

import wavetile as wt
from wavetile import _native
from wavetile import _reference as reference

# A back end joins the contract tests by adding its name here.
BACKENDS = ["cpu", "ascend-sim", "torch", *(["cuda"] if wt.gpus() else [])]
# It takes only tensors on an NPU: see on_tensors.py.
if "ascend" in wt.info()["backends"] and "WAVETILE_TEST_DEVICE" in os.environ:
    BACKENDS.append("ascend")
# Those that have the joiner and the aligner.
FULL_BACKENDS = [name for name in BACKENDS if "ascend" not in name]

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
FLOATS = reference.FLOAT_DTYPES
HALVES = FLOATS[1:]
INTEGERS = reference.INTEGER_DTYPES
ACTIVATIONS = [None, *_native.MATMUL_ACTIVATIONS]
JOINER_ACTIVATIONS = [None, *_native.JOINER_ACTIVATIONS]

each_float = pytest.mark.parametrize("dtype", FLOATS, ids=str)
each_half = pytest.mark.parametrize("dtype", HALVES, ids=str)
seeds = st.integers(0, 2**32 - 1)


class Operators:
    """wavetile's operators, bound to one back end."""

    def __init__(self, backend):
        self.backend = backend

    def __getattr__(self, name):
        function = getattr(wt, name)
        if self.backend in ("torch", "ascend"):
            from on_tensors import on_tensors

            function = on_tensors(function, moves_indices=self.backend == "torch")
        return partial(function, backend=self.backend)

    @property
    def has_vendors_products(self):
        return self.backend in ("torch", "cuda")

    def assert_repeats(self, actual, expected, of_products=False, may_add_in_another_order=False):
        """For results that differ only in their threads, batch or layout. Neither torch nor a
        vendor's products promise equal bits, but they must still agree to within rounding."""
        may_differ = self.has_vendors_products if of_products else self.backend == "torch"
        may_differ |= may_add_in_another_order
        if not may_differ or actual.dtype.kind in "iu":
            return assert_same_bits(actual, expected)
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        wide = expected.astype(np.float64)
        rounding = max(float(ml_dtypes.finfo(expected.dtype).eps), reference.MATMUL_BOUND)
        largest = np.abs(wide[np.isfinite(wide)]).max(initial=0)
        return np.testing.assert_allclose(
            actual.astype(np.float64), wide, 0, 4 * rounding * largest
        )


def every_value(dtype):
    """Each bit pattern of an 8-bit or 16-bit type."""
    return np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)


def normal(rng, shape, dtype, scale=1.0):
    return np.asarray(rng.standard_normal(shape) * scale).astype(dtype)


def assert_same_bits(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    unsigned = f"u{actual.itemsize}"
    np.testing.assert_array_equal(actual.view(unsigned), expected.view(unsigned))


def assert_refused(operator, name, arguments, pattern):
    arrays = [each for each in arguments.values() if isinstance(each, np.ndarray)]
    before = [each.tobytes() for each in arrays]
    with pytest.raises(wt.ArgumentError, match=f"^{name}: .*{pattern}"):
        operator(**arguments)
    assert [each.tobytes() for each in arrays] == before


class Embedded:
    """`values` as a view with shuffled, reversed and stepped axes, inside a larger buffer."""

    FILLER = 77

    def __init__(self, rng, values):
        order = rng.permutation(values.ndim)
        # Steps on a few axes only, or rank 8 would need a huge buffer.
        steps = [int(rng.choice([1, 1, -1, 2, -3] if axis < 3 else [1, -1])) for axis in order]
        sizes = [values.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)]
        padded = [size + int(rng.integers(2)) for size in sizes]
        self._buffer = np.full(math.prod(padded) + 2, self.FILLER, values.dtype)
        view = self._buffer[1:-1].reshape(padded)[(*map(slice, sizes), ...)]
        view = view[(*(slice(None, None, step) for step in steps), ...)]
        self.view = view.transpose(np.argsort(order))
        self.view[...] = values

    def assert_surroundings_untouched(self):
        kept = self.view.copy()
        self.view[...] = self.FILLER
        assert (self._buffer == self.FILLER).all()
        self.view[...] = kept


@st.composite
def shapes(draw):
    """Rank 0 to 8, sometimes empty, and often with one axis that spans several vectors."""
    shape = draw(st.lists(st.integers(1, 3), max_size=8))
    if shape:
        shape[draw(st.integers(0, len(shape) - 1))] = draw(st.integers(0, 150))
    return tuple(shape)


def random_utterances(rng, frames, labels, classes, dtype=np.float32, scale=1.0):
    """Logits, targets and lengths for utterances of the given lengths."""
    frames, labels = np.array(frames, np.int32), np.array(labels, np.int32)
    logits = normal(rng, (len(frames), frames.max(), labels.max() + 1, classes), dtype, scale)
    return logits, rng.integers(0, classes, (len(frames), labels.max()), np.int32), frames, labels


def random_joiner(rng, frames, labels, features, classes, dtype=np.float32, scale=1.0):
    """The seven inputs of `joint_rnnt_loss`. The logits spread by about `scale`."""
    frames, labels = np.array(frames, np.int32), np.array(labels, np.int32)
    return (
        normal(rng, (len(frames), frames.max(), features), dtype),
        normal(rng, (len(frames), labels.max() + 1, features), dtype),
        normal(rng, (classes, features), dtype, scale / math.sqrt(max(features, 1))),
        normal(rng, (classes,), np.float32),
        rng.integers(0, classes, (len(frames), labels.max()), np.int32),
        frames,
        labels,
    )


def defaults_of(function):
    parameters = inspect.signature(function).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty}


def _finished(arguments, status=0, env=None, **options):
    """A new interpreter, which can import what the tests can. `env` adds to its environment."""
    own = {"PYTHONPATH": os.pathsep.join(sys.path), "GLOO_SOCKET_IFNAME": "lo"}
    command, environment = [sys.executable, *map(str, arguments)], os.environ | own | (env or {})
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=600, env=environment, **options
    )
    assert done.returncode == status, done.stderr
    return done


def run(*arguments, status=0):
    """Run a script, and return all that it printed."""
    done = _finished(arguments, status)
    return done.stdout + done.stderr


def torchrun(*arguments):
    """`run`, in two processes on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    options = "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"
    return run("-m", "torch.distributed.run", *options, *arguments)


def run_python(code, **options):
    """Run `code`, and return its standard output."""
    return _finished(["-c", textwrap.dedent(code)], **options).stdout.strip()
