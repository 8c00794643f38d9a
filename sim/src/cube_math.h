// What a cube core accepts, and what it computes.
#pragma once

#include "core.h"
#include "kernel_tiling/kernel_tiling.h"

namespace wavetile::sim {

/// The part of a factor that one tile needs. Sizes are in elements.
struct PanelShape {
  Global start;
  std::int64_t pitch;
  std::int64_t breadth;  ///< Along M for A, and along N for B.
  bool k_is_contiguous;
  bool is_checked = false;  ///< The same request has read it for an earlier tile.
};

/// `size` is a factor's bytes.
void check_tiling(const TCubeTiling& tiling, std::int64_t size, const Instruction& at);

/// Checks what the tile reads, and returns it row by row.
std::vector<float> multiply_panels(const PanelShape& a, const PanelShape& b, std::int64_t k,
                                   const std::optional<Global>& bias, const Issued& by);

}  // namespace wavetile::sim
