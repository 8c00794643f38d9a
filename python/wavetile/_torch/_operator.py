"""What every PyTorch operator shares: its registration, the way round the dispatcher, version
counts and gradients."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch.autograd.graph import increment_version

from wavetile._torch._autograd import Backward, Save, recorder, refuse_tangents
from wavetile._torch._batching import BatchingRule, LeadingAxes
from wavetile._torch._kernels import FAKE_TENSORS, TENSORS, calls_for
from wavetile._torch._private import is_in_forward_mode
from wavetile._torch._signature import Signature
from wavetile._torch._tensors import are_plain, autocast, check_tensors

_LIBRARY = torch.library.Library("wavetile", "DEF")
_CPU = torch.device("cpu")
_NO_LEADING_AXES = LeadingAxes()


class Operator:
    """A method of `Calls`, as `torch.ops.wavetile` has it under the same name.

    It is called as the method is. Each needs one of the methods below that say what autograd does.

    Args:
        speaks_as: The public function, whose name messages open with.
        autocasts: How many of its first tensors are factors of a product. A bias follows them.
        leading: What lets `vmap` make one call in place of a loop.
    """

    def __init__(
        self,
        method: Callable[..., Any],
        speaks_as: str,
        autocasts: int = 0,
        leading: LeadingAxes = _NO_LEADING_AXES,
    ) -> None:
        self.speaks_as = speaks_as
        self._name = name = method.__name__
        self._method = method
        self._autocasts = autocasts
        self._signature = signature = Signature(method)
        self._tensor_count = len(signature.tensors)

        tags = [torch.Tag.pt2_compliant_tag]
        if any(each.holds_indices for each in signature.tensors):
            tags.append(torch.Tag.cudagraph_unsafe)  # A graph would replay stale host values.
        _LIBRARY.define(signature.schema, tags=tags)
        self._overload = getattr(torch.ops.wavetile, name).default
        _LIBRARY.impl(name, self._compute, "CompositeExplicitAutograd")
        torch.library.register_fake(
            self._overload, lambda *flat: method(FAKE_TENSORS, *signature.group(flat)), lib=_LIBRARY
        )
        torch.library.register_vmap(
            self._overload,
            BatchingRule(self._overload, speaks_as, signature, leading),
            lib=_LIBRARY,
        )
        if signature.written:
            _LIBRARY.impl(name, self._write_to_negated_views, "Negative")
            _LIBRARY.impl(name, self._count_writes, "ADInplaceOrView", with_keyset=True)

    def call(self, *arguments: Any) -> Any:
        """For a caller's arguments."""
        signature = self._signature
        leading = (*arguments[0], *arguments[1:]) if signature.has_inputs else arguments
        tensors = leading[: self._tensor_count]
        if are_plain(tensors) and not (self._autocasts and torch.is_autocast_enabled("cpu")):
            last = arguments[-1]
            backend = last.backend if signature.has_options else last
            calls = TENSORS if backend is None else calls_for(_CPU, backend)
            result = self._method(calls, *arguments)
            for place in signature.written:
                increment_version(tensors[place])
            return result
        settings = signature.exact_settings(self.speaks_as, signature.flatten(arguments))
        check_tensors(self.speaks_as, tensors, signature.tensors)
        return self._overload(*autocast(tensors, self._autocasts), *settings)

    def dispatch(self, *arguments: Any) -> Any:
        """For our own arguments: nothing is checked here, or cast."""
        return self._overload(*self._signature.flatten(arguments))

    def when_recorded(self, instead: Callable[..., Any]) -> None:
        """Call `instead` when autograd is recording an argument.

        Only the dispatcher can make that choice, since `vmap` and `torch.export` hide from our
        callers what will need a gradient.
        """
        self._on_recording(lambda _keys, *flat: instead(*self._signature.group(flat)))

    def untracked(self, *arguments: Any) -> Any:
        """For `when_recorded`, if the results are not differentiable."""
        with torch.no_grad():
            return self.dispatch(*arguments)

    def differentiate(self, rule: Callable[..., Sequence[Tensor | None]]) -> None:
        """Give the first result a gradient. The inputs and any later results are kept for it.

        `rule` takes which tensors need one, the upstream gradient, the later results and then the
        arguments. It returns the gradients of the first tensors.
        """
        count = self._tensor_count

        def save(ctx: Any, flat: Sequence[Any], output: Any) -> None:
            # Not the first result, which the caller may go on to change in place.
            kept = output[1:] if isinstance(output, tuple) else ()
            ctx.mark_non_differentiable(*kept)
            ctx.set_materialize_grads(False)  # Or each of those would get a gradient of zeros.
            ctx.save_for_backward(*(x if isinstance(x, Tensor) else None for x in flat), *kept)
            ctx.settings = [None if isinstance(x, Tensor) else x for x in flat]

        def backward(ctx: Any, grad: Tensor | None, *_: None) -> Sequence[Tensor | None]:
            if grad is None:
                return ()
            saved = ctx.saved_tensors
            needed = [*ctx.needs_input_grad[1:], *[False] * count][:count]
            flat = [y if x is None else x for x, y in zip(saved, ctx.settings, strict=False)]
            found = rule(needed, grad, *saved[len(flat) :], *self._signature.group(flat))
            return found[: len(ctx.needs_input_grad) - 1]

        self.register_autograd(backward, save)

    def refuse_second_derivatives(self) -> None:
        """For an operator that is another's backward pass."""

        def refuse(*_: object) -> NoReturn:
            raise RuntimeError(f"{self.speaks_as}: second derivatives are not implemented")

        self.register_autograd(refuse, lambda *_: None)

    def register_autograd(self, backward: Backward, save: Save) -> None:
        self._on_recording(recorder(self._name, self.speaks_as, self._redispatch, save, backward))

    def _compute(self, *flat: Any) -> Any:
        arguments = self._signature.group(flat)
        backend = arguments[-1].backend if self._signature.has_options else arguments[-1]
        return self._method(calls_for(flat[0].device, backend), *arguments)

    def _on_recording(self, record: Callable[..., Any]) -> None:
        def choose(keys: Any, *flat: Any) -> Any:
            tensors = flat[: self._tensor_count]
            if is_in_forward_mode():
                refuse_tangents(self.speaks_as, tensors, self._signature.tensors)
            if torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in tensors):
                return record(keys, *flat)
            return self._redispatch(keys, *flat)

        _LIBRARY.impl(self._name, choose, "Autograd", with_keyset=True)

    def _redispatch(self, keys: Any, *flat: Any) -> Any:
        return self._overload.redispatch(keys.remove(keys.highestPriorityTypeId()), *flat)

    def _count_writes(self, keys: Any, *flat: Any) -> Any:
        """Here, since the kernel sees only the tensors inside a subclass."""
        result = self._redispatch(keys, *flat)
        for place in self._signature.written:
            increment_version(flat[place])
        return result

    def _write_to_negated_views(self, *flat: Any) -> Any:
        """PyTorch's own way with a lazily negated view needs the operator to return it."""
        plain = [each.resolve_neg() if isinstance(each, Tensor) else each for each in flat]
        result = self._overload(*plain)
        for place in self._signature.written:
            if plain[place] is not flat[place]:
                flat[place].copy_(plain[place])
        return result
