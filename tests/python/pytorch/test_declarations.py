"""What is derived from `_declarations.py` agrees with the functions, and with what is released."""

import argparse

import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch_support import joiner, randn, utterances

import wavetile as wt
import wavetile._torch
from support import defaults_of
from wavetile._cli import run
from wavetile._declarations import (
    OPTIONS,
    AlignOptions,
    JointAlignOptions,
    JointOptions,
    LatticeOptions,
    MatmulOptions,
    RnntOptions,
)


@pytest.mark.parametrize(
    ("options", "takers"),
    [
        (MatmulOptions, [wt.matmul]),
        (RnntOptions, [wt.rnnt_loss, wt.rnnt_loss_and_grad, wt.nn.RNNTLoss]),
        (RnntOptions, [wt.rnnt_loss, wt.nn._scriptable_rnnt_loss]),
        (LatticeOptions, [wt.lattice_loss, wt.lattice_loss_and_grad]),
        (AlignOptions, [wt.rnnt_align]),
        (JointAlignOptions, [wt.joint_rnnt_align]),
        (JointOptions, [wt.joint_rnnt_loss, wt.joint_rnnt_loss_and_grad]),
    ],
)
def test_the_functions_take_the_declared_options_in_order_with_the_same_defaults(options, takers):
    for taker in takers:
        taken = {name: x for name, x in defaults_of(taker).items() if name not in ("bias", "out")}
        assert list(taken) == [name for name in options._fields if name != "steps"]
        assert taken.items() <= defaults_of(takers[0]).items()


@pytest.mark.parametrize("options", OPTIONS)
def test_an_option_that_is_forgotten_fails(options):
    for forgotten in options._fields:
        with pytest.raises(TypeError, match=forgotten):
            options(**{name: 0 for name in options._fields if name != forgotten})


def test_the_command_has_a_flag_for_each_option():
    parser = argparse.ArgumentParser()
    run.add_arguments(parser)
    commands = parser._subparsers._group_actions[0].choices
    for name, options in (
        ("matmul", MatmulOptions),
        ("rnnt_loss", RnntOptions),
        ("joint_rnnt_loss", JointOptions),
        ("joint_rnnt_align", JointAlignOptions),
    ):
        assert {action.dest for action in commands[name]._actions} >= set(options._fields)


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("asin_grad", lambda: (randn(3).tanh(), randn(3))),
        ("matmul", lambda: (randn(2, 3, grad=True), randn(3, 4))),
        ("rnnt_loss", utterances),
        ("rnnt_loss_and_grad", utterances),
        ("rnnt_align", utterances),
        ("joint_rnnt_loss", joiner),
        ("joint_rnnt_align", joiner),
    ],
)
def test_an_operator_has_its_functions_defaults(name, inputs):
    results = []
    for function in (getattr(torch.ops.wavetile, name), getattr(wt, name)):
        tensors = inputs()
        result = function(*tensors)
        if isinstance(result, torch.Tensor) and result.requires_grad:
            result.sum().backward()
        results.append((result, tensors[0].grad))
    torch.testing.assert_close(*results, rtol=0, atol=0)


