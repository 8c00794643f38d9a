"""The parts of `patch` that need no toolkit. tests/clients has the real ones."""

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils import prune
from torch.utils.checkpoint import checkpoint
from torch_support import joiner, randn

import wavetile as wt
from manual import documented
from support import run, run_python
from wavetile._patch.fused import call_lazily, fused_loss
from wavetile._reference import JOINT_GRADIENT_BOUND

DOWN, UP, MIX = randn(2, 10, grad=True), randn(9, 2, grad=True), randn(10, 10, grad=True)
PER_CLASS = randn(9, grad=True)


def with_adapter_in_place(hidden, weight, bias):
    logits = functional.linear(hidden, weight, bias)
    logits += hidden @ DOWN.T @ UP.T * 0.5
    return logits


def with_ignored_results(sums, weight, bias):
    functional.relu(sums, inplace=True)
    logits = alias = sums @ weight.T
    alias -= bias
    alias /= 2
    return logits


JOINTS = {
    "no activation": functional.linear,
    "leaky": lambda x, *layer: functional.linear(functional.leaky_relu(x, 0.3), *layer),
    "swish spelt out": lambda x, *layer: functional.linear(x * torch.sigmoid(x), *layer),
    "a layer on the sum": lambda x, *layer: functional.linear((x @ MIX + 1).tanh(), *layer),
    "adapter": lambda x, *layer: with_adapter_in_place(functional.gelu(x), *layer),
    "in place": with_ignored_results,
    "scales": lambda x, weight, bias: PER_CLASS * ((x.relu() * 2) @ weight.T) / 3 - bias,
    "negated": lambda x, weight, bias: 1 - (bias - -(x.tanh() @ weight.T).clone().type_as(bias)),
    "narrowed": lambda x, weight, _: (x.tanh() @ torch.cat([DOWN, weight]).T).narrow(-1, -9, 9),
    "two heads": lambda x, weight, bias: torch.cat([(h := x.tanh()) @ weight.T, h @ DOWN.T], -1),
    "normalised": lambda x, *layer: functional.linear(x.tanh(), *layer).log_softmax(-1).float(),
    "dropout that is off": lambda x, *layer: functional.linear(
        functional.dropout(x.relu(), 0.5, training=False), *layer
    ),
}


def assert_same_loss(found, expected, parameters):
    torch.testing.assert_close(found, expected)
    gradients = (torch.autograd.grad(x, parameters, allow_unused=True) for x in (found, expected))
    for ours, exact in zip(*gradients, strict=True):
        assert (ours is None) == (exact is None)
        if exact is not None:
            assert (ours - exact).abs().max() <= JOINT_GRADIENT_BOUND * exact.abs().max()


def losses_of(joint, inputs):
    """The fused loss, and that of the stored logits."""
    encoder_out, predictor_out, weight, bias, *transcripts = inputs

    def forward():
        return joint(predictor_out[:, None] + encoder_out[:, :, None], weight, bias)

    found = fused_loss(call_lazily(forward), *transcripts, 0, "sum")
    return found, wt.rnnt_loss(forward(), *transcripts, 0, reduction="sum")


@pytest.mark.parametrize("joint", JOINTS.values(), ids=JOINTS)
def test_a_joint_that_fuses_gives_the_loss_of_its_logits(joint):
    inputs = joiner()
    assert_same_loss(*losses_of(joint, inputs), [*inputs[:4], DOWN, UP, MIX, PER_CLASS])


@pytest.mark.parametrize(("frames", "labels"), [(1, 3), (4, 0), (1, 0)])
def test_a_lattice_may_have_one_row_or_column(frames, labels):
    inputs = joiner(frames=(frames,) * 2, labels=(labels,) * 2)
    assert_same_loss(*losses_of(JOINTS["leaky"], inputs), inputs[:4])


def assign(logits):
    logits[..., 0] = 0
    return logits


def penalise_the_blank(logits):
    blank = logits[..., :1]
    blank -= 2
    return logits


def assign_data(logits):
    logits.data = torch.zeros(1)
    return logits


def in_a_checkpoint(hidden, weight):
    return checkpoint(functional.linear, hidden, weight, use_reentrant=True)


