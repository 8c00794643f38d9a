import itertools
import json
import threading
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import wavetile as wt
from support import assert_same_bits, random_utterances
from wavetile._cli import main

SIM = {"backend": "ascend-sim"}


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def traced(function, *arguments, soc="Ascend910B1", **options):
    with wt.sim.trace(soc=soc) as trace:
        function(*arguments, **options, **SIM)
    return trace


def traced_loss(frames, labels, classes, batch=1):
    rng = np.random.default_rng(0)
    utterances = random_utterances(rng, [frames] * batch, [labels] * batch, classes)
    return traced(wt.rnnt_loss_and_grad, *utterances)


def slices_by_lane(trace):
    trace.save("x.json")
    events = json.loads(Path("x.json").read_text())["traceEvents"]
    names = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["ph"] == "M"}
    lanes = {}
    for event in events:
        if event["ph"] == "X" and (event["pid"], event["tid"]) in names:
            lane = names[event["pid"], 0], names[event["pid"], event["tid"]]
            lanes.setdefault(lane, []).append(event)
    return lanes


def test_a_trace_reports_its_launches_and_changes_no_result():
    x = np.linspace(-9, 9, 1 << 23, dtype=np.float32)
    expected = wt.sigmoid_(x.copy(), **SIM)
    with wt.sim.trace(soc="Ascend910B1") as trace:
        assert (trace.microseconds, trace.cores_used, trace.vector_instructions) == (0, 0, 0)
        wt.sigmoid_(x, **SIM)
        wt.sigmoid_(x.copy())
        wt.asin_grad(x[:8], x[:8], **SIM)
    wt.sigmoid_(x[:8].copy(), **SIM)

    assert_same_bits(x, expected)
    large, small = trace.launches
    assert (large.name, large.vector_cores, large.bottleneck) == ("InplaceSigmoid", 48, "HBM")
    assert (small.name, small.vector_cores, small.bottleneck) == ("AsinGrad", 1, "launch")
    assert trace.microseconds == large.microseconds + small.microseconds
    assert trace.cores_used == 48
    assert small.vector_instructions == 6
    assert all(0 <= share <= 1 for share in large.busy.values())
    for fact in ("modelled on Ascend910B1", "bottleneck", "MTE2", "UB", "totalNum 8"):
        assert fact in str(trace)


def test_the_chip_can_be_chosen_and_a_run_repeats_exactly():
    x = np.zeros(1 << 22, np.float16)
    first, again = (traced(wt.sigmoid_, x, soc="Ascend910B4") for _ in range(2))
    assert (first.soc, first.cores_used) == ("Ascend910B4", 40)
    assert first.launches == again.launches
    assert first.microseconds > traced(wt.sigmoid_, x).microseconds


def test_mistakes_are_refused():
    for soc in ("Ascend310P3", 3):
        with pytest.raises(wt.ArgumentError, match="Ascend910B1"), wt.sim.trace(soc):
            pass
    with wt.sim.trace() as trace:
        with pytest.raises(wt.ArgumentError, match="already"), wt.sim.trace():
            pass
        with pytest.raises(wt.ArgumentError, match=r"\.json or \.svg"):
            trace.save("x.png")


