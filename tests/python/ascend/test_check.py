"""`wavetile ascend check`, with stand-ins for CANN's libraries, its build and atc."""

import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from support import BACKENDS, BFLOAT16
from wavetile._cli import main
from wavetile._cli.ascend import check, package, pytorch
from wavetile._reference import FLOAT_DTYPES
from wavetile._standards import judge

needs_cann = pytest.mark.skipif("ascend" not in BACKENDS, reason="make test-python runs these")

ATC = r"""#!/bin/sh
[ "$FAILING" = hang ] && kill -STOP $PPID && exit
# Like the real one, it knows AsinGrad whatever is installed.
[ "$3" = --soc_version=Ascend910B1 ] || exit
grep -q '"op": "AsinGrad"' "${1#*=}" && touch model.om
grep -q '"op": "WavetileAsinGrad"' "${1#*=}" && [ "$FAILING" != ours ] && touch model.om
exit 0
"""
TORCH_NPU = """
from stand_in_torch_npu import TorchNpu
TorchNpu().__enter__()
"""


@pytest.fixture
def report(tmp_path, monkeypatch, build_log):
    (tmp_path / "atc").write_text(ATC)
    (tmp_path / "atc").chmod(0o755)
    (tmp_path / "torch_npu.py").write_text(TORCH_NPU)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), *sys.path]))
    monkeypatch.setenv("ASCEND_HOME_PATH", str(Path(os.environ.get("ASCEND_OPP_PATH", "")).parent))
    return tmp_path / "wavetile-ascend-report.txt"


@needs_cann
def test_every_step_reaches_the_report(report, capsys):
    status = main(["ascend", "check", "--quick"])
    text = report.read_text()
    assert status == 0, text
    assert capsys.readouterr().out.startswith(text)
    steps = "machine", "build", "precision", "speed", "graph", "pytorch"
    assert tuple(re.findall(r"^== (\w+)", text, re.M)) == steps
    assert len(set(re.findall(r"^pass +\S+ +([A-Z]\w+)", text, re.M))) == 7  # Every operator.
    for call in ("rnnt_loss", "matmul", "sigmoid_", "asin_grad", "joint_rnnt_loss with dropout"):
        dtypes = re.findall(rf"^pass +\S+ +{call}, (\w+)", text, re.M)
        assert dtypes == ["float32", "float16", "bfloat16"]
    assert "[5/5 binaries compiled" in text
    assert re.search(r"AsinGrad float32 4096: [.\d]+x the [.\d]+ of Mul", text)
    assert re.search(r"MatmulBias .* of Mm", text)
    assert re.search(r"OptimizedTransducerV2 .*: no built-in", text)
    assert "atc converted WavetileAsinGrad" in text


@needs_cann
def test_a_step_that_hangs_is_ended_and_the_rest_still_run(report, monkeypatch):
    monkeypatch.setenv("FAILING", "hang")
    monkeypatch.setattr(check, "STEP_SECONDS", 3)
    monkeypatch.setattr(check, "_STEPS_ON_PACKAGE", ("graph", "graph"))
    assert main(["ascend", "check"]) == 1
    assert re.search(r"ran out of time.*== graph.*Failed: graph", report.read_text(), re.S)


def test_an_interrupted_check_still_writes_its_report(report, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(package, "build", interrupt)
    assert main(["ascend", "check"]) == 130
    assert re.fullmatch(r"== machine\n.*\n== build\n.*", report.read_text(), re.S)


@needs_cann
def test_the_package_is_built_for_the_chip_that_cann_reports(report, build_log, monkeypatch):
    monkeypatch.setenv("STAND_IN_CHIP", "Ascend910_9362")
    monkeypatch.setattr(check, "_STEPS_ON_PACKAGE", ())
    assert main(["ascend", "check"]) == 0
    assert "-DASCEND_COMPUTE_UNIT=ascend910_93\n" in build_log.read_text()


@needs_cann
def test_atc_cannot_pass_on_the_built_in_operator(report, monkeypatch):
    monkeypatch.setenv("FAILING", "ours")
    monkeypatch.setattr(check, "_STEPS_ON_PACKAGE", ("graph",))
    assert main(["ascend", "check"]) == 1
    assert "atc did NOT convert" in report.read_text()


def test_without_torch_npu_it_fails(report, monkeypatch):
    (report.parent / "torch_npu.py").write_text("raise ImportError('it is absent')")
    monkeypatch.setattr(check, "_STEPS_ON_PACKAGE", ("pytorch",))
    assert main(["ascend", "check"]) == 1
    assert re.search(r"needs torch_npu.*it is absent.*Failed: pytorch", report.read_text(), re.S)


@needs_cann
def test_pytorch_runs_the_package_that_was_just_built_or_fails(report, monkeypatch):
    monkeypatch.setattr(check, "_STEPS_ON_PACKAGE", ("pytorch",))
    assert main(["ascend", "check", "--soc", "ascend910_93"]) == 1
    assert re.search(r"not built for this chip.*Failed: pytorch", report.read_text(), re.S)


@needs_cann
@pytest.mark.parametrize("dtype", FLOAT_DTYPES, ids=str)
@pytest.mark.parametrize("factor", [1.03, np.nan])
def test_a_wrong_result_from_pytorch_fails(dtype, factor, capsys):
    def wrong_on_npu(x, backend):
        return x * (factor if backend == "ascend" else 1)

    case = pytorch.Case("wrong", wrong_on_npu, [np.linspace(0, 1, 9)], "ascend")
    assert not pytorch._passes(case, dtype)
    assert re.match(r"FAIL +(nan|inf|\d.*) +wrong", capsys.readouterr().out)


def test_a_failed_build_is_reported_with_its_messages(report, monkeypatch):
    monkeypatch.setenv("FAILING", "binary")
    assert main(["ascend", "check"]) == 1
    assert re.search(r"kernel.cpp:1: error.*Failed: build", report.read_text(), re.S)


@pytest.mark.parametrize(
    ("dtype", "count", "value", "passes"),
    [
        (np.float32, 10_000, 0.50009, True),
        (np.float32, 1, 0.5002, True),  # AscendOpTest lets one in 10,000 miss.
        (np.float32, 2, 0.5002, False),
        (np.float32, 1, 0.52, False),  # Past the ecosystem's cap.
        (np.float32, 1, np.nan, False),
        (np.float32, 1, np.inf, False),
        (np.float16, 10_000, 0.5005, True),
        (BFLOAT16, 41, 0.51, False),
    ],
)
def test_the_standards(dtype, count, value, passes):
    exact = np.append(np.full(9_998, 0.5), [np.nan, np.inf])
    actual = exact.astype(dtype)
    actual[: min(count, 9_998)] = value
    assert judge(actual, exact)[0] == passes


def test_small_values_are_held_to_the_ecosystems_standard():
    assert not judge(np.full(9, 5e-5, np.float32), np.zeros(9))[0]


def test_integers_must_be_equal():
    assert judge(np.ones(9999, np.int8), np.arange(9999) > 0)[:2] == (False, 1)
