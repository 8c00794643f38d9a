// The host's names for the floats of 16 bits.
#pragma once

#include "opdev/fp16_t.h"

namespace Ops::Base {
inline namespace simulated {

using op::bfloat16, op::fp16_t;  // NOLINT(misc-unused-using-decls)

}  // namespace simulated
}  // namespace Ops::Base
