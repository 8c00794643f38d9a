"""The simulator's headers: where they are, their other names, and the preludes made of them."""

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
    infer_shape_range_context storage_shape continuous_vector tensor
"""
_HELPERS = """
    util/math_util util/platform_util util/shape_util util/const_util util/opbase_export
    tiling_base_util tiling_base_class infershape_elewise_util infershape_broadcast_util
    infershape_reduce_util
"""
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


def _expand(names: str, *patterns: str) -> list[str]:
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
        "basic_api/kernel_basic_intf.h",
        "basic_api/kernel_vec_intf.h",
        "impl/dav_c220/kernel_operator_reg_others_impl.h",
        "utils/debug/asc_printf.h",
        "cpu_debug_launch.h",
        *_expand(_ROUTINES, "lib/math/kernel_operator_{}_intf.h", "lib/math/{}.h"),
    ],
    "lib/matmul_intf.h": ["adv_api/matmul_intf.h"],
    "ascendc/host_api/tiling/template_argument.h": [
        "graph/c_types.h",
        "tiling/template_argument.h",
    ],
    "acl/acl.h": ["acl/acl_base.h", "acl/acl_rt.h"],
    "graph/types.h": ["graph/utils/type_utils.h", "graph/ge_error_codes.h"],
    "register/contexts.h": [
        *_expand(_CONTEXTS, "exe_graph/runtime/{}.h", "runtime/{}.h"),
        "runtime/shape.h",
    ],
    "tiling/platform/platform_ascendc.h": [
        "platform/platform_ascendc.h",
        "platform/platform_info.h",
        "platform/platform_info_def.h",
        "platform/soc_spec.h",
    ],
    "log/log.h": ["op_common/log/log.h", "log/error_code.h", "op_common/log/error_code.h"],
    "op_common/host_helpers.h": _expand(_HELPERS, "{}.h", "op_host/{}.h", "op_common/op_host/{}.h"),
    "op_common/integers.h": _expand("math_util platform_util", "op_kernel/{}.h"),
}

# A host source that includes a header from one of these folders is the tiling of a later chip. It
# is skipped if it does not compile.
OTHER_CHIPS_HEADERS = ("atvoss/", "op_common/atvoss/")

_STANDARD_HEADERS = """
    algorithm array cmath cstdint cstdio cstring functional iostream limits map memory numeric set
    sstream string type_traits unordered_map vector
"""
_STANDARD_INCLUDES = "".join(f"#include <{name}>\n" for name in _STANDARD_HEADERS.split())
# What the vendor's compiler and headers define for a vector core, and the same for a cube core.
CORE_MACROS = {
    "__DAV_C220_VEC__": "__DAV_C220_CUBE__",
    "__DAV_VEC__": "__DAV_CUBE__",
    "SPLIT_CORE_VEC": "SPLIT_CORE_CUBE",
}
_QUALIFIERS = "__global__ __aicore__ __gm__ __ubuf__ __kfc_workspace__"
_KERNEL_INCLUDES = f"""{_STANDARD_INCLUDES}
#define __NPU_ARCH__ 2201
#define __CCE_AICORE__ 220
#define __DAV_C220__ 1
#define WAVETILE_SIM_READS_QUALIFIERS
#include "wavetile/sim/command.h"
"""
# The compiler reports no access that these make, and it may copy a struct with them.
_WATCHED_FUNCTIONS = "".join(
    _expand("memcmp memcpy memmove memset", 'asm(".set {0}, __tsan_{0}");\n')
)
# A macro that expands to its own name survives preprocessing, and `#ifndef` still sees it.
KEEP_QUALIFIERS = (
    "".join(_expand(_QUALIFIERS, "#undef {0}\n#define {0} {0}\n"))
    + """
#undef __host_aicore__
#define __host_aicore__ __aicore__
#undef GM_ADDR
#define GM_ADDR __gm__ uint8_t*
"""
    + "".join(f"#define {name} 1\n" for name in CORE_MACROS)
)
# The attributes change no code. They only mark functions in the compiler's dump.
_COMPILE_QUALIFIERS = (
    "".join(_expand(_QUALIFIERS, "#undef {}\n"))
    + """
#ifdef __clang__
#define __global__ __attribute__((annotate("simulated_kernel")))
#define __aicore__ __attribute__((annotate("simulated_device")))
#else
#define __global__ __attribute__((no_reorder))
#define __aicore__ __attribute__((no_icf))
#endif
#define __gm__
#define __ubuf__
#define __kfc_workspace__
"""
)
# These give what the conversions to float would. As calls, they show in the compiler's dump.
_HALF_ARITHMETIC = (
    """
namespace wavetile::sim {
template <class T> concept Narrow = std::is_same_v<T, half> || std::is_same_v<T, bfloat16_t>;
template <class T> concept Scalar = Narrow<T> || std::is_arithmetic_v<T>;
template <class T> using Widened = std::conditional_t<Narrow<T>, float, T>;
"""
    + "".join(
        _expand(
            "+ - * /",
            """
template <Scalar X, Scalar Y> requires(Narrow<X> || Narrow<Y>)
constexpr auto operator{0}(X x, Y y) {{ return Widened<X>(x) {0} Widened<Y>(y); }}""",
        )
    )
    + "}\n"
)
_RUNTIME_CALLS = """
    aclInit aclrtSetDevice aclrtCreateStream aclrtMalloc aclrtFree aclrtMallocHost aclrtFreeHost
    aclrtMemcpy aclrtMemcpyAsync aclrtMemset
"""
_CHECKED_CALL = """
#define {0}(...) wavetile::sim::checked(({0})(__VA_ARGS__), {{"{0}", wavetile::sim::Site()}})"""

# A prelude comes before each source of its kind. It is precompiled once, and cached.
PROGRAM_PRELUDE = f"""{_KERNEL_INCLUDES}{_WATCHED_FUNCTIONS}{_HALF_ARITHMETIC}
#include <fstream>
#include <random>
#include "securec.h"
#include "graph/types.h"
{"".join(_expand(_RUNTIME_CALLS, _CHECKED_CALL))}
{_COMPILE_QUALIFIERS}"""
KERNEL_PRELUDE = f"""{_KERNEL_INCLUDES}{_WATCHED_FUNCTIONS}{_HALF_ARITHMETIC}
#include "ascendc/host_api/tiling/template_argument.h"
#include "kernel_tiling/kernel_tiling.h"
{_COMPILE_QUALIFIERS}"""
HOST_PRELUDE = f"""{_STANDARD_INCLUDES}
#define WAVETILE_SIM_LISTS_TILING_DATA
#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"
#include "securec.h"
// CANN's headers leak these, and operators rely on it.
using std::map, std::string, std::vector;
namespace AscendC {{}}
"""
