#pragma once

#include "kernel_tiling/kernel_tiling.h"

struct MatmulBiasTilingData {
  AscendC::tiling::TCubeTiling cube;
};