@pytest.mark.parametrize(
    ("joint", "message"),
    [
        (lambda x, weight: functional.layer_norm(x, [10]) @ weight.T, "layer_norm to the sum"),
        (lambda x, weight: x.relu().tanh() @ weight.T, "tanh to the hidden values"),
        (lambda x, weight: (x.relu() @ weight.T).tanh(), "tanh to the logits"),
        (lambda x, weight: functional.dropout(x.relu() @ weight.T), "dropout to the logits"),
        (lambda x, weight: functional.dropout(x).relu() @ weight.T, "relu to the sum"),
        (lambda x, weight: functional.gelu(x, approximate="tanh") @ weight.T, "gelu by tanh"),
        (lambda x, weight: (x.relu() + x.tanh()) @ weight.T, "add with a second branch"),
        (lambda x, weight: (x * x.tanh()) @ weight.T, "mul with a second branch"),
        (lambda x, weight: x.relu() @ weight.T + randn(3, 7, 1, 9), "from cell to cell"),
        (lambda x, weight: (h := x.relu()) @ weight.T + functional.dropout(h) @ weight.T, "LoRA"),
        (lambda x, weight: (x @ weight.T).log_softmax(-1) * 2, "mul to the log-probabilities"),
        (lambda x, weight: (x @ weight.T).log_softmax(1), "log_softmax"),
        (lambda x, weight: torch.add(x @ weight.T, 1, alpha=2), "add with those arguments"),
        (lambda x, weight: torch.where(PER_CLASS > 0, x @ weight.T, 0), "where"),
        (lambda x, weight: (x @ weight.T).relu_(), "relu_"),
        (lambda x, weight: (x @ weight.T).detach(), "detach"),
        (lambda x, weight: (x @ weight.T) ** 2, "a power"),
        (lambda x, weight: assign(x @ weight.T), "an assignment"),
        (lambda x, weight: penalise_the_blank(x @ weight.T), "in place, through a slice"),
        (lambda x, weight: assign_data(x @ weight.T), "an assignment of data"),
        (lambda x, weight: (x + (x == 0)) @ weight.T, "a comparison"),
        (lambda x, weight: (x @ weight.T)[0], "indexing"),
        (lambda x, weight: x.relu(), "does not end in an output layer"),
        (lambda x, weight: in_a_checkpoint(x.relu(), weight), "reentrant checkpointing"),
    ],
)
def test_any_other_joint_is_refused_by_name(joint, message):
    with pytest.raises(wt.ArgumentError, match=f"^patch: .*{message}"):
        losses_of(lambda sums, weight, _: joint(sums, weight), joiner())


def test_two_dropouts_become_one():
    logits = call_lazily(lambda: randn(1, 2, 1, 3) + randn(1, 1, 2, 3))
    assert nn.Sequential(nn.Dropout(0.5), nn.Dropout(0.25))(logits).dropout_rate == 0.625


def test_the_product_has_the_type_that_autocast_gave_the_joint():
    encoder_out, predictor_out, weight, bias, *transcripts = inputs = joiner()
    with torch.autocast("cpu"):
        logits = call_lazily(
            lambda: functional.linear(
                encoder_out[:, :, None] + predictor_out[:, None], weight, bias
            )
        )
        expected = wt.joint_rnnt_loss(*inputs, activation=None)
    assert fused_loss(logits.float(), *transcripts, -1, "mean") == expected
    assert expected != wt.joint_rnnt_loss(*inputs, activation=None)


@pytest.mark.skipif(torch.__version__ < "2.11", reason="it cannot make a stand-in device")
def test_a_joint_on_another_device_gives_the_cpus_loss():
    code = """if True:
        from stand_in_device import StandIn
        from test_lazy_logits import joiner, losses_of

        with StandIn():
            for device in ("cpu", "npu"):
                inputs = [each.to(device) for each in joiner(grad=False)]
                loss, _ = losses_of(lambda x, weight, _: (x * 2).relu() @ weight.T / 3, inputs)
                print(loss.device.type, loss.cpu().item())
    """
    _, on_cpu, device, on_device = run("-Wignore:backend ascend", "-c", code).split()
    assert (device, float(on_device)) == ("npu", pytest.approx(float(on_cpu), rel=1e-5))


