// The transducer's reductions, for back ends that find one cost for each utterance on the host.
#pragma once

#include <span>
#include <vector>

#include "wavetile/rnnt_loss.h"

namespace wavetile {

void write_costs(std::span<const double> costs, Reduction reduction, const TensorView& output);

/// The gradient of each utterance's cost, given that of what `write_costs` wrote; null stands
/// for 1.
std::vector<float> gradient_scales(std::size_t batch, Reduction reduction,
                                   const ConstTensorView* upstream);

}  // namespace wavetile
