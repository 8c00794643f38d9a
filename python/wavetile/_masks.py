"""The operators read an array's memory, so they would not see that NumPy has masked some of it."""

from typing import Any

import numpy as np

from wavetile._native import ArgumentError


def _read_parts(name: str, mask: Any, inputs: Any) -> list[Any]:
    """A transducer never reads its padding, so that may be masked."""
    if not hasattr(inputs, "target_lengths"):
        return [mask]
    lengths = zip(mask, inputs.logit_lengths, inputs.target_lengths, strict=True)
    if name == "logits" and mask.ndim == 4:
        return [each[:frames, : labels + 1] for each, frames, labels in lengths]
    if name == "encoder_out":
        return [each[:frames] for each, frames, _ in lengths]
    if name in ("targets", "predictor_out"):
        return [each[: labels + (name != "targets")] for each, _, labels in lengths]
    return [mask]


def refuse_mask(operator: str, name: str, array: Any, inputs: object) -> None:
    if not np.ma.is_masked(array):
        return
    try:
        parts = _read_parts(name, np.ma.getmaskarray(array), inputs)
    except (TypeError, ValueError, IndexError):  # The lengths are wrong too.
        parts = [np.True_]
    if any(each.any() for each in parts):
        raise ArgumentError(
            f"{operator}: {name} has a mask, which would be ignored; "
            f"fill the masked elements, or pass {name}.data to take them as they are"
        )
