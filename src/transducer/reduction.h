// From one cost for each utterance to what the caller asked for, and back for the gradient.
#pragma once

#include <span>
#include <vector>

#include "transducer/problem.h"

namespace wavetile::transducer {

/// What the sum of the costs is divided by.
inline double cost_divisor(const Problem& problem) {
  return problem.options.reduction == Reduction::mean ? static_cast<double>(problem.geometry.size)
                                                      : 1;
}

/// From one utterance's entry to the next one's, in the costs or in their gradient.
inline Index cost_stride(const Problem& problem, const ConstTensorView& costs) {
  return problem.options.reduction == Reduction::none ? costs.stride(0) : 0;
}

/// This and the next work on host memory.
void write_costs(const Problem& problem, std::span<const double> costs, const TensorView& output);

/// The gradient of each utterance's cost. An absent `grad_costs` stands for 1.
std::vector<float> gradient_scales(const Problem& problem,
                                   const std::optional<ConstTensorView>& grad_costs);

}  // namespace wavetile::transducer
