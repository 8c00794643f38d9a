import copy
import random

import lightning.pytorch as lightning
import pytest
import torch
from nemo.collections.asr import models
from nemo.collections.asr.losses.rnnt_pytorch import TDTLossPytorch
from nemo.collections.common.parts.adapter_modules import LinearAdapterConfig
from omegaconf import OmegaConf

import wavetile as wt
from comparison import (
    AUTOCAST_BOUND,
    CLASSES,
    assert_same_gradients,
    assert_same_step,
    gradients,
    seed,
    storing_logits,
    with_lora,
)
from wavetile._lazy_logits import LazyLogits

MODULES = "nemo.collections.asr.modules"
LETTERS = [*" abcdefghijklmnop"]
DURATIONS = [0, 1, 2]
each_mode = pytest.mark.parametrize("fused", [False, True], ids=["apart", "fuse_loss_wer"])


def build(fused=False, hybrid=False, loss=(), joint=(), jointnet=(), extra=0, **settings):
    labels = LETTERS[: CLASSES - 1 - extra]
    name, options = loss or ("default", {})
    config = {
        "labels": labels,
        "model_defaults": {"enc_hidden": 16, "pred_hidden": 12},
        "preprocessor": {
            "_target_": f"{MODULES}.AudioToMelSpectrogramPreprocessor",
            "features": 16,
        },
        "encoder": {"_target_": f"{MODULES}.ConformerEncoder", "feat_in": 16, "n_layers": 1}
        | {"d_model": 16, "n_heads": 2},
        "decoder": {
            "_target_": f"{MODULES}.RNNTDecoder",
            "prednet": {"pred_hidden": 12, "pred_rnn_layers": 1},
        },
        "joint": {
            "_target_": f"{MODULES}.RNNTJoint",
            "jointnet": {"joint_hidden": 20, "activation": "relu", **dict(jointnet)},
            "fuse_loss_wer": fused,
            "fused_batch_size": 2,
            **dict(joint),
        },
        "decoding": {"strategy": "greedy_batch", "greedy": {"max_symbols": 2}},
        "loss": {"loss_name": name, f"{name}_kwargs": options},
        "optim": {"name": "sgd", "lr": 1e-2},
        "log_prediction": False,
        **settings,
    }
    if extra:
        config["joint"]["num_extra_outputs"] = extra
    if name == "multiblank_rnnt":
        config["decoding"] |= options
    if name == "tdt":
        config["decoding"] |= {"model_type": "tdt", "durations": DURATIONS}
    if hybrid:
        head = {"_target_": f"{MODULES}.ConvASRDecoder", "feat_in": 16, "vocabulary": labels}
        config["aux_ctc"] = {"decoder": head | {"num_classes": len(labels)}}
    seed()
    model_class = models.EncDecHybridRNNTCTCModel if hybrid else models.EncDecRNNTModel
    return model_class(OmegaConf.create(config))


def build_tdt(fused=False, hybrid=False, **options):
    loss = "tdt", {"durations": DURATIONS, "sigma": 0.05, **options}
    return build(fused, hybrid, loss, extra=len(DURATIONS))


def batch(index=0):
    generator = torch.Generator().manual_seed(index)
    audio = torch.randn(3, 4800, generator=generator)
    texts = torch.randint(1, 8, (3, 4), generator=generator)
    return audio, torch.tensor([4800, 3500, 4000]), texts, torch.tensor([4, 2, 3])


