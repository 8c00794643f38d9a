"""`wt.sim.load`, and `wavetile sim FOLDER`."""

import shutil
from functools import cache
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import wavetile as wt
from manual import ROOT
from wavetile._cli import main

pytestmark = pytest.mark.usefixtures("build_cache")
SCALED_SUM = ROOT / "examples/simulator/scaled_sum"
LIST_TOTAL = Path(__file__).parent / "operators/list_total"
load = cache(wt.sim.load)


def whole_numbers(*shape, dtype=np.float32):
    return np.random.default_rng(sum(shape)).integers(-8, 8, shape).astype(dtype)


def changed(tmp_path, file, old, new):
    folder = shutil.copytree(SCALED_SUM, tmp_path / "scaled_sum")
    source = (folder / file).read_text()
    assert old in source
    (folder / file).write_text(source.replace(old, new))
    return folder


@pytest.mark.parametrize(("dtype", "alpha"), [(np.float32, 1), (np.float32, 2), (np.float16, 2)])
def test_the_tiling_key_picks_the_kernels_template_arguments(dtype, alpha):
    x, y = whole_numbers(3, 2999, dtype=dtype), whole_numbers(2999, 3, dtype=dtype).T
    z = load(SCALED_SUM)(x, y, alpha=alpha)
    np.testing.assert_array_equal(z, x + alpha * y, strict=True)


def test_an_empty_output_needs_no_launch():
    with wt.sim.trace() as trace:
        assert load(SCALED_SUM)(*np.zeros((2, 0, 5), "f")).shape == (0, 5)
    assert trace.launches == []


def test_a_trace_has_its_launches_beside_our_own(tmp_path):
    x = whole_numbers(50 * 4096)
    with wt.sim.trace("Ascend910B3") as trace:
        wt.sigmoid_(x.copy(), backend="ascend-sim")
        load(SCALED_SUM)(x, x)
    ours, theirs = trace.launches
    assert (theirs.name, theirs.vector_cores, theirs.vector_instructions) == ("ScaledSum", 40, 50)
    assert trace.microseconds == pytest.approx(ours.microseconds + theirs.microseconds)
    assert b"scaled_sum.cpp" in trace.render("timeline.json")


def test_our_own_package_gives_what_the_back_end_does():
    y, dy = whole_numbers(2, 5000, dtype=ml_dtypes.bfloat16) / 16
    y, dy = y.astype(ml_dtypes.bfloat16), dy.astype(ml_dtypes.bfloat16)
    with pytest.raises(wt.sim.BuildError, match=r"defines AsinGrad, .*; name one"):
        wt.sim.load(ROOT / "ascend")
    with wt.sim.trace() as loaded:
        z = wt.sim.load(ROOT / "ascend", "AsinGrad", pedantic=True)(y, dy)
    with wt.sim.trace() as built_in:
        np.testing.assert_array_equal(z, wt.asin_grad(y, dy, backend="ascend-sim"))
    assert loaded.microseconds == built_in.microseconds


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_lists_optional_inputs_and_generated_structs(dtype):
    total = load(LIST_TOTAL)
    *x, bias = whole_numbers(4, 37, dtype=dtype)
    np.testing.assert_array_equal(total(x), sum(x), strict=True)
    result = total(x[:2], bias, weights=[2, 0.5], sign="minus")
    np.testing.assert_array_equal(result, bias - 2 * x[0] - x[1] / 2)
    np.testing.assert_array_equal(total(x, total=bias), sum(x) + bias)


def test_values_on_the_host_sizes_from_the_kernel_and_an_output_in_place():
    calls = np.array([6], np.int32)
    x = np.array([0, 3, 0, 1, 1], np.int32)
    places, counted = load(LIST_TOTAL.with_name("nonzero_places"))(x, np.array([4]), calls)
    assert (places.tolist(), counted.tolist(), calls.tolist()) == ([1, 3], [7], [6])


