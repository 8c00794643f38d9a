import pytest
import torch
from torch_support import joiner, lattices, randn, utterances

import wavetile as wt
import wavetile._torch
from support import BACKENDS, run_python

# PyTorch's compiler uses some of its own deprecated parts.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:torch")


@pytest.fixture(autouse=True)
def _forget_compiled_code():
    torch.compiler.reset()


def operator_samples(backend):
    settings = (-1, 0.2, "none", True, 0.1, 0.1, False, backend)
    batch = utterances(grad=False)
    _, lattice = torch.ops.wavetile.rnnt_forward(*batch, *settings)
    joint_settings = (-1, "none", "tanh", None, 0.2, 0.1, 0.1, False, None)
    joint_settings += 0.01, 0.2, torch.tensor(5)
    _, joint_lattice = torch.ops.wavetile.joint_forward(*joiner(grad=False), *joint_settings)
    joint_upstream = joint_lattice, randn(3), [True, False, True, True]
    # opcheck compares whole results, and the lattice's room for padding is never written.
    *unpadded, frames, labels = joiner()
    unpadded += frames.max().repeat(3), labels.max().repeat(3)
    scores, _, *lengths = lattices()
    lattice_settings = [1, 0, 0, 1, 2, 1], "none", None
    y, halves = randn(4, 5).tanh().T, torch.float16
    factors = randn(2, 3, 4, dtype=halves, grad=True), randn(4, 5, dtype=halves, grad=True)
    am, lm = randn(2, 5, 6, grad=True), randn(2, 3, 6, grad=True)
    rows, classes = randn(4, 6, grad=True), torch.tensor([[1, 0], [0, 0], [5, 0], [2, 0]])
    return {
        "k2_normalisers": (am, lm),
        "k2_normalisers_backward": (randn(2, 5, 3), randn(2, 5, 3), am.detach(), lm.detach()),
        "k2_arcs": (rows, classes),
        "k2_arcs_backward": (randn(4, 2), randn(4, 2), rows.detach(), classes),
        "asin_grad": (y, randn(5, 4), backend),
        "asin_grad_out": (y, randn(5, 4), torch.empty(5, 4), backend),
        "sigmoid": (randn(4, 5, grad=True), "trunc", backend),
        "sigmoid_": (randn(4, 5).T, "trunc", backend),
        "matmul": (*factors, randn(5, grad=True), "leaky_relu", 0.1, backend, factors[0].dtype),
        "matmul_forward": (*factors, randn(5, grad=True), "gelu", 0.1, backend, None),
        "matmul_out": (y, y.T, None, torch.empty(5, 5), None, 0.1, backend),
        "rnnt_loss": (*utterances(), *settings),
        "rnnt_loss_and_grad": (*batch, *settings),
        "rnnt_loss_and_grad_out": (*batch, torch.empty_like(batch[0]), *settings),
        "rnnt_forward": (*utterances(), *settings),
        "rnnt_backward": (*batch, lattice, randn(3), *settings),
        "rnnt_align": (*utterances(), -1, True, False, None),
        "lattice_loss": (scores, *lengths, *lattice_settings),
        "lattice_forward": (scores, *lengths, *lattice_settings),
        "lattice_backward": (
            scores.detach(),
            *lengths,
            randn(*scores.shape),
            randn(3),
            *lattice_settings,
        ),
        "joint_rnnt_loss": (*joiner(), *joint_settings),
        "joint_rnnt_loss_and_grad": (*joiner(grad=False), *joint_settings),
        "joint_forward": (*unpadded, *joint_settings),
        "joint_rnnt_align": (*joiner(), -1, "relu", 0.01, True, None, 0.0, None),
        "joint_gradients": (*joiner(grad=False), *joint_upstream, *joint_settings),
        "joint_backward": (*joiner(grad=False), *joint_upstream, *joint_settings),
    }


REGISTERED = sorted(
    name.partition("::")[2]
    for name in torch._C._dispatch_get_all_op_names()
    if name.startswith("wavetile::")
)