def new_trainer(**settings):
    quiet = dict.fromkeys(
        ["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False
    )
    return lightning.Trainer(accelerator="cpu", num_sanity_val_steps=0, **quiet, **settings)


def loss_of(model):
    """The model's own training step, outside a fit."""
    model.set_trainer(new_trainer())
    model.setup_optimization()
    model.log_dict = model.log = lambda *_, **__: None
    return model.training_step(batch(), 0)["loss"]


def fit(model, **settings):
    """Returns all that three steps and a validation log."""
    logged = []

    class Recorder(lightning.Callback):
        def on_train_batch_end(self, trainer, *_):
            logged.append({name: float(x) for name, x in trainer.callback_metrics.items()})

        on_fit_end = on_train_batch_end

    trainer = new_trainer(max_epochs=1, log_every_n_steps=2, callbacks=[Recorder()], **settings)
    model.set_trainer(trainer)
    loader = torch.utils.data.DataLoader([batch(index) for index in range(3)], batch_size=None)
    model._train_dl = model._validation_dl = loader
    seed()
    trainer.fit(model)
    return logged


@pytest.fixture
def with_slow_tdt(monkeypatch):
    """NeMo's `tdt` refuses a CPU, and its plain PyTorch one only moves two tensors to a GPU."""
    monkeypatch.setattr(torch.Tensor, "cuda", lambda self: self)

    def swap(model):
        fast = model.loss._loss
        model.loss._loss = TDTLossPytorch(fast.blank, fast.durations, "none", fast.sigma)
        return model

    return swap


@each_mode
@pytest.mark.parametrize("kind", ["rnnt", "tdt", "hybrid", "hybrid tdt"])
def test_the_trainer_logs_the_stock_values_and_stores_no_logits(fused, kind, with_slow_tdt):
    make = build_tdt if "tdt" in kind else build
    stock, patched = make(fused, "hybrid" in kind), wt.patch(make(fused, "hybrid" in kind))
    with storing_logits(True):
        expected = fit(with_slow_tdt(stock) if "tdt" in kind else stock)
    with storing_logits(False):
        found = fit(patched)
    assert {"train_loss", "training_batch_wer", "val_loss", "val_wer"} <= found[-1].keys()
    for ours, theirs in zip(found, expected, strict=True):
        assert ours == pytest.approx(theirs, rel=1e-4)
    torch.testing.assert_close(patched.state_dict(), stock.state_dict(), rtol=1e-4, atol=1e-5)


def test_mixed_precision_and_accumulation():
    settings = {"precision": "bf16-mixed", "accumulate_grad_batches": 2}
    expected, found = (fit(model, **settings)[-1] for model in (build(), wt.patch(build())))
    for name in ("train_loss", "val_loss"):
        assert found[name] == pytest.approx(expected[name], rel=AUTOCAST_BOUND)


@each_mode
@pytest.mark.parametrize(
    "settings",
    [
        *({"rnnt_reduction": each} for each in ("mean", "sum", "mean_volume")),
        *({"jointnet": {"activation": each}} for each in ("tanh", "sigmoid")),
        {"loss": ("warprnnt_numba", {"fastemit_lambda": 0.5})},
        {"loss": ("pytorch", {})},
        {"joint": {"masking_prob": 0.5}},
    ],
    ids=str,
)
def test_a_setting_counts(fused, settings):
    assert_same_step(build(fused, **settings), wt.patch(build(fused, **settings)), loss_of)


@pytest.mark.parametrize("log_softmax", [None, False, True])
def test_the_temperature_counts_only_where_the_joint_normalises(log_softmax):
    stock, patched = (build(joint={"log_softmax": log_softmax}) for _ in range(2))
    wt.patch(patched)
    stock.joint.temperature = patched.joint.temperature = 0.3
    assert_same_step(stock, patched, loss_of)


def test_the_joints_dropout_matches_in_distribution():
    means = []
    for change in (lambda model: model, wt.patch):
        model = change(build(jointnet={"dropout": 0.5})).eval()
        model.joint.joint_net[-1].weight.data *= 20
        with torch.no_grad():
            without = loss_of(model).item()
            model.joint.train()
            losses = torch.stack([model.training_step(batch(), 0)["loss"] for _ in range(100)])
        means.append(losses.mean().item())
    standard_error = losses.std().item() * (2 / len(losses)) ** 0.5
    assert abs(means[0] - means[1]) < 4 * standard_error < abs(means[1] - without)


class LossOfStoredLogits(torch.nn.Module):
    """What NeMo's CUDA kernels compute. Our contract tests hold `rnnt_loss` to their answers."""

    reduction = None

    def __init__(self, loss):
        super().__init__()
        self.blank, self.omega, self.sigma = loss.blank, loss.omega, loss.sigma
        self.fastemit, self.clamp = loss.fastemit_lambda, loss.clamp

    def forward(self, acts, labels, act_lens, label_lens):
        options = {"durations": DURATIONS, "sigma": self.sigma}
        if random.uniform(0, 1) < self.omega:
            acts, options = acts[..., : -len(DURATIONS)], {}
        arguments = acts, labels, act_lens, label_lens, self.blank, self.clamp, "none"
        costs = wt.rnnt_loss(*arguments, fastemit_lambda=self.fastemit, **options)
        return costs + self.fastemit * costs.detach()


@pytest.mark.parametrize(
    "options", [{"omega": 0.8}, {"omega": 1.0}, {"fastemit_lambda": 0.5}, {"clamp": 0.02}], ids=str
)
def test_the_options_that_nemo_has_only_on_a_gpu(options, monkeypatch):
    stock, patched = build_tdt(True, **options), wt.patch(build_tdt(True, **options))
    stock.loss._loss = LossOfStoredLogits(stock.loss._loss)
    if "clamp" in options:
        stock.joint.log_softmax = False
        monkeypatch.setattr(LazyLogits, "is_cuda", True)
    assert_same_step(stock, patched, loss_of)


@each_mode
def test_it_outlasts_a_new_vocabulary(fused):
    stock, patched = build(fused), wt.patch(build(fused))
    for model in (stock, patched):
        seed()
        model.change_vocabulary(LETTERS[2 : CLASSES + 1])
    assert_same_step(stock, patched, loss_of)
    with storing_logits(False):
        loss_of(patched)


def test_a_compiled_encoder():
    """NeMo's type checks stop the compiler from taking a whole step, patched or not."""
    stock, patched = build(), wt.patch(build())
    patched.encoder.compile(backend="eager")
    assert_same_step(stock, patched, loss_of)


def test_a_joint_that_has_not_changed_is_called_once_a_step():
    model, calls = build(), []
    model.joint.joint_net.register_forward_hook(lambda *_: calls.append(1))
    wt.patch(model)
    calls.clear()
    for _ in range(2):
        loss_of(model)
    assert len(calls) == 2


def test_lora_on_the_output_layer():
    stock, patched = build(), wt.patch(build())
    for model in (stock, patched):
        with_lora(model.joint, "joint_net.1")
    assert_same_step(stock, patched, loss_of)


def test_a_copy_and_a_restored_model_train_as_the_stock_one(tmp_path):
    stock, original = build(), build()
    del original.training_step  # NeMo's own wrapper of it refuses to be copied.
    wt.patch(original).save_to(str(tmp_path / "model.nemo"))
    restored = models.ASRModel.restore_from(str(tmp_path / "model.nemo"))
    with storing_logits(True):
        loss_of(restored)
    restored.load_state_dict(stock.state_dict())
    duplicate = copy.deepcopy(original)
    assert_same_step(stock, wt.patch(restored), loss_of)
    seed()
    with storing_logits(False):
        loss_of(duplicate).backward()
    assert_same_gradients(gradients(duplicate), gradients(stock))
    assert {*gradients(original).values()} == {None}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"joint": {"_target_": f"{MODULES}.HATJoint"}}, "HATJoint.* Use RNNTJoint"),
        (
            {"fused": True, "joint": {"_target_": f"{MODULES}.SampledRNNTJoint", "n_samples": 4}},
            "SampledRNNTJoint",
        ),
        (
            {"loss": ("multiblank_rnnt", {"big_blank_durations": [2]}), "extra": 1},
            "multi-blank.* unpatched",
        ),
        ({"loss": ("warprnnt_numba", {"clamp": 0.1})}, "Set the loss's clamp to -1"),
    ],
    ids=["HAT", "sampled", "multi-blank", "clamp"],
)
def test_what_cannot_be_reproduced_is_refused(settings, message):
    with pytest.raises(wt.ArgumentError, match=message):
        loss_of(wt.patch(build(**settings)))


def test_a_joint_of_another_kind_is_refused():
    model = build()
    model.joint = torch.nn.Bilinear(16, 12, CLASSES)
    with pytest.raises(wt.ArgumentError, match="Bilinear is not an RNNTJoint"):
        wt.patch(model)


def test_an_adapter_in_the_joint_is_refused_even_if_it_comes_later():
    model = wt.patch(build())
    model.joint.add_adapter("new", OmegaConf.structured(LinearAdapterConfig(20, 4)))
    for attempt in (loss_of, wt.patch):
        with pytest.raises(wt.ArgumentError, match=r"joint has an adapter.* in the encoder"):
            attempt(model)
