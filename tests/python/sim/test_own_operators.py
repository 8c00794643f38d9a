"""Our own operators pass `wavetile sim --test`."""

from pathlib import Path

import pytest

import wavetile as wt
from manual import ROOT


@pytest.mark.simulated
@pytest.mark.usefixtures("build_cache")
@pytest.mark.parametrize(
    ("name", "combinations"),
    [
        ("asin_grad", 3),
        ("inplace_sigmoid", 6),
        ("matmul_activation", 5),
        ("optimized_transducer", 3),
    ],
)
def test_it_meets_the_standards_in_every_type(name, combinations):
    operator = wt.sim.load(ROOT / "ascend", name, pedantic=True)
    results = operator.test(Path(__file__).parent / f"golden/{name}.py")
    assert len(results.groups) == combinations
    assert results.warnings == []
