#include "cpu/dispatch.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "core/message.h"
#include "wavetile/error.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#endif

namespace wavetile::cpu {

// Defined by kernel_table.cpp, which is compiled once for each.
// clang-format off
namespace sse2 { extern const Kernels table; }
namespace avx2 { extern const Kernels table; }
namespace avx512 { extern const Kernels table, bf16_table, amx_table; }
namespace neon { extern const Kernels table; }
// clang-format on

namespace {

struct InstructionSet {
  const Kernels* kernels;
  bool supported;
};

#if defined(__x86_64__)
/// Linux lets a process use AMX's tile registers only after it asks for permission. The constants
/// are spelt out, since older compilers' and systems' headers lack them.
bool request_amx_permission() {
  constexpr unsigned bfloat16_and_tiles = 1U << 22 | 1U << 24;
  constexpr long request_permission = 0x1023;
  constexpr long tile_data = 18;
  unsigned unused = 0;
  unsigned features = 0;
  __get_cpuid_count(7, 0, &unused, &unused, &unused, &features);
  return (features & bfloat16_and_tiles) == bfloat16_and_tiles &&
         syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
}
#endif

/// Every instruction set that is built in, narrowest first.
std::vector<InstructionSet> instruction_sets() {
#if defined(__x86_64__)
  // The builtin also checks that the operating system saves the wide registers. Some compilers'
  // builtin does not know F16C, so that is read from cpuid.
  __builtin_cpu_init();
  unsigned unused = 0;
  unsigned features = 0;
  __get_cpuid(1, &unused, &unused, &features, &unused);
  const bool has_avx2 =
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && (features & bit_F16C) != 0;
  const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512f") &&
                          __builtin_cpu_supports("avx512cd") &&
                          __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  // AMD's bfloat16 dot product has twice the rate of its float32 multiply-add. Intel's is reported
  // to have half, and those processors have AMX instead.
  const bool has_fast_dot_product =
      has_avx512 && __builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd");
  return {{&sse2::table, true},
          {&avx2::table, has_avx2},
          {&avx512::table, has_avx512},
          {&avx512::bf16_table, has_fast_dot_product},
          {&avx512::amx_table, has_avx512 && request_amx_permission()}};
#else
  return {{&neon::table, true}};
#endif
}

const Kernels& choose_kernels() {
  const char* variable = std::getenv("WAVETILE_MAX_ISA");
  const std::string_view cap = variable != nullptr ? variable : "";
  const std::vector<InstructionSet> sets = instruction_sets();
  const Kernels* chosen = sets.front().kernels;
  std::vector<std::string_view> names;
  for (const InstructionSet& set : sets) {
    if (set.supported) chosen = set.kernels;
    if (cap == set.kernels->instruction_set) return *chosen;
    names.emplace_back(set.kernels->instruction_set);
  }
  if (!cap.empty()) {
    throw ArgumentError(
        message("WAVETILE_MAX_ISA is '", cap, "'; it must be unset, ", alternatives(names)));
  }
  return *chosen;
}

/// Returns `typical` if the system reports no size, as many Arm systems do.
Index cache_bytes(int sysconf_name, Index typical) {
  const Index reported = sysconf(sysconf_name);
  return reported > 0 ? reported : typical;
}

}  // namespace

const Kernels& kernels() {
  static const Kernels& chosen = choose_kernels();
  return chosen;
}

std::vector<std::string_view> supported_instruction_sets() {
  std::vector<std::string_view> names;
  for (const InstructionSet& set : instruction_sets()) {
    if (set.supported) names.emplace_back(set.kernels->instruction_set);
  }
  return names;
}

Index level2_cache_bytes() {
  static const Index bytes = cache_bytes(_SC_LEVEL2_CACHE_SIZE, Index{512} << 10);
  return bytes;
}

bool exceeds_last_level_cache(Index bytes) {
  // Servers report the cache of the whole socket, of which a core reaches or keeps far less.
  constexpr Index most_within_reach = Index{32} << 20;
  static const Index last_level =
      std::min(cache_bytes(_SC_LEVEL3_CACHE_SIZE, most_within_reach), most_within_reach);
  return bytes > last_level;
}

}  // namespace wavetile::cpu
