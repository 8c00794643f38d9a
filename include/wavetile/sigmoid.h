#pragma once

#include <cstdint>

#include "wavetile/context.h"
#include "wavetile/tensor_view.h"

namespace wavetile {

/// How a sigmoid becomes an integer. Floating-point types ignore it.
enum class Rounding : std::uint8_t {
  trunc,    ///< As PyTorch's cast: 1 from x = 17 in int16 and from x = 9 in 8 bits, else 0.
  nearest,  ///< Ties to even: 1 for x > 0, else 0.
};

/// x = 1 / (1 + exp(-x)) in place, for float32, float16, bfloat16, int16, int8 and uint8.
///
/// Within 4 ulp in float32 and 1 ulp in 16 bits. A result below float32's smallest normal number
/// may be zero.
void sigmoid_(TensorView x, Rounding rounding = Rounding::trunc, const Context& context = {});

}  // namespace wavetile
