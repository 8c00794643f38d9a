"""What the registrations of the transducer's operators share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import torch
from torch import Tensor

from wavetile._arguments import INDEX_NAMES, loss_shape
from wavetile._torch._library import check_tensor, define


@dataclass(frozen=True)
class Family:
    """Operators that take the same inputs, then arguments of their own, then the same settings."""

    name: str
    inputs: tuple[str, ...]
    settings: tuple[str, ...]
    """As in a schema."""
    optional_inputs: tuple[str, ...] = ()

    def define(self, name: str, own: str, returns: str, *functions: Any, **options: Any) -> Any:
        """Register one, as `_library.define` does. `own` is its part of the schema, if any."""
        inputs = (f"Tensor{'?' * (each in self.optional_inputs)} {each}" for each in self.inputs)
        arguments = ", ".join(filter(None, (*inputs, own, *self.settings)))
        schema = f"{name}({arguments}) -> {returns}"
        return define(schema, *functions, reads_host_values=True, **options)

    def check(self, inputs: tuple[Any, ...]) -> torch.device:
        """Return the first input's device. Labels and lengths may be on the host instead."""
        device: torch.device = inputs[0].device
        for name, tensor in zip(self.inputs, inputs, strict=True):
            on_host = name in INDEX_NAMES and isinstance(tensor, Tensor) and tensor.is_cpu
            if tensor is not None or name not in self.optional_inputs:
                check_tensor(self.name, name, tensor, tensor.device if on_host else device)
        return device

    def own_arguments(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        return arguments[len(self.inputs) : -len(self.settings)]

    def call(self, function: Callable[..., None], arguments: tuple[Any, ...], *own: object) -> None:
        """Call a native function on an operator's inputs and settings, with `own` between."""
        inputs, settings = arguments[: len(self.inputs)], arguments[-len(self.settings) :]
        function(inputs, *own, settings, torch.get_num_threads())

    def allocate_loss(self, *arguments: Any) -> Tensor:
        first: Tensor = arguments[0]
        logit_lengths: Tensor = arguments[self.inputs.index("logit_lengths")]
        reduction = arguments[self.settings.index("str reduction") - len(self.settings)]
        return first.new_empty(loss_shape(logit_lengths.shape, reduction), dtype=torch.float32)

    def register_gradient(
        self,
        forward: Any,
        backward: Any,
        differentiate: Callable[[Any, Tensor], tuple[Tensor | None, ...]],
    ) -> None:
        """`forward` returns the loss and a lattice, and `differentiate` calls `backward`.

        It gets the autograd context, which has the inputs and the lattice as its saved tensors and
        the `settings`, and the upstream gradient. It returns those of the first inputs.
        """
        count = len(self.inputs)

        def save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
            ctx.mark_non_differentiable(output[1])
            ctx.set_materialize_grads(False)  # Or backward would get a lattice of zeros.
            ctx.save_for_backward(*inputs[:count], output[1])
            ctx.settings = inputs[count:]

        def gradients(ctx: Any, grad_loss: Tensor | None, _: None) -> tuple[Tensor | None, ...]:
            found = () if grad_loss is None else differentiate(ctx, grad_loss)
            return *found, *[None] * (count + len(self.settings) - len(found))

        def refuse(*_: object) -> NoReturn:
            raise RuntimeError(f"{self.name}: second derivatives are not implemented")

        torch.library.register_autograd(forward, gradients, setup_context=save)
        torch.library.register_autograd(backward, refuse)
