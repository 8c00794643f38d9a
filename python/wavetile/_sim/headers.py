"""Where the simulator's headers are, and the vendor's other names for them."""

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
    infer_shape_range_context storage_shape continuous_vector tensor
"""
_HELPERS = """
    util/math_util util/platform_util util/shape_util util/const_util util/opbase_export
    tiling_base_util tiling_base_class infershape_elewise_util infershape_broadcast_util
    infershape_reduce_util
"""


def _spellings(names: str, *patterns: str) -> list[str]:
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
        "basic_api/kernel_basic_intf.h",
        "basic_api/kernel_vec_intf.h",
        "impl/dav_c220/kernel_operator_reg_others_impl.h",
        "utils/debug/asc_printf.h",
        "cpu_debug_launch.h",
        *_spellings(_ROUTINES, "lib/math/kernel_operator_{}_intf.h", "lib/math/{}.h"),
    ],
    "lib/matmul_intf.h": ["adv_api/matmul_intf.h"],
    "ascendc/host_api/tiling/template_argument.h": [
        "graph/c_types.h",
        "tiling/template_argument.h",
    ],
    "acl/acl.h": ["acl/acl_base.h", "acl/acl_rt.h"],
    "graph/types.h": ["graph/utils/type_utils.h", "graph/ge_error_codes.h"],
    "register/contexts.h": [
        *_spellings(_CONTEXTS, "exe_graph/runtime/{}.h", "runtime/{}.h"),
        "runtime/shape.h",
    ],
    "tiling/platform/platform_ascendc.h": [
        "platform/platform_ascendc.h",
        "platform/platform_info.h",
        "platform/platform_info_def.h",
        "platform/soc_spec.h",
    ],
    "log/log.h": ["op_common/log/log.h", "log/error_code.h", "op_common/log/error_code.h"],
    "op_common/host_helpers.h": _spellings(
        _HELPERS, "{}.h", "op_host/{}.h", "op_common/op_host/{}.h"
    ),
    "op_common/integers.h": _spellings("math_util platform_util", "op_kernel/{}.h"),
}

# A host source that needs one of these tiles for a later chip, and is left out.
OF_OTHER_CHIPS = ("atvoss/", "op_common/atvoss/")

_STANDARD = """
    algorithm array cmath cstdint cstdio cstring functional iostream limits map memory numeric set
    sstream string type_traits unordered_map vector
"""
_OF_ALL = "".join(f"#include <{name}>\n" for name in _STANDARD.split())
_OF_KERNELS = f"""{_OF_ALL}
#define __NPU_ARCH__ 2201
#define __CCE_AICORE__ 220
#define WAVETILE_SIM_READS_QUALIFIERS
#include "wavetile/sim/command.h"
"""
_RUNTIME_CALLS = """
    aclInit aclrtSetDevice aclrtCreateStream aclrtMalloc aclrtFree aclrtMallocHost aclrtFreeHost
    aclrtMemcpy aclrtMemcpyAsync aclrtMemset
"""
_CHECKED_CALL = """
#define {0}(...) wavetile::sim::checked(({0})(__VA_ARGS__), {{"{0}", wavetile::sim::Site()}})"""

# What each kind of source is compiled after. It is compiled once, and kept.
PROGRAM_PRELUDE = f"""{_OF_KERNELS}
#include <fstream>
#include <random>
#include "securec.h"
#include "graph/types.h"
{"".join(_spellings(_RUNTIME_CALLS, _CHECKED_CALL))}
"""
KERNEL_PRELUDE = f"""{_OF_KERNELS}
#include "ascendc/host_api/tiling/template_argument.h"
#include "kernel_tiling/kernel_tiling.h"
"""
HOST_PRELUDE = f"""{_OF_ALL}
#define WAVETILE_SIM_LISTS_TILING_DATA
#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"
#include "securec.h"
// CANN's headers leak these, and operators rely on it.
using std::map, std::string, std::vector;
namespace AscendC {{}}
"""