@pytest.mark.parametrize("model", [nn.Linear(2, 2), "a name"])
def test_patch_refuses_a_model_that_it_does_not_know(model):
    with pytest.raises(wt.ArgumentError, match=r"not a transducer that it knows.* inside forward"):
        wt.patch(model)


def test_patch_imports_no_toolkit():
    code = """
        import sys, wavetile as wt
        assert "torch" not in sys.modules
        import wavetile._patch.method
        print({"transformers", "nemo", "espnet2", "funasr", "wenet", "k2"} & sys.modules.keys())
    """
    assert run_python(code) == "set()"


@pytest.mark.parametrize(
    "change",
    [
        lambda _: None,
        lambda layer: layer.register_forward_hook(lambda _, __, logits: logits * PER_CLASS),
        lambda layer: prune.l1_unstructured(layer, "weight", 0.5),
        nn.utils.parametrizations.weight_norm,
    ],
    ids=["plain", "hook", "prune", "weight norm"],
)
@pytest.mark.parametrize("is_compiled", [False, True])
def test_the_guides_module_trains_the_layer_that_it_would_apply(change, is_compiled):
    encoder_out, predictor_out, _, _, *transcripts = joiner()
    model = documented("Joiner")(10, 9)
    change(model.output)
    if is_compiled:
        torch.compiler.reset()
        model.compile(backend="aot_eager")
    found = model(encoder_out, predictor_out, *transcripts)
    logits = model.output((encoder_out[:, :, None] + predictor_out[:, None]).relu())
    expected = wt.rnnt_loss(logits, *transcripts, 0)
    assert_same_loss(found, expected, [encoder_out, PER_CLASS, *model.parameters()])


class ScaledGradient(torch.autograd.Function):
    @staticmethod
    def forward(_, x):
        return x

    @staticmethod
    def backward(_, grad):
        return grad * 0.95


@pytest.mark.parametrize(
    ("kind", "hook", "message"),
    [
        ("forward", lambda _, __, x: x * 1.04 if torch.is_tensor(x) else x, "changes its logits"),
        (
            "forward",
            lambda layer, _, x: ScaledGradient.apply(x) if layer.training else x,
            "changes its gradients",
        ),
        ("full_backward_pre", lambda _, grad: (grad[0] / 2,), "has a backward hook"),
    ],
)
def test_a_hook_that_the_placeholder_would_miss_is_refused_even_if_it_comes_later(
    kind, hook, message
):
    layer, encoder_out = nn.Sequential(nn.Linear(10, 9)).eval(), randn(2, 3, 10)
    wt.nn.weight_and_bias(layer, encoder_out)
    getattr(layer[0], f"register_{kind}_hook")(hook)
    with pytest.raises(wt.ArgumentError, match=message):
        wt.nn.weight_and_bias(layer, encoder_out)


def test_a_plain_layer_keeps_the_graph_whole():
    encoder_out, predictor_out, _, _, *transcripts = joiner()
    model, inputs = documented("Joiner")(10, 9), (encoder_out, predictor_out, *transcripts)
    torch.compiler.reset()
    assert torch.compile(model, backend="eager", fullgraph=True)(*inputs) == model(*inputs)


def test_a_layer_in_16_bits_keeps_its_own_values():
    layer = nn.Linear(10, 9, dtype=torch.bfloat16)
    weight, bias = wt.nn.weight_and_bias(
        nn.Sequential(layer), randn(2, 3, 10, dtype=torch.bfloat16)
    )
    assert torch.equal(weight, layer.weight)
    assert torch.equal(bias, layer.bias.float())


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ([nn.Linear(10, 9), nn.Tanh()], "tanh to the logits"),
        ([nn.ReLU(), nn.Linear(10, 9)], "relu to the hidden values"),
        ([nn.Dropout(), nn.Linear(10, 9)], "Give dropout to joint_rnnt_loss"),
        ([nn.Linear(10, 9), nn.LogSoftmax(-1)], "more than a product and a bias"),
    ],
)
def test_a_layer_that_is_not_affine_is_refused(layers, message):
    with pytest.raises(wt.ArgumentError, match=f"^weight_and_bias: .*{message}"):
        wt.nn.weight_and_bias(nn.Sequential(*layers), randn(2, 3, 10))
