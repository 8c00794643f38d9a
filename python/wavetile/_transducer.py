"""The transducer's operators. Arrays go straight to their call, and tensors to PyTorch."""

from collections.abc import Sequence
from typing import Generic, SupportsIndex

# That of Python 3.10 cannot be generic.
from typing_extensions import NamedTuple

import wavetile
from wavetile._declarations import (
    AlignOptions,
    JointAlignOptions,
    JointInputs,
    JointOptions,
    RnntInputs,
    RnntOptions,
)
from wavetile._frameworks import ARRAYS, Array, Indices, dropout_seed, is_tensor


def rnnt_loss(
    logits: Array,
    targets: Indices,
    logit_lengths: Indices,
    target_lengths: Indices,
    blank: int = -1,
    clamp: float = -1.0,
    reduction: str = "mean",
    fused_log_softmax: bool = True,
    *,
    fastemit_lambda: float = 0.0,
    delay_penalty: float = 0.0,
    one_sym_per_frame: bool = False,
    backend: str | None = None,
    durations: Sequence[int] | None = None,
    sigma: float = 0.0,
) -> Array:
    """Return the transducer loss in float32; a drop-in for `torchaudio.functional.rnnt_loss`.

    It is differentiable in PyTorch. An utterance with no path costs +inf and has a zero gradient,
    and NaN stays within its utterance. An upstream gradient of 0 gives zeros even there.

    Args:
        logits: [B, T, U+1, V] in float32, float16 or bfloat16, with any strides and any extra
            padding; or packed, [sum of T_b * (U_b + 1), V].
        targets: [B, U] labels in int32 or int64, without a start symbol.
        logit_lengths: [B]: the frames of each utterance, at least 1.
        target_lengths: [B]: the labels of each utterance.
        blank: The blank's class. A negative one counts from the end.
        clamp: When positive, clips each utterance's gradient, before the upstream one scales it.
        reduction: "mean" (over B), "sum", or "none" for one cost each.
        fused_log_softmax: False takes `logits` as log-probabilities.
        fastemit_lambda: Weighs label arcs by `1 + fastemit_lambda`, in the gradient only.
        delay_penalty: When positive, adds `delay_penalty * ((T_b - 1) / 2 - t)` to the label arcs.
        one_sym_per_frame: A label takes up its frame, so a path needs `T_b > U_b`.
        backend: "torch", or one of `info()["backends"]`. By default, `logits`'s device decides.
        durations: Makes it the loss of a token-and-duration transducer (TDT). The last classes
            score these numbers of frames, such as [0, 1, 2, 3, 4]; there may be up to 1024.
            `blank`, `clamp` and FastEmit then concern only the classes before them.
        sigma: With `durations`, is taken off every token's log-probability.

    Raises:
        ArgumentError: An argument is not as above, or a label or a length is out of range. Where
            that value is on a GPU, its utterance gets NaN instead.
    """
    on_tensors = is_tensor("rnnt_loss", "logits", logits)
    inputs = RnntInputs(logits, targets, logit_lengths, target_lengths)
    options = RnntOptions(
        blank=blank,
        clamp=clamp,
        reduction=reduction,
        fused_log_softmax=fused_log_softmax,
        fastemit_lambda=fastemit_lambda,
        delay_penalty=delay_penalty,
        one_sym_per_frame=one_sym_per_frame,
        backend=backend,
        durations=durations,
        sigma=sigma,
    )
    call = wavetile._torch.transducer_ops.RNNT_LOSS.call if on_tensors else ARRAYS.rnnt_loss
    loss: Array = call(inputs, options)
    return loss


# TorchScript compiles the function that this hook returns.
rnnt_loss.__prepare_scriptable__ = lambda: wavetile.nn._scriptable_rnnt_loss  # type: ignore[attr-defined]


def rnnt_loss_and_grad(
    logits: Array,
    targets: Indices,
    logit_lengths: Indices,
    target_lengths: Indices,
    blank: int = -1,
    clamp: float = -1.0,
    reduction: str = "mean",
    fused_log_softmax: bool = True,
    *,
    fastemit_lambda: float = 0.0,
    delay_penalty: float = 0.0,
    one_sym_per_frame: bool = False,
    backend: str | None = None,
    out: Array | None = None,
    durations: Sequence[int] | None = None,
    sigma: float = 0.0,
) -> tuple[Array, Array]:
    """Return `rnnt_loss` and its gradient with respect to `logits`, without autograd.

    With `reduction="none"` it is the gradient of the sum. It has the shape and type of `logits`,
    and goes into `out` if that is given. `out` may be `logits`, which halves the memory.
    """
    on_tensors = is_tensor("rnnt_loss", "logits", logits)
    inputs = RnntInputs(logits, targets, logit_lengths, target_lengths)
    options = RnntOptions(
        blank=blank,
        clamp=clamp,
        reduction=reduction,
        fused_log_softmax=fused_log_softmax,
        fastemit_lambda=fastemit_lambda,
        delay_penalty=delay_penalty,
        one_sym_per_frame=one_sym_per_frame,
        backend=backend,
        durations=durations,
        sigma=sigma,
    )
    if on_tensors:
        return wavetile._torch.transducer_ops.rnnt_loss_and_grad(inputs, out, options)
    if out is None:
        return ARRAYS.rnnt_loss_and_grad(inputs, options)
    return ARRAYS.rnnt_loss_and_grad_out(inputs, out, options), out


