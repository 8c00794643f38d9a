import copy
import functools
import inspect
import pickle
from pathlib import Path

import accelerate
import peft
import pytest
import torch
import transformers
from torch.ao.nn import qat
from torch.ao.quantization import get_default_qat_qconfig
from torch.nn.utils import prune
from torch.utils.checkpoint import checkpoint
from transformers.models.parakeet import modeling_parakeet

import wavetile as wt
from comparison import (
    AUTOCAST_BOUND,
    assert_same_step,
    gradients,
    seed,
    stock_and_patched,
    storing_logits,
    with_lora,
)
from parakeet import batch, loss_of, parakeet
from support import run_python, torchrun

each_kind = pytest.mark.parametrize("kind", ["TDT", "RNNT"])


@pytest.fixture
def accelerator():
    """Accelerate keeps one state for the whole process."""
    accelerate.state.AcceleratorState._reset_state(True)
    yield accelerate.Accelerator(mixed_precision="bf16", cpu=True)
    accelerate.state.AcceleratorState._reset_state(True)


@each_kind
@pytest.mark.parametrize("activation", ["relu", "tanh", "gelu", "silu"])
def test_a_step_is_the_stock_one_without_logits(kind, activation):
    stock, patched = stock_and_patched(parakeet(kind, hidden_act=activation))
    assert_same_step(stock, patched, lambda model: model(**batch(kind)).loss)
    for model in (stock, patched):
        with storing_logits(model is stock):
            output = model(**batch(kind))
            output.loss.backward()
        assert (output.logits is None) == (model is patched)
    assert patched(**batch(kind), return_dict=False)[-1] is None


@each_kind
@pytest.mark.parametrize("reduction", ["mean_volume", "mean_batch", "mean", "sum", "none"])
def test_keyword_arguments_reach_the_loss(kind, reduction):
    options = {"reduction": reduction, "sigma": 0.05, "num_items_in_batch": 6}
    assert_same_step(*stock_and_patched(parakeet(kind)), lambda x: x(**batch(kind), **options).loss)


def test_a_batch_may_have_one_frame():
    inputs = {name: each[:, :8] for name, each in batch().items()}
    models = stock_and_patched(parakeet().eval())
    assert_same_step(*models, lambda model: model(**inputs, reduction="sum").loss)


@each_kind
def test_all_else_is_as_it_was(kind):
    stock = parakeet(kind).eval()
    patched, state = copy.deepcopy(stock), torch.get_rng_state()
    assert wt.patch(wt.patch(patched)) is patched
    assert torch.equal(state, torch.get_rng_state())
    assert not any(each.training for each in patched.modules())
    assert type(patched) is type(stock)
    assert inspect.signature(patched.forward) == inspect.signature(stock.forward)
    torch.testing.assert_close(patched.state_dict(), stock.state_dict(), rtol=0, atol=0)
    inputs = batch(kind)
    patched(**inputs)
    assert stock(**inputs).logits is not None
    del inputs["labels"]
    assert torch.equal(patched(**inputs).logits, stock(**inputs).logits)
    del inputs["decoder_input_ids"]
    decoded = (each.generate(**inputs, max_new_tokens=20).sequences for each in (stock, patched))
    assert torch.equal(*decoded)


@pytest.mark.parametrize("is_patched_first", [True, False])
@pytest.mark.parametrize("settings", [{}, {"use_dora": True}, {"use_rslora": True}], ids=str)
def test_an_adapter_on_the_head_trains(is_patched_first, settings):
    stock = parakeet()
    other = copy.deepcopy(stock)
    if is_patched_first:
        patched = with_lora(wt.patch(other), **settings)
    else:
        patched = wt.patch(with_lora(other, **settings))
    stock = with_lora(stock, **settings)
    assert_same_step(stock, patched, loss_of)
    with stock.disable_adapter(), patched.disable_adapter():
        torch.testing.assert_close(loss_of(patched.eval()), loss_of(stock.eval()))
    assert patched(**batch()).logits is None
    assert_same_step(*(x.merge_and_unload().requires_grad_() for x in (stock, patched)), loss_of)


@pytest.mark.parametrize(
    "config",
    [
        peft.LoraConfig(target_modules=["q_proj"], modules_to_save=["joint"]),
        peft.IA3Config(target_modules=["head"], feedforward_modules=[], init_ia3_weights=False),
    ],
    ids=["a whole new joint", "IA3"],
)
def test_other_uses_of_peft(config):
    models = []
    for model in stock_and_patched(parakeet()):
        seed()
        models.append(peft.get_peft_model(model, config))
    assert_same_step(*models, loss_of)


def quantise(joint):
    joint.head.qconfig = get_default_qat_qconfig()
    joint.head = qat.Linear.from_float(joint.head)


