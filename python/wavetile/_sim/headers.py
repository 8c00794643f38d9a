"""The simulator's headers: where they are, and their other names."""

import os
import re
from functools import cache
from pathlib import Path

from wavetile import _native

_HOME = Path(_native.__file__).parent / "simulator"
INCLUDE = _HOME / "include"
LIBRARY = _HOME / "libwavetile_sim.a"

_ROUTINES = (
    "acos acosh asin asinh atan atanh cos cosh erf erfc exp log power sign sin sinh tan tanh"
)
_CONTEXTS = """
    tiling_context tiling_parse_context infer_shape_context infer_datatype_context
    infer_shape_range_context storage_shape storage_format continuous_vector tensor
"""
_HELPERS = """
    util/math_util util/platform_util util/shape_util util/const_util util/opbase_export
    tiling_base_util tiling_base_class infershape_elewise_util infershape_broadcast_util
    infershape_reduce_util
"""
_HELPER_FOLDERS = "{}.h", "op_host/{}.h", "op_common/op_host/{}.h"
_NOT_AUTHORS = re.compile(
    r"^<|^/usr/include/|/include/c\+\+/|/lib\w*/(?:gcc|clang)/.*/include|/sysroot/usr/include/"
    r"|/wavetile/sim/[0-9a-f]{32}/"
)


@cache
def is_authors_file(file: str) -> bool:
    """False for a file of the simulator, of its cache, of the compiler or of the system."""
    return not file.startswith(str(INCLUDE)) and not _NOT_AUTHORS.search(os.path.normpath(file))


@cache
def words() -> frozenset[str]:
    """Every name in the code of the simulator's headers."""
    code = "".join(path.read_text("utf-8") for path in INCLUDE.rglob("*.h"))
    return frozenset(re.findall(r"\w+", re.sub(r'//.*|".*"', "", code)))


def expand(names: str, *patterns: str) -> list[str]:
    """Put each of the whitespace-separated `names` into each pattern."""
    return [pattern.format(name) for name in names.split() for pattern in patterns]


# CANN's build has many folders on its include path, so a header has several spellings.
ALIASES = {
    "kernel_operator.h": [
        "kernel_operator_intf.h",
        "kernel_operator_list_tensor_intf.h",
        "kernel_basic_intf.h",
        "kernel_vec_intf.h",
        "kernel_type.h",
        "kernel_tpipe.h",
        "kernel_common.h",
        *expand("event log macros pop_stack_buffer tensor utils", "kernel_{}.h"),
        *expand("pad/broadcast reduce/reduce", "{}.h", "adv_api/{}.h"),
        "basic_api/kernel_basic_intf.h",
        "basic_api/kernel_vec_intf.h",
        "impl/dav_c220/kernel_operator_reg_others_impl.h",
        "utils/debug/asc_printf.h",
        "cpu_debug_launch.h",
        *expand(_ROUTINES, "lib/math/kernel_operator_{}_intf.h", "lib/math/{}.h"),
    ],
    "lib/matmul_intf.h": ["adv_api/matmul_intf.h", "lib/matrix/matmul/matmul.h"],
    "kernel_tiling/kernel_tiling.h": ["lib/matrix/matmul/tiling.h", "lib/matmul/tiling.h"],
    "tiling/tiling_api.h": [
        *expand(_ROUTINES, "lib/math/{}_tiling.h", "tiling/math/{}_tiling.h"),
        "tiling/broadcast/broadcast_tiling.h",
    ],
    "register/op_def_registry.h": ["register/op_def.h"],
    "register/op_impl_registry.h": expand(
        "op_impl_kernel device_op_impl", "register/{}_registry.h"
    ),
    "graph/operator.h": ["graph/tensor.h"],
    "ascendc/host_api/tiling/template_argument.h": [
        "graph/c_types.h",
        "tiling/template_argument.h",
    ],
    "acl/acl.h": ["acl/acl_base.h", "acl/acl_rt.h"],
    "graph/types.h": expand("utils/type_utils ge_error_codes ascend_string", "graph/{}.h"),
    "register/contexts.h": [
        *expand(_CONTEXTS, "exe_graph/runtime/{}.h", "runtime/{}.h"),
        "runtime/shape.h",
    ],
    "tiling/platform/platform_ascendc.h": [
        "platform/platform_ascendc.h",
        "platform/platform_info.h",
        "platform/platform_info_def.h",
        "platform/soc_spec.h",
    ],
    "log/log.h": ["op_common/log/log.h", "log/error_code.h", "op_common/log/error_code.h"],
    "log/system_log.h": [
        *expand("alog_pub dlog_pub slog log_types", "{}.h", "base/{}.h", "toolchain/{}.h"),
        *expand("err_msg err_mgr", "{}.h", "base/{}.h"),
        "error_manager/error_manager.h",
    ],
    "op_common/host_helpers.h": expand(_HELPERS, *_HELPER_FOLDERS),
    "op_common/narrow_floats.h": expand("util/fp16 util/bfloat16", *_HELPER_FOLDERS),
    "op_common/integers.h": expand("math_util platform_util", "op_kernel/{}.h"),
}

# A host source that includes a header from one of these folders is the tiling of a later chip. It
# is skipped if it does not compile.
OTHER_CHIPS_HEADERS = ("atvoss/", "op_common/atvoss/")
