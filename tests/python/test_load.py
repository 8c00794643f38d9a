"""Many calls, many threads, and too little memory."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import wavetile as wt
from support import assert_same_bits, random_joiner, random_utterances, run_python


def test_eight_threads_call_every_operator_at_once():
    def compute(seed):
        rng = np.random.default_rng(seed)
        x = rng.uniform(-1, 1, (300, 400)).astype(np.float32)
        batch = random_utterances(rng, [30, 21], [9, 12], 200)
        joiner = random_joiner(rng, [30, 21], [9, 12], 32, 50)
        return (
            wt.asin_grad(x, x),
            wt.sigmoid_(x.copy()),
            wt.matmul(x, x.T, activation="sinh"),
            *wt.rnnt_loss_and_grad(*batch),
            *wt.rnnt_align(*batch),
            *wt.joint_rnnt_loss_and_grad(*joiner)[1],
        )

    expected = [compute(seed) for seed in range(8)]
    with ThreadPoolExecutor(8) as pool:
        for turn, results in enumerate(pool.map(compute, list(range(8)) * 5)):
            for actual, alone in zip(results, expected[turn % 8], strict=True):
                assert_same_bits(actual, alone)


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_100_000_calls_do_not_grow_the_process(library):
    growth = run_python(f"""
        import contextlib, os, {library} as library, wavetile as wt

        x = library.zeros((4, 4), dtype=library.float32)
        logits = library.zeros((1, 3, 2, 4), dtype=library.float32)
        indices = [library.asarray(each) for each in ([[1]], [3], [1])]

        def five_calls():
            wt.asin_grad(x, x)
            wt.sigmoid_(x)
            wt.matmul(x, x, activation="abs")
            wt.rnnt_loss_and_grad(logits, *indices)
            with contextlib.suppress(wt.ArgumentError):
                wt.matmul(x, x, out=x)

        def resident_bytes_after(calls):
            for _ in range(calls // 5):
                five_calls()
            return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE")

        before = resident_bytes_after(5000)
        print(resident_bytes_after(100_000) - before)
    """)
    # The smallest block, lost by any one of the five, would come to 640 kB.
    assert int(growth) < 300_000


@pytest.mark.parametrize(
    "call",
    [
        "wt.rnnt_loss(vast(1, 2**28, 2, 4), *indices(2**28))",
        "wt.rnnt_loss(vast(1, 2**50, 2, 4), *indices(2**50))",
        "wt.rnnt_loss_and_grad(out, *indices(2**23), out=out)",
        "wt.rnnt_loss_and_grad(out, *indices(2**23), out=out, backend='ascend-sim')",
        "wt.rnnt_align(vast(1, 2**28, 2, 4), *indices(2**28))",
        "wt.joint_rnnt_loss(vast(1, 2**28, 8), vast(1, 2, 8), vast(4, 8), None, *indices(2**28))",
        "wt.matmul(vast(2**20, 8), vast(8, 2**20))",
        "wt.asin_grad(vast(2**40), vast(2**40))",
        "wt.sigmoid_(out, backend='ascend-sim')",
        "wt.asin_grad(vast(*out.shape), vast(*out.shape), out=out, backend='ascend-sim')",
        "wt.matmul(vast(2**24, 1), vast(1, 4), out=out.reshape(-1, 4), backend='ascend-sim')",
    ],
)
def test_running_out_of_memory_is_a_quick_error(call):
    """Where the call takes `out`, that stays as it was. runtime_test.cpp covers the others."""
    printed = run_python(f"""
        import os, resource, signal, numpy as np, wavetile as wt

        def vast(*shape):
            return np.broadcast_to(np.float32(1), shape)

        def indices(frames):
            return np.array([[1]]), np.array([frames]), np.array([1])

        out = np.zeros((1, 2**23, 2, 4), np.float32)
        wt.sigmoid_(np.zeros(2**20, np.float32))  # Starts the threads, whose stacks count too.
        in_use = int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGESIZE")
        resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**27, -1))
        signal.alarm(30)
        try:
            {call}
        except MemoryError:
            print("refused", out.any(), wt.sigmoid_(np.zeros(2**20, np.float32)).mean())
    """)
    assert printed == "refused False 0.5"


@pytest.mark.parametrize(
    "call",
    [
        lambda vast: wt.matmul(vast(2**40, 1), vast(1, 2**40)),
        lambda vast: wt.matmul(vast(2**60, 1), vast(1, 0)),
        lambda vast: wt.rnnt_align(vast(1, 1, 1, 1), vast(2**30, 2**30), vast(1), vast(1)),
        lambda vast: wt.rnnt_loss(vast(1, 2**30, 2, 2**29), *map(np.array, ([[1]], [1], [1]))),
    ],
)
def test_a_size_past_the_limit_is_refused_by_name(call):
    with pytest.raises(wt.ArgumentError, match=r"at most 2\^56 elements"):
        call(lambda *shape: np.broadcast_to(np.float16(1), shape))
