#pragma once

#include "cpu/elementwise/jobs.h"
#include "transducer/dropout.h"
#include "wavetile/matmul.h"

namespace wavetile::cpu {

/// hidden = activation(encoder + predictor), for `count` features of one cell. The two outputs are
/// vector-aligned, with room for whole vectors.
struct HiddenJob {
  const void* encoder;
  const void* predictor;
  Index count;
  Activation activation;
  float alpha;
  float* hidden;
  float* slopes;  ///< The activation's derivative, unless null.
};

struct JoinerKernels {
  void (*activate_hidden[float_type_count])(const HiddenJob&);
  /// Applies a cell's dropout mask to what `activate_hidden` has written.
  void (*apply_dropout)(const HiddenJob&, transducer::RowMask mask);
  float (*dot)(const float* first, const float* second, Index count);
  MapKernel add;       ///< Of float32.
  MapKernel multiply;  ///< Of float32.
};

}  // namespace wavetile::cpu
