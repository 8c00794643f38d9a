import os
import re
import runpy
import subprocess
from pathlib import Path

import numpy as np
import pytest

from manual import PAGES, ROOT, blocks, needs_a_toolkit
from wavetile._cli import main

EXAMPLES = [
    pytest.param(code, id=page.name) for page, code in blocks("python") if not needs_a_toolkit(code)
]
COMMANDS = sorted(
    {
        line.partition("#")[0].strip()
        for _, code in blocks("sh")
        for line in code.splitlines()
        # Those need CANN, and are tested in the folder ascend.
        if line.startswith("wavetile ") and not line.startswith("wavetile ascend ")
    }
)
CHARTS = [
    command
    for page in PAGES
    for command in re.findall(r"^wavetile (trace .*) -o (docs/\S+)$", page.read_text("utf-8"), re.M)
]


@pytest.mark.parametrize(("command", "chart"), CHARTS)
def test_the_chart_is_what_its_command_draws(command, chart, tmp_path):
    assert main([*command.split(), "--soc", "Ascend910B1", "-o", str(tmp_path / "new.svg")]) == 0
    assert (tmp_path / "new.svg").read_bytes() == (ROOT / chart).read_bytes()


@pytest.mark.parametrize("code", EXAMPLES)
def test_the_example_runs_and_its_assertions_hold(code, tmp_path, monkeypatch, build_cache):
    (tmp_path / "scaled_sum").symlink_to(ROOT / "examples/simulator/scaled_sum")
    monkeypatch.chdir(tmp_path)
    exec(code, {})


@pytest.mark.parametrize("command", COMMANDS)
def test_the_command_succeeds(command, tmp_path, monkeypatch, build_cache):
    monkeypatch.chdir(tmp_path)
    for source in (ROOT / "examples/simulator").iterdir():
        Path(source.name).symlink_to(source)
    np.savez("in.npz", x=np.ones(3, "f"), y=np.ones(3, "f"))
    Path("docs/charts").mkdir(parents=True)
    np.savez("layer.npz", a=np.eye(3, dtype="f"), b=np.eye(3, dtype="f"))
    _, name, *arguments = command.split()
    if name == "bench":  # One short round of one small case.
        arguments = ["abs" if "matmul" in arguments else "2^16", *arguments, "--quick"]
    assert main([name, *arguments]) == 0


@pytest.mark.parametrize(
    "code", [pytest.param(code, id=page.name) for page, code in blocks("cpp|cmake")]
)
def test_the_compiled_example_is_quoted_from_one_that_is_built(code):
    sources = [
        *ROOT.glob("examples/*/*.cpp"),
        *ROOT.glob("examples/*/*.asc"),
        *ROOT.glob("examples/*/CMakeLists.txt"),
    ]
    built = {line.strip() for path in sources for line in path.read_text("utf-8").splitlines()}
    assert {line.strip() for line in code.splitlines()} <= built


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)$", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_within_the_project_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_the_page_of_covered_api_is_what_the_table_gives():
    page = (ROOT / "docs/simulator-api.md").read_text("utf-8")
    assert runpy.run_path(str(ROOT / "sim/describe_api.py"))["updated"](page) == page


def identifiers_in_the_simulators_headers():
    """Macros' names, and the code with its macros expanded. Comments and strings do not count."""
    include = ROOT / "sim/include"
    source = "".join(f'#include "{path}"\n' for path in sorted(include.rglob("*.h")))
    command = [
        os.environ.get("CXX", "c++"),
        "-std=c++20",
        "-E",
        "-dD",
        f"-I{include}",
        "-xc++",
        "-",
    ]
    text = subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout
    parts = re.split(r'^# \d+ "(.*)".*$', text, flags=re.M)[1:]
    ours = (
        code for path, code in zip(parts[::2], parts[1::2], strict=True) if str(include) in path
    )
    code = re.sub(r"^#define (\w+).*", r"\1", "".join(ours), flags=re.M)
    return set(re.findall(r"\w+", re.sub(r'"(?:\\.|[^"\\\n])*"', "", code)))


def test_the_simulator_has_each_name_that_its_page_lists():
    page = (ROOT / "docs/simulator-api.md").read_text("utf-8").partition("## What it lacks")[0]
    rows = "".join(line for line in page.splitlines() if line.startswith("|"))
    listed = set(re.findall(r"`(?:\w+::)?(\w+)`", rows))
    assert len(listed) > 200
    assert listed - identifiers_in_the_simulators_headers() == set()
