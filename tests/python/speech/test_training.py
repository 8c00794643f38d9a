import re
from pathlib import Path

import one_step
import pytest
import torch
from rich.console import Console
from tones import write_corpus

import train
from corpus import read_corpus
from model import Transducer
from report import edit_distance
from support import run, torchrun
from wavetile._reference import JOINT_GRADIENT_BOUND

TRAIN = Path(train.__file__)
BENCHMARK = TRAIN.parents[2] / "benchmarks/joiner.py"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("tones"), 50)


@pytest.fixture(scope="module")
def trained(corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("trained")
    return out, torchrun(TRAIN, *corpus, "--out", out, "--steps", 200)


def test_two_processes_learn_the_tones_and_the_first_reports(trained):
    out, printed = trained
    training, held_out = map(float, re.findall(r"character error rate ([\d.]+)%", printed))
    assert max(training, held_out) < 15
    assert {each.name for each in out.iterdir()} == {"model.pt", "loss.png", "alignment.png"}


@pytest.mark.parametrize("loss", ["tdt", "pruned"])
def test_the_other_losses_learn_the_tones(corpus, tmp_path, loss):
    printed = run(TRAIN, *corpus, "--out", tmp_path, "--steps", 200, "--loss", loss)
    training, held_out = map(float, re.findall(r"character error rate ([\d.]+)%", printed))
    assert max(training, held_out) < 15


def test_an_earlier_result_is_not_overwritten(corpus, trained):
    assert "is not an empty folder" in run(TRAIN, *corpus, "--out", trained[0], status=2)


def test_the_benchmark_takes_the_trained_model(corpus, trained, tmp_path):
    (tmp_path / "shapes.csv").write_text("frames,tokens\n60,7\n41,7\n")
    model = trained[0] / "model.pt"
    options = "--rounds", 1, "--chart", tmp_path / "chart.svg", "--trained", model, *corpus
    printed = run(BENCHMARK, tmp_path / "shapes.csv", *options)
    assert "Peak extra memory" in (tmp_path / "chart.svg").read_text()
    assert "Random weights: logits [2, 60, 8, 500]" in printed
    assert "Trained: logits [2, 60," in printed
    assert "torchaudio's loss" in printed


def test_two_gloo_processes_give_the_gradients_of_one(corpus, tmp_path):
    torchrun(one_step.__file__, *corpus, tmp_path)
    alone_loss, alone = one_step.loss_and_gradients(*corpus)
    for rank in range(2):
        loss, gradients = torch.load(tmp_path / f"{rank}.pt")
        assert loss == pytest.approx(alone_loss, rel=1e-6)
        for name, expected in alone.items():
            error = (gradients[name] - expected).abs().max()
            assert error < JOINT_GRADIENT_BOUND * expected.abs().max(), name


def test_another_device_gives_the_cpus_loss(corpus):
    code = f"""if True:
        import sys, torch
        sys.path.append({str(Path(__file__).parents[1])!r})
        from pathlib import Path
        from stand_in_device import StandIn
        from corpus import read_corpus
        from model import Transducer
        utterances = read_corpus(*map(Path, sys.argv[1:]))[0][:4]
        features, texts = zip(*((each.features, each.text) for each in utterances))
        model = Transducer("abc").eval()
        with StandIn():
            for device in ("cpu", "npu"):
                loss = model(model.to(device).make_batch(features, texts))
                print(loss.device.type, loss.detach().cpu().item())
    """
    _, on_cpu, device, on_device = run("-Wignore:backend ascend", "-c", code, *corpus).split()
    assert (device, float(on_device)) == ("npu", pytest.approx(float(on_cpu), rel=1e-5))


def test_a_device_that_is_not_there_is_refused(corpus, tmp_path):
    printed = run(TRAIN, *corpus, "--out", tmp_path, "--device", "abacus", status=2)
    assert "cannot use --device abacus" in printed


def test_the_first_steps_match_with_torchaudio_swapped_in(corpus):
    plan = train.plan_steps(read_corpus(*corpus)[0], 10)
    losses = []
    for loss in ("exact", "torchaudio"):
        torch.manual_seed(0)
        losses.append(train.train(Transducer("abc", loss), plan, Console(quiet=True)))
    assert losses[0] == pytest.approx(losses[1], rel=1e-4)
    assert losses[0][-1] < 0.9 * losses[0][0]


@pytest.mark.parametrize(
    ("first", "second", "distance"), [("kitten", "sitting", 3), ("", "ab", 2), ("ab", "ba", 2)]
)
def test_edit_distance(first, second, distance):
    assert edit_distance(first, second) == edit_distance(second, first) == distance
