// The scalar unit's way to GM. Each function takes bytes that lie in one line of the cache.
#pragma once

#include "machine/core.h"

namespace wavetile::sim {

/// Reads `count` bytes at the start of `element`, and returns the cache's copy of them.
Bytes load_through_cache(Core& core, const Global& element, std::uint64_t count,
                         const Instruction& at);
/// Writes them from `value`. If that is null, the kernel is about to put them in GM itself, through
/// a plain pointer.
void store_through_cache(Core& core, const Global& element, const void* value, std::uint64_t count,
                         const Instruction& at);
/// Caches the line, without using it.
DataCacheLine& load_line(Core& core, const Global& element, std::uint64_t count,
                         const Instruction& at);

inline std::uintptr_t line_of(std::uintptr_t address) {
  return address - address % data_cache_line_bytes;
}

}  // namespace wavetile::sim
