"""Choosing a band of the lattice, and the joiner's inputs for it."""

import warnings

import torch
from torch import Tensor
from torch.nn.functional import pad

from wavetile._arguments import integer
from wavetile._torch.private import unwrapped
from wavetile._uncompiled import uncompiled
from wavetile.compat.k2._checks import FLOATS, Checker


def _least_from_here_on(values: Tensor) -> Tensor:
    return values.flip(1).cummin(1).values.flip(1)


@uncompiled
def get_rnnt_prune_ranges(
    px_grad: Tensor, py_grad: Tensor, boundary: Tensor, s_range: int
) -> Tensor:
    """Return [B, T, s_range] consecutive positions for each frame, where most of the paths go.

    `px_grad` and `py_grad` are the posteriors that `rnnt_loss_simple` and `rnnt_loss_smoothed`
    return. Read the width from the result: it is at most U + 1, and it grows, with a warning, if a
    "regular" utterance has too many labels to a frame for a path to fit.
    """
    check = Checker("get_rnnt_prune_ranges")
    size, positions, frames = check.tensor(
        "py_grad", py_grad, FLOATS, B=None, positions=None, T=None
    )
    *_, label_frames = check.tensor("px_grad", px_grad, FLOATS, B=size, U=positions - 1, T=None)
    if label_frames not in (frames, frames + 1):
        check.fail(
            f"px_grad has {label_frames} frames; it must have py_grad's {frames}, or one more"
        )
    check.same_device("px_grad", px_grad, "py_grad", py_grad)
    is_regular = label_frames > frames
    lengths, labels = check.lengths(boundary, size, frames, positions - 1)
    width = integer(check.operator, "s_range", s_range)
    if width < 1:
        check.fail(f"s_range is {width}; it must be at least 1")
    rises = unwrapped((labels - 1).clamp(min=0) // lengths)
    needed = int(rises.max()) + 2 if is_regular and size else 0
    if width < min(needed, positions):
        warnings.warn(f"s_range grows from {width} to {needed}, so that a path fits", stacklevel=1)
    width = min(max(width, needed), positions)

    # A window is worth the paths that leave the frame within it, less those that came from below.
    leaving = py_grad.unfold(1, width, 1).sum(3)
    from_below = pad(px_grad[:, : positions - width, :frames], (0, 0, 1, 0))
    # The rest is a few integers a frame, and not every device has cummin.
    starts = (leaving - from_below).argmax(1).cpu()
    t = torch.arange(frames, device="cpu")
    last_starts = (labels + 1 - width).clamp(min=0)
    starts = torch.where(t < lengths[:, None] - 1, starts, last_starts[:, None])
    # Starts never fall, and from 0 they rise no faster than a path can.
    fastest = t * (width - 1 if is_regular else 1)
    starts = fastest - _least_from_here_on(fastest - _least_from_here_on(starts)).clamp(min=0)
    return (starts[:, :, None] + torch.arange(width, device="cpu")).to(py_grad.device)


@uncompiled
def do_rnnt_pruning(am: Tensor, lm: Tensor, ranges: Tensor) -> tuple[Tensor, Tensor]:
    """Return the joiner's two inputs for each cell of the band, both [B, T, s_range, D].

    `am` is the encoder's output, [B, T, D], and `lm` the predictor's, [B, U+1, D]. The first result
    is a view of `am`.
    """
    check = Checker("do_rnnt_pruning")
    size, frames, _ = check.tensor("am", am, None, B=None, T=None, D=None)
    _, positions, _ = check.tensor("lm", lm, None, B=size, positions=None, D=None)
    check.ranges(ranges, size, frames, None, positions - 1)
    rows = ranges.to(lm.device) + positions * torch.arange(size, device=lm.device)[:, None, None]
    pruned_lm = lm.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, ranges.shape)
    return am[:, :, None].expand(-1, -1, ranges.size(2), -1), pruned_lm
