// The constants of the normal distribution, for GELU in the CPU's kernels and the GPU's.
#pragma once

namespace wavetile::normal_fit {

inline constexpr float density_at_zero = 0.39894228F;

/// With t = 1 / (1 + stretch x), the tail beyond x is exp(-x^2 / 2) t (c0 + c1 t + ... + c7 t^7): a
/// minimax fit of the relative error for x from 0 to 14.
inline constexpr float stretch = 0.3F;
inline constexpr float c0 = 0.119654782F;
inline constexpr float c1 = 0.120431416F;
inline constexpr float c2 = 0.101527482F;
inline constexpr float c3 = 0.124409281F;
inline constexpr float c4 = -0.0477585904F;
inline constexpr float c5 = 0.201704249F;
inline constexpr float c6 = -0.155388817F;
inline constexpr float c7 = 0.035420198F;

}  // namespace wavetile::normal_fit
