// Which cells the joiner's backward pass leaves out by default.
#pragma once

#include "cpu/transducer/rnnt_sweep.h"

namespace wavetile::cpu {

/// The largest power of two below which an utterance's cells change its logits' gradient by less
/// than rounding to float32 might.
double default_skip_below(const Swept& swept, float clamp);

}  // namespace wavetile::cpu
