"""The runner of `make gpu-check`, on steps that need no GPU."""

import subprocess
import sys

import pytest

pytest.importorskip("tomllib", reason="make gpu-check needs Python 3.11")

import gpu_check
import gpu_needs
from gpu_check import Step


def python_step(name, code, seconds=60):
    return Step(name, seconds, [sys.executable, "-u", "-c", code])


def test_the_limits_add_up_to_under_nine_minutes():
    assert sum(step.seconds for step in gpu_check.steps("90")) < 9 * 60


def test_it_starts_where_no_package_is_installed(tmp_path):
    command = [sys.executable, "-S", "-E", gpu_check.__file__, "--steps", "versions"]
    done = subprocess.run([*command, "--output", tmp_path], capture_output=True, text=True)
    assert done.stderr == ""
    assert "| versions |" in (tmp_path / "report.md").read_text()


def test_it_reports_as_it_goes_and_carries_on_past_a_failure(tmp_path, capsys):
    report = tmp_path / "new folder" / "report.md"
    hang = "import subprocess; print('so far'); subprocess.run(['sleep', '600'])"
    read_back = f"assert 'so far' in open({str(report)!r}).read()"
    chosen = [
        python_step("broken", "raise SystemExit(3)"),
        python_step("hung", hang, seconds=3),
        python_step("last", read_back),
    ]
    assert not gpu_check.run_all(chosen, report)
    text = report.read_text()
    assert capsys.readouterr().out.startswith(text)
    assert [line.split(" | ")[-1] for line in text.splitlines()[-3:]] == [
        "FAILED with status 3 |",
        "FAILED: ran out of time after 3 s |",
        "passed |",
    ]
    assert gpu_check.run_all([python_step("only", "")], report)


def test_what_is_missing_or_too_old_is_named(tmp_path, monkeypatch):
    header = tmp_path / gpu_needs.HEADER_VERSIONS["xsimd"][0]
    header.parent.mkdir(parents=True)
    header.write_text("#define XSIMD_VERSION_MAJOR 13\n#define XSIMD_VERSION_MINOR 9")
    monkeypatch.setattr(gpu_needs, "HEADERS", tmp_path)
    monkeypatch.setattr(gpu_needs, "PROGRAMS", {})
    monkeypatch.setattr(gpu_needs, "requirements", lambda: {"numpy": ">=1", "pytest": "<2"})
    with pytest.raises(SystemExit, match=r"wrong version: pytest, xsimd, JSON$"):
        gpu_needs.check()
