#pragma once

#include <cstdint>
#include <memory_resource>
#include <string_view>

namespace wavetile {

/// Asking for a back end that is not built in or not installed is an ArgumentError; `info()` lists
/// the others.
enum class Backend : std::uint8_t { cpu, ascend_sim, cuda, ascend };

/// The name that Python's `backend=` takes.
constexpr std::string_view name_of(Backend backend) {
  switch (backend) {
    case Backend::cpu: return "cpu";
    case Backend::ascend_sim: return "ascend-sim";
    case Backend::cuda: return "cuda";
    case Backend::ascend: return "ascend";
  }
  return "unknown";
}

class Products;

/// Where and how one call runs.
struct Context {
  Backend backend = Backend::cpu;
  /// The `cudaStream_t` or `aclrtStream` that takes the work; a call on a device's memory does not
  /// wait for it. The other back ends have none: their calls return when the work is done.
  void* stream = nullptr;
  /// The source of tensor scratch; null means the back end's default. It is used from the calling
  /// thread only, and before any output is written, so it may throw. For cuda and ascend it gives
  /// memory on the tensors' device, and gets it back while `stream` may still be using it: like
  /// `cudaFreeAsync`, it must reuse that memory only in the stream's order. Without one, a call on
  /// ascend that needs scratch waits for the stream.
  std::pmr::memory_resource* allocator = nullptr;
  /// CPU threads for this call; 0 means `get_num_threads()`.
  int num_threads = 0;
  /// If set, the calls that can take seconds, the joiner and any on ascend-sim, call it often from
  /// the calling thread. What it throws stops the call and reaches the caller. The joiner's outputs
  /// may then be partly written.
  void (*check_interrupt)() = nullptr;
  /// How the Python package gives `matmul` and the joiner PyTorch's products on a GPU. Leave it
  /// null.
  Products* products = nullptr;
};

}  // namespace wavetile
