import re
from pathlib import Path

import pytest

from wavetile._cli import main

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
EXAMPLES = [
    pytest.param(code, id=page.name)
    for page in PAGES
    for code in re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
]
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
def test_the_example_runs_and_its_assertions_hold(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_within_the_project_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
