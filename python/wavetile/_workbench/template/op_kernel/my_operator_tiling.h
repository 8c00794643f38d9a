// What the host code tells the kernel.
#pragma once

#include <cstdint>

// In elements.
struct MyOperatorTilingData {
  int64_t length;
  int64_t coreLength;  // Each core's share. The last core has what is left.
  int64_t tileLength;  // What a core holds in its unified buffer (UB) at a time.
};
