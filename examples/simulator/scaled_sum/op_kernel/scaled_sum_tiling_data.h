#pragma once

#include <cstdint>

// Six buffers of this many floats take half of UB.
constexpr int64_t SCALED_SUM_TILE = 4096;

struct ScaledSumTiling {
  int64_t length;
  float alpha;
};