INDICES = "Tensor targets, Tensor logit_lengths, Tensor target_lengths"
LOGITS = f"Tensor logits, {INDICES}"
JOINER = f"Tensor encoder_out, Tensor predictor_out, Tensor weight, Tensor? bias, {INDICES}"
FACTORS, PRODUCT = "Tensor a, Tensor b, Tensor? bias", "str? activation, float alpha, str backend"
LAST = "float fastemit_lambda, float delay_penalty, bool one_sym_per_frame, str backend"
LOSS = f"int blank, float clamp, str reduction, bool fused_log_softmax, {LAST}"
JOINT = f"int blank, str reduction, str? activation, float? skip_below, float clamp, {LAST}"
VERSION_1_SCHEMAS = [
    "asin_grad(Tensor y, Tensor dy, str backend) -> Tensor",
    "asin_grad_out(Tensor y, Tensor dy, Tensor(a!) out, str backend) -> ()",
    "sigmoid(Tensor x, str rounding, str backend) -> Tensor",
    "sigmoid_(Tensor(a!) x, str rounding, str backend) -> ()",
    f"matmul({FACTORS}, {PRODUCT}) -> Tensor",
    f"matmul_out({FACTORS}, Tensor(a!) out, {PRODUCT}) -> ()",
    f"rnnt_loss({LOGITS}, {LOSS}) -> Tensor",
    f"rnnt_loss_and_grad({LOGITS}, {LOSS}) -> (Tensor, Tensor)",
    f"rnnt_loss_and_grad_out({LOGITS}, Tensor(a!) out, {LOSS}) -> Tensor",
    f"rnnt_forward({LOGITS}, {LOSS}) -> (Tensor, Tensor)",
    f"rnnt_backward({LOGITS}, Tensor lattice, Tensor grad_loss, {LOSS}) -> Tensor",
    f"rnnt_align({LOGITS}, int blank, bool fused_log_softmax, bool one_sym_per_frame, str backend)"
    " -> (Tensor, Tensor)",
    f"joint_rnnt_loss({JOINER}, {JOINT}) -> Tensor",
    f"joint_forward({JOINER}, {JOINT}) -> (Tensor, Tensor)",
    f"joint_backward({JOINER}, Tensor lattice, Tensor grad_loss, bool[] wanted, {JOINT})"
    " -> Tensor[]",
]
# A program leaves out each argument that has its default, so the defaults are stored data too.
PRODUCT = "str? activation=None, float alpha=0.001, str? backend=None, ScalarType? out_dtype=None"
LAST = "float fastemit_lambda=0., float delay_penalty=0., bool one_sym_per_frame=False"
TDT = "int[]? durations=None, float sigma=0."
LOSS = (
    'int blank=-1, float clamp=-1., str reduction="mean", bool fused_log_softmax=True, '
    f"{LAST}, str? backend=None, {TDT}"
)
JOINT = (
    'int blank=-1, str reduction="mean", str? activation="tanh", float? skip_below=None, '
    f"float clamp=-1., {LAST}, str? backend=None, float alpha=0.01, float dropout=0., "
    f"Tensor? seed=None, {TDT}"
)
SCORES = "Tensor scores, Tensor logit_lengths, Tensor target_lengths"
STEPS = 'int[] steps, str reduction="mean", str? backend=None'
VERSION_2_SCHEMAS = [
    "asin_grad(Tensor y, Tensor dy, str? backend=None) -> Tensor",
    "asin_grad_out(Tensor y, Tensor dy, Tensor(a!) out, str? backend=None) -> ()",
    'sigmoid(Tensor x, str rounding="trunc", str? backend=None) -> Tensor',
    'sigmoid_(Tensor(a!) x, str rounding="trunc", str? backend=None) -> ()',
    f"matmul({FACTORS}=None, {PRODUCT}) -> Tensor",
    f"matmul_forward({FACTORS}, {PRODUCT}) -> (Tensor, Tensor)",
    f"matmul_out({FACTORS}, Tensor(a!) out, {PRODUCT}) -> ()",
    f"rnnt_loss({LOGITS}, {LOSS}) -> Tensor",
    f"rnnt_loss_and_grad({LOGITS}, {LOSS}) -> (Tensor, Tensor)",
    f"rnnt_loss_and_grad_out({LOGITS}, Tensor(a!) out, {LOSS}) -> Tensor",
    f"rnnt_forward({LOGITS}, {LOSS}) -> (Tensor, Tensor)",
    f"rnnt_backward({LOGITS}, Tensor lattice, Tensor grad_loss, {LOSS}) -> Tensor",
    f"rnnt_align({LOGITS}, int blank=-1, bool fused_log_softmax=True, "
    f"bool one_sym_per_frame=False, str? backend=None, {TDT}) -> (Tensor, Tensor)",
    f"joint_rnnt_loss({JOINER}, {JOINT}) -> Tensor",
    f"joint_rnnt_loss_and_grad({JOINER}, {JOINT}) -> Tensor[]",
    f"joint_forward({JOINER}, {JOINT}) -> (Tensor, Tensor)",
    f"joint_gradients({JOINER}, Tensor lattice, Tensor grad_loss, bool[] wanted, {JOINT})"
    " -> (Tensor, Tensor, Tensor, Tensor)",
    f"lattice_loss({SCORES}, {STEPS}) -> Tensor",
    f"lattice_forward({SCORES}, {STEPS}) -> (Tensor, Tensor)",
    f"lattice_backward({SCORES}, Tensor gradient, Tensor grad_loss, {STEPS}) -> Tensor",
]


