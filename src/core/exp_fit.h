// The constants of exp, for the CPU's kernels and the GPU's: exp(x) = 2^n exp(r), with a whole n.
#pragma once

namespace wavetile::exp_fit {

inline constexpr double log2_e = 1.4426950408889634;
/// The first part of ln 2 has nine bits, so its product with n is exact even without a fused
/// multiply.
inline constexpr double ln2_high = 0.693359375;
inline constexpr double ln2_low = -2.1219444005469057e-4;

/// exp(-x) rounds to zero in float32 from here on, subnormal numbers included.
inline constexpr float vanishes_by = 104;

/// exp(r) = 1 + r + c2 r^2 + ... + c6 r^6: a minimax fit of the relative error for |r| <= ln 2 / 2.
inline constexpr float c2 = 0.49999994F;
inline constexpr float c3 = 0.1666652F;
inline constexpr float c4 = 0.041668393F;
inline constexpr float c5 = 0.008368781F;
inline constexpr float c6 = 0.0013814467F;

}  // namespace wavetile::exp_fit
