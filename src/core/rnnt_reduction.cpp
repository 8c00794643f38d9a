#include "core/rnnt_reduction.h"

#include <numeric>

#include "core/float_mode.h"

namespace wavetile {
namespace {

/// What the sum of the costs is divided by.
double divisor(std::size_t batch, Reduction reduction) {
  return reduction == Reduction::mean ? static_cast<double>(batch) : 1;
}

}  // namespace

void write_costs(std::span<const double> costs, Reduction reduction, const TensorView& output) {
  const ScopedFloatMode mode(Subnormals::keep);
  auto* values = static_cast<float*>(output.data());
  if (reduction != Reduction::none) {
    *values = static_cast<float>(std::accumulate(costs.begin(), costs.end(), 0.0) /
                                 divisor(costs.size(), reduction));
    return;
  }
  std::int64_t b = 0;
  for (const double cost : costs) values[b++ * output.stride(0)] = static_cast<float>(cost);
}

std::vector<float> gradient_scales(std::size_t batch, Reduction reduction,
                                   const ConstTensorView* upstream) {
  const ScopedFloatMode mode(Subnormals::keep);
  const float one = 1;
  const auto* values = upstream != nullptr ? static_cast<const float*>(upstream->data()) : &one;
  const std::int64_t stride =
      upstream != nullptr && reduction == Reduction::none ? upstream->stride(0) : 0;
  std::vector<float> scales(batch);
  std::int64_t b = 0;
  for (float& scale : scales)
    scale =
        static_cast<float>(static_cast<double>(values[b++ * stride]) / divisor(batch, reduction));
  return scales;
}

}  // namespace wavetile
