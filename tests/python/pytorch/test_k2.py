import math
from contextlib import nullcontext

import pytest
import torch
from torch_support import each_torch_float, randn

import wavetile as wt
from rnnt_support import every_path, known_answers, needs_data
from support import run_python
from wavetile.compat import k2

each_type = pytest.mark.parametrize("rnnt_type", ["regular", "modified", "constrained"])
SYMBOLS = torch.tensor([[1, 3, 2], [2, 0, -1], [-1, -1, -1]])
BOUNDARY = torch.tensor([[0, 0, 3, 5], [0, 0, 2, 4], [0, 0, 0, 2]])
RANGES = torch.tensor([[0, 0, 1, 1, 2], [0, 1, 1, 1, 1], [0] * 5])[..., None] + torch.arange(2)


def by_every_path(log_probs, rnnt_type, delay_penalty=0.0):
    """The costs of [B, T, U+1, V] log-probabilities, for blank 0."""
    steps = [(1, 0), (int(rnnt_type != "regular"), 1)]
    costs = []
    for cells, symbols, (*_, labels, frames) in zip(
        log_probs, SYMBOLS, BOUNDARY.tolist(), strict=True
    ):
        weights = []
        for path in every_path(steps, frames, labels):
            weight = sum(cells[t, u, symbols[u] * rise if rise else 0] for t, u, rise in path)
            for t, u in (arc[:2] for arc in path if arc[2]):
                weight = weight + delay_penalty * ((frames - 1) / 2 - t)
                weight = weight + (cells[t, u + 1, 0] if rnnt_type == "constrained" else 0)
            weights.append(weight)
        costs.append(-torch.stack(weights).logsumexp(0))
    return torch.stack(costs)


def assert_agree(ours, exact, *inputs):
    """Each takes the inputs and returns the costs. `exact` gets them in float64."""
    doubles = [each.detach().double().requires_grad_() for each in inputs]
    upstream = torch.tensor([1.0, -2.0, 0.5])
    actual, expected = ours(*inputs), exact(*doubles)
    torch.testing.assert_close(actual, expected.float(), rtol=1e-6, atol=1e-5)
    found = torch.autograd.grad(actual, inputs, upstream)
    for grad, truth in zip(found, torch.autograd.grad(expected, doubles, upstream), strict=True):
        torch.testing.assert_close(grad, truth.to(grad.dtype))


@each_type
@each_torch_float
def test_the_full_loss(rnnt_type, dtype):
    assert_agree(
        lambda logits: k2.rnnt_loss(logits, SYMBOLS, 0, BOUNDARY, rnnt_type, 0.25, "none"),
        lambda logits: by_every_path(logits.log_softmax(3), rnnt_type, 0.25),
        randn(3, 5, 4, 6, dtype=dtype, grad=True),
    )


@each_type
@pytest.mark.parametrize("scales", [(0, 0), (0.25, 0), (0.1, 0.2), (0.5, 0.5)], ids=str)
def test_the_smoothed_loss(rnnt_type, scales):
    def exact(lm, am):
        prior = lm.softmax(2).mean((0, 1)).log()
        parts = am[:, :, None] + lm[:, None], lm[:, None], am[:, :, None] + prior
        shares = zip((1 - sum(scales), *scales), parts, strict=True)
        return by_every_path(sum(s * part.log_softmax(3) for s, part in shares), rnnt_type, 0.25)

    assert_agree(
        lambda lm, am: k2.rnnt_loss_smoothed(
            lm, am, SYMBOLS, 0, *scales, BOUNDARY, rnnt_type, 0.25, "none"
        ),
        exact,
        randn(3, 4, 6, grad=True),
        randn(3, 5, 6, grad=True),
    )


@pytest.mark.parametrize("height", [50, 60, 100, 400])
def test_the_simple_loss_is_exact_where_its_product_underflows(height):
    lm, am = ((randn(*shape) * 8).round() / 8 for shape in ((3, 4, 6), (3, 5, 6)))
    lm[:, ::2, 4] += height
    am[:, 1:, 5] += height
    assert_agree(
        lambda lm, am: k2.rnnt_loss_simple(lm, am, SYMBOLS, 0, BOUNDARY, reduction="none"),
        lambda lm, am: by_every_path((am[:, :, None] + lm[:, None]).log_softmax(3), "regular"),
        lm.requires_grad_(),
        am.requires_grad_(),
    )


