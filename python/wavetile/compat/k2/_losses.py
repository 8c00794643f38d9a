"""k2's four losses. Each finds its arcs' log-probabilities, and `lattice_loss` sums the paths."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

import wavetile
from wavetile._arguments import flag, integer
from wavetile._declarations import LatticeInputs, LatticeOptions
from wavetile._torch.lattice_ops import LATTICE_FORWARD
from wavetile._torch.private import unwrapped
from wavetile._uncompiled import uncompiled
from wavetile.compat.k2 import _log_probs
from wavetile.compat.k2._checks import FLOATS, INDICES, Checker


class _Shared(NamedTuple):
    """The arguments that every loss takes, unchecked."""

    symbols: Tensor
    termination_symbol: int
    boundary: Tensor | None
    rnnt_type: str
    delay_penalty: float
    reduction: str


class _Lattices:
    """What the losses share: the transcripts, the options and the forward-backward pass."""

    def __init__(self, check: Checker, model_out: Tensor, shared: _Shared) -> None:
        """`model_out` is [B, T, ..., V]."""
        symbols, termination_symbol, boundary, rnnt_type, delay_penalty, reduction = shared
        size, frames, classes = len(model_out), model_out.size(1), model_out.size(-1)
        _, width = check.tensor("symbols", symbols, INDICES, B=size, U=None)
        self.blank = integer(check.operator, "termination_symbol", termination_symbol)
        if not 0 <= self.blank < classes:
            check.fail(f"termination_symbol is {self.blank}; it must be within [0, {classes})")
        check.word("rnnt_type", rnnt_type, "regular", "modified", "constrained")
        check.word("reduction", reduction, "none", "sum", "mean")
        self._type, self._reduction = rnnt_type, reduction
        self._delay_penalty = check.finite("delay_penalty", delay_penalty)
        self.frames, self.labels = check.lengths(boundary, size, frames, width)

        positions = torch.arange(width + 1, device="cpu")
        given = pad(symbols.cpu().long(), (0, 1))
        labels = given.masked_fill(positions >= self.labels[:, None], self.blank)
        is_bad = (labels < 0) | (labels >= classes)
        check.none_of("symbols", labels, is_bad, f"it must be within [0, {classes})")
        self._symbols, self._device = labels, model_out.device

    @cached_property
    def classes(self) -> Tensor:
        """[B, U+1, 2]: each position's label, or the blank if it has none, and the blank."""
        blanks = torch.full_like(self._symbols, self.blank)
        return torch.stack([self._symbols, blanks], 2).to(self._device)

    def loss(self, arcs: Tensor, return_grad: bool = False) -> Any:
        """`arcs` is [B, T, U+1, 2], in the order of `classes`."""
        label, blank = arcs.unbind(3)
        if self._type == "constrained":
            label = label + pad(blank[:, :, 1:], (0, 1))
        if self._delay_penalty > 0:
            earliness = (self.frames[:, None] - 1) / 2 - torch.arange(arcs.size(1), device="cpu")
            label = label + (self._delay_penalty * earliness).to(arcs)[:, :, None]
        is_regular = self._type == "regular"
        costs, gradient = LATTICE_FORWARD.call(
            LatticeInputs(torch.stack([blank, label], 3), self.frames, self.labels),
            LatticeOptions(steps=[1, 0, 0 if is_regular else 1, 1], reduction="none", backend=None),
        )
        loss = costs if self._reduction == "none" else getattr(costs, self._reduction)()
        if not return_grad:
            return loss
        of_blanks, of_labels = (0 - gradient).permute(3, 0, 2, 1)
        return loss, (
            pad(of_labels[:, :-1], (0, int(is_regular))).contiguous(),
            of_blanks.contiguous(),
        )


