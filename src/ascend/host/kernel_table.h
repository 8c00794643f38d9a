// An operator's kernels, by tiling key.
#pragma once

#include <array>
#include <type_traits>

#include "kernel_operator.h"
#include "wavetile/sim/executor.h"

namespace wavetile::ascend {

/// A key starts with eight bits for the code of a type.
inline constexpr std::size_t type_codes = 256;

template <class T>
constexpr ge::DataType code_of() {
  if (std::is_same_v<T, float>) return ge::DT_FLOAT;
  if (std::is_same_v<T, half>) return ge::DT_FLOAT16;
  if (std::is_same_v<T, bfloat16_t>) return ge::DT_BF16;
  if (std::is_same_v<T, int16_t>) return ge::DT_INT16;
  if (std::is_same_v<T, int8_t>) return ge::DT_INT8;
  return std::is_same_v<T, uint8_t> ? ge::DT_UINT8 : ge::DT_UNDEFINED;
}

/// Runs a kernel as ascend/op_kernel/CMakeLists.txt builds it, whatever the simulator's settings.
template <sim::KernelEntry Kernel>
void without_auto_sync(std::span<uint8_t* const> addresses) {
  sim::switch_off_auto_sync();
  Kernel(addresses);
}

/// For a key that is only a type. `kernel_of` takes that as a template argument.
template <class... Types, class KernelOf>
constexpr auto kernels_by_type(KernelOf /*kernel_of*/) {
  std::array<sim::KernelEntry, type_codes> table{};
  ((table[code_of<Types>()] = without_auto_sync<KernelOf{}.template operator()<Types>()>), ...);
  return table;
}

}  // namespace wavetile::ascend