@each_type
@pytest.mark.parametrize("hat", [False, True])
def test_the_pruned_loss(rnnt_type, hat):
    def exact(logits):
        rows = logits.log_softmax(3)
        if hat:
            blank = logits[..., :1].sigmoid()
            rows = torch.cat([blank, (1 - blank) * logits[..., 1:].softmax(3)], 3).log()
        full = rows.new_full((3, 5, 4, 6), -math.inf)
        return by_every_path(
            full.scatter(2, ranges[..., None].expand_as(rows), rows), rnnt_type, 0.25
        )

    # A constrained label needs the cell above it too.
    ranges = torch.cat([RANGES, RANGES[..., 1:] + 1], 2) - (RANGES[..., :1] > 1).long()
    assert_agree(
        lambda x: k2.rnnt_loss_pruned(
            x, SYMBOLS, ranges, 0, BOUNDARY, rnnt_type, 0.25, "none", hat
        ),
        exact,
        randn(3, 5, 3, 6, grad=True),
    )


def test_a_band_without_a_path_costs_infinity_and_padding_is_not_read():
    logits = randn(3, 5, 2, 6)
    logits[1, 4] = logits[2, 2:] = logits[2, :, 1] = math.nan
    ranges = torch.cat([RANGES[2:], RANGES[1:]])
    costs = k2.rnnt_loss_pruned(
        logits.requires_grad_(), SYMBOLS, ranges, 0, BOUNDARY, reduction="none"
    )
    costs.sum().backward()
    assert costs.isfinite().tolist() == [False, True, True]
    assert costs[0] == math.inf
    assert logits.grad.isfinite().all()
    assert not logits.grad[0].any()

    lm, am = randn(3, 4, 6), randn(3, 5, 6)
    lm[1, 3] = am[2, 2:] = math.nan
    k2.rnnt_loss_smoothed(
        lm.requires_grad_(), am.requires_grad_(), SYMBOLS, 0, 0.25, 0, BOUNDARY
    ).backward()
    assert torch.cat([lm.grad, am.grad], 1).isfinite().all()


def test_the_simple_loss_takes_masks_and_keeps_nan_in_its_utterance():
    lm, am = randn(3, 4, 6), randn(3, 5, 6)
    am[0, 1, 3:] = lm[0, 1, :3] = am[2, 1] = -math.inf  # A cell with no class, and a whole frame.
    am[1, 0, 0] = math.nan
    inputs, shared = (lm.requires_grad_(), am.requires_grad_()), (SYMBOLS, 0, BOUNDARY)
    results = []
    for costs in (
        k2.rnnt_loss_simple(*inputs, *shared, reduction="none"),
        k2.rnnt_loss(am[:, :, None] + lm[:, None], *shared, reduction="none"),
    ):
        assert (costs[0].isfinite(), costs[1].isnan(), costs[2]) == (True, True, math.inf)
        results.append((costs[0], torch.autograd.grad(costs[0], inputs)))
    torch.testing.assert_close(*results)


def check_case(case, loss, *leaves):
    torch.testing.assert_close(loss, torch.tensor(case["loss"]))
    expected = [torch.tensor(case["gradient"][name]) for name, _ in leaves]
    torch.testing.assert_close([*torch.autograd.grad(loss.sum(), [x for _, x in leaves])], expected)


def inputs_of(case):
    given = {k: torch.tensor(v) if isinstance(v, list) else v for k, v in case["inputs"].items()}
    ends = torch.stack([given.pop("U"), given.pop("T")], 1)
    given |= {"symbols": given.pop("targets"), "termination_symbol": given.pop("blank")}
    leaves = [(name, given[name].requires_grad_()) for name in case["gradient"]]
    return given | {"boundary": torch.cat([0 * ends, ends], 1), "reduction": "none"}, leaves


