// The instructions of AMX, Intel's matrix unit, that gemm/amx_micro_kernel.h uses. They treat
// subnormal operands and accumulators as zero, in any floating-point mode.
#pragma once

#include <cstdint>

#include "core/arithmetic.h"

namespace wavetile::cpu::avx512 {

/// In assembly, since the intrinsics would need all of this object built for that extension.
struct Amx {
  /// Loads the tile configuration, or releases the tiles. It is loaded for every call, since
  /// another library may have changed it. The tiles are released afterwards, since until then the
  /// system saves 8 KB more at each context switch.
  static void configure_tiles(bool is_starting) {
    struct alignas(cache_line_bytes) TileConfig {
      std::uint8_t palette[16] = {1};
      std::uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
      std::uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
    };
    static constexpr TileConfig config;
    if (is_starting) {
      asm volatile("ldtilecfg %0" : : "m"(config));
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

  /// A load with a non-temporal hint, for data that will not be read again soon.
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