def rnnt_align(
    logits: Array,
    targets: Indices,
    logit_lengths: Indices,
    target_lengths: Indices,
    blank: int = -1,
    fused_log_softmax: bool = True,
    *,
    one_sym_per_frame: bool = False,
    backend: str | None = None,
    durations: Sequence[int] | None = None,
    sigma: float = 0.0,
) -> tuple[Array, Array]:
    """Return the frame at which the best path emits each label, and that emission's posterior.

    The arguments are those of `rnnt_loss`. The frames are int32 and the posteriors float32, both
    shaped as `targets`. A posterior is the probability, over all the transcript's paths, that the
    label is emitted at that frame. Padding, and an utterance with no path, get -1 and 0; the
    labels of an utterance with NaN get -1 and NaN. There is no gradient.
    """
    on_tensors = is_tensor("rnnt_align", "logits", logits)
    inputs = RnntInputs(logits, targets, logit_lengths, target_lengths)
    options = AlignOptions(
        blank=blank,
        fused_log_softmax=fused_log_softmax,
        one_sym_per_frame=one_sym_per_frame,
        backend=backend,
        durations=durations,
        sigma=sigma,
    )
    call = wavetile._torch.transducer_ops.RNNT_ALIGN.call if on_tensors else ARRAYS.rnnt_align
    alignment: tuple[Array, Array] = call(inputs, options)
    return alignment


def joint_rnnt_loss(
    encoder_out: Array,
    predictor_out: Array,
    weight: Array,
    bias: Array | None,
    targets: Indices,
    logit_lengths: Indices,
    target_lengths: Indices,
    blank: int = -1,
    reduction: str = "mean",
    *,
    activation: str | None = "tanh",
    skip_below: float | None = None,
    clamp: float = -1.0,
    fastemit_lambda: float = 0.0,
    delay_penalty: float = 0.0,
    one_sym_per_frame: bool = False,
    backend: str | None = None,
    alpha: float = 0.01,
    dropout: float = 0.0,
    seed: SupportsIndex | None = None,
    durations: Sequence[int] | None = None,
    sigma: float = 0.0,
) -> Array:
    """Return `rnnt_loss` of a joiner's logits, without ever storing them.

    The logits are `dropout(activation(encoder_out[b, t] + predictor_out[b, u])) @ weight.T + bias`,
    in float32. In PyTorch the loss is differentiable in those four tensors, and autocast casts all
    of them but `bias`. Arguments not listed are those of `rnnt_loss`.

    Args:
        encoder_out: [B, T, D] in float32, float16 or bfloat16, with any strides and padding.
        predictor_out: [B, U+1, D], of the same type.
        weight: [V, D], of the same type, as `torch.nn.Linear` holds it.
        bias: [V] in float32 or the type of `weight`, or None; under autocast, in any float type.
        activation: "tanh", "relu", "leaky_relu", "sigmoid", "gelu" (by erf), "silu" or None.
        skip_below: By default, the lattice's cells are left out only where that is proven to
            change the loss and the logits' gradient by less than rounding to float32 might. 0
            computes every cell. A positive value gives the default's loss, and the gradients leave
            out the cells whose posterior is below it. Beware of that: a confident model's
            gradients are so small that 1e-3 has moved them by a quarter.
        alpha: The slope of "leaky_relu" below zero.
        dropout: The probability that a feature of a cell is zeroed; the rest are divided by
            `1 - dropout`. Pass 0 when evaluating.
        seed: Decides which are zeroed. By default it is drawn from PyTorch's generator, as for
            `torch.nn.Dropout`, or with arrays is a fresh one.

    Raises:
        ArgumentError: An argument is not as above, or a label or a length is out of range.
    """
    on_tensors = is_tensor("joint_rnnt_loss", "encoder_out", encoder_out)
    inputs = JointInputs(
        encoder_out, predictor_out, weight, bias, targets, logit_lengths, target_lengths
    )
    options = JointOptions(
        blank=blank,
        reduction=reduction,
        activation=activation,
        skip_below=skip_below,
        clamp=clamp,
        fastemit_lambda=fastemit_lambda,
        delay_penalty=delay_penalty,
        one_sym_per_frame=one_sym_per_frame,
        backend=backend,
        alpha=alpha,
        dropout=dropout,
        seed=dropout_seed(dropout, seed, on_tensors),
        durations=durations,
        sigma=sigma,
    )
    call = (
        wavetile._torch.transducer_ops.JOINT_RNNT_LOSS.call
        if on_tensors
        else ARRAYS.joint_rnnt_loss
    )
    loss: Array = call(inputs, options)
    return loss


