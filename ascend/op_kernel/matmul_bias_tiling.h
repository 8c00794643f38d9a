#pragma once

#include <cstdint>  // The vendor's header needs it, and does not include it.

#include "kernel_tiling/kernel_tiling.h"

struct MatmulBiasTilingData {
  AscendC::tiling::TCubeTiling cube;
};
