"""The sweep alone, for those who build a transducer of their own."""

from collections.abc import Sequence

from wavetile._arguments import flattened_pairs
from wavetile._declarations import LatticeInputs, LatticeOptions
from wavetile._frameworks import Array, Indices, framework_of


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
        steps: A pairs `(frames, labels)`. From a cell (t, u) with t < T_b, arc a leads to
            (t + frames, u + labels). `labels` is 0 or 1. RNN-T's are `[(1, 0), (0, 1)]`.

    Raises:
        ArgumentError: An argument is not as above, or a length is out of range.
    """
    calls = framework_of("lattice_loss", "scores", scores)
    options = LatticeOptions(flattened_pairs("lattice_loss", "steps", steps), reduction, backend)
    loss: Array = calls.lattice_loss(LatticeInputs(scores, logit_lengths, target_lengths), options)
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
    calls = framework_of("lattice_loss", "scores", scores)
    options = LatticeOptions(flattened_pairs("lattice_loss", "steps", steps), reduction, backend)
    return calls.lattice_loss_and_grad(
        LatticeInputs(scores, logit_lengths, target_lengths), options
    )
