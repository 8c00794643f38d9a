"""Which of an operator's files are built, and when."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import wavetile as wt
from manual import ROOT
from wavetile._sim.errors import Unsupported
from wavetile._sim.source_tree import SourceTree

pytestmark = pytest.mark.usefixtures("build_cache")
X = np.arange(8, dtype=np.float32)
TILING = "op_host/scaled_sum_tiling.cpp"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(
        ROOT / "examples/simulator/scaled_sum", tmp_path / 'my "ops"\\/scaled_sum'
    )


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_one_operator_through_its_life(folder, tmp_path, monkeypatch):
    (folder / TILING).rename((folder / TILING).with_suffix(".cc"))
    (folder / "op_host/._scaled_sum_def.cpp").write_bytes(b"\0\5\x16\7")
    (folder / "op_host/.#scaled_sum_def.cpp").symlink_to("me@somewhere.123")
    monkeypatch.chdir(folder.parent)
    operator = wt.sim.load("scaled_sum")
    monkeypatch.chdir(tmp_path)
    np.testing.assert_array_equal(operator(X, X), 2 * X)

    for program in (operator._host, *operator._kernels.values()):
        shutil.rmtree(program.parent)
    np.testing.assert_array_equal(operator(X, X), 2 * X)

    edit(folder / "op_kernel/scaled_sum_tiling_data.h", "4096", "2048")
    np.testing.assert_array_equal(operator(X, X), 2 * X)
    with pytest.raises(wt.sim.BuildError, match=r"tiling_data\.h has changed since"):
        operator(X, X, alpha=2)


def test_two_definitions_are_both_named(folder):
    for name in ("tiling", "def"):
        original = folder / f"op_host/scaled_sum_{name}.cpp"
        shutil.copy(original, original.with_stem(f"{original.stem}_old"))
    with pytest.raises(wt.sim.BuildError) as caught:
        wt.sim.load(folder)
    assert caught.match(r"def_old\.cpp:\d+: the operator ScaledSum is defined twice.*def\.cpp:\d")
    assert caught.match(r"tiling_old\.cpp:\d+: the tiling function .* twice.*tiling\.cpp:\d")


def test_an_undefined_function_is_named_only_if_it_is_called(folder):
    edit(folder / TILING, "#include", "void Absent(); void ForLaterChips();\n#include")
    length = "context->GetInputShape(0)->GetStorageShape().GetShapeSize()"
    calls = f"if ({length} == 1) Absent(); if ({length} == 2) ForLaterChips();"
    edit(folder / TILING, "return ge::GRAPH_SUCCESS;", f"{calls} return ge::GRAPH_SUCCESS;")
    (folder / "op_host/scaled_sum_tiling_arch35.cpp").write_text("void ForLaterChips() {}")
    operator = wt.sim.load(folder)
    np.testing.assert_array_equal(operator(X, X), 2 * X)
    with pytest.raises(wt.sim.BuildError, match=r"tiling\.cpp:\d+: Absent\(\) is never defined"):
        operator(X[:1], X[:1])
    with pytest.raises(Unsupported, match="ForLaterChips"):
        operator(X[:2], X[:2])


def test_a_key_that_is_not_selected_has_no_kernel(folder):
    edit(
        folder / "op_kernel/scaled_sum_tiling_key.h",
        "_SEL(SCALES, 0, 1)",
        "_SEL(SCALES, 0, UNDEFINED)",
    )
    operator = wt.sim.load(folder)
    np.testing.assert_array_equal(operator(X, X), 2 * X)
    with pytest.raises(wt.sim.Fault, match=r"key\.h:\d+: ASCENDC_TPL_SEL does not select"):
        operator(X, X, alpha=2)


ENTRY = {"name": "ScaledSum", "compute_units": ["ascend910b", "ascend910_93"]}
OFF = "--cce-auto-sync=off"


@pytest.mark.parametrize(
    ("cmake", "entry", "on_a2", "on_a3"),
    [
        ("", {}, True, True),
        ("", {"auto_sync": False}, False, False),
        ("", {"auto_sync": False, "name": "ScaledSumGrad"}, True, True),
        ("", {"auto_sync": False, "compute_units": ["ascend950"]}, True, True),
        ("", {"auto_sync": {"ascend910b": True, "ascend910_93": False}}, True, False),
        ("", {"compile_options": {"ascend910b": [OFF]}}, False, True),
        ("add_kernel_sources(AUTO_SYNC false)", {"auto_sync": True}, False, False),
        ("add_kernel_sources(\n COMPUTE_UNITS ascend910b\n AUTO_SYNC FALSE)", {}, False, True),
        ("add_kernel_sources(COMPUTE_UNITS ascend950 AUTO_SYNC false)", {}, True, True),
        ("# add_kernel_sources(AUTO_SYNC false)", {}, True, True),
        (f"add_ops_compile_options(ALL OPTIONS -g {OFF})", {}, False, False),
        (f"add_ops_compile_options(Other OPTIONS {OFF})", {}, True, True),
        (f"add_ops_compile_options(OP_NAME ScaledSum OPTIONS {OFF})", {}, False, False),
        (
            f"npu_op_kernel_options(k ScaledSum COMPUTE_UNIT Ascend910B1 OPTIONS {OFF})",
            {},
            False,
            True,
        ),
        (f'set(MINE "{OFF}")\nadd_ops_compile_options(ALL OPTIONS ${{MINE}})', {}, False, False),
        (f"target_compile_options(k PRIVATE $<$<COMPILE_LANGUAGE:ASC>:{OFF}>)", {}, False, False),
        ("add_ops_compile_options(ALL OPTIONS --cce-auto-sync-log=x)", {}, True, True),
        (
            "add_ops_compile_options(ScaledSum OPTIONS --cce-auto-sync=on)\n"
            f"add_ops_compile_options(ALL OPTIONS {OFF})",
            {},
            True,
            True,
        ),
    ],
)
def test_the_build_files_say_whether_auto_sync_is_on(folder, tmp_path, cmake, entry, on_a2, on_a3):
    (tmp_path / "common/inc").mkdir(parents=True)
    table = Path(tmp_path, "scripts/kernel/binary_config/ascendc_config.json")
    table.parent.mkdir(parents=True)
    table.write_text(json.dumps([ENTRY | entry]))
    (folder / "op_kernel/CMakeLists.txt").write_text(cmake)
    found = [
        SourceTree(folder).has_auto_sync("ScaledSum", soc)
        for soc in ("Ascend910B1", "Ascend910_9391")
    ]
    assert found == [on_a2, on_a3]
