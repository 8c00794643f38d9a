"""ESPnet's two transducers, and FunASR's copy of the second."""

import copy
import dataclasses
import sys

import pytest
import torch
import torchaudio
from espnet2.asr.ctc import CTC
from espnet2.asr.decoder.transducer_decoder import TransducerDecoder
from espnet2.asr.encoder.transformer_encoder import TransformerEncoder
from espnet2.asr.espnet_model import ESPnetASRModel
from espnet2.asr_transducer.decoder.rnn_decoder import RNNDecoder
from espnet2.asr_transducer.encoder.encoder import Encoder
from espnet2.asr_transducer.espnet_transducer_model import ESPnetASRTransducerModel
from espnet2.asr_transducer.joint_network import JointNetwork
from espnet2.train.distributed_utils import DistributedOption
from espnet2.train.reporter import Reporter
from espnet2.train.trainer import Trainer, TrainerOptions
from funasr.models.bat.model import BAT
from funasr.models.transducer.model import Transducer

import wavetile as wt
from comparison import (
    AUTOCAST_BOUND,
    CLASSES,
    assert_same_step,
    seed,
    stock_and_patched,
    storing_logits,
    with_lora,
)

TOKENS = ["<blank>", "<space>", *"abcdefghijklmnop"][:CLASSES]
ENCODER = {"output_size": 16, "attention_heads": 2, "linear_units": 24, "num_blocks": 1}
REPORTS = {"report_cer": True, "report_wer": True}


def joint(activation="tanh", **settings):
    return JointNetwork(CLASSES, 16, 12, 20, activation, **settings)


def asr_model(activation=(), **settings):
    parts = dict.fromkeys(["frontend", "specaug", "normalize", "preencoder", "postencoder"])
    parts |= {"encoder": TransformerEncoder(20, use_flash_attn=False, **ENCODER)}
    parts |= {"decoder": TransducerDecoder(CLASSES, hidden_size=12), "ctc": CTC(CLASSES, 16)}
    parts |= {"joint_network": joint(**dict(activation))}
    return ESPnetASRModel(CLASSES, TOKENS, **parts, **REPORTS, **settings)


def transducer_model(activation=(), **settings):
    block = {"block_type": "conformer", "hidden_size": 16, "linear_size": 24, "heads": 2}
    encoder = Encoder(20, [block | {"conv_mod_kernel_size": 3}], {"conv_size": 8})
    parts = None, None, None, encoder, RNNDecoder(CLASSES, 8, 12), joint(**dict(activation))
    return ESPnetASRTransducerModel(CLASSES, TOKENS, *parts, **REPORTS, **settings)


def funasr_model(activation=(), model_class=Transducer, **settings):
    name = dict(activation).get("activation", "tanh")
    return model_class(
        encoder="TransformerEncoder",
        encoder_conf=ENCODER,
        decoder="rnnt_decoder",
        decoder_conf={"embed_size": 8, "hidden_size": 12},
        joint_network="joint_network",
        joint_network_conf={"joint_space_size": 20, "joint_activation_type": name},
        input_size=20,
        vocab_size=CLASSES,
        **settings,
    )


each_model = pytest.mark.parametrize("make", [asr_model, transducer_model, funasr_model])


def batch(index=0):
    generator = torch.Generator().manual_seed(index)
    text = torch.randint(1, CLASSES - 1, (2, 4), generator=generator)
    text[1, 2:] = -1
    return {
        "speech": torch.randn(2, 40, 20, generator=generator),
        "speech_lengths": torch.tensor([40, 31]),
        "text": text,
        "text_lengths": torch.tensor([4, 2]),
    }


def loss_of(model):
    return model(**batch())[0]


def train(model, folder):
    """Returns what ESPnet's trainer reports of an epoch and its validation."""
    options = dict.fromkeys(each.name for each in dataclasses.fields(TrainerOptions))
    options |= {"ngpu": 0, "use_amp": False, "accum_grad": 2, "grad_clip": 5, "grad_clip_type": 2}
    options = TrainerOptions(**options | {"output_dir": folder}), DistributedOption()
    optimiser, reporter = torch.optim.SGD(model.parameters(), 0.05), Reporter(1)
    batches = [(["a", "b"], batch(index)) for index in range(4)]
    seed()
    with reporter.observe("train") as part:
        Trainer.train_one_epoch(model, batches, [optimiser], [None], None, part, None, *options)
    with reporter.observe("valid") as part:
        Trainer.validate_one_epoch(model, batches[:1], part, *options)
    keys = [key for key in reporter.get_all_keys() if "loss" in key[1] or "er_" in key[1]]
    return {key: reporter.get_value(*key) for key in keys if "time" not in key[1]}