@pytest.mark.parametrize(
    "change",
    [
        lambda joint: joint.head.register_forward_hook(lambda _, __, logits: logits / 2 + 1),
        lambda joint: joint.head.register_forward_pre_hook(lambda _, hidden: hidden[0] * 0.5),
        lambda joint: joint.register_forward_hook(lambda _, __, x: x - torch.arange(18.0) / 9),
        lambda joint: prune.l1_unstructured(joint.head, "weight", 0.5),
        lambda joint: torch.nn.utils.parametrizations.weight_norm(joint.head),
        lambda joint: setattr(joint, "activation", torch.nn.LeakyReLU(0.3)),
        quantise,
    ],
    ids=["hook", "pre-hook", "joint's hook", "prune", "weight norm", "activation", "quantiser"],
)
@pytest.mark.parametrize("is_patched_first", [True, False])
def test_a_change_to_the_joint_counts(change, is_patched_first):
    stock = parakeet()
    other = wt.patch(copy.deepcopy(stock)) if is_patched_first else copy.deepcopy(stock)
    for model in (stock, other):
        change(model.joint)
    assert_same_step(stock, wt.patch(other), loss_of)


@pytest.mark.parametrize(
    ("logits", "message"),
    [
        (lambda head, x, y: head((x * y).relu()), "does not start by adding"),
        (lambda head, x, y: head(torch.nn.functional.mish(x + y)), "mish to the sum"),
        (lambda head, x, y: head((x + y).relu()).clamp(-30, 30), "clamp to the logits"),
        (lambda head, x, y: head((x + y).relu() + x), "differs from cell to cell"),
        (lambda head, x, y: head((x + y).relu()) * (1 + torch.is_tensor(x + y)), "a real tensor"),
    ],
)
def test_a_later_version_whose_joint_differs_is_refused(logits, message, monkeypatch):
    def forward(self, decoder_hidden_states, encoder_hidden_states):
        return logits(self.head, encoder_hidden_states, decoder_hidden_states)

    earlier, later = wt.patch(parakeet()), parakeet()
    monkeypatch.setattr(modeling_parakeet.ParakeetRNNTJointNetwork, "forward", forward)
    with pytest.raises(wt.ArgumentError, match=message):
        wt.patch(later)
    assert later(**batch()).logits is not None
    with pytest.raises(wt.ArgumentError, match=message):
        loss_of(earlier)


def test_a_changed_loss_function_counts_or_is_refused():
    stock, patched = stock_and_patched(parakeet())
    original = stock.loss_function
    stock.loss_function = patched.loss_function = functools.partial(original, sigma=0.5)
    assert_same_step(stock, patched, loss_of)
    patched.loss_function = functools.wraps(original)(lambda **given: 0.3 * original(**given))
    with pytest.raises(wt.ArgumentError, match="loss is a wrapper of ParakeetForTDTLoss"):
        loss_of(patched)


def test_patching_again_restores_what_accelerate_has_unwrapped(accelerator):
    for model in (
        wt.patch(accelerator.prepare(parakeet())),
        accelerator.prepare(wt.patch(parakeet())),
    ):
        assert wt.patch(model)(**batch()).logits is None
        model = wt.patch(accelerator.unwrap_model(model, keep_fp32_wrapper=False))
        assert model(**batch()).logits is None


def test_a_checkpoint_around_the_whole_model():
    stock, patched = stock_and_patched(parakeet())
    patched.joint.register_forward_hook(lambda *_: None)  # So that the step compares cells again.
    assert_same_step(stock, patched, lambda model: checkpoint(loss_of, model, use_reentrant=False))


def test_a_subclass_keeps_its_own_forward_unless_that_reads_the_logits():
    class Regularised(transformers.ParakeetForTDT):
        penalised = "pooler_output"

        def forward(self, labels=None, **inputs):
            output = super().forward(labels=labels, **inputs)
            output.loss = output.loss + output[self.penalised].square().mean()
            return output

    stock, patched = stock_and_patched(
        parakeet(model_class=type("ParakeetForTDT2", (Regularised,), {}))
    )
    assert_same_step(stock, patched, loss_of)
    patched.penalised = "logits"
    with pytest.raises(wt.ArgumentError, match="square to the logits"):
        loss_of(patched)


def test_what_cannot_be_reproduced_is_refused_with_the_way_round():
    with pytest.raises(wt.ArgumentError, match="Set lora_dropout to 0"):
        wt.patch(with_lora(parakeet(), lora_dropout=0.1).eval())
    with pytest.raises(wt.ArgumentError, match="Set lora_dropout to 0"):
        loss_of(with_lora(wt.patch(parakeet()), lora_dropout=0.1))
    model = wt.patch(parakeet())
    model.loss_function = transformers.loss.loss_utils.ForCausalLMLoss
    with pytest.raises(wt.ArgumentError, match=r"loss is ForCausalLMLoss.* unpatched"):
        loss_of(model)


