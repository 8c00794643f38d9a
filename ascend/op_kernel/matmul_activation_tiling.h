#pragma once

#include <cstdint>

#include "kernel_tiling/kernel_tiling.h"

namespace wavetile_ops {

/// The values of the attribute `activation`.
enum ActivationKind : uint32_t {
  NO_ACTIVATION,
  LEAKY_RELU,
  ABS,
  SINH,
  RELU,
  TANH,
  SIGMOID,
  GELU,
  SILU,
  ACTIVATION_COUNT
};

constexpr int64_t VECTORS_PER_CUBE = 2;
// The buffers of an activation that takes several instructions, each as large as a strip.
constexpr uint32_t SCRATCH_STRIPS = 3;

}  // namespace wavetile_ops

struct MatmulActivationTilingData {
  AscendC::tiling::TCubeTiling cube;
  int32_t depth;       ///< K. The cube's tiling cannot say 0.
  int32_t sliceDepth;  ///< How much of K the cube accumulates in one request.
  /// A panel is the tiles of one request to the cube core. Its two vector cores take turns at them.
  uint32_t panelRows;
  uint32_t panelColumns;
  /// A tile is activated and copied out in strips of whole rows, of at most this many floats.
  uint32_t stripLength;
  uint32_t activation;
  float alpha;
  uint32_t resultBytes;  ///< The size of an element of C: a float, or the operands' 16-bit type.
};
