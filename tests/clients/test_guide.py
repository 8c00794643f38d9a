"""The guide's functions in other toolkits' own models, against those toolkits' own losses."""

import speechbrain.nnet.linear
import speechbrain.nnet.losses
import speechbrain.nnet.RNN
import torch
import torchaudio
import transformers
from speechbrain.nnet.transducer.transducer_joint import Transducer_joint
from torch.nn.functional import pad

import wavetile as wt
from manual import documented
from wavetile._reference import JOINT_GRADIENT_BOUND

TARGETS = torch.tensor([[3, 7, 4, 5], [6, 3, 2, 2]], dtype=torch.int32)
TARGET_LENGTHS = torch.tensor([4, 2], dtype=torch.int32)


def setup_function():
    torch.manual_seed(0)


def assert_same_gradients(model, ours, theirs):
    names, parameters = zip(*model.named_parameters(), strict=True)
    found, expected = (
        torch.autograd.grad(x, parameters, retain_graph=True) for x in (ours, theirs)
    )
    # Some gradients, such as a key's bias, are zero except for rounding.
    noise = torch.finfo(torch.float32).eps * max(each.abs().max() for each in expected)
    for name, actual, exact in zip(names, found, expected, strict=True):
        assert (actual - exact).abs().max() <= JOINT_GRADIENT_BOUND * exact.abs().max() + noise, (
            name
        )


def test_transformers_parakeet_tdt():
    encoder = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    encoder |= {"intermediate_size": 48, "subsampling_conv_channels": 8, "initializer_range": 0.2}
    config = transformers.ParakeetTDTConfig(
        vocab_size=10,
        blank_token_id=9,
        pad_token_id=2,
        decoder_hidden_size=24,
        encoder_config=encoder,
    )
    model = transformers.ParakeetForTDT(config).eval()
    inputs = {
        "input_features": torch.randn(2, 120, 80),
        "attention_mask": (torch.arange(120) < torch.tensor([[120], [75]])).long(),
        "decoder_input_ids": pad(TARGETS.long(), (1, 0), value=9),
        "labels": TARGETS.long(),
    }
    ours, theirs = documented("parakeet_loss")(model, **inputs), model(**inputs).loss
    torch.testing.assert_close(ours, theirs)
    assert_same_gradients(model, ours, theirs)


def test_speechbrain():
    """Its loss is a CUDA kernel, which Numba's simulator runs here."""
    layers = speechbrain.nnet
    model = torch.nn.ModuleDict(
        {
            "encoder": layers.RNN.GRU(12, input_size=8),
            "embedding": torch.nn.Embedding(10, 6),
            "predictor": layers.RNN.LSTM(12, input_size=6),
            "linear": layers.linear.Linear(10, input_size=12, bias=False),
        }
    )
    encoded, _ = model.encoder(torch.randn(2, 9, 8))
    predicted, _ = model.predictor(model.embedding(pad(TARGETS, (1, 0))))
    fractions = torch.tensor([1, 0.7]), TARGET_LENGTHS / 4
    logits = model.linear(Transducer_joint()(encoded[:, :, None], predicted[:, None]))
    theirs = layers.losses.transducer_loss(logits, TARGETS, *fractions, 0)
    ours, reported = documented("speechbrain_loss")(
        encoded, predicted, model.linear, TARGETS, *fractions
    )
    torch.testing.assert_close(reported, theirs)
    assert_same_gradients(model, ours, theirs)


def test_torchaudio_emformer():
    model = torchaudio.models.emformer_rnnt_model(
        input_dim=8, encoding_dim=16, num_symbols=10, segment_length=8, right_context_length=2,
        time_reduction_input_dim=8, time_reduction_stride=2, transformer_num_heads=2,
        transformer_ffn_dim=24, transformer_num_layers=2, transformer_dropout=0.0,
        transformer_activation="gelu", transformer_left_context_length=4,
        transformer_max_memory_size=0, transformer_weight_init_scale_strategy="depthwise",
        transformer_tanh_on_mem=True, symbol_embedding_dim=8, num_lstm_layers=1,
        lstm_layer_norm=True, lstm_layer_norm_epsilon=1e-3, lstm_dropout=0.0,
    )  # fmt: skip
    audio = torch.randn(2, 34, 8), torch.tensor([32, 22], dtype=torch.int32)
    prepended = pad(TARGETS, (1, 0), value=9)
    logits, frames, _, _ = model(*audio, prepended, TARGET_LENGTHS + 1)
    theirs = torchaudio.functional.rnnt_loss(logits, TARGETS, frames, TARGET_LENGTHS)
    for ours in (
        wt.rnnt_loss(logits, TARGETS, frames, TARGET_LENGTHS),
        documented("torchaudio_loss")(model, *audio, TARGETS, TARGET_LENGTHS, prepended),
    ):
        torch.testing.assert_close(ours, theirs)
        assert_same_gradients(model, ours, theirs)
