"""The project's pages, and the code in them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(language):
    pattern = re.compile(rf"^```(?:{language})\n(.*?)^```", re.M | re.S)
    return [(page, code) for page in PAGES for code in pattern.findall(page.read_text("utf-8"))]


def needs_a_toolkit(code):
    """tests/clients runs such an example."""
    return bool(re.search(r"^(import|from) (transformers|nemo|speechbrain)", code, re.M))


def documented(name):
    """The function or the class that one of the examples defines."""
    (code,) = (code for _, code in blocks("python") if re.search(rf"(def|class) {name}\(", code))
    exec(code, names := {})
    return names[name]
