// What the stand-ins for the two Matmul operators' generated code share.
#pragma once

#include <array>

#include "core/message.h"
#include "kernel_table.h"
#include "kernel_tiling/kernel_tiling.h"

namespace wavetile::ascend {

/// After its type, a tiling key has one bit for each transpose. `kernel_of` takes those three as
/// template arguments.
template <class... Types, class KernelOf>
constexpr auto matmul_kernels(KernelOf /*kernel_of*/) {
  std::array<sim::KernelEntry, 4 * type_codes> table{};
  const auto add = [&]<bool A, bool B>() {
    const std::size_t transposes = ((A ? 1 : 0) + (B ? 2 : 0)) * type_codes;
    ((table[transposes + code_of<Types>()] =
          without_auto_sync<KernelOf{}.template operator()<Types, A, B>()>),
     ...);
  };
  add.template operator()<false, false>();
  add.template operator()<true, false>();
  add.template operator()<false, true>();
  add.template operator()<true, true>();
  return table;
}

inline std::string describe_shares(const AscendC::tiling::TCubeTiling& cube) {
  return message("a cube core has ", cube.singleCoreM, " x ", cube.singleCoreN, ", in blocks of ",
                 cube.baseM, " x ", cube.baseN, " x ", cube.baseK);
}

}  // namespace wavetile::ascend