@pytest.mark.parametrize(
    "released", VERSION_1_SCHEMAS + VERSION_2_SCHEMAS, ids=lambda text: text.partition("(")[0]
)
def test_a_schema_takes_what_exported_programs_hold(released):
    schema = getattr(torch.ops.wavetile, released.partition("(")[0]).default._schema
    assert schema.is_backward_compatible_with(torch._C.parse_schema(f"wavetile::{released}"))


def rnnt_inputs(x, *shape):
    lengths = x.new_ones(2, dtype=torch.int32)
    return x.new_zeros(shape), x.new_ones(2, 2, dtype=torch.int64), lengths, lengths


@pytest.mark.parametrize(
    "call",
    [
        lambda x: wt.asin_grad(x, x[0]),
        lambda x: wt.asin_grad(x, x.half()),
        lambda x: wt.asin_grad(x, x, out=x[:1].expand(3, 3)),
        lambda x: wt.sigmoid_(x.double()),
        lambda x: wt.sigmoid_(x.int()),
        lambda x: wt.sigmoid_(x.reshape(*[1] * 8, 9)),
        lambda x: wt.sigmoid_(x, rounding="up"),
        lambda x: wt.sigmoid_(x, backend="npu"),
        lambda x: wt.matmul(x, x[:2]),
        lambda x: wt.matmul(x[0], x),
        lambda x: wt.matmul(x, x, x),
        lambda x: wt.matmul(x, x, out=x.new_empty(3, 4)),
        lambda x: wt.matmul(x, x, alpha=float("nan")),
        lambda x: wt.rnnt_loss(*rnnt_inputs(x, 2, 4, 5)),
        lambda x: wt.rnnt_loss(*rnnt_inputs(x, 3, 4, 3, 5)),
        lambda x: wt.rnnt_loss(*rnnt_inputs(x, 2, 4, 3, 5), blank=5),
        lambda x: wt.rnnt_loss_and_grad(*rnnt_inputs(x, 2, 4, 3, 5), reduction="max"),
        lambda x: wt.rnnt_loss(*rnnt_inputs(x, 2, 4, 3, 5), durations=[1, 1]),
        lambda x: wt.lattice_loss(x, [(1, 0)], *rnnt_inputs(x)[2:]),
        lambda x: wt.rnnt_align(*rnnt_inputs(x, 2, 4, 3, 5), backend="ascend-sim"),
        lambda x: wt.joint_rnnt_loss(x[None], x[None], x[:, :2], None, *rnnt_inputs(x)[1:]),
    ],
)
def test_fake_and_meta_tensors_are_refused_as_real_ones_are(call):
    def refusal(device):
        with pytest.raises(wt.ArgumentError) as caught:
            call(torch.zeros(3, 3, device=device))
        return str(caught.value)

    expected = refusal("cpu")
    assert refusal("meta") == expected
    with FakeTensorMode():
        assert refusal("cpu") == expected


@pytest.mark.filterwarnings("error:wavetile")
def test_tracing_for_a_gpu_needs_neither_one_nor_its_back_end():
    with FakeTensorMode():
        x = torch.zeros(3, 3, device="cuda")
        assert wt.matmul(x, x).device == x.device
