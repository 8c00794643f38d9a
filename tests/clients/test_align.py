"""examples/parakeet/align.py and the bounded joiner, on the real Parakeet and real speech."""

import importlib.util
import json
import os
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from rich.progress import Progress

import align
import pretrained
import wavetile as wt
from recordings import find_recordings, read_audio
from wavetile._cli.bench import joiner

FRAME_SECONDS = 0.08

pytestmark = pytest.mark.skipif(
    "WAVETILE_TEST_DATA" not in os.environ, reason="it needs LJSpeech's clips"
)


@pytest.fixture(scope="module")
def parakeet():
    return pretrained.load(pretrained.DEFAULT_MODEL)


@pytest.fixture(scope="module")
def clips():
    return find_recordings(Path(os.environ["WAVETILE_TEST_DATA"]) / "ljspeech")


@pytest.fixture(scope="module")
def benchmark_script():
    spec = importlib.util.spec_from_file_location(
        "parakeet_benchmark", Path(__file__).parents[2] / "benchmarks/parakeet.py"
    )
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@pytest.fixture
def run(parakeet, monkeypatch):
    monkeypatch.setattr(align, "load", lambda _: parakeet)
    return lambda *arguments: align.main([*map(str, arguments)])


@pytest.mark.parametrize("backend", ["cpu", "torch"])
@pytest.mark.parametrize("is_right", [True, False], ids=["its transcript", "another"])
def test_few_cells_give_the_whole_lattices_results(
    parakeet, clips, benchmark_script, is_right, backend
):
    model, processor = parakeet
    recording = clips[3] if is_right else type(clips[3])(clips[3].path, clips[5].text)
    batch = benchmark_script.augmented_batch(processor, [clips[2], recording])
    given = benchmark_script.joiner_inputs(model, batch)
    for _, inputs, options, _ in benchmark_script.joiner_cases(model, given):
        assert joiner.scored_cells(inputs, **options, backend=backend).float().mean() < (
            0.08 if is_right else 0.5
        )
        (loss, gradients), (whole_loss, whole) = (
            wt.joint_rnnt_loss_and_grad(*inputs, 0, **options, backend=backend, skip_below=each)
            for each in (None, 0)
        )
        assert loss.item() == pytest.approx(whole_loss.item(), rel=1e-6)
        for ours, theirs in zip(gradients, whole, strict=True):
            assert (ours - theirs).abs().max() <= 2e-5 * theirs.abs().max()


@torch.inference_mode()
def test_the_times_are_the_models_own_greedy_ones(parakeet, clips):
    model, processor = parakeet
    offsets = []
    for clip in clips:
        audio = pretrained.read_for(processor, clip.path)
        decoded = model.generate(
            **processor(audio, sampling_rate=16000), return_dict_in_generate=True
        )
        tokens, durations = decoded.sequences[0], decoded.durations[0]
        starts = durations.cumsum(0) - durations
        is_label = tokens != model.config.blank_token_id
        greedy = torch.stack([starts, starts + durations.clamp(min=1)])[:, is_label]
        encoder_out = align.encode(model, processor, audio, Progress(disable=True))
        found = align.align_tokens(model, encoder_out, tokens[is_label].tolist())
        offsets.append(torch.cat([found.starts, found.ends]) - greedy)
    offsets = torch.cat(offsets, 1).abs()
    # Greedy decoding takes each likeliest duration in turn, which need not make the best path.
    assert (offsets == 0).float().mean() > 0.95
    assert offsets.max() <= 1


def test_a_recording_of_several_windows_has_each_clips_words_within_that_clip(run, clips, tmp_path):
    samples = [read_audio(each.path)[0] for each in clips]
    soundfile.write(tmp_path / "all.flac", np.concatenate(samples), 22050)
    (tmp_path / "all.txt").write_text("\r\n".join(each.text for each in clips), "utf-8-sig")
    run(tmp_path / "all.flac", "--out", tmp_path / "all.json", "--draw", tmp_path / "all.png")
    words = iter(json.loads((tmp_path / "all.json").read_text("utf-8")))
    limits = np.cumsum([0, *map(len, samples)]) / 22050
    for clip, start, end in zip(clips, limits, limits[1:], strict=False):
        own = [next(words) for _ in clip.text.split()]
        assert [each["word"] for each in own] == clip.text.split()
        times = [time for each in own for time in (each["start"], each["end"])]
        assert times == sorted(times)
        assert times[0] == pytest.approx(start, abs=0.25)
        assert times[-1] <= end + FRAME_SECONDS
        assert np.median([each["confidence"] for each in own]) > 0.9
    assert (tmp_path / "all.png").read_bytes().startswith(b"\x89PNG")


@pytest.fixture
def words_of(run, clips, tmp_path, capsys):
    """Aligns a text with "in being comparatively modern.", a pause, and the last clip."""
    samples = [read_audio(clips[1].path)[0], np.zeros(3 * 22050), read_audio(clips[7].path)[0]]
    soundfile.write(tmp_path / "talk.wav", np.concatenate(samples), 22050)

    def align_text(text):
        (tmp_path / "talk.txt").write_text(text, "utf-8")
        run(tmp_path / "talk.wav")
        printed = capsys.readouterr()
        return json.loads(printed.out), "warning: " in printed.err

    return align_text


def test_marks_that_the_model_lacks_stay_in_the_text_and_move_nothing(words_of):
    plain, _ = words_of("in being comparatively modern. has never been surpassed.")
    text = 'in be\u00ading \u200b comparatively modern." « has never — been surpassed. »'
    found, has_warned = words_of(text)
    assert " ".join(each["word"] for each in found) == text
    assert ([list(x.values())[1:] for x in found], has_warned) == (
        [list(x.values())[1:] for x in plain],
        False,
    )


def test_wrong_words_have_low_confidence_and_several_in_a_row_a_warning(words_of):
    found, has_warned = words_of("in being completely modern. has never been 你好 surpassed.")
    assert found[2]["confidence"] < 0.01 < 0.9 < found[1]["confidence"]
    assert (found[7]["confidence"], has_warned) == (0, False)
    found, has_warned = words_of("in being comparatively modern. The <blank> sat on the mat.")
    assert (found[5]["word"], has_warned) == ("<blank>", True)


def test_a_bad_argument_names_the_cause_and_loses_nothing(run, clips, tmp_path, capsys):
    (text := tmp_path / "text.srt").write_text("Hello.", "utf-8")
    soundfile.write(short := tmp_path / "short.wav", np.zeros(100), 16000)
    audio = clips[1].path
    for arguments, message in (
        ([audio], "cannot read"),
        (["."], "it is not a file"),
        ([text, audio], "as audio"),
        ([short, text], "is shorter than"),
        ([audio, text, "--out", text], "is one of the inputs"),
        ([audio, text, "--out", tmp_path / "words.doc"], "must end in .json"),
        ([audio, text, "--out", tmp_path / "missing/words.ctm"], "a folder that exists"),
        ([audio, text, "--draw", tmp_path / "words.gif"], "must end in .png"),
    ):
        with pytest.raises(SystemExit):
            run(*arguments)
        assert message in capsys.readouterr().err
    assert text.read_text("utf-8") == "Hello."
