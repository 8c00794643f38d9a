"""`wavetile sim --gdb`. gdb reads its commands from a pipe."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("build_cache")
PROGRAM = Path(__file__).parent / "programs/debugged.asc"


@pytest.fixture
def debug(tmp_path):
    def debug(*words, commands=""):
        """Return all that was printed, and the verdict."""
        verdict = tmp_path / "verdict.json"
        printed = subprocess.run(
            [sys.executable, "-m", "wavetile", "sim", "--gdb", "--json", verdict, *words],
            input=commands,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            cwd=tmp_path,
            env={**os.environ, "HOME": str(tmp_path), "DEBUGINFOD_URLS": ""},
        ).stdout
        return printed, json.loads(verdict.read_text())["verdict"] if verdict.exists() else None

    return debug


@pytest.mark.parametrize(
    ("case", "options", "message"),
    [
        ("overrun", [], "out of bounds"),
        ("unordered", ["--auto-sync=off"], "missing synchronisation"),
        ("deadlock", [], "deadlock"),
        ("crash", [], "SIGSEGV"),
    ],
)
def test_it_stops_in_the_authors_frame_with_its_variables(debug, case, options, message):
    printed, verdict = debug(PROGRAM, *options, "--", case, commands="print count + 1\n")
    at_the_stop, _, after = printed.partition("(gdb)")
    assert message in at_the_stop
    assert f"// {case}\n" in at_the_stop
    assert "tile = LocalTensor<float> of 256 bytes" in at_the_stop
    assert "$1 = 65" in after
    assert verdict == "fault"


def test_only_a_run_that_ended_has_a_verdict(debug):
    printed, verdict = debug(PROGRAM, "--", "it's $HOME *")
    assert "case: it's $HOME *\n" in printed
    assert verdict == "pass"
    printed, verdict = debug(PROGRAM, "--", "right", commands="break fill\nrun\n")
    assert "gdb was closed before the program ended" in printed
    assert verdict is None


@pytest.mark.long
@pytest.mark.simulated
def test_a_test_is_debugged_at_its_smallest_failure_and_can_run_again(debug, tmp_path):
    operator = Path(__file__).parent / "operators/round_trip"
    (tmp_path / "golden.py").write_text(
        "SHAPES = [(64,), {'x': (64,), 'mistake': 'no user workspace'}]\n"
        "def golden(x, mistake): return x\n"
    )
    printed, verdict = debug(operator, "--test", "golden.py", commands="run\nprint plan.stored\n")
    assert "Debugging case 2" in printed
    assert printed.count("\nwavetile: core ") == 2
    assert "$1 = 64" in printed
    assert verdict == "fault"
