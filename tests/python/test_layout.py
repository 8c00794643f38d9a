"""Dependencies run one way."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BACK_ENDS = ("cpu", "cuda", "aclnn")
# What each folder may include of src/, beside the public headers.
ALLOWED = {
    "include": set(),
    "sim": set(),
    "ascend": set(),
    "src/core": {"core"},
    **{f"src/{name}": {"core", name} for name in BACK_ENDS},
    "src/ops": {"core", "ops", *BACK_ENDS},
}


@pytest.mark.parametrize(("folder", "allowed"), ALLOWED.items(), ids=ALLOWED)
def test_a_folder_includes_only_those_below_it(folder, allowed):
    sources = [
        path for path in (ROOT / folder).rglob("*") if path.suffix in (".h", ".cpp", ".cu", ".cuh")
    ]
    assert sources
    for source in sources:
        for header in re.findall(r'^#include "(.+)"', source.read_text("utf-8"), re.M):
            if (ROOT / "src" / header).exists():
                assert header.split("/")[0] in allowed, f"{source} includes {header}"
            if folder in ("sim", "ascend"):
                assert not (ROOT / "include" / header).exists(), f"{source} includes {header}"
            if folder == "ascend":
                assert not header.startswith("wavetile/"), f"{source} includes {header}"