@pytest.mark.parametrize(
    ("inputs", "named", "message"),
    [
        ("f", {}, "the input y is missing"),
        ("fff", {}, r"takes 2 inputs \(x, y\)"),
        ("fe", {}, r"\(float32, float16\); they must have \(float32, float32\) or \(float16,"),
        ("fU", {}, "y has dtype <U1, which an NPU lacks"),
        ("ff", {"x": 1}, "x is given twice"),
        ("ff", {"beta": 1}, "it has no beta; it has x, y, z, alpha"),
        ("ff", {"alpha": "big"}, "alpha is 'big'; it must be a number"),
    ],
)
def test_a_bad_call_is_refused(inputs, named, message):
    with pytest.raises(wt.ArgumentError, match=message):
        load(SCALED_SUM)(*(np.zeros(3, dtype) for dtype in inputs), **named)


def test_a_bad_load_is_refused(tmp_path):
    with pytest.raises(wt.sim.BuildError, match=r"it has no op_host/\*\.cpp"):
        wt.sim.load(tmp_path)
    with pytest.raises(wt.ArgumentError, match="no check named 'all'"):
        wt.sim.load(SCALED_SUM, allow=["all"])
    with pytest.raises(wt.ArgumentError, match="must be a list"):
        wt.sim.load(SCALED_SUM, allow="race")
    with wt.sim.trace("Ascend910_9391"), pytest.raises(wt.ArgumentError, match="no AddConfig"):
        load(LIST_TOTAL)([whole_numbers(3)])


def test_the_hosts_refusal_has_its_own_words_and_line():
    with pytest.raises(wt.sim.Fault, match=r"infershape.cpp:\d+: x and y must have one shape"):
        load(SCALED_SUM)(whole_numbers(3), whole_numbers(4))


def test_a_crash_in_the_host_code_is_a_fault_at_its_line():
    with pytest.raises(wt.sim.Fault, match=r"list_total.cpp:\d+: .* division by zero"):
        load(LIST_TOTAL)([whole_numbers(3)], divisor=0)


def test_an_output_that_is_left_short_is_a_fault_unless_allowed(tmp_path, capfd):
    folder = changed(tmp_path, "op_kernel/scaled_sum.cpp", "start < plan.length", "start < 1")
    x = whole_numbers(5000)
    with pytest.raises(wt.sim.Fault, match="element 4096 of the output z was never written"):
        wt.sim.load(folder)(x, x)
    z = wt.sim.load(folder, allow=["never-written"])(x, x)
    np.testing.assert_array_equal(z[:4096], 2 * x[:4096])
    assert "warning: element 4096" in capfd.readouterr().err


def test_an_edited_header_is_built_again(tmp_path):
    folder = changed(tmp_path, "op_kernel/scaled_sum_tiling_data.h", "4096", "16384")
    with pytest.raises(wt.sim.Fault, match="UB overflow"):
        wt.sim.load(folder)(*whole_numbers(2, 3))


def test_the_command_reads_and_writes_arrays(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    x = whole_numbers(2, 9)
    np.savez("in.npz", x_1=x[1], x_0=x[0].astype(">f4"), notes=[1])
    arguments = ["sim", str(LIST_TOTAL), "in.npz", "out.npz", "--attr", "weights=1,3"]
    assert main([*arguments, "-o", "chart.svg"]) == 0
    np.testing.assert_array_equal(np.load("out.npz")["total"], x[0] + 3 * x[1])
    printed = capsys.readouterr()
    assert "us modelled on" in printed.out
    assert "ignoring notes" in printed.err
    assert "MTE2" in Path("chart.svg").read_text()

    earlier = Path("out.npz").read_bytes()
    for more, reason in (
        (["--attr", "divisor=0"], "division by zero"),
        (["--attr", "divisor"], "must be NAME=VALUE"),
        (["--soc", "H100"], "must be one of"),
    ):
        assert main([*arguments, *more]) == 1
        assert reason in capsys.readouterr().err
    assert main([*arguments[:3], "in.npz"]) == 1
    assert Path("out.npz").read_bytes() == earlier
