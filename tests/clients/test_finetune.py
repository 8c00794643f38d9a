"""examples/parakeet, on the real model and on a small one with its tokenizer."""

import os
from pathlib import Path

import numpy as np
import pytest
import soundfile
import transformers

import finetune

REAL_MODEL = "nvidia/parakeet-tdt-0.6b-v3"


def losses_of(folder, out, *options):
    """The patched model's, and the stock one's."""
    return [
        finetune.main([str(folder), "--out", str(out / name), *map(str, options), *flags])
        for name, flags in (("fused", []), ("stock", ["--stock"]))
    ]


@pytest.fixture(scope="module")
def small_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    config = transformers.AutoConfig.from_pretrained(REAL_MODEL, decoder_hidden_size=16)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "intermediate_size": 16}
    config.encoder_config.update(sizes | {"subsampling_conv_channels": 8})
    transformers.ParakeetForTDT(config).save_pretrained(folder)
    transformers.AutoProcessor.from_pretrained(REAL_MODEL).save_pretrained(folder)
    return folder


@pytest.fixture
def noises(tmp_path):
    rng = np.random.default_rng(0)
    for name, rate, channels in (("one.flac", 44100, 2), ("two.wav", 8000, 1)):
        soundfile.write(tmp_path / name, rng.normal(0, 0.1, (rate, channels)), rate)
        (tmp_path / name).with_suffix(".txt").write_text(f"This is {name}.", "utf-8")
    return tmp_path


@pytest.mark.parametrize("options", [[], ["--lora"]], ids=["whole", "LoRA"])
def test_a_small_model_learns_as_the_stock_one_and_is_saved(small_model, noises, options):
    options = "--model", small_model, "--epochs", 6, "--learning-rate", 0.02, *options
    fused, stock = losses_of(noises, noises, *options)
    assert fused == pytest.approx(stock, rel=1e-3)
    assert fused[-1] < fused[0]
    before, after = (finetune.load(each)[0].joint.head for each in (small_model, noises / "fused"))
    assert not before.weight.equal(after.weight)


def test_a_bad_argument_names_the_cause_and_loses_nothing(noises, capsys):
    for options, message in (
        (["--out", noises], "is in use"),
        (["--out", noises / "new", "--model", noises], "cannot load"),
        (["--epochs", 0], "invalid positive value"),
    ):
        with pytest.raises(SystemExit):
            finetune.main([str(noises), *map(str, options)])
        assert message in capsys.readouterr().err


@pytest.mark.skipif("WAVETILE_TEST_DATA" not in os.environ, reason="it needs LJSpeech's clips")
def test_the_real_model_learns_as_the_stock_one(tmp_path):
    clips = Path(os.environ["WAVETILE_TEST_DATA"]) / "ljspeech"
    fused, stock = losses_of(clips, tmp_path, "--lora", "--batch-size", 2)
    assert fused == pytest.approx(stock, rel=1e-4)
    assert sum(fused[-4:]) < 0.9 * sum(fused[:4])
