"""Transformers' ParakeetForRNNT and ParakeetForTDT."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from wavetile._lazy_logits import LazyLogits, refuse
from wavetile._native import ArgumentError
from wavetile._patch.fused import fused_loss, lazy, replaced
from wavetile._patch.toolkit import Toolkit, origin_of, refuse_loss
from wavetile._uncompiled import uncompiled

_REDUCTIONS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "mean_volume": lambda costs, labels: costs.sum() / labels.sum(),
    "mean_batch": lambda costs, _: costs.mean(),
    "mean": lambda costs, labels: (costs / labels).mean(),
    "sum": lambda costs, _: costs.sum(),
    "none": lambda costs, _: costs,
}


def _rnnt_loss(
    logits: Any,
    labels: Tensor,
    logit_lengths: Tensor,
    label_lengths: Tensor,
    blank_token_id: int,
    reduction: str,
    **options: Any,
) -> Tensor:
    if reduction not in _REDUCTIONS:
        choices = ", ".join(map(repr, _REDUCTIONS))
        raise ArgumentError(f"patch: reduction should be one of {choices}; it is {reduction!r}")
    transcripts = (each.to(logits.device) for each in (labels, logit_lengths, label_lengths))
    labels, logit_lengths, label_lengths = transcripts
    costs = fused_loss(logits, labels, logit_lengths, label_lengths, blank_token_id, **options)
    return _REDUCTIONS[reduction](costs, label_lengths)


def _tdt_loss(
    token_logits: Any,
    duration_logits: Any,
    labels: Tensor,
    logit_lengths: Tensor,
    label_lengths: Tensor,
    blank_token_id: int,
    durations: Sequence[int],
    sigma: float,
    reduction: str,
) -> Tensor:
    logits = torch.cat([token_logits, duration_logits], -1)
    lengths = logit_lengths, label_lengths
    return _rnnt_loss(
        logits, labels, *lengths, blank_token_id, reduction, durations=durations, sigma=sigma
    )


# Each has the parameters of the stock function, whose defaults it is given.
_FUSED: dict[tuple[str, str], Callable[..., Tensor]] = {
    ("transformers", "ParakeetForRNNTLoss"): _rnnt_loss,
    ("transformers", "ParakeetForTDTLoss"): _tdt_loss,
}


def _without_partial(function: Callable[..., Any]) -> Callable[..., Any]:
    """A partial only changes the defaults, which its signature shows."""
    return function.func if isinstance(function, partial) else function


def _named_parameters(signature: inspect.Signature) -> set[str]:
    return {each.name for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD}


@uncompiled
def _loss_in_place_of(stock: Callable[..., Tensor], /, *args: Any, **kwargs: Any) -> Tensor:
    given = inspect.signature(stock).bind(*args, **kwargs)
    given.apply_defaults()
    return _FUSED[origin_of(_without_partial(stock))](
        **{x: given.arguments[x] for x in _named_parameters(given.signature)}
    )


def _without_logits(output: Any) -> Any:
    """Transformers returns a ModelOutput or a tuple, and a subclass may return a dictionary."""
    if isinstance(output, LazyLogits):
        return None
    if isinstance(output, dict):
        return type(output)(**{name: _without_logits(each) for name, each in output.items()})
    if type(output) in (tuple, list):
        return type(output)(map(_without_logits, output))
    return output


class Parakeet(Toolkit):
    model_class = "transformers", "ParakeetForRNNT"
    method_names = ("forward",)

    @property
    def joint(self) -> Any:
        return self.model.joint

    def input_widths(self) -> tuple[int, int]:
        return (self.model.config.decoder_hidden_size,) * 2

    def call_joint(self, encoder_out: Tensor, predictor_out: Tensor) -> Any:
        return self.joint(
            encoder_hidden_states=encoder_out[:, :, None],
            decoder_hidden_states=predictor_out[:, None],
        )

    def check(self) -> None:
        loss = self.model.loss_function
        fused = _FUSED.get(origin_of(_without_partial(loss)))
        if fused is None:
            refuse_loss(_without_partial(loss))
        theirs, ours = (_named_parameters(inspect.signature(each)) for each in (loss, fused))
        if changed := sorted(theirs ^ ours):
            cause = f"this version of Transformers has changed its loss's {', '.join(changed)}"
            refuse("patch", cause, "Upgrade wavetile, or leave the model unpatched")

    @uncompiled
    def computes_loss(
        self, stock: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> bool:
        """Decoding calls `forward` too, once for each step, and only by keyword."""
        names = inspect.signature(stock).parameters if args else ()
        return (dict(zip(names, args, strict=False)) | kwargs).get("labels") is not None

    def run(self, stock: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        loss = partial(_loss_in_place_of, self.model.loss_function)
        with lazy(self.joint), replaced(self.model, "_loss_function", loss):
            return _without_logits(stock(*args, **kwargs))
