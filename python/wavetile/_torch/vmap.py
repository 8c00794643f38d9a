"""What `torch.vmap` does with an operator: one call if it takes a leading axis, or a loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from wavetile import _native
from wavetile._native import ArgumentError
from wavetile._torch.schema import Schema


@dataclass(frozen=True)
class LeadingAxes:
    """These tensors, and the result, may all have any further axes in front."""

    tensors: tuple[str, ...] = ()
    least_rank: int = 0


@dataclass(frozen=True)
class BatchingRule:
    overload: Callable[..., Any]
    public_name: str
    schema: Schema
    leading: LeadingAxes

    def __call__(self, info: Any, axes: Sequence[Any], *flat: Any) -> tuple[Any, int | None]:
        names = [each.name for each in self.schema.tensors]
        for place in self.schema.written:
            if axes[place] is None:
                raise ArgumentError(
                    f"{self.public_name}: {names[place]} is written under vmap, so it must be "
                    "mapped over too"
                )
        mapped = {
            place: flat[place].movedim(axis, 0)
            for place, axis in enumerate(axes)
            if isinstance(axis, int)
        }
        foldable = [names.index(name) for name in self.leading.tensors]
        if all(place in foldable and self._has_room(tensor) for place, tensor in mapped.items()):
            for place in foldable:
                mapped.setdefault(place, flat[place].expand(info.batch_size, *flat[place].shape))
            result = self.overload(*(mapped.get(place, each) for place, each in enumerate(flat)))
        else:
            result = self._loop(info.batch_size, mapped, flat)
        return result, None if result is None else 0

    def _has_room(self, tensor: torch.Tensor) -> bool:
        return self.leading.least_rank < tensor.dim() <= _native.MAX_RANK

    def _loop(self, size: int, mapped: dict[int, torch.Tensor], flat: Sequence[Any]) -> Any:
        if size == 0:
            raise ArgumentError(
                f"{self.public_name}: vmap is over no examples; it needs at least 1"
            )
        # unbind's gradient is one stack, where select's is a whole tensor each. But its results
        # may not be written to.
        examples = {
            place: tensor if place in self.schema.written else tensor.unbind()
            for place, tensor in mapped.items()
        }
        results = [
            self.overload(*(examples[p][i] if p in examples else x for p, x in enumerate(flat)))
            for i in range(size)
        ]
        if isinstance(results[0], (tuple, list)):
            return type(results[0])(map(torch.stack, zip(*results, strict=True)))
        return None if results[0] is None else torch.stack(results)