@pytest.mark.parametrize(
    ("backend", "name"),
    [
        (backend, name)
        for name in REGISTERED
        for backend in (
            ["cpu"] if name.startswith(("joint", "k2", "lattice", "rnnt_align")) else BACKENDS
        )
    ],
)
def test_opcheck(backend, name):
    operator = getattr(torch.ops.wavetile, name).default
    outcomes = torch.library.opcheck(operator, operator_samples(backend)[name])
    assert set(outcomes.values()) == {"SUCCESS"}


@pytest.mark.parametrize("autocast", [False, True])
def test_a_compiled_training_step_equals_the_eager_one(backend, autocast):
    criterion = wt.nn.RNNTLoss(blank=0, clamp=0.5, backend=backend)

    def step(x, weight, bias, *indices):
        with torch.autocast("cpu", torch.bfloat16, enabled=autocast):
            hidden = wt.matmul(x, weight, bias, activation="leaky_relu", alpha=0.2, backend=backend)
            wt.sigmoid_(hidden, backend=backend)
            return criterion(hidden, *indices)

    compiled = torch.compile(step, fullgraph=True)
    for frames in ((7, 5), (9, 4, 8)):  # The second shape compiles with dynamic sizes.
        logits, *indices = utterances(frames, [2] * len(frames))
        inputs = randn(*logits.shape[:3], 6, grad=True), randn(6, 9, grad=True), randn(9, grad=True)
        results = []
        for function in (compiled, step):
            loss = function(*inputs, *indices)
            results.append((loss, torch.autograd.grad(loss, inputs)))
        # The compiler may skip a rounding to bfloat16.
        torch.testing.assert_close(*results, **({"rtol": 2**-7, "atol": 1e-5} if autocast else {}))


def test_compiled_writes_land_in_the_callers_tensors(backend):
    def write(x, counts, z, c, logits, *indices):
        wt.sigmoid_(x[:, ::2], backend=backend)
        wt.sigmoid_(counts, rounding="nearest", backend=backend)
        wt.asin_grad(x.tanh() / 2, x, out=z, backend=backend)
        wt.matmul(x, x.T, activation="abs", out=c, backend=backend)
        return wt.rnnt_loss_and_grad(logits, *indices, out=logits, backend=backend)[0]

    results = []
    for function in (torch.compile(write, fullgraph=True), write):
        counts = torch.arange(-2, 3, dtype=torch.int8)
        tensors = randn(4, 6), counts, torch.zeros(4, 6), torch.zeros(4, 4), *utterances(grad=False)
        results.append((function(*tensors), tensors))
    torch.testing.assert_close(*results)


def test_the_first_call_may_be_a_compiled_one():
    printed = run_python("""
        import torch, wavetile as wt
        double = torch.compile(lambda x: 2 * wt.sigmoid_(x), fullgraph=True, backend="aot_eager")
        print(double(torch.zeros(1)).item())
    """)
    assert printed == "1.0"


class SigmoidThenLoss(torch.nn.Module):
    def forward(self, logits, *indices):
        return wt.rnnt_loss(wt.sigmoid_(2 * logits), *indices)


@pytest.mark.parametrize("example_needs_gradient", [False, True])
def test_an_exported_model_keeps_its_gradient(example_needs_gradient):
    model = SigmoidThenLoss()
    exported = torch.export.export(model, utterances(grad=example_needs_gradient)).module()
    batch = utterances()
    gradients = [torch.autograd.grad(each(*batch), batch[0]) for each in (exported, model)]
    torch.testing.assert_close(*gradients, rtol=0, atol=0)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_an_exported_model_and_a_compiled_transform_take_torch_func():
    model = SigmoidThenLoss()
    logits, *indices = utterances()
    (expected,) = torch.autograd.grad(model(logits, *indices), logits)
    exported = torch.export.export(model, (logits, *indices)).module()
    compiled = torch.compile(torch.func.grad(model), fullgraph=True, backend="aot_eager")
    for slope in (torch.func.grad(exported), compiled):
        torch.testing.assert_close(slope(logits.detach(), *indices), expected)


