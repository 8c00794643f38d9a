// The name that aclnn's host code has for `half`.
#pragma once

#include "ascendc/kernel/types.h"

namespace op {
using fp16_t = half;
}
