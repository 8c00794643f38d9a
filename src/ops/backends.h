// The back ends that are built in.
#pragma once

#include <span>

#include "cpu/backend.h"

namespace wavetile {

/// Every public operator reaches its back end through this. An entry is null if the back end lacks
/// that operator.
struct BackendTable {
  Backend backend;
  bool takes_durations = false;  ///< Whether its transducer operators compute TDT too.
  /// For a back end that also takes a device's memory: that type of device, and the function that
  /// finds where a view's memory is.
  DeviceType own_memory = DeviceType::host;
  Device (*locate)(const ConstTensorView& view) = nullptr;
  /// For a back end that loads libraries when it is first used. It returns why it cannot load them,
  /// or an empty string if it can.
  std::string (*why_absent)() = nullptr;

  decltype(&cpu::asin_grad) asin_grad = nullptr;
  decltype(&cpu::sigmoid_) sigmoid_ = nullptr;
  decltype(&cpu::matmul) matmul = nullptr;
  decltype(&cpu::matmul_with_slopes) matmul_with_slopes = nullptr;
  decltype(&cpu::rnnt_loss) rnnt_loss = nullptr;
  decltype(&cpu::rnnt_align) rnnt_align = nullptr;
  decltype(&cpu::joint_rnnt_loss) joint_rnnt_loss = nullptr;
  decltype(&cpu::joint_rnnt_align) joint_rnnt_align = nullptr;
  decltype(&cpu::lattice_loss) lattice_loss = nullptr;

  bool is_present() const { return why_absent == nullptr || why_absent().empty(); }
};

std::span<const BackendTable> built_backends();

/// Why the cuda back end is not built in or cannot run on a GPU, and what to do; or an empty string
/// if it can. `nullopt` means the current device. This starts CUDA, if it is built in.
std::string why_cuda_is_unusable(std::optional<int> device);

}  // namespace wavetile
