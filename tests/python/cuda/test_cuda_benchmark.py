import subprocess
import sys
from pathlib import Path


def test_the_benchmark_has_a_row_for_each_target():
    script = Path(__file__).parents[3] / "benchmarks/gpu.py"
    done = subprocess.run([sys.executable, script, "--trial"], capture_output=True, text=True)
    printed = done.stdout
    assert done.returncode == ("MISSED" in printed), done.stderr
    assert "| kernel `rnnt_backward` | float32 |" in printed
    rows = [line.split(" | ") for line in printed.splitlines() if "float16" in line]
    assert {(row[0].split(",")[0], row[3]) for row in rows if "," in row[-1]} == {
        ("| asin_grad", "a copy's bandwidth"),
        ("| sigmoid_", "a copy's bandwidth"),
        ("| matmul", "cuBLAS alone"),
        ("| matmul", "cuBLAS, bias, activation"),
        ("| rnnt_loss and backward", "a copy"),
        ("| rnnt_loss and backward", "torchaudio"),
        ("| joint_rnnt_loss and backward", "its budget"),
    }