def test_saving_keeps_a_read_only_file():
    Path("old.svg").touch(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        traced(wt.sigmoid_, np.zeros(8, np.float32)).save("old.svg")
    assert Path("old.svg").read_bytes() == b""


def test_an_error_ends_the_trace_and_other_threads_are_not_in_it():
    x = np.zeros(8, np.float32)
    with pytest.raises(wt.ArgumentError), wt.sim.trace():
        wt.sigmoid_(x.astype(np.float64), **SIM)
    with wt.sim.trace() as trace:
        thread = threading.Thread(target=wt.sigmoid_, args=(x,), kwargs=SIM)
        thread.start()
        thread.join()
    assert trace.launches == []
    assert slices_by_lane(trace) == {}
    ElementTree.fromstring(trace.render("empty.svg"))


def test_the_perfetto_trace_has_each_instruction_on_its_pipe():
    a = np.zeros((256, 256), np.float16)
    trace = traced(wt.matmul, a, a, activation="abs")
    lanes = slices_by_lane(trace)
    assert {("cube core 0", "M"), ("cube core 0", "FIX"), ("vector core 2", "MTE3")} < set(lanes)
    computed = [each for (_, pipe), slices in lanes.items() if pipe == "V" for each in slices]
    assert len(computed) == trace.vector_instructions
    assert any(e["name"] == "Abs" and "activation.h:" in e["args"]["source"] for e in computed)
    for slices in lanes.values():
        for earlier, later in itertools.pairwise(slices):
            assert earlier["ts"] + earlier["dur"] <= later["ts"] + 1e-9 <= trace.microseconds


def test_the_chart_shows_copies_and_computation_overlapping(tmp_path):
    y = np.zeros(1 << 21, np.float32)
    traced(wt.asin_grad, y, y).save(tmp_path / "x.svg")
    chart = ElementTree.parse("x.svg").getroot()
    for label in ("modelled", "MTE2", "V, compute", "MTE3"):
        assert label in "".join(chart.itertext())
    boxes = [each.attrib for each in chart if each.get("fill") in ("#2a78c5", "#f08c1e")]
    copy_lane, compute_lane, *_ = sorted({float(box["y"]) for box in boxes})
    copies = [box for box in boxes if float(box["y"]) == copy_lane]
    first = next(box for box in boxes if float(box["y"]) == compute_lane)
    middle = float(first["x"]) + float(first["width"]) / 2
    (above,) = (box for box in copies if 0 < middle - float(box["x"]) < float(box["width"]))
    assert above["fill"] != first["fill"]


def test_every_core_takes_part_in_the_row_stages_of_one_utterance():
    lanes = slices_by_lane(traced_loss(100, 30, 500))
    for stage in ("transducer_log_probs.h", "transducer_grad.h"):
        busy = {
            core
            for (core, _), slices in lanes.items()
            if any(stage in each["args"]["source"] for each in slices)
        }
        assert len(busy) == 48


def test_one_instruction_covers_many_short_rows_and_a_whole_diagonal():
    frames, labels = 256, 127
    assert traced_loss(frames, labels, 16).vector_instructions < frames * (labels + 1)


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["asin_grad", "--shape", "64,64", "--dtype", "bfloat16"], "totalNum 4096"),
        (["sigmoid", "--shape", "100", "--dtype", "int8"], "InplaceSigmoid"),
        (["matmul", "--activation", "sinh", "--soc", "Ascend910B3"], "of 20 cube"),
        (["matmul", "--out-dtype=float16", "--transpose-b", "--soc=Ascend910B4-1"], "0 of 40 vec"),
        (["rnnt_loss", "--shape", "2,9,3,28", "--no-grad"], "OptimizedTransducerV2"),
    ],
)
def test_the_command_prints_and_saves(capsys, tmp_path, arguments, name):
    assert main(["trace", *arguments, "-o", "t.json", "--save", "t.svg"]) == 0
    assert name in capsys.readouterr().out
    assert json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    ElementTree.parse("t.svg")
    ones = np.ones((2, 2), np.float32)
    assert (wt.matmul(ones, ones, **SIM) == 2).all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["matmul", "--shape", "3,4"], "M,K,N"),
        (["sigmoid", "--shape", "1e6"], "whole numbers"),
        (["sigmoid", "--shape", "9" * 30], "no memory"),
        (["sigmoid", "--soc", "H100"], "Ascend910B1"),
        (["sigmoid", "-o", "t.png"], ".json or .svg"),
        (["sigmoid", "-o", "missing/t.svg"], "no folder"),
        (["asin_grad", "--dtype", "int8"], "int8"),
    ],
)
def test_the_command_refuses(capsys, tmp_path, arguments, cause):
    assert main(["trace", *arguments]) == 1
    assert cause in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []
