"""`wavetile ascend check`, with stand-ins for CANN's libraries, its build and atc."""

import os
import re
from pathlib import Path

import numpy as np
import pytest

from support import BACKENDS, BFLOAT16
from wavetile._cli import main
from wavetile._cli.ascend import check, package, pytorch
from wavetile._cli.ascend.standards import judge

needs_cann = pytest.mark.skipif("ascend" not in BACKENDS, reason="make test-python runs these")

# It leaves an installer, which installs the stand-in package under the name in CMakeLists.txt.
CMAKE = r"""#!/bin/sh
case "$4" in
  "$FAILING") echo "kernel.cpp:1: error"; exit 1 ;;
  package)
    mkdir -p "$2" && cd "$2"
    name=$(sed -n 's/set(package_name \(.*\))/\1/p' ../source/CMakeLists.txt)
    echo '#!/bin/sh
      mkdir -p "${2#*=}/vendors"
      ln -s "$ASCEND_OPP_PATH/vendors/wavetile_backend" "${2#*=}/vendors/'$name'"
    ' > custom_opp_x.run
    chmod +x custom_opp_x.run ;;
esac
"""
ATC = r"""#!/bin/sh
[ "$FAILING" = hang ] && kill -STOP $PPID && exit
grep -q '"op": "AsinGrad"' "${1#*=}" && [ "$3" = --soc_version=Ascend910B1 ] && touch model.om
"""


@pytest.fixture
def report(tmp_path, monkeypatch):
    for name, script in ("cmake", CMAKE), ("atc", ATC):
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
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
    assert len(set(re.findall(r"^pass +\S+ +(\w+)", text, re.M))) == 7  # Every operator.
    assert re.search(r"AsinGrad float32 4096: [.\d]+x the [.\d]+ of Mul", text)
    assert re.search(r"MatmulBias .* of Mm", text)
    assert re.search(r"OptimizedTransducerV2 .*: no built-in", text)
    assert "atc converted AsinGrad" in text


@needs_cann
def test_a_step_that_hangs_is_ended_and_the_rest_still_run(report, monkeypatch):
    monkeypatch.setenv("FAILING", "hang")
    monkeypatch.setattr(check, "STEP_SECONDS", 3)
    monkeypatch.setattr(check, "_STEPS_ON_PACKAGE", ("graph",))
    assert main(["ascend", "check"]) == 1
    assert re.search(r"ran out of time.*== pytorch.*Failed: graph", report.read_text(), re.S)


def test_an_interrupted_check_still_writes_its_report(report, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(package, "build_and_install", interrupt)
    assert main(["ascend", "check"]) == 130
    assert re.fullmatch(r"== machine\n.*\n== build\n", report.read_text(), re.S)


@needs_cann
def test_the_installed_back_end_agrees_with_the_cpu(capsys):
    assert pytorch.check()
    assert capsys.readouterr().out.count("pass ") == 6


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
    assert judge(np.ones(9999, np.int8), np.arange(9999) > 0) == (False, 1)
