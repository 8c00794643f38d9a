// Launches a kernel function directly, with the calls of the vendor's CPU debugging library.
#pragma once

#include <cstddef>

#include "kernel_operator.h"
#include "wavetile/sim/simulator.h"

inline namespace simulated_cann {
enum class KernelMode : uint8_t { MIX_MODE, AIC_MODE, AIV_MODE };
}

namespace wavetile::sim {

/// What the calling thread's next direct launches are given.
LaunchDetails& direct_launch_details();

/// Throws the first Fault. If WAVETILE_SIM_TRACE names a file, the launch is summarised on standard
/// error, and the file then holds the trace of every launch so far.
void launch_directly(const char* name, std::uint32_t blocks, const std::function<void()>& kernel);
/// The same for `<<<>>>`, after which the host must wait for the stream.
void launch_on_stream(const char* name, std::uint32_t blocks, void* stream,
                      const std::function<void()>& kernel, const Site& site);

}  // namespace wavetile::sim

namespace AscendC {
inline namespace simulated {

/// Device memory that the host can also read and write. It starts out unwritten.
void* GmAlloc(size_t bytes);
void GmFree(void* pointer);

/// Without a mode, a block is one vector core, unless the kernel says otherwise or uses Matmul.
void SetKernelMode(KernelMode mode);

}  // namespace simulated
}  // namespace AscendC

#define ICPU_SET_TILING_KEY(key) (::wavetile::sim::direct_launch_details().tiling_key = (key))
// The arguments are evaluated once, on the host, and each core gets its own copy.
#define ICPU_RUN_KF(kernel, ...)                                                       \
  [&](auto simulated_blocks, auto... simulated_arguments) {                            \
    ::wavetile::sim::launch_directly(#kernel, static_cast<uint32_t>(simulated_blocks), \
                                     [&] { kernel(simulated_arguments...); });         \
  }(__VA_ARGS__)
