from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import wavetile as wt
from support import normal, random_utterances


@pytest.fixture(scope="module")
def compute(ops):
    """Runs each operator on enough data to use many threads."""
    rng = np.random.default_rng(0)
    x = normal(rng, (701, 503), np.float32, 0.3)
    batch = random_utterances(rng, [40, 31, 9], [12, 17, 3], 301)

    def sigmoid_of_alternate_columns():
        return ops.sigmoid_(x.copy()[:, ::2])

    return lambda: [
        ops.asin_grad(x.clip(-1, 1), x),
        ops.sigmoid_(x.copy()),
        sigmoid_of_alternate_columns(),
        ops.matmul(x[:200], x.T, x[:, 0], activation="sinh"),
        ops.matmul(x[:2], x.T),
        ops.matmul(x[:53], x.T),
        ops.matmul(x.T[:3], x),
        *ops.rnnt_loss_and_grad(*batch),
    ]


@pytest.mark.parametrize("threads", [2, 3, 7, 16])
def test_any_thread_count_gives_the_same_bits(ops, compute, threads):
    wt.set_num_threads(1)
    expected = compute()
    wt.set_num_threads(threads)
    for actual, single in zip(compute(), expected, strict=True):
        ops.assert_repeats(actual, single)


def test_calls_from_several_threads_at_once(ops, compute, stand_in):
    if stand_in:
        pytest.skip("the stand-in device works only in the thread that entered it")
    expected = compute()
    with ThreadPoolExecutor(4) as pool:
        for results in pool.map(lambda _: compute(), range(12)):
            for actual, alone in zip(results, expected, strict=True):
                ops.assert_repeats(actual, alone)
