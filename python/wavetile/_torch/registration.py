"""Makes a method of `Calls` into an operator of `torch.ops.wavetile`.

A call on tensors goes this way:

1. `Operator.call` checks the Python types, applies autocast, and enters PyTorch's dispatcher.
2. The dispatcher runs the autograd kernel, in autograd.py, which records the call if it must.
3. The dispatcher runs `Operator._kernel`, which calls the method.

Plain CPU tensors that nothing records go straight from the first step to the method.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd.graph import increment_version

from wavetile import _native
from wavetile._torch.allocation import calls_on
from wavetile._torch.checks import are_plain, check_memories, check_tensors
from wavetile._torch.schema import Schema
from wavetile._torch.vmap import BatchingRule, LeadingAxes

LIBRARY = torch.library.Library("wavetile", "DEF")
_CPU_CALLS = calls_on(torch.device("cpu"))
_NO_LEADING_AXES = LeadingAxes()


def _autocast(tensors: tuple[Any, ...], factors: int, dtype: torch.dtype) -> tuple[Any, ...]:
    """Cast the first `factors` as autocast would for PyTorch's own products: all except float64.

    The bias after them keeps its precision, so it becomes float32 unless it has their type.
    """
    cast = [
        each.to(dtype) if each.is_floating_point() and each.dtype != torch.float64 else each
        for each in tensors[:factors]
    ]
    bias = tensors[factors]
    if bias is not None and bias.is_floating_point() and bias.dtype != dtype:
        bias = bias.float()
    return *cast, bias, *tensors[factors + 1 :]


class Operator:
    """It has the name of the method, and is called with the method's arguments.

    Each one must also be given to one of autograd.py's functions.

    Args:
        public: The function that users call. Messages open with its name, and the schema has its
            defaults. An operator that several functions share has only a name for them.
        autocasts: How many of its first tensors are factors of a product. A bias follows them.
        leading: What lets `vmap` make one call in place of a loop.
    """

    def __init__(
        self,
        method: Callable[..., Any],
        public: Callable[..., Any] | str,
        autocasts: int = 0,
        leading: LeadingAxes = _NO_LEADING_AXES,
    ) -> None:
        self.name = method.__name__
        self.public_name = public if isinstance(public, str) else public.__name__
        self.schema = schema = Schema(method, None if isinstance(public, str) else public)
        self.tensor_count = len(schema.tensors)
        self._method = method
        self._autocasts = autocasts

        tags = [torch.Tag.pt2_compliant_tag]
        if any(each.holds_indices for each in schema.tensors):
            tags.append(torch.Tag.cudagraph_unsafe)  # A graph would replay stale host values.
        LIBRARY.define(schema.text, tags=tags)
        self._overload = getattr(torch.ops.wavetile, self.name).default
        LIBRARY.impl(self.name, self._kernel, "CompositeExplicitAutograd")
        torch.library.register_fake(self._overload, self._fake_kernel, lib=LIBRARY)
        batching_rule = BatchingRule(self._overload, self.public_name, schema, leading)
        torch.library.register_vmap(self._overload, batching_rule, lib=LIBRARY)
        if schema.written:
            LIBRARY.impl(self.name, self._write_to_negated_views, "Negative")
            LIBRARY.impl(self.name, self._count_writes, "ADInplaceOrView", with_keyset=True)

    def call(self, *arguments: Any) -> Any:
        """For a caller's arguments."""
        flat = self.schema.flatten(arguments)
        tensors = flat[: self.tensor_count]
        if are_plain(tensors) and not (self._autocasts and torch.is_autocast_enabled("cpu")):
            result = self._method(_CPU_CALLS, *arguments)
            for place in self.schema.written:
                increment_version(tensors[place])
            return result
        settings = self.schema.check_settings(self.public_name, flat[self.tensor_count :])
        check_tensors(self.public_name, tensors, self.schema.tensors)
        device = tensors[0].device.type
        if self._autocasts and device != "meta" and torch.is_autocast_enabled(device):
            if not torch.compiler.is_compiling():  # The cast reads them before the kernel can ask.
                check_memories(self.public_name, tensors, self.schema.tensors)
            tensors = _autocast(tensors, self._autocasts, torch.get_autocast_dtype(device))
        return self._overload(*tensors, *settings)

    def dispatch(self, *arguments: Any) -> Any:
        """For our own arguments: nothing is checked here, or cast."""
        return self._overload(*self.schema.flatten(arguments))

    def redispatch(self, keys: Any, *flat: Any) -> Any:
        """Go on from one of the dispatcher's kernels to the next."""
        return self._overload.redispatch(keys.remove(keys.highestPriorityTypeId()), *flat)

    def _kernel(self, *flat: Any) -> Any:
        tensors = flat[: self.tensor_count]
        if not _native.are_in_host_memory(tensors):  # It is far quicker than the check.
            check_memories(self.public_name, tensors, self.schema.tensors)
        return self._method(calls_on(flat[0].device), *self.schema.group(flat))

    def _fake_kernel(self, *flat: Any) -> Any:
        return self._method(calls_on(flat[0].device, are_fake=True), *self.schema.group(flat))

    def _count_writes(self, keys: Any, *flat: Any) -> Any:
        """This is not left to `_kernel`, which sees only the tensors inside a subclass."""
        result = self.redispatch(keys, *flat)
        for place in self.schema.written:
            increment_version(flat[place])
        return result

    def _write_to_negated_views(self, *flat: Any) -> Any:
        """PyTorch's own handling of a lazily negated view needs the operator to return it."""
        plain = [each.resolve_neg() if isinstance(each, Tensor) else each for each in flat]
        result = self._overload(*plain)
        for place in self.schema.written:
            if plain[place] is not flat[place]:
                flat[place].copy_(plain[place])
        return result