def test_decoding_is_not_checked_as_a_loss_is():
    stock, patched = stock_and_patched(parakeet().eval())
    patched.joint.head.register_full_backward_hook(lambda *_: None)
    inputs = {name: batch()[name] for name in ("input_features", "attention_mask")}
    decoded = (each.generate(**inputs, max_new_tokens=20).sequences for each in (stock, patched))
    assert torch.equal(*decoded)
    with pytest.raises(wt.ArgumentError, match="has a backward hook"):
        loss_of(patched)


def test_a_copy_trains_itself(accelerator):
    stock, original = stock_and_patched(parakeet())
    prepared = accelerator.prepare(wt.patch(parakeet()))
    for duplicate in (copy.deepcopy(original), pickle.loads(pickle.dumps(original))):
        assert_same_step(stock, duplicate, loss_of)
        assert duplicate(**batch()).logits is None
    loss_of(copy.deepcopy(prepared)).backward()
    assert {*gradients(original).values(), *gradients(prepared).values()} == {None}
    replica = original._replicate_for_data_parallel()
    assert replica.forward.__self__ is replica


def test_a_checkpoint_opens_without_wavetile(tmp_path):
    model = wt.patch(parakeet()).eval()
    model.save_pretrained(tmp_path)
    torch.save(batch(), tmp_path / "batch.pt")
    code = f"""
        import sys, torch, transformers
        model = transformers.AutoModelForTDT.from_pretrained({str(tmp_path)!r})
        print(model(**torch.load({str(tmp_path / "batch.pt")!r})).loss.item())
        assert "wavetile" not in sys.modules
    """
    assert float(run_python(code)) == pytest.approx(loss_of(model).item())


@pytest.mark.parametrize("is_reentrant", [True, False])
def test_gradient_checkpointing(is_reentrant):
    models = stock_and_patched(parakeet())
    for model in models:
        model.gradient_checkpointing_enable({"use_reentrant": is_reentrant})
    assert_same_step(*models, loss_of)


@each_kind
def test_torch_compile(kind):
    torch.compiler.reset()
    stock, patched = stock_and_patched(parakeet(kind).eval())
    patched.compile(backend="aot_eager")
    assert_same_step(stock, patched, lambda model: model(**batch(kind)).loss)
    with torch.compiler.set_stance("fail_on_recompile"):
        assert_same_step(stock, patched, lambda model: model(**batch(kind, seed=1)).loss)
        assert patched(**batch(kind)).logits is None
    inputs = batch(kind) | {"labels": None}
    torch.testing.assert_close(patched(**inputs).logits, stock(**inputs).logits)


def train(model, folder, trainer_class=transformers.Trainer, **settings):
    """Returns what three steps and an evaluation log, and the types that reached the joint."""
    rows = [{k: v[i] for k, v in batch(seed=n).items()} for n in range(4) for i in range(2)]
    types = set()
    model.encoder_projector.register_forward_hook(lambda _, __, result: types.add(result.dtype))
    arguments = transformers.Seq2SeqTrainingArguments(
        folder,
        max_steps=3,
        per_device_train_batch_size=2,
        learning_rate=1e-2,
        optim="sgd",
        logging_steps=1,
        save_steps=2,
        use_cpu=True,
        report_to="none",
        **settings,
    )
    trainer = trainer_class(model, arguments, train_dataset=rows, eval_dataset=rows)
    trainer.train()
    trainer.evaluate()
    names = "loss", "grad_norm", "eval_loss"
    return [x[name] for x in trainer.state.log_history for name in names if name in x], types


@pytest.mark.parametrize(
    "settings",
    [
        {"gradient_accumulation_steps": 2},
        {"bf16": True},
        {"trainer_class": transformers.Seq2SeqTrainer},
    ],
    ids=["accumulation", "bf16", "Seq2SeqTrainer"],
)
def test_the_trainer_logs_the_stock_values_and_stores_no_logits(settings, tmp_path):
    stock, patched = stock_and_patched(parakeet())
    expected, _ = train(stock, tmp_path, **settings)
    with storing_logits(False):
        found, types = train(patched, tmp_path, **settings)
    assert len(found) == 7
    assert found == pytest.approx(expected, rel=AUTOCAST_BOUND if "bf16" in settings else 1e-4)
    assert types == {torch.bfloat16 if "bf16" in settings else torch.float32}


def test_two_ranks_under_ddp_and_fsdp2():
    printed = torchrun(Path(__file__).with_name("two_ranks.py"))
    assert printed.count(" agrees") == 2 * 9
