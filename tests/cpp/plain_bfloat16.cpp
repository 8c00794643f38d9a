#include "plain_bfloat16.h"

#include <array>
#include <cstdlib>
#include <optional>

#include "cpu/gemm/amx_gemv_kernel.h"
#include "cpu/gemm/gemv_kernel.h"

namespace wavetile::test {
namespace {

using namespace cpu::WAVETILE_ISA;

/// In the instruction's order. Each product is exact, so it does not matter whether fma is fused.
struct PlainDotProduct {
  static Floats multiply_add(Floats a, Floats b, Floats sum) {
    return xsimd::fma(BFloat16::first_of(a), BFloat16::first_of(b),
                      xsimd::fma(BFloat16::second_of(a), BFloat16::second_of(b), sum));
  }
};

/// In AMX's order. It aborts where that would: on a thread that has not configured its tiles.
class PlainAmx {
 public:
  static void configure_tiles(bool is_starting) {
    is_starting ? static_cast<void>(registers.emplace()) : registers.reset();
  }

  template <int Register>
  static void clear() {
    std::fill_n(at(Register), tmm_side * tmm_side, 0.0F);
  }

  template <int Register>
  static void load(const void* rows, Index pitch_bytes) {
    for (Index row = 0; row < tmm_side; ++row)
      std::memcpy(&at(Register)[row * tmm_side], offset_by(rows, row * pitch_bytes), tmm_row_bytes);
  }

  template <int Register>
  static void stream(const void* rows, Index pitch_bytes) {
    load<Register>(rows, pitch_bytes);
  }

  template <int Register>
  static void store(void* rows, Index pitch_bytes) {
    for (Index row = 0; row < tmm_side; ++row)
      std::memcpy(offset_by(rows, row * pitch_bytes), &at(Register)[row * tmm_side], tmm_row_bytes);
  }

  template <int Sum, int Left, int Right>
  static void multiply_add() {
    for (Index row = 0; row < tmm_side; ++row) {
      for (Index column = 0; column < tmm_side; column += lanes) {
        Floats even(0.0F);
        Floats odd(0.0F);
        for (Index k = 0; k < tmm_side; ++k) {
          const Floats a(at(Left)[row * tmm_side + k]);
          const Floats b = Floats::load_unaligned(&at(Right)[k * tmm_side + column]);
          even += BFloat16::first_of(a) * BFloat16::first_of(b);
          odd += BFloat16::second_of(a) * BFloat16::second_of(b);
        }
        float* const sums = &at(Sum)[row * tmm_side + column];
        (Floats::load_unaligned(sums) + (even + odd)).store_unaligned(sums);
      }
    }
  }

 private:
  using TileRegister = std::array<float, tmm_side * tmm_side>;

  static float* at(std::size_t number) {
    if (!registers) std::abort();
    return registers->at(number).data();
  }

  static inline thread_local std::optional<std::array<TileRegister, 8>> registers;
};

}  // namespace

const cpu::TypedGemmKernels plain_dot_product{&paired_micro_kernel<PlainDotProduct>,
                                              gemv_kernel<Paired<PlainDotProduct>>, nullptr};
const cpu::TypedGemmKernels plain_amx{&amx_micro_kernel<PlainAmx>, amx_gemv_kernel<PlainAmx>,
                                      nullptr};

}  // namespace wavetile::test