@pytest.mark.parametrize("make", [asr_model, transducer_model])
def test_espnets_trainer_reports_the_stock_values_and_stores_no_logits(make, tmp_path):
    stock, patched = stock_and_patched(make())
    with storing_logits(True):
        expected = train(stock, tmp_path)
    with storing_logits(False):
        found = train(patched, tmp_path)
    assert found["valid", "cer_transducer"] > 0
    assert found == pytest.approx(expected, rel=1e-4, nan_ok=True)
    torch.testing.assert_close(patched.state_dict(), stock.state_dict(), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("model_class", [Transducer, BAT])
def test_funasrs_steps_give_the_stock_values_and_store_no_logits(model_class):
    """Its trainer needs a corpus, and does this with each batch."""
    histories = []
    for model in stock_and_patched(funasr_model(model_class=model_class, auxiliary_ctc_weight=0.3)):
        optimiser, history = torch.optim.SGD(model.parameters(), 0.05), []
        seed()
        with storing_logits(not histories):
            for index in range(3):
                loss, statistics, _ = model(**batch(index))
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                history.append(statistics)
        histories.append(history)
    torch.testing.assert_close(*histories, rtol=1e-4, atol=0)


@each_model
def test_the_stand_in_that_a_stock_model_gets_agrees_with_torchaudio(make):
    model, logits = make(), []
    model.joint_network.register_forward_hook(lambda _, __, result: logits.append(result))
    found = model(**batch())[1]["loss_transducer"]
    frames = model.encode(batch()["speech"], batch()["speech_lengths"])[1].int()
    transcripts = batch()["text"].clamp(min=0).int(), frames, batch()["text_lengths"].int()
    expected = torchaudio.functional.rnnt_loss(logits[0], *transcripts, 0)
    assert found.item() == pytest.approx(expected.item(), rel=1e-5)


@pytest.mark.parametrize("make", [transducer_model, funasr_model])
def test_fastemit_counts_and_the_model_needs_no_other_library(make, monkeypatch):
    stock, patched = stock_and_patched(make(fastemit_lambda=0.5, transducer_weight=0.7))
    loss_of(stock)  # It imports its loss now.
    for name in ("warp_rnnt", "warprnnt_pytorch"):
        monkeypatch.setitem(sys.modules, name, None)
    assert_same_step(stock, patched, loss_of)


@pytest.mark.parametrize(
    ("make", "activation"),
    [
        *((asr_model, {"activation": each}) for each in ("relu", "identity", "swish")),
        (transducer_model, {"activation": "leaky_relu", "leakyrelu_neg_slope": 0.3}),
        (transducer_model, {"lin_dec_bias": False}),
        *((funasr_model, {"activation": each}) for each in ("relu", "swish")),
    ],
)
def test_the_joints_settings_count(make, activation):
    assert_same_step(*stock_and_patched(make(activation)), loss_of)


@each_model
def test_torch_compile(make):
    torch.compiler.reset()
    stock, patched = stock_and_patched(make())
    patched.compile(backend="eager")
    for _ in range(2):
        assert_same_step(stock, patched, loss_of)


@each_model
def test_lora_and_autocast(make):
    stock = make()
    patched = wt.patch(copy.deepcopy(stock))
    for model in (stock, patched):
        with_lora(model.joint_network, "lin_out")
    assert_same_step(stock, patched, loss_of)
    with torch.autocast("cpu"):
        seed()
        expected = loss_of(stock)
        seed()
        torch.testing.assert_close(loss_of(patched), expected, rtol=AUTOCAST_BOUND, atol=0)


@pytest.mark.parametrize(
    ("make", "settings", "message"),
    [
        (transducer_model, {"activation": {"activation": "mish"}}, "applies mish to the sum"),
        (transducer_model, {"activation": {"activation": "swish", "swish_beta": 2}}, "sigmoid|mul"),
        (funasr_model, {"activation": {"activation": "selu"}}, "applies selu"),
        (transducer_model, {"use_k2_pruned_loss": True}, r"use_k2_pruned_loss.* compat\.install"),
        (asr_model, {"transducer_multi_blank_durations": [2]}, "multi-blank"),
    ],
)
def test_what_cannot_be_reproduced_is_refused(make, settings, message):
    with pytest.raises(wt.ArgumentError, match=message):
        wt.patch(make(**settings))


def test_a_joint_of_another_kind_is_refused():
    model = wt.patch(asr_model())
    model.joint_network = torch.nn.Bilinear(16, 12, CLASSES)
    with pytest.raises(wt.ArgumentError, match="Bilinear lacks JointNetwork's"):
        loss_of(model)


def test_a_hook_on_the_criterion_counts_and_another_forward_is_refused():
    stock, patched = stock_and_patched(asr_model())
    for model in (stock, patched):
        model.criterion_transducer.register_forward_hook(lambda _, __, loss: loss * 2)
    assert_same_step(stock, patched, loss_of)
    patched.criterion_transducer.forward = lambda *_: 0
    with pytest.raises(wt.ArgumentError, match="loss is <lambda>"):
        loss_of(patched)


def test_the_pruned_loss_trains_on_the_stand_in_for_k2(tmp_path):
    model = transducer_model(use_k2_pruned_loss=True, warmup_steps=0)
    first, second = (train(model, tmp_path)["train", "loss"] for _ in range(2))
    assert second < first
