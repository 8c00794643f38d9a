"""Dependencies run one way."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BACK_ENDS = ("cpu", "cuda", "ascend")
# What each folder may include of src/, beside the public headers.
ALLOWED = {
    "include": set(),
    "sim": set(),
    "ascend": set(),
    "src/core": {"core"},
    "src/transducer": {"core", "transducer"},
    **{f"src/{name}": {"core", "transducer", name} for name in BACK_ENDS},
    "src/ops": {"core", "transducer", "ops", *BACK_ENDS},
    "python/bindings": {"core", "ops", "cpu"},  # The last for the benchmark's probes.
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
            if folder != "sim":
                is_private = (ROOT / "sim/src" / header).exists()
                assert not is_private or (source.parent / header).exists(), f"{source}: {header}"
            if folder in ("sim", "ascend"):
                assert not (ROOT / "include" / header).exists(), f"{source} includes {header}"
            if folder == "ascend":
                assert not header.startswith("wavetile/"), f"{source} includes {header}"


def test_the_simulators_machine_reaches_the_checks_from_one_file():
    machine = (ROOT / "sim/src/machine").iterdir()
    assert [x.name for x in machine if '#include "checks/' in x.read_text("utf-8")] == ["core.cpp"]


def test_the_simulators_pedantic_setting_is_read_only_through_its_table_of_rules():
    sources = (path for path in (ROOT / "sim").rglob("*") if path.suffix in (".h", ".cpp"))
    users = {path.name for path in sources if "is_pedantic" in path.read_text("utf-8")}
    assert users == {"simulator.h", "settings.cpp", "pedantic.h"}


def test_pytorchs_private_names_are_used_in_one_file():
    private = re.compile(r"\b(?:torch|forward_ad|profiler|tensor|x)\.(?:\w+\.)*_[a-zA-Z]|\b_C\b")
    sources = (ROOT / "python/wavetile").rglob("*.py")
    users = {path.name for path in sources if private.search(path.read_text("utf-8"))}
    assert users == {"private.py", "layers.py"}  # The benchmark calls oneDNN as a peer.
