// What the stand-ins for the two Matmul operators' generated code share.
#pragma once

#include <array>

#include "core/message.h"
#include "kernel_tiling/kernel_tiling.h"
#include "wavetile/sim/executor.h"

namespace wavetile::ascend {

/// From bit 0 up, a tiling key has two bits for the index of the type among `Types`, and one for
/// each transpose. `kernel_of` takes those three as template arguments.
template <uint32_t Types, class KernelOf>
constexpr auto matmul_kernels(KernelOf kernel_of) {
  const auto entry = [&]<uint32_t Key>() -> sim::KernelEntry {
    if constexpr (Key % 4 < Types)
      return kernel_of.template operator()<Key % 4, (Key & 4U) != 0, (Key & 8U) != 0>();
    return nullptr;
  };
  return [&]<uint32_t... Keys>(std::integer_sequence<uint32_t, Keys...>) {
    return std::array{entry.template operator()<Keys>()...};
  }
  (std::make_integer_sequence<uint32_t, 16>());
}

inline std::string describe_shares(const AscendC::tiling::TCubeTiling& cube) {
  return message("a cube core has ", cube.singleCoreM, " x ", cube.singleCoreN, ", in blocks of ",
                 cube.baseM, " x ", cube.baseN, " x ", cube.baseK);
}

}  // namespace wavetile::ascend
