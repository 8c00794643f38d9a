// The name that aclnn's host code has for `bfloat16_t`.
#pragma once

#include "ascendc/kernel/types.h"

namespace op {
using bfloat16 = bfloat16_t;
}
