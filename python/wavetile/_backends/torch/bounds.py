"""The few logits that bound each of a joiner's cells. transducer/bounds.h says what for."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from wavetile._backends.torch.batch import Batch, tile_slices
from wavetile._backends.torch.hidden import Hidden
from wavetile._declarations import JointInputs


class Bounds(NamedTuple):
    """The first two are laid out as RemoteJoiner's `bound` says, in remote_joiner.h."""

    logits: Tensor
    hidden_norms: Tensor
    layer: Tensor
    """The largest 2-norm of a row of the weight, and the largest bias. Either may be NaN."""
    features: int


def _measure_layer(inputs: JointInputs) -> Tensor:
    row_norm = torch.linalg.vector_norm(inputs.weight, dim=1, dtype=torch.float32).amax()
    bias = torch.zeros_like(row_norm) if inputs.bias is None else inputs.bias.amax().float()
    return torch.stack([row_norm, bias])


def _real_rows(lengths: Tensor, device: torch.device) -> tuple[Tensor, ...]:
    """The utterance and the index of each row that is not padding."""
    is_real = torch.arange(int(lengths.max()), device="cpu") < lengths[:, None]
    return is_real.nonzero().to(device).unbind(1)


def _tiles(batch: Batch, features: int) -> Iterator[tuple[int, int, int]]:
    """Each is an utterance, some of its positions, and all its frames."""
    lengths = zip(batch.frames.tolist(), batch.labels.tolist(), strict=True)
    for b, (frames, labels) in enumerate(lengths):
        for part in tile_slices(labels + 1, frames * features, batch.device, least_rows=1):
            yield b, part.stop - part.start, frames


def find_bounds(inputs: JointInputs, batch: Batch, hidden: Hidden) -> Bounds:
    """Every tensor is gathered and split once, so that a tile costs few operations."""
    frame_owners, t = _real_rows(batch.frames, batch.device)
    position_owners, u = _real_rows(batch.labels + 1, batch.device)
    durations = torch.arange(batch.tokens, batch.classes, device=batch.device).expand(len(u), -1)
    classes = torch.cat([batch.arc_classes(position_owners, u), durations], 1)
    weight = inputs.weight[classes].float()
    bias = weight.new_zeros(classes.shape) if inputs.bias is None else inputs.bias[classes].float()

    tiles = list(_tiles(batch, max(1, weight.size(2))))
    frame_counts = batch.frames.tolist()
    encoder_out = inputs.encoder_out[frame_owners, t].float().split(frame_counts)
    frame_numbers = t.split(frame_counts)
    predictor_rows = inputs.predictor_out[position_owners, u].float()
    by_position = predictor_rows[:, None], u[:, None], bias[..., None], weight
    cell_counts = [positions * frames for _, positions, frames in tiles]
    logits, norms = weight.new_empty(batch.cells, classes.size(1)), weight.new_empty(batch.cells)
    position_counts = [positions for _, positions, _ in tiles]
    for (b, positions, frames), predictor_out, own_u, own_bias, own_weight, out, norms_out in zip(
        tiles,
        *(each.split(position_counts) for each in by_position),
        logits.split(cell_counts),
        norms.split(cell_counts),
        strict=True,
    ):
        values = hidden.activate_(
            encoder_out[b] + predictor_out, hidden.dropout_mask(b, frame_numbers[b], own_u)
        )
        torch.baddbmm(own_bias, own_weight, values.mT, out=out.view(positions, -1, frames))
        torch.linalg.vector_norm(values, dim=2, out=norms_out.view(positions, frames))
    return Bounds(logits, norms, _measure_layer(inputs), weight.size(2))
