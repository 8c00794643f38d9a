// For Python's torch back end, which scores rows on a device and sweeps their arcs here.
#pragma once

#include "wavetile/rnnt_loss.h"

namespace wavetile {

/// `rnnt_loss_forward` on the cpu back end, leaving out cells as JointOptions' `skip_below` does.
void sweep_on_host(const RnntInputs& inputs, TensorView costs, TensorView lattice,
                   std::optional<double> skip_below, const RnntOptions& options,
                   const Context& context);

}  // namespace wavetile
