#pragma once

#include <cstdint>

/// In elements.
struct InplaceSigmoidTilingData {
  int64_t coreDataNum;   ///< The share of each core but the last.
  int64_t tailDataNum;   ///< The last core's share.
  uint32_t tileDataNum;  ///< One tile.
};