def _well_defined_rows(rows: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
    """In float32, with zeros for padding, NaN and +inf, which a product would carry into gradients
    that should be 0. Also, for each utterance, NaN if its own rows had one of those, or else 0."""
    rows = rows.float()
    is_padding = torch.arange(rows.size(1), device="cpu") >= counts[:, None]
    if unwrapped(is_padding).any():
        rows = rows.masked_fill(is_padding[:, :, None].to(rows.device), 0)
    is_well_defined = rows.detach().amax((1, 2)) < math.inf
    nan_or_zero = torch.zeros_like(is_well_defined, dtype=torch.float32).masked_fill_(
        ~is_well_defined, math.nan
    )
    if not unwrapped(is_well_defined).all():
        rows = rows.nan_to_num(0, 0, -math.inf)
    return rows, nan_or_zero


def _smoothed_loss(
    check: Checker,
    lm: Tensor,
    am: Tensor,
    shared: _Shared,
    scales: tuple[float, float],
    return_grad: bool,
) -> Any:
    size, _, classes = check.tensor("am", am, FLOATS, B=None, T=None, V=None)
    lattices = _Lattices(check, am, shared)
    check.tensor("lm", lm, FLOATS, B=size, positions=shared.symbols.size(1) + 1, V=classes)
    check.same_device("lm", lm, "am", am)
    lm_only, am_only = map(check.finite, ("lm_only_scale", "am_only_scale"), scales)
    real_am, am_nan = _well_defined_rows(am, lattices.frames)
    real_lm, lm_nan = _well_defined_rows(lm, lattices.labels + 1)

    # A part with a scale of 0 is left out, since it may be -inf.
    arcs = (am_nan + lm_nan).view(size, 1, 1, 1).expand(size, am.size(1), lm.size(1), 2)
    if joint := 1 - lm_only - am_only:
        arcs = arcs + joint * _log_probs.of_sums(real_am, real_lm, lattices.classes)
    if lm_only:
        arcs = arcs + lm_only * _log_probs.of_positions(real_lm.log_softmax(2), lattices.classes)
    if am_only:
        # k2 averages over the padding too. The floor keeps a masked class's gradient from NaN.
        log_probs = lm.float().log_softmax(2).clamp(min=_log_probs.LOWEST)
        log_prior = log_probs.logsumexp((0, 1))
        arcs = arcs + am_only * _log_probs.of_frames(
            (real_am + log_prior).log_softmax(2), lattices.classes
        )
    return lattices.loss(arcs, flag(check.operator, "return_grad", return_grad))


@uncompiled
def rnnt_loss_simple(
    lm: Tensor,
    am: Tensor,
    symbols: Tensor,
    termination_symbol: int,
    boundary: Tensor | None = None,
    rnnt_type: str = "regular",
    delay_penalty: float = 0.0,
    reduction: str = "mean",
    return_grad: bool = False,
) -> Any:
    """Return the loss of the logits `am[b, t] + lm[b, u]`, without making them.

    Args:
        lm: [B, U+1, V]. The other arguments are those of `rnnt_loss`.
        am: [B, T, V].
        return_grad: Return `(loss, (px_grad, py_grad))`, for `get_rnnt_prune_ranges`. These are the
            posteriors of the labels' arcs, [B, U, T+1] for "regular" and otherwise [B, U, T]; and
            of the blanks', [B, U+1, T].
    """
    shared = _Shared(symbols, termination_symbol, boundary, rnnt_type, delay_penalty, reduction)
    return _smoothed_loss(Checker("rnnt_loss_simple"), lm, am, shared, (0, 0), return_grad)


@uncompiled
def rnnt_loss_smoothed(
    lm: Tensor,
    am: Tensor,
    symbols: Tensor,
    termination_symbol: int,
    lm_only_scale: float = 0.1,
    am_only_scale: float = 0.1,
    boundary: Tensor | None = None,
    rnnt_type: str = "regular",
    delay_penalty: float = 0.0,
    reduction: str = "mean",
    return_grad: bool = False,
) -> Any:
    """Return `rnnt_loss_simple`, with each arc's score mixed with those of `lm` and `am` alone.

    `am` alone is weighed by the mean softmax of every row of `lm`. So with `am_only_scale` above 0,
    an utterance's loss depends on the rest of the batch and on its padding.
    """
    shared = _Shared(symbols, termination_symbol, boundary, rnnt_type, delay_penalty, reduction)
    scales = lm_only_scale, am_only_scale
    return _smoothed_loss(Checker("rnnt_loss_smoothed"), lm, am, shared, scales, return_grad)


@uncompiled
def rnnt_loss(
    logits: Tensor,
    symbols: Tensor,
    termination_symbol: int,
    boundary: Tensor | None = None,
    rnnt_type: str = "regular",
    delay_penalty: float = 0.0,
    reduction: str = "mean",
) -> Tensor:
    """Return the transducer loss in float32. An utterance with no path costs +inf.

    Args:
        logits: [B, T, U+1, V] in float32, float16 or bfloat16.
        symbols: [B, U] labels.
        termination_symbol: The blank's class.
        boundary: [B, 4]: 0, 0, U_b and T_b. By default there is no padding.
        rnnt_type: With "regular" a label takes no frame. With "modified" it takes one, and may end
            a path. "constrained" is that, and a label also pays for the blank that follows it.
        delay_penalty: When positive, adds `delay_penalty * ((T_b - 1) / 2 - t)` to the label arcs.
        reduction: "mean" (over B), "sum", or "none" for one cost each.
    """
    check = Checker("rnnt_loss")
    check.tensor("logits", logits, FLOATS, B=None, T=None, positions=None, V=None)
    shared = _Shared(symbols, termination_symbol, boundary, rnnt_type, delay_penalty, reduction)
    lattices = _Lattices(check, logits, shared)
    check.tensor("logits", logits, FLOATS, B=None, T=None, positions=symbols.size(1) + 1, V=None)
    loss: Tensor
    if rnnt_type == "regular":
        transcripts = symbols.cpu(), lattices.frames, lattices.labels
        loss = wavetile.rnnt_loss(
            logits, *transcripts, lattices.blank, reduction=reduction, delay_penalty=delay_penalty
        )
    else:
        classes = lattices.classes[:, None].expand(-1, logits.size(1), -1, -1)
        loss = lattices.loss(_log_probs.of_rows(logits, classes))
    return loss


@uncompiled
def rnnt_loss_pruned(
    logits: Tensor,
    symbols: Tensor,
    ranges: Tensor,
    termination_symbol: int,
    boundary: Tensor | None = None,
    rnnt_type: str = "regular",
    delay_penalty: float = 0.0,
    reduction: str = "mean",
    use_hat_loss: bool = False,
) -> Tensor:
    """Return the loss of the paths that stay within a band of the lattice.

    Args:
        logits: [B, T, s_range, V]: the joiner's, on what `do_rnnt_pruning` returns.
        ranges: [B, T, s_range], from `get_rnnt_prune_ranges`.
        use_hat_loss: The blank, which must be class 0, has the probability `sigmoid(logit)`, and
            the other classes share the rest. The other arguments are those of `rnnt_loss`.
    """
    check = Checker("rnnt_loss_pruned")
    size, frames, width, _ = check.tensor(
        "logits", logits, FLOATS, B=None, T=None, s_range=None, V=None
    )
    shared = _Shared(symbols, termination_symbol, boundary, rnnt_type, delay_penalty, reduction)
    lattices = _Lattices(check, logits, shared)
    check.ranges(ranges, size, frames, width, symbols.size(1))
    is_hat = flag(check.operator, "use_hat_loss", use_hat_loss)
    if is_hat and (lattices.blank != 0 or logits.size(3) < 2):
        check.fail("use_hat_loss needs termination_symbol to be 0, and a class beside it")
    band = ranges.to(logits.device).long()[..., None].expand(-1, -1, -1, 2)
    classes = lattices.classes[:, None].expand(-1, frames, -1, -1)
    kept = (_log_probs.of_hat_rows if is_hat else _log_probs.of_rows)(
        logits, classes.gather(2, band)
    )
    loss: Tensor = lattices.loss(kept.new_full(classes.shape, -math.inf).scatter(2, band, kept))
    return loss
