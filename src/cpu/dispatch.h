// What this processor offers.
#pragma once

#include <string_view>
#include <vector>

#include "cpu/kernel_table.h"

namespace wavetile::cpu {

/// The widest kernels that the processor and WAVETILE_MAX_ISA allow. The first call chooses them
/// and may throw, so it must not be a worker's.
const Kernels& kernels();

/// Narrowest first, ignoring WAVETILE_MAX_ISA.
std::vector<std::string_view> supported_instruction_sets();

/// The second-level cache of one core.
Index level2_cache_bytes();

/// Whether several streams from memory go faster when left to the processor's own prefetching. They
/// do by a tenth on Intel's Emerald Rapids, and do not on AMD's Zen 4.
bool follows_streams_well();

/// Whether a call that moves this much memory would evict its own output before anyone reads it.
/// Streaming stores then save reading each line before writing it.
bool outgrows_caches(Index bytes);

}  // namespace wavetile::cpu
