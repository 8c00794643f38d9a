"""Every use of PyTorch's private names. Each buys what no public one does."""

from collections.abc import Callable
from typing import Any

from torch import _C, Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad, profiler
from torch.autograd.function import Function, _SingleLevelFunction
from torch.nn import Module
from torch.nn.modules import module as modules
from torch.utils import _pytree

# Whether a `torch.func` transform is running.
is_transformed = _C._are_functorch_transforms_active
# Asking for the storage of a tensor that has none may crash.
has_storage = _C._has_storage
# What DataParallel calls to copy a module for each GPU. A patched model's copies need patching too.
REPLICATE_METHOD = "_replicate_for_data_parallel"


def let_programs_return(named_tuple: type[Any]) -> None:
    """`torch.export.save` needs a name for each class that a program returns."""
    name = f"{named_tuple.__module__}.{named_tuple.__name__}"
    _pytree._register_namedtuple(named_tuple, serialized_type_name=name)


def unwrapped(tensor: Tensor) -> Tensor:
    """What `torch.func` has wrapped, for reading its values, which `vmap` otherwise refuses. It has
    those of every example, on further axes in no fixed place."""
    while _C._functorch.is_functorch_wrapped_tensor(tensor):
        tensor = _C._functorch.get_unwrapped(tensor)
    return tensor


def is_in_forward_mode() -> bool:
    return forward_ad._current_level >= 0


def forward_hook_ids(module: Module) -> list[int]:
    """They tell whether a module's hooks have changed."""
    everyones = *modules._global_forward_pre_hooks, *modules._global_forward_hooks
    return [*everyones, *module._forward_pre_hooks, *module._forward_hooks]


def has_backward_hooks(module: Module) -> bool:
    """PyTorch would skip them, without a word, on a result that is not a tensor."""
    return bool(module._backward_hooks or module._backward_pre_hooks)


def is_dispatcher_watched() -> bool:
    """Whether a mode, a transform, a tracer or the profiler must see each operator.

    Skipping the dispatcher when none does makes a small call about four times as fast.
    """
    return (
        _C._len_torch_dispatch_stack() > 0
        or is_transformed()
        or _C._is_tracing()
        or profiler._is_profiler_enabled
        or forward_ad._current_level >= 0
    )


def apply_at_one_level(function: type[Function]) -> Callable[..., Any]:
    """`function.apply`, for a kernel that a `torch.func` transform has reached.

    The dispatcher is already taking the transforms one by one, and `apply` would start again.
    """
    methods = {
        "forward": staticmethod(function.forward),
        "backward": staticmethod(function.backward),
    }
    single: Any = type(function.__name__, (_SingleLevelFunction,), methods)
    return enable_single_level_autograd_function()(single.apply)  # type: ignore[no-any-return]


def why_history_is_fixed(x: Tensor) -> str | None:
    """What `x` is, if autograd would refuse a change to it only after the change was made.

    The public way to be refused first is to compute elsewhere and copy back, which takes about
    four times as long on a large tensor.
    """
    if x.is_leaf or (x._base is not None and x._base.is_leaf):
        return "a leaf that requires a gradient, or a view of one"
    if x._base is not None and _C._autograd._get_creation_meta(x).name != "DEFAULT":
        return "a view that autograd cannot track in place, such as a result of split or unbind"
    return None
