// Intel's matrix unit, as matrix_kernel.h drives it. It takes subnormal factors and sums as zero,
// in any floating-point mode.
#pragma once

#include <cstdint>

#include "core/arithmetic.h"

namespace wavetile::cpu::avx512 {

/// In assembly, since the intrinsics would need all of this object built for that extension.
struct Amx {
  /// Another library may have shaped the registers otherwise since the last call. While they are
  /// in use, the system saves 8 KB more at each switch of threads.
  static void engage(bool is_starting) {
    struct alignas(cache_line_bytes) Shapes {
      std::uint8_t palette[16] = {1};
      std::uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
      std::uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
    };
    static constexpr Shapes shapes;
    if (is_starting) {
      asm volatile("ldtilecfg %0" : : "m"(shapes));
    } else {
      asm volatile("tilerelease");
    }
  }

  template <int Register>
  [[gnu::always_inline]] static void clear() {
    asm volatile("tilezero %%tmm%c0" : : "i"(Register));
  }

  template <int Register>
  [[gnu::always_inline]] static void load(const void* rows, Index pitch_bytes) {
    asm volatile("tileloadd (%0,%1), %%tmm%c2"
                 :
                 : "r"(rows), "r"(pitch_bytes), "i"(Register)
                 : "memory");
  }

  /// A load of what will not be read again soon, which spares the first-level cache.
  template <int Register>
  [[gnu::always_inline]] static void stream(const void* rows, Index pitch_bytes) {
    asm volatile("tileloaddt1 (%0,%1), %%tmm%c2"
                 :
                 : "r"(rows), "r"(pitch_bytes), "i"(Register)
                 : "memory");
  }

  template <int Register>
  [[gnu::always_inline]] static void store(void* rows, Index pitch_bytes) {
    asm volatile("tilestored %%tmm%c2, (%0,%1)"
                 :
                 : "r"(rows), "r"(pitch_bytes), "i"(Register)
                 : "memory");
  }

  template <int Sum, int Left, int Right>
  [[gnu::always_inline]] static void multiply_add() {
    asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(Sum), "i"(Left), "i"(Right));
  }
};

}  // namespace wavetile::cpu::avx512
