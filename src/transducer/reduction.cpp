#include "transducer/reduction.h"

#include <numeric>

#include "core/float_mode.h"

namespace wavetile::transducer {

void write_costs(const Problem& problem, std::span<const double> costs, const TensorView& output) {
  const ScopedFloatMode mode(Subnormals::keep);
  auto* values = static_cast<float*>(output.data());
  if (problem.options.reduction != Reduction::none) {
    *values = static_cast<float>(std::accumulate(costs.begin(), costs.end(), 0.0) /
                                 cost_divisor(problem));
    return;
  }
  Index b = 0;
  for (const double cost : costs) values[b++ * output.stride(0)] = static_cast<float>(cost);
}

std::vector<float> gradient_scales(const Problem& problem,
                                   const std::optional<ConstTensorView>& grad_costs) {
  const ScopedFloatMode mode(Subnormals::keep);
  const float one = 1;
  const auto* values = grad_costs ? static_cast<const float*>(grad_costs->data()) : &one;
  const Index stride = grad_costs ? cost_stride(problem, *grad_costs) : 0;
  std::vector<float> scales(static_cast<std::size_t>(problem.geometry.size));
  Index b = 0;
  for (float& scale : scales) {
    scale = static_cast<float>(static_cast<double>(values[b++ * stride]) / cost_divisor(problem));
  }
  return scales;
}

}  // namespace wavetile::transducer
