"""The operations that an Atlas A2 or A3 runs on its AI Cores, and a stand-in that notes any other.

torch_npu gives the rest to the NPU's few general-purpose cores, the AI CPU, or copies their tensors
to the host. To add an operation, find its aclnn call in Ascend/op-plugin, and then the types that
this sends to the AI Core in CANN's ops-math or ops-nn. These were read in August 2026's sources.
Only the types that wavetile has any use for are listed.
"""

import torch
from torch.utils._pytree import tree_leaves

from stand_in_device import StandIn

FLOATS = {torch.float32, torch.float16, torch.bfloat16}
NUMBERS = FLOATS | {torch.int32, torch.int64}
BOOL = {torch.bool}
ANY = NUMBERS | BOOL | {torch.int16, torch.int8, torch.uint8}

# The types of their tensors, without those that only select elements.
ON_AI_CORE = {
    name: dtypes
    for names, dtypes in (
        ("empty empty_like new_empty _unsafe_view _local_scalar_dense clone copy _to_copy", ANY),
        ("cat stack", ANY),
        (
            "full_like new_full new_ones new_zeros ones scalar_tensor zero zeros_like",
            NUMBERS | BOOL,
        ),
        ("add sub rsub mul eq ne lt index", NUMBERS | BOOL),
        ("abs neg clamp floor_divide le gt ge amax aminmax argmax sum arange", NUMBERS),
        ("gather index_select repeat_interleave where", NUMBERS),
        ("addcmul div sign ones_like masked_fill constant_pad_nd", FLOATS | {torch.int32}),
        ("index_put index_add index_fill scatter scatter_add", FLOATS),
        ("exp expm1 log log1p sqrt erfc sinh tanh sigmoid sigmoid_backward nan_to_num", FLOATS),
        ("relu leaky_relu threshold_backward softplus softplus_backward", FLOATS),
        ("log_sigmoid_forward log_sigmoid_backward select_backward slice_backward", FLOATS),
        ("softmax _softmax _log_softmax _log_softmax_backward_data logsumexp mean", FLOATS),
        ("isfinite mm bmm baddbmm linalg_vector_norm", FLOATS),
        ("square flip", {torch.float32, torch.float16}),
        ("__and__ __or__ bitwise_and bitwise_xor", {torch.int32, torch.int64} | BOOL),
        ("bitwise_not all any nonzero", BOOL),
    )
    for name in names.split()
}
# The place of the argument that selects elements.
SELECTORS = {
    "where": 0,
    **dict.fromkeys(["index", "index_put", "masked_fill"], 1),
    **dict.fromkeys(["gather", "index_select", "index_add", "index_fill"], 2),
    **dict.fromkeys(["scatter", "scatter_add"], 2),
}
# The AI Cores lack a cast between these, in one direction at least.
NO_CAST = {torch.int16, torch.bool}, {torch.int16, torch.bfloat16}, {torch.uint8, torch.bool}


def tensors_in(arguments):
    return [each for each in tree_leaves(arguments) if torch.is_tensor(each)]


class AiCore(StandIn):
    def __init__(self):
        super().__init__()
        self.seen, self.elsewhere = set(), set()

    def note(self, function, arguments, options):
        name = function.overloadpacket.__name__
        name = name if name.startswith("__") else name.removesuffix("_")
        self.seen.add(name)
        operands = [x for place, x in enumerate(arguments) if place != SELECTORS.get(name)], options
        dtypes = {each.dtype for each in tensors_in(operands)}
        dtypes |= {each for each in tree_leaves(operands) if isinstance(each, torch.dtype)}
        if not function.is_view and not dtypes <= ON_AI_CORE.get(name, set()):
            self.elsewhere.add(f"{name} of {sorted(map(str, dtypes))}")
        if any(pair <= dtypes for pair in NO_CAST):
            self.elsewhere.add(f"a cast between {sorted(map(str, dtypes))}")
        if name in ("index", "index_put") and len({x.shape for x in tensors_in(arguments[1])}) > 1:
            self.elsewhere.add(f"{name} with indices that broadcast")
