// What this processor offers.
#pragma once

#include <string_view>
#include <vector>

#include "cpu/kernel_table.h"

namespace wavetile::cpu {

/// The widest kernels that the processor and WAVETILE_MAX_ISA allow. The first call chooses them
/// and may throw, so it must not be made from a worker thread.
const Kernels& kernels();

/// Narrowest first, ignoring WAVETILE_MAX_ISA.
std::vector<std::string_view> supported_instruction_sets();

/// The second-level cache of one core.
Index level2_cache_bytes();

/// Whether a call that moves this much memory would evict its own output before anyone reads it.
/// Non-temporal (streaming) stores then save reading each line before writing it.
bool exceeds_last_level_cache(Index bytes);

}  // namespace wavetile::cpu
