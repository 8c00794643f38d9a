// The primitives that xsimd lacks, for 64-bit NEON. vector.h says what each must do.
#pragma once

#include <cstring>
#include <xsimd/xsimd.hpp>

namespace wavetile::cpu::neon {

using Arch = xsimd::neon64;
using Floats = xsimd::batch<float, Arch>;
using Doubles = xsimd::batch<double, Arch>;
using Ints = xsimd::batch<std::int32_t, Arch>;
using Halves = int16x4_t;
inline constexpr int register_count = 32;

inline Floats at_most(Floats x, Floats limit) { return vminq_f32(x, limit); }
inline Floats at_least(Floats x, Floats limit) { return vmaxq_f32(x, limit); }
inline Doubles at_least(Doubles x, Doubles limit) { return vmaxq_f64(x, limit); }

// xsimd's division and square root are the refined estimates of 32-bit NEON, which are several ulp
// out.
inline Floats divide(Floats x, Floats y) { return vdivq_f32(x, y); }
inline Floats square_root(Floats x) { return vsqrtq_f32(x); }

inline Ints to_upper_halves(Halves halves) { return vshll_n_s16(halves, 16); }
inline Halves upper_halves(Ints bits) { return vshrn_n_s32(bits, 16); }

inline Floats from_float16(Halves halves) { return vcvt_f32_f16(vreinterpret_f16_s16(halves)); }
inline Halves to_float16(Floats values) { return vreinterpret_s16_f16(vcvt_f16_f32(values)); }

// Plain stores, since Arm cores detect runs of whole-line stores and bypass the caches by
// themselves.
inline void stream_store(void* address, Floats values) {
  values.store_aligned(static_cast<float*>(address));
}
inline void stream_store(void* address, Halves halves) {
  std::memcpy(address, &halves, sizeof halves);
}
inline void stream_fence() {}

[[gnu::always_inline]] inline void transpose(Floats (&rows)[Floats::size]) {
  xsimd::transpose(rows, rows + Floats::size);
}

}  // namespace wavetile::cpu::neon
