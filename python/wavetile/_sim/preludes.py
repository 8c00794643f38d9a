"""The code that comes before each source. Each prelude is precompiled once, and cached."""

from wavetile._sim.headers import expand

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
#define __CCE__ 1
#define __CCE_AICORE__ 220
#define __DAV_C220__ 1
#define WAVETILE_SIM_READS_QUALIFIERS
#include "wavetile/sim/command.h"
"""
# The compiler reports no access that these make, and it may copy a struct with them.
_WATCHED_FUNCTIONS = "".join(
    expand("memcmp memcpy memmove memset", 'asm(".set {0}, __tsan_{0}");\n')
)
# A macro that expands to its own name survives preprocessing, and `#ifndef` still sees it.
KEEP_QUALIFIERS = (
    "".join(expand(_QUALIFIERS, "#undef {0}\n#define {0} {0}\n"))
    + """
#undef __host_aicore__
#define __host_aicore__ __aicore__
#undef GM_ADDR
#define GM_ADDR __gm__ uint8_t*
#undef WAVETILE_SIM_CONSTEXPR
"""
)
# The attributes change no code. They only mark functions in the compiler's dump.
_COMPILE_QUALIFIERS = (
    "".join(expand(_QUALIFIERS, "#undef {}\n"))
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
        expand(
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

PROGRAM = f"""{_KERNEL_INCLUDES}{_WATCHED_FUNCTIONS}{_HALF_ARITHMETIC}
#include <fstream>
#include <random>
#include "securec.h"
#include "graph/types.h"
{"".join(expand(_RUNTIME_CALLS, _CHECKED_CALL))}
{_COMPILE_QUALIFIERS}"""
KERNEL = f"""{_KERNEL_INCLUDES}{_WATCHED_FUNCTIONS}{_HALF_ARITHMETIC}
#include "ascendc/host_api/tiling/template_argument.h"
#include "kernel_tiling/kernel_tiling.h"
{_COMPILE_QUALIFIERS}"""
HOST = f"""{_STANDARD_INCLUDES}
#define WAVETILE_SIM_LISTS_TILING_DATA
#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"
#include "securec.h"
// CANN's headers leak these, and operators rely on it.
#include <unordered_set>
using std::map, std::string, std::vector;
namespace AscendC {{}}
"""
