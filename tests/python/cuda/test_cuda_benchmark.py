"""benchmarks/gpu.py, in its trial on the CPU."""

import runpy
import sys
from pathlib import Path

import pytest

from wavetile._cli import timing

SCRIPT = Path(__file__).parents[3] / "benchmarks/gpu.py"
FLOATS = "float32", "float16", "bfloat16"
# The case, its rival, the least speed that it must have, and the types for which that holds.
TARGETS = [
    ("asin_grad, 4099", "a copy's bandwidth", "0.9", FLOATS),
    ("sigmoid_, 4099", "a copy's bandwidth", "0.9", FLOATS),
    ("matmul, 24 cubed, B", "cuBLAS, bias, activation", "1", FLOATS),
    ("matmul, 24 cubed, B transposed", "cuBLAS, bias, activation", "1", FLOATS),
    ("rnnt_loss and backward, (2, 5, 3, 7)", "a copy", "0.5", FLOATS),
    ("rnnt_loss and backward, (2, 5, 3, 7)", "torchaudio", "3", FLOATS[:2]),
    *(
        (f"joint_rnnt_loss and backward, {kind}, (2, 9, 5, 6, 7)", "its budget", "both", FLOATS[2:])
        for kind in ("constructed", "random")
    ),
]


@pytest.fixture
def trial(monkeypatch, capsys):
    """Runs it with made-up times, since real ones would meet or miss the targets by chance."""

    def run(our_seconds, their_seconds, *options):
        def race(contenders, rounds, turn_seconds):
            for each in contenders:
                each.call()
            seconds = {"wavetile": our_seconds, "peer": their_seconds}
            return [
                timing.Timing(each.name, each.role, [seconds[each.role]]) for each in contenders
            ]

        monkeypatch.setattr(timing, "race", race)
        monkeypatch.setattr(sys, "argv", [str(SCRIPT), "--trial", *options])
        with pytest.raises(SystemExit) as ended:
            runpy.run_path(str(SCRIPT), run_name="__main__")
        return ended.value.code, capsys.readouterr().out

    return run


def verdicts(printed):
    """The case, type, rival and verdict of each row that has a target."""
    lines = [line for line in printed.splitlines() if line.startswith("| ")][1:]
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    return sorted((row[0], row[1], row[3], row[6]) for row in rows if row[6])


@pytest.mark.parametrize(
    ("our_seconds", "their_seconds", "missed"),
    [
        (0.001, 0.004, []),
        # asin_grad moves 1.5 times a copy's bytes, so it meets 0.9 of the bandwidth at 0.7.
        (0.001, 0.0007, ["sigmoid_", "matmul", "torchaudio"]),
        (1, 4, ["its budget"]),
    ],
)
def test_each_target_is_judged_and_a_miss_fails_the_run(trial, our_seconds, their_seconds, missed):
    status, printed = trial(our_seconds, their_seconds)
    expected = []
    for case, rival, target, dtypes in TARGETS:
        verdict = "MISSED" if case.split(",")[0] in missed or rival in missed else "met"
        expected += [(case, dtype, rival, f"{target}, {verdict}") for dtype in dtypes]
    assert verdicts(printed) == sorted(expected)
    assert printed.endswith(f"\nTargets missed: {str(expected).count('MISSED')}\n")
    assert status == (1 if missed else 0)
    assert "| kernel `rnnt_backward` | float32 |" in printed


def test_without_targets_a_slow_run_passes(trial):
    status, printed = trial(1, 0.001, "--only", "matmul", "--no-targets")
    assert (status, verdicts(printed)) == (0, [])
    assert "| matmul, 24 cubed, B | float16 |" in printed
    assert "asin_grad" not in printed
