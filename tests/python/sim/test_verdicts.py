"""A run's one verdict, and the checks that only the command can make."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import wavetile as wt
from manual import ROOT
from wavetile._cli import main

pytestmark = pytest.mark.usefixtures("build_cache")
CASES = Path(__file__).parent / "programs/cases.asc"
SCALED_SUM = ROOT / "examples/simulator/scaled_sum"
ROUND_TRIP = Path(__file__).parent / "operators/round_trip"


def line_of(mark):
    lines = CASES.read_text().splitlines()
    return 1 + next(index for index, line in enumerate(lines) if line.endswith(f"// {mark}"))


@pytest.fixture
def run(tmp_path):
    def run(*words, options=()):
        file = tmp_path / "verdict.json"
        status = main(["sim", str(CASES), "--json", str(file), *options, "--", *words])
        return status, json.loads(file.read_text())

    return run


@pytest.mark.parametrize(
    ("case", "verdict", "check", "words"),
    [
        ("overrun", "fault", "out-of-bounds", "it reaches byte 1152"),
        ("pointer_race", "fault", "race", "race between cores"),
        ("half_race", "fault", "race", "a store through a pointer"),
        ("pointer_overrun", "fault", "out-of-bounds", "it reaches byte 36004"),
        ("pointer_stale", "fault", "stale-data", "a store through a pointer"),
        ("pointer_unwritten", "fault", "never-written", "a load through a pointer"),
        ("scalar_unwritten", "fault", "never-written", "byte 8 of the allocation"),
        ("early_copy", "fault", "missing-synchronisation", "the launch of count_up"),
        ("early_write", "fault", "missing-synchronisation", "byte 252"),
        ("early_free", "fault", "missing-synchronisation", "aclrtSynchronizeStream"),
        ("early_launch", "fault", "missing-synchronisation", "another stream"),
        ("early_load", "fault", "missing-synchronisation", "aclrtMemcpyAsync"),
        ("early_compare", "fault", "missing-synchronisation", "aclrtMemcpyAsync"),
        ("early_add", "fault", "missing-synchronisation", "another stream"),
        ("dead_stream", "fault", "refused-call", "has been destroyed"),
        ("padding", "fault", "never-written", "padding that DataCopy"),
        ("small_workspace", "fault", "out-of-bounds", "it has 4096 of those"),
        ("cube_code", "fault", "race", "cube core 0"),
        ("endless", "limit", "limit", "has run 1000 instructions"),
        ("spin", "limit", "limit", "without an instruction"),
    ],
)
def test_a_broken_program_has_its_verdict_and_its_twin_passes(run, case, verdict, check, words):
    status, report = run(case, options=["--limit", "1000"])
    (finding,) = report["findings"]
    assert (status, report["verdict"], finding["check"]) == (1, verdict, check)
    assert (finding["file"], finding["line"]) == (str(CASES), line_of(case))
    assert words in finding["message"]

    status, report = run(case, "mended", options=["--limit", "1000"])
    assert (status, report["verdict"], report["findings"]) == (0, "pass", [])
    assert report["launches"][0]["microseconds"] > 0


def test_a_message_says_where_the_tensor_and_its_memory_were_made(run):
    message = run("overrun")[1]["findings"][0]["message"]
    assert f"aclrtMalloc at {CASES}:{line_of('allocated')}, which has 1024" in message
    assert f"SetGlobalBuffer at {CASES}:{line_of('made')}" in message


def test_the_programs_own_status_is_a_mismatch(run):
    status, report = run("wrong")
    assert (status, report["verdict"]) == (3, "mismatch")


def test_a_program_cannot_catch_its_fault(run):
    assert run("swallowed")[1]["verdict"] == "fault"


def test_pointers_and_tensors_see_each_others_values(run, capfd):
    assert run("mixed_ways")[0] == 0
    assert capfd.readouterr().out == "3 4 5 3 4 5 "


def test_a_probe_leaves_no_value_behind(run, capfd):
    assert run("cube_crash", "mended")[0] == 0
    assert capfd.readouterr().out.startswith("4 0 ")


def test_pedantry_refuses_a_pointer_but_not_a_tensors_reference(run):
    assert run("pointer_stale", "mended", options=["--pedantic"])[0] == 0
    report = run("pointer_race", "mended", options=["--pedantic"])[1]
    assert report["findings"][0]["check"] == "plain-pointer"


def test_warnings_are_listed_beside_a_pass(run):
    allowed = run("early_copy", options=["--allow", "missing-synchronisation"])[1]
    noted = run("tile_order")[1]
    assert (allowed["verdict"], noted["verdict"]) == ("pass", "pass")
    assert [(each["check"], each["line"]) for each in allowed["warnings"] + noted["warnings"]] == [
        ("missing-synchronisation", line_of("early_copy")),
        ("tile-order", line_of("tile_order")),
    ]
    assert run("tile_order", "mended")[1]["warnings"] == []


def test_auto_sync_can_be_off(run):
    assert run("padding", "mended", options=["--auto-sync", "on"])[0] == 0
    report = run("padding", "mended", options=["--auto-sync", "off"])[1]
    assert "the event S_MTE3" in report["findings"][0]["message"]


def test_a_build_that_fails_has_a_verdict_in_valid_json(tmp_path):
    source = tmp_path / os.fsdecode("算子.asc".encode("gbk"))
    source.write_text("int main() { return 1 + ; }\n")
    assert main(["sim", str(source), "--json", str(tmp_path / "verdict.json")]) == 1
    report = json.loads((tmp_path / "verdict.json").read_text())
    assert (report["verdict"], report["findings"][0]["line"]) == ("compile-error", 1)
    assert report["findings"][0]["file"].encode().endswith(b".asc")


def test_bad_options_are_refused_and_nothing_is_lost(tmp_path, capsys):
    source = Path(shutil.copy(CASES, tmp_path))
    assert main(["sim", str(source), "--json", str(source)]) == 1
    assert main(["sim", str(source), "--limit", "0"]) == 1
    assert "--json would replace" in capsys.readouterr().err
    assert source.read_bytes() == CASES.read_bytes()
    earlier = tmp_path / "verdict.json"
    earlier.write_text('{"verdict": "pass"}')
    assert (main(["sim", "absent.asc", "--json", str(earlier)]), earlier.exists()) == (1, False)
    with pytest.raises(wt.ArgumentError, match="must be True or False"):
        wt.sim.load(SCALED_SUM, auto_sync="off")


def is_running(marker):
    for process in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            words = process.read_bytes().split(b"\0")
        except OSError:
            continue
        if words[1:3] == [b"spin", marker]:
            return True
    return False


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_no_program_outlives_the_command(run, stop):
    run("wrong")  # So that it is built.
    marker = f"forever-{os.getpid()}"
    command = subprocess.Popen(
        [sys.executable, "-m", "wavetile", "sim", CASES, "--", "spin", marker]
    )
    while not is_running(marker.encode()):
        assert command.poll() is None
        time.sleep(0.05)
    time.sleep(0.2)
    command.send_signal(stop)
    command.wait()
    time.sleep(0.2)
    assert not is_running(marker.encode())


def test_an_expected_answer_among_the_inputs_hides_no_lost_tile():
    x = np.arange(64, dtype=np.float32)
    operator = wt.sim.load(ROUND_TRIP)
    np.testing.assert_array_equal(operator(x, y=x), x)
    with pytest.raises(wt.sim.Fault, match=r"element 32 of the output y .* do not count"):
        operator(x, y=x, mistake="lost tile")
    np.testing.assert_array_equal(operator(x, y=x, mistake="adds to half"), x * ((x < 32) + 1))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("no system workspace", "the workspace .the tiling function asked for 256 bytes"),
        ("no user workspace", "the workspace .the tiling function asked for 16777216 bytes"),
        ("empty inference", "its shape inference is empty"),
        ("unknown key", "no TILING_KEY_IS in the kernel has the tiling key 9"),
        ("short tiling data", "of the tiling data, which has"),
    ],
)
def test_a_mistake_in_the_host_code_is_named(mistake, message):
    with pytest.raises(wt.sim.Fault, match=message):
        wt.sim.load(ROUND_TRIP)(np.zeros(64, "f"), mistake=mistake)


def test_a_barrier_without_its_schedule_mode_is_a_warning(capfd):
    operator = wt.sim.load(ROUND_TRIP)
    operator(np.zeros(64, "f"))
    assert "SetScheduleMode" not in capfd.readouterr().err
    operator(np.zeros(64, "f"), mistake="no schedule mode")
    assert "call SetScheduleMode(1)" in capfd.readouterr().err


def test_an_operators_build_files_set_auto_sync_and_macros(tmp_path):
    folder = shutil.copytree(ROUND_TRIP, tmp_path / "round_trip")
    (folder / "op_kernel/CMakeLists.txt").write_text(
        "add_ops_compile_options(ALL OPTIONS --cce-auto-sync=off -DOFFSET=3)\n"
    )
    x = np.zeros(64, "f")
    with pytest.raises(wt.sim.Fault, match="PipeBarrier<PIPE_V>"):
        wt.sim.load(folder)(x)
    np.testing.assert_array_equal(wt.sim.load(folder, auto_sync=True)(x), x + 3)
    with pytest.raises(wt.sim.Limit):
        wt.sim.load(folder, auto_sync=True, limit=5)(x)