class Layer(torch.nn.Module):
    def forward(self, x):
        return wt.matmul(x, x, activation="abs")


def test_a_stored_program_opens_in_a_process_that_has_only_imported_nn(tmp_path):
    torch.export.save(torch.export.export(Layer(), (torch.eye(2),)), tmp_path / "layer.pt2")
    code = """
        import torch, wavetile.nn
        print(torch.export.load("layer.pt2").module()(torch.ones(2, 2)).sum().item())
    """
    assert run_python(code, cwd=tmp_path) == "8.0"


def loss_with_options(logits, targets, frames, labels):
    return wt.rnnt_loss(logits, targets, frames, labels, 0, reduction="sum", delay_penalty=0.1)


@pytest.mark.skipif(not hasattr(torch.jit, "script"), reason="this PyTorch has no TorchScript")
@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "criterion",
    [
        wt.nn.RNNTLoss(0),
        wt.nn.RNNTLoss(0, 1, "sum", fastemit_lambda=1, one_sym_per_frame=True, backend="cpu"),
        loss_with_options,
    ],
)
def test_the_loss_scripts(tmp_path, criterion):
    torch.jit.script(criterion).save(str(tmp_path / "loss.pt"))
    batch = utterances()
    losses = [each(*batch) for each in (torch.jit.load(tmp_path / "loss.pt"), criterion)]
    assert torch.equal(*losses)
    assert torch.equal(*(torch.autograd.grad(loss, batch[0])[0] for loss in losses))


def test_a_traced_matmul_names_the_shapes_that_do_not_fit():
    product = torch.compile(wt.matmul, fullgraph=True, backend="aot_eager")
    with pytest.raises(RuntimeError, match=r"a has shape \[2, 3\] and b has shape \[4, 3\]"):
        product(randn(2, 3, grad=True), randn(4, 3))


class EveryLoss(torch.nn.Module):
    def forward(self, encoder_out, predictor_out, weight, bias, *indices):
        hidden = wt.sigmoid_(encoder_out[:, :, None] + predictor_out[:, None])
        logits = wt.matmul(hidden, weight.T, bias, activation="abs")
        fused = wt.joint_rnnt_loss(encoder_out, predictor_out, weight, bias, *indices)
        return fused + wt.rnnt_loss(logits, *indices), wt.rnnt_align(logits, *indices)[0]


def test_an_export_with_dynamic_sizes_takes_other_lengths_and_names_no_back_end():
    batch, frames, labels = (torch.export.Dim(name) for name in "BTU")
    shapes = [{0: batch, 1: frames}, {0: batch, 1: labels + 1}, None, None]
    shapes.append(({0: batch, 1: labels}, {0: batch}, {0: batch}))
    program = torch.export.export(EveryLoss(), joiner(), dynamic_shapes=shapes)
    assert "'cpu'" not in program.graph_module.code
    other = joiner(frames=(11, 3), labels=(6, 2))
    torch.testing.assert_close(program.module()(*other), EveryLoss()(*other), rtol=0, atol=0)


def test_new_lengths_do_not_recompile():
    model = torch.compile(EveryLoss(), backend="aot_eager", dynamic=True, fullgraph=True)
    model(*joiner())[0].backward()
    with torch.compiler.set_stance("fail_on_recompile"):
        for frames, labels in (((12, 3), (6, 2)), ((5, 8, 2, 4), (1, 2, 2, 2))):
            inputs = joiner(frames=frames, labels=labels)
            assert model(*inputs)[0] == EveryLoss()(*inputs)[0]


def test_a_size_that_depends_on_values_is_checked_when_the_call_runs():
    class OfChosenRows(torch.nn.Module):
        def forward(self, a, b):
            return wt.matmul(a[a[:, 0] > 0], b)

    inputs = randn(9, 3), randn(3, 2)
    exported = torch.export.export(OfChosenRows(), inputs).module()
    assert torch.equal(exported(*inputs), OfChosenRows()(*inputs))
