#pragma once

#include <cstdint>

/// In elements.
struct AsinGradTilingData {
  int64_t totalNum;
  int64_t blockFactor;  ///< Each core's share; the last core has what is left.
  uint32_t ubFactor;    ///< One tile.
};