@needs_data
def test_k2s_answers():
    for case in known_answers("simple_loss"):
        given, leaves = inputs_of(case)
        function = k2.rnnt_loss_smoothed if "lm_only_scale" in given else k2.rnnt_loss_simple
        loss, posteriors = function(**given, return_grad=True)
        check_case(case, loss, *leaves)
        if "label_posterior" in case:
            expected = (torch.tensor(case[f"{each}_posterior"]) for each in ("label", "blank"))
            torch.testing.assert_close(posteriors, tuple(expected))
            ranges = k2.get_rnnt_prune_ranges(*posteriors, given["boundary"], 3)
            assert (ranges.dtype, ranges.tolist()) == (torch.int64, case["ranges_of_width_3"])
    for case in known_answers("pruned_loss"):
        given, leaves = inputs_of(case)
        check_case(case, k2.rnnt_loss_pruned(use_hat_loss=given.pop("hat"), **given), *leaves)


def pruned_step(lm, am, symbols, boundary, s_range=3, rnnt_type="regular"):
    """With the simple loss's own joiner. Returns that loss, and the pruned one."""
    shared = {"boundary": boundary, "rnnt_type": rnnt_type, "reduction": "none"}
    simple, posteriors = k2.rnnt_loss_simple(lm, am, symbols, 0, return_grad=True, **shared)
    ranges = k2.get_rnnt_prune_ranges(*posteriors, boundary, s_range)
    logits = torch.add(*k2.do_rnnt_pruning(am, lm, ranges))
    return simple, k2.rnnt_loss_pruned(logits, symbols, ranges, 0, **shared)


@each_type
@pytest.mark.parametrize("s_range", [2, 5, 99])
def test_a_band_keeps_a_path_and_only_removes_others(rnnt_type, s_range):
    boundary = torch.tensor([[0, 0, 12, 40], [0, 0, 5, 6], [0, 0, 0, 1], [0, 0, 1, 33]])
    symbols = torch.arange(48).view(4, 12) % 7 + 1
    simple, pruned = pruned_step(
        3 * randn(4, 13, 8), 3 * randn(4, 40, 8), symbols, boundary, s_range, rnnt_type
    )
    assert pruned.isfinite().all()
    assert (pruned > simple - 1e-4).all()
    assert torch.allclose(pruned, simple) == (s_range == 99)


def test_a_band_grows_for_many_labels_to_a_frame():
    inputs = randn(1, 10, 4), randn(1, 2, 4), torch.ones(1, 9, dtype=torch.int64)
    with pytest.warns(UserWarning, match="s_range grows from 3 to 6"):
        assert pruned_step(*inputs, torch.tensor([[0, 0, 9, 2]]))[1].isfinite()


def summed_step(lm, am):
    return sum(pruned_step(lm.tanh(), am.tanh(), SYMBOLS, BOUNDARY)).sum()


@pytest.mark.filterwarnings("ignore::DeprecationWarning:torch")
@pytest.mark.parametrize("way", ["compile", "autocast", "func"])
def test_a_step_is_the_same_under(way):
    inputs = randn(3, 4, 6, grad=True), randn(3, 5, 6, grad=True)
    expected = torch.autograd.grad(summed_step(*inputs), inputs)
    step = torch.compile(summed_step, backend="aot_eager") if way == "compile" else summed_step
    with torch.autocast("cpu") if way == "autocast" else nullcontext():
        if way == "func":
            actual = torch.func.grad(step, (0, 1))(*inputs)
        else:
            actual = torch.autograd.grad(step(*inputs), inputs)
    torch.testing.assert_close(actual, expected)


@pytest.mark.skipif(torch.__version__ < "2.11", reason="it cannot make a stand-in device")
def test_a_step_runs_on_a_device_without_float64(request):
    printed = run_python(f"""
        import sys, warnings, torch
        sys.path[:0] = {[str(each) for each in request.path.parents[:2]]}
        from stand_in_device import StandIn
        from test_k2 import BOUNDARY, RANGES, SYMBOLS, k2, pruned_step, randn
        warnings.filterwarnings("ignore", "backend ascend")
        results = []
        with StandIn():
            for device in ("cpu", "npu"):
                lm, am = randn(3, 4, 6), randn(3, 5, 6)
                lm[:, 0, 4] = am[:, 1, 5] = 100
                lm, am = leaves = [each.to(device).requires_grad_() for each in (lm, am)]
                symbols, boundary, ranges = (x.to(device) for x in (SYMBOLS, BOUNDARY, RANGES))
                loss = sum(pruned_step(lm, am, symbols, boundary)).sum()
                options = boundary, "constrained", 0.1
                loss += k2.rnnt_loss_smoothed(lm, am, symbols, 0, 0.1, 0.1, *options)
                band = torch.add(*k2.do_rnnt_pruning(am, lm, ranges))
                loss += k2.rnnt_loss_pruned(band, symbols, ranges, 0, boundary, use_hat_loss=True)
                gradients = torch.autograd.grad(loss, leaves)
                results.append([each.detach().cpu() for each in (loss, *gradients)])
        torch.testing.assert_close(*results)
        print(loss.device.type)
    """)
    assert printed == "npu"


