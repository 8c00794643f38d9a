"""The guide's modules in other toolkits' own models, against those toolkits' own losses."""

import pytest
import speechbrain.nnet.linear
import speechbrain.nnet.losses
import speechbrain.nnet.RNN
import torch
import torchaudio
from speechbrain.nnet.transducer.transducer_joint import Transducer_joint
from torch.nn.functional import pad

import wavetile as wt
from comparison import assert_same_gradients, with_lora
from manual import blocks, documented, needs_a_toolkit

TARGETS = torch.tensor([[3, 7, 4, 5], [6, 3, 2, 2]], dtype=torch.int32)
TARGET_LENGTHS = torch.tensor([4, 2], dtype=torch.int32)
each_output_layer = pytest.mark.parametrize("has_adapter", [False, True])


def assert_same_training(model, ours, theirs):
    parameters = {name: each for name, each in model.named_parameters() if each.requires_grad}
    assert_same_gradients(
        *(torch.autograd.grad(each, parameters, retain_graph=True) for each in (ours, theirs))
    )


def test_the_examples_that_need_a_toolkit_run():
    examples = [code for _, code in blocks("python") if needs_a_toolkit(code)]
    assert examples
    for code in examples:
        exec(code, {})


@each_output_layer
def test_speechbrain(has_adapter):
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
    if has_adapter:
        with_lora(model, "linear.w")
    encoded, _ = model.encoder(torch.randn(2, 9, 8))
    predicted, _ = model.predictor(model.embedding(pad(TARGETS, (1, 0))))
    fractions = torch.tensor([1, 0.7]), TARGET_LENGTHS / 4
    logits = model.linear(Transducer_joint()(encoded[:, :, None], predicted[:, None]))
    theirs = layers.losses.transducer_loss(logits, TARGETS, *fractions, 0)
    ours, reported = documented("TransducerHead")(model.linear, "leaky_relu")(
        encoded, predicted, TARGETS, *fractions
    )
    torch.testing.assert_close(reported, theirs)
    assert_same_training(model, ours, theirs)


@each_output_layer
def test_torchaudio_emformer(has_adapter):
    model = torchaudio.models.emformer_rnnt_model(
        input_dim=8, encoding_dim=16, num_symbols=10, segment_length=8, right_context_length=2,
        time_reduction_input_dim=8, time_reduction_stride=2, transformer_num_heads=2,
        transformer_ffn_dim=24, transformer_num_layers=2, transformer_dropout=0.0,
        transformer_activation="gelu", transformer_left_context_length=4,
        transformer_max_memory_size=0, transformer_weight_init_scale_strategy="depthwise",
        transformer_tanh_on_mem=True, symbol_embedding_dim=8, num_lstm_layers=1,
        lstm_layer_norm=True, lstm_layer_norm_epsilon=1e-3, lstm_dropout=0.0,
    )  # fmt: skip
    if has_adapter:
        with_lora(model, "joiner.linear")
    audio = torch.randn(2, 34, 8), torch.tensor([32, 22], dtype=torch.int32)
    prepended = pad(TARGETS, (1, 0), value=9)
    logits, frames, _, _ = model(*audio, prepended, TARGET_LENGTHS + 1)
    theirs = torchaudio.functional.rnnt_loss(logits, TARGETS, frames, TARGET_LENGTHS)
    for ours in (
        wt.rnnt_loss(logits, TARGETS, frames, TARGET_LENGTHS),
        documented("TrainedRNNT")(model)(*audio, TARGETS, TARGET_LENGTHS, prepended),
    ):
        torch.testing.assert_close(ours, theirs)
        assert_same_training(model, ours, theirs)
