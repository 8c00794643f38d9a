#pragma once

namespace wavetile {

// Cast to an integer, the sigmoid is a step. Truncation gives 1 once exp(-x) is lost to rounding:
// below 2^-24 in the float32 sum 1 + exp(-x), and below 2^-12 in the float16 result that the 8-bit
// types go through. To nearest, sigmoid(0) = 1/2 ties to the even 0.
inline constexpr int last_zero_via_float32 = 16;
inline constexpr int last_zero_via_float16 = 8;
inline constexpr int last_zero_to_nearest = 0;

}  // namespace wavetile
