#pragma once

#include "core/float_mode.h"
#include "cpu/elementwise/jobs.h"
#include "wavetile/context.h"
#include "wavetile/tensor_view.h"

namespace wavetile::cpu {

struct ElementwiseKernel {
  MapKernel map;
  Subnormals subnormals;
  /// The elements that a thread must get to be worth waking.
  Index elements_per_thread;
};

/// Runs a kernel for contiguous elements over one or two inputs of any layout, on all cores and
/// without tensor-sized scratch.
void run_elementwise(const ElementwiseKernel& kernel, const ConstTensorView& first,
                     const ConstTensorView* second, const TensorView& output,
                     const Context& context);

}  // namespace wavetile::cpu
