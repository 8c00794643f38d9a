// The `reduction` option: reduces the utterances' costs, and scales their gradients to match.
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

/// The stride between utterances in the costs or in their gradient. It is 0 if they are reduced.
inline Index cost_stride(const Problem& problem, const ConstTensorView& costs) {
  return problem.options.reduction == Reduction::none ? costs.stride(0) : 0;
}

/// Reduces the costs as the options say, and writes them to `output`, which is on the host.
void write_costs(const Problem& problem, std::span<const double> costs, const TensorView& output);

/// The upstream gradient of each utterance's cost. `grad_costs` is on the host, and `nullopt` means
/// 1.
std::vector<float> gradient_scales(const Problem& problem,
                                   const std::optional<ConstTensorView>& grad_costs);

}  // namespace wavetile::transducer
