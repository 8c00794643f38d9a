#pragma once

#include <cstdint>

namespace AscendC::tiling {
inline namespace simulated {

/// Sizes are in elements. A step counts base blocks, and a depth those that L1 holds.
struct TCubeTiling {
  int32_t usedCoreNum;
  int32_t M, N, Ka, Kb;
  int32_t singleCoreM, singleCoreN, singleCoreK;
  int32_t baseM, baseN, baseK;
  int32_t depthA1, depthB1;
  int32_t stepM, stepN, stepKa, stepKb;
  int32_t isBias;
  int32_t iterateOrder;  ///< 0 goes down M first, and 1 along N.
  int32_t dbL0A, dbL0B, dbL0C;
};

}  // namespace simulated
}  // namespace AscendC::tiling
