// The host's memory that copies use, and the checks of the host's own loads and stores there. Only
// the command's builds report those (server/sanitizer_hooks.cpp).
#pragma once

#include <atomic>
#include <cstdint>

#include "machine/memory.h"
#include "runtime/streams.h"

namespace wavetile::sim {

/// Memory from aclrtMallocHost. A copy is asynchronous only if its host's side is there.
void* allocate_pinned(std::uint64_t size);
/// Returns false if `pointer` is not the start of such memory.
bool free_pinned(void* pointer, const HostCall& call);
bool is_pinned(const void* pointer);

/// Copies device memory to the host, and checks that it has been written. Padding passes, until the
/// host uses it.
void copy_to_host(void* to, std::uintptr_t from, std::uint64_t count, const HostCall& call);

/// Has the host's accesses to these bytes checked from now on.
void watch_on_host(const void* pointer, std::uint64_t count);

/// The lowest and the highest address that is watched.
inline std::atomic<std::uintptr_t> watched_begin = UINTPTR_MAX;
inline std::atomic<std::uintptr_t> watched_end = 0;

[[gnu::always_inline]] inline bool is_watched_on_host(std::uintptr_t address, std::uint64_t count) {
  return address < watched_end.load(std::memory_order_relaxed) &&
         address + count > watched_begin.load(std::memory_order_relaxed);
}
void before_host_access(std::uintptr_t address, std::uint64_t count, bool is_store,
                        const void* caller);

}  // namespace wavetile::sim