@pytest.mark.parametrize(
    ("change", "pattern"),
    [
        ({"logits": randn(3, 5, 2, 6).double()}, "logits has dtype torch.float64"),
        ({"logits": randn(3, 5, 2, 6).numpy()}, "logits is of type ndarray"),
        (
            {"logits": randn(3, 5, 6)},
            r"logits has shape \[3, 5, 6\]; it must be \[B, T, s_range, V\]",
        ),
        ({"symbols": SYMBOLS[:2]}, r"symbols has shape \[2, 3\]; it must be \[B = 3, U\]"),
        ({"symbols": SYMBOLS * 2}, r"symbols\[0, 1\] is 6; it must be within \[0, 6\)"),
        ({"termination_symbol": -1}, "termination_symbol is -1"),
        ({"termination_symbol": 5, "use_hat_loss": True}, "use_hat_loss needs termination_symbol"),
        ({"boundary": BOUNDARY + 1}, r"boundary\[0\] is \[1, 1, 4, 6\]; it must start with 0, 0"),
        ({"boundary": BOUNDARY * 2}, "from 0 to 3 labels, and from 1 to 5 frames"),
        ({"boundary": BOUNDARY.float()}, "boundary has dtype torch.float32"),
        (
            {"ranges": RANGES + 1},
            r"ranges\[0, 4\] is \[3, 4\]; .* consecutive positions from 0 to 3",
        ),
        ({"ranges": RANGES - 1}, r"ranges\[0, 0\] is \[-1, 0\]"),
        ({"ranges": RANGES.flip(2)}, r"ranges\[0, 0\] is \[1, 0\]"),
        ({"ranges": RANGES[:, :4]}, r"it must be \[B = 3, T = 5, s_range = 2\]"),
        ({"rnnt_type": "pruned"}, "rnnt_type should be one of regular, modified, constrained"),
        ({"reduction": None}, "reduction should be one of"),
        ({"delay_penalty": math.nan}, "delay_penalty is nan"),
    ],
)
def test_refusals_of_a_loss(change, pattern):
    arguments = {"logits": randn(3, 5, 2, 6), "symbols": SYMBOLS, "ranges": RANGES}
    arguments |= {"termination_symbol": 0, "boundary": BOUNDARY}
    with pytest.raises(wt.ArgumentError, match=f"^rnnt_loss_pruned: .*{pattern}"):
        k2.rnnt_loss_pruned(**arguments | change)


@pytest.mark.parametrize(
    ("name", "arguments", "pattern"),
    [
        ("rnnt_loss_simple", (randn(3, 5, 6), randn(3, 4, 6), SYMBOLS.abs(), 0), "positions = 4"),
        ("rnnt_loss", (randn(3, 5, 3, 6), SYMBOLS.abs(), 0), "positions = 4"),
        ("get_rnnt_prune_ranges", (randn(3, 3, 6), randn(3, 4, 5), BOUNDARY, 0), "s_range is 0"),
        ("get_rnnt_prune_ranges", (randn(3, 3, 7), randn(3, 4, 5), BOUNDARY, 2), "has 7 frames"),
        ("do_rnnt_pruning", (randn(3, 5, 6), randn(3, 3, 6), RANGES), "positions from 0 to 2"),
    ],
)
def test_other_refusals(name, arguments, pattern):
    with pytest.raises(wt.ArgumentError, match=f"^{name}: .*{pattern}"):
        getattr(k2, name)(*arguments)
