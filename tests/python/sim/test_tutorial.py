"""Follows the tutorial: makes its edits, runs its commands, and compares what they print."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from manual import ROOT

pytestmark = pytest.mark.usefixtures("build_cache")


def steps(page):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S)


STEPS = steps("tutorial.md")
ON_PROGRAMS = [step for step in STEPS if "launch.asc" in step[1]]


def edit(diff):
    heading, *lines = diff.splitlines(keepends=True)
    path = Path(heading.removeprefix("---").strip())
    old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
    assert path.read_text().count(old) == 1
    path.write_text(path.read_text().replace(old, new))


def run(session):
    """In what the page shows, three dots stand for any text."""
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.M):
        words = shlex.split(command)
        printed = subprocess.run(
            [sys.executable, "-m", *words] if words[0] == "wavetile" else words,
            input="".join(re.findall(r"^\(gdb\) (.*\n)", shown, re.M)),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env={**os.environ, "HOME": str(Path.cwd()), "DEBUGINFOD_URLS": ""},
        ).stdout
        printed = " ".join(re.sub(r"wavetile: compiling .*\n|\(gdb\) ", "", printed).split())
        shown = " ".join(re.sub(r"\(gdb\) .*", "", shown).split())
        assert re.fullmatch(".*".join(map(re.escape, shown.split("..."))), printed), printed


def call_tests(code):
    exec(code, names := {})
    (test,) = (value for name, value in names.items() if name.startswith("test_"))
    test()


@pytest.fixture(autouse=True)
def examples(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples/simulator", tmp_path / "work"))


@pytest.mark.long
@pytest.mark.simulated
def test_the_operator_goes_from_an_empty_folder_to_a_report():
    for kind, code in STEPS:
        if (kind, code) not in ON_PROGRAMS:
            {"diff": edit, "console": run, "python": call_tests}[kind](code)
    assert "75 of 75 cases pass" in Path("report.html").read_text("utf-8")


@pytest.mark.parametrize("session", [code for _, code in ON_PROGRAMS], ids=range(len(ON_PROGRAMS)))
def test_the_programs_print_what_the_page_shows(session):
    run(session)


def test_both_languages_have_the_same_steps():
    assert steps("tutorial.zh-CN.md") == STEPS
