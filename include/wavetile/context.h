#pragma once

#include <cstdint>
#include <memory_resource>
#include <string_view>

namespace wavetile {

/// Asking for a back end that is not built in is an ArgumentError; `info()` lists those that are.
enum class Backend : std::uint8_t { cpu, ascend_sim, cuda };

/// The name that Python's `backend=` takes.
constexpr std::string_view name_of(Backend backend) {
  switch (backend) {
    case Backend::cpu: return "cpu";
    case Backend::ascend_sim: return "ascend-sim";
    case Backend::cuda: return "cuda";
  }
  return "unknown";
}

/// Where and how one call runs.
struct Context {
  Backend backend = Backend::cpu;
  /// A device's stream. The cpu back end has none: its calls return when the work is done.
  void* stream = nullptr;
  /// The source of tensor scratch; null means the back end's default. It is used from the calling
  /// thread only, and before any output is written, so it may throw.
  std::pmr::memory_resource* allocator = nullptr;
  /// CPU threads for this call; 0 means `get_num_threads()`.
  int num_threads = 0;
};

}  // namespace wavetile
