"""A device called "npu" that computes on the host, and is as strict as a real one.

It refuses float64, and any host tensor that is mixed in. Registering it changes the whole process.
"""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend("npu")
# Autograd's thread for the device may still be freeing Python objects as the interpreter exits,
# which aborts the process now and then.
torch.autograd.set_multithreading_enabled(False)
NPU = torch.device("npu", 0)
aten = torch.ops.aten


class OnNpu(torch.Tensor):
    @staticmethod
    def __new__(cls, values):
        if values.dtype == torch.float64:
            raise TypeError("the stand-in device has no float64")
        values = cls.place(values)
        layout = values.shape, values.stride(), values.storage_offset()
        tensor = cls._make_wrapper_subclass(cls, *layout, dtype=values.dtype, device=NPU)
        tensor.values_ = values
        return tensor

    @staticmethod
    def place(values):
        return values

    def untyped_storage(self):
        return self.values_.untyped_storage()

    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, function, types, arguments=(), options=None):
        raise RuntimeError(f"{function} was called outside the stand-in's mode")


class StandIn(TorchDispatchMode):
    """Every use of the device must be inside this."""

    bytes_to_host = 0

    def note(self, function, arguments, options):
        """Sees each operation that involves the device."""

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        options = dict(options or {})
        if function.namespace == "wavetile":
            with self:
                key = torch._C.DispatchKey.CompositeExplicitAutograd
                return function._op_dk(key, *arguments, **options)
        tensors = [each for each in tree_leaves((arguments, options)) if torch.is_tensor(each)]
        ours = {id(each.values_): each for each in tensors if isinstance(each, OnNpu)}
        device = options.get("device")
        lands_here = bool(ours) if device is None else torch.device(device).type == NPU.type
        if not ours and not lands_here:
            return function(*arguments, **options)
        if function is aten.copy_.default:
            lands_here = isinstance(arguments[0], OnNpu)
        elif ours and any(type(each) is not OnNpu and each.dim() > 0 for each in tensors):
            raise RuntimeError(f"{function} was given tensors on the host and on the device")
        self.note(function, arguments, options)
        if device is not None:
            options["device"] = torch.device("cpu")
        arguments, options = tree_map(lambda x: getattr(x, "values_", x), (arguments, options))
        result = function(*arguments, **options)
        if not lands_here:
            self.bytes_to_host += 0 if function is aten.empty_like.default else result.nbytes
            return result

        def wrap(each):
            if not torch.is_tensor(each):
                return each
            return ours[id(each)] if id(each) in ours else OnNpu(each)

        return tree_map(wrap, result)