def joint_rnnt_loss_and_grad(
    encoder_out: Array,
    predictor_out: Array,
    weight: Array,
    bias: Array | None,
    targets: Indices,
    logit_lengths: Indices,
    target_lengths: Indices,
    blank: int = -1,
    reduction: str = "mean",
    *,
    activation: str | None = "tanh",
    skip_below: float | None = None,
    clamp: float = -1.0,
    fastemit_lambda: float = 0.0,
    delay_penalty: float = 0.0,
    one_sym_per_frame: bool = False,
    backend: str | None = None,
    alpha: float = 0.01,
    dropout: float = 0.0,
    seed: SupportsIndex | None = None,
    durations: Sequence[int] | None = None,
    sigma: float = 0.0,
) -> tuple[Array, tuple[Array, Array, Array, Array | None]]:
    """Return `joint_rnnt_loss` and its gradients in the first four arguments, without autograd.

    With `reduction="none"` they are the gradients of the sum. Each has its argument's shape and
    type; that of an absent `bias` is None.
    """
    on_tensors = is_tensor("joint_rnnt_loss", "encoder_out", encoder_out)
    inputs = JointInputs(
        encoder_out, predictor_out, weight, bias, targets, logit_lengths, target_lengths
    )
    options = JointOptions(
        blank=blank,
        reduction=reduction,
        activation=activation,
        skip_below=skip_below,
        clamp=clamp,
        fastemit_lambda=fastemit_lambda,
        delay_penalty=delay_penalty,
        one_sym_per_frame=one_sym_per_frame,
        backend=backend,
        alpha=alpha,
        dropout=dropout,
        seed=dropout_seed(dropout, seed, on_tensors),
        durations=durations,
        sigma=sigma,
    )
    if on_tensors:
        loss, *found = wavetile._torch.transducer_ops.joint_rnnt_loss_and_grad(inputs, options)
    else:
        loss, *found = ARRAYS.joint_rnnt_loss_and_grad(inputs, options)
    return loss, (found[0], found[1], found[2], None if bias is None else found[3])


class Alignment(NamedTuple, Generic[Array]):
    """Where each label lies on its transcript's most probable path.

    The first four are shaped as `targets`. Padding, and an utterance with no path, get -1 in the
    integers and 0 in the floats. The labels of an utterance with NaN get -1 and NaN.
    """

    starts: Array
    """int32: the frame in which the label is emitted."""
    ends: Array
    """int32: the frame after its last: its start plus its duration, and at least plus 1."""
    log_probs: Array
    """The token's own log-probability there, without `sigma`."""
    posteriors: Array
    """The probability, over all the transcript's paths, that it is emitted there."""
    costs: Array
    """[B]: each utterance's loss, which is +inf if it has no path."""


Alignment.__module__ = "wavetile"  # Pickles and exported programs hold this name.


def joint_rnnt_align(
    encoder_out: Array,
    predictor_out: Array,
    weight: Array,
    bias: Array | None,
    targets: Indices,
    logit_lengths: Indices,
    target_lengths: Indices,
    blank: int = -1,
    *,
    activation: str | None = "tanh",
    alpha: float = 0.01,
    one_sym_per_frame: bool = False,
    durations: Sequence[int] | None = None,
    sigma: float = 0.0,
    backend: str | None = None,
) -> Alignment[Array]:
    """Return `rnnt_align` of a joiner's logits, without ever storing them, as an `Alignment`.

    Each argument is as in `joint_rnnt_loss`. There is no gradient.
    """
    on_tensors = is_tensor("joint_rnnt_align", "encoder_out", encoder_out)
    inputs = JointInputs(
        encoder_out, predictor_out, weight, bias, targets, logit_lengths, target_lengths
    )
    options = JointAlignOptions(
        blank=blank,
        activation=activation,
        alpha=alpha,
        one_sym_per_frame=one_sym_per_frame,
        durations=durations,
        sigma=sigma,
        backend=backend,
    )
    call = (
        wavetile._torch.transducer_ops.JOINT_RNNT_ALIGN.call
        if on_tensors
        else ARRAYS.joint_rnnt_align
    )
    return Alignment(*call(inputs, options))
