"""The forward-backward pass alone, for those who build a transducer of their own."""

from collections.abc import Sequence

import wavetile
from wavetile._arguments import flattened_pairs
from wavetile._declarations import LatticeInputs, LatticeOptions
from wavetile._frameworks import ARRAYS, Array, Indices, is_tensor


def lattice_loss(
    scores: Array,
    steps: Sequence[Sequence[int]],
    logit_lengths: Indices,
    target_lengths: Indices,
    reduction: str = "mean",
    *,
    backend: str | None = None,
) -> Array:
    """Return minus the log of the summed weight of the paths from (0, 0) to exactly (T_b, U_b).

    It is differentiable in PyTorch. An utterance with no path costs +inf and has a zero gradient.
    Arguments not listed are those of `rnnt_loss`.

    Args:
        scores: The log-weight of each cell's A arcs, in float32: [B, T, U+1, A], or packed,
            [sum of T_b * (U_b + 1), A]. -inf removes an arc.
        steps: A pairs `(frames, labels)`, and at most 1024. From a cell (t, u) with t < T_b, arc a
            leads to (t + frames, u + labels). `labels` is 0 or 1. RNN-T's are `[(1, 0), (0, 1)]`.

    Raises:
        ArgumentError: An argument is not as above, or a length is out of range.
    """
    on_tensors = is_tensor("lattice_loss", "scores", scores)
    inputs = LatticeInputs(scores, logit_lengths, target_lengths)
    options = LatticeOptions(
        steps=flattened_pairs("lattice_loss", "steps", steps), reduction=reduction, backend=backend
    )
    call = wavetile._torch.lattice_ops.LATTICE_LOSS.call if on_tensors else ARRAYS.lattice_loss
    loss: Array = call(inputs, options)
    return loss


def lattice_loss_and_grad(
    scores: Array,
    steps: Sequence[Sequence[int]],
    logit_lengths: Indices,
    target_lengths: Indices,
    reduction: str = "mean",
    *,
    backend: str | None = None,
) -> tuple[Array, Array]:
    """Return `lattice_loss` and its gradient with respect to `scores`, without autograd.

    With `reduction="none"` it is the gradient of the sum: minus each arc's posterior.
    """
    on_tensors = is_tensor("lattice_loss", "scores", scores)
    inputs = LatticeInputs(scores, logit_lengths, target_lengths)
    options = LatticeOptions(
        steps=flattened_pairs("lattice_loss", "steps", steps), reduction=reduction, backend=backend
    )
    call = (
        wavetile._torch.lattice_ops.lattice_loss_and_grad if on_tensors else ARRAYS.lattice_forward
    )
    return call(inputs, options)
