#include "plain_bfloat16.h"

#include <array>
#include <cstdlib>
#include <optional>

#include "cpu/gemm/matrix_thin_kernel.h"
#include "cpu/gemm/thin_kernel.h"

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

/// In AMX's order. It aborts where that would: on a thread that has not engaged it.
class PlainMatrixUnit {
 public:
  static void engage(bool is_starting) {
    is_starting ? static_cast<void>(registers.emplace()) : registers.reset();
  }

  template <int Register>
  static void clear() {
    std::fill_n(at(Register), square_side * square_side, 0.0F);
  }

  template <int Register>
  static void load(const void* rows, Index pitch_bytes) {
    for (Index row = 0; row < square_side; ++row)
      std::memcpy(&at(Register)[row * square_side], offset_by(rows, row * pitch_bytes),
                  square_row_bytes);
  }

  template <int Register>
  static void stream(const void* rows, Index pitch_bytes) {
    load<Register>(rows, pitch_bytes);
  }

  template <int Register>
  static void store(void* rows, Index pitch_bytes) {
    for (Index row = 0; row < square_side; ++row)
      std::memcpy(offset_by(rows, row * pitch_bytes), &at(Register)[row * square_side],
                  square_row_bytes);
  }

  template <int Sum, int Left, int Right>
  static void multiply_add() {
    for (Index row = 0; row < square_side; ++row) {
      for (Index column = 0; column < square_side; column += lanes) {
        Floats even(0.0F);
        Floats odd(0.0F);
        for (Index k = 0; k < square_side; ++k) {
          const Floats a(at(Left)[row * square_side + k]);
          const Floats b = Floats::load_unaligned(&at(Right)[k * square_side + column]);
          even += BFloat16::first_of(a) * BFloat16::first_of(b);
          odd += BFloat16::second_of(a) * BFloat16::second_of(b);
        }
        float* const sums = &at(Sum)[row * square_side + column];
        (Floats::load_unaligned(sums) + (even + odd)).store_unaligned(sums);
      }
    }
  }

 private:
  using Square = std::array<float, square_side * square_side>;

  static float* at(std::size_t number) {
    if (!registers) std::abort();
    return registers->at(number).data();
  }

  static inline thread_local std::optional<std::array<Square, 8>> registers;
};

}  // namespace

const cpu::ProductKernels plain_dot_product{&paired_micro_kernel<PlainDotProduct>,
                                            thin_kernel<Paired<PlainDotProduct>>, nullptr};
const cpu::ProductKernels plain_matrix_unit{&matrix_micro_kernel<PlainMatrixUnit>,
                                            matrix_thin_kernel<PlainMatrixUnit>, nullptr};

}  // namespace wavetile::test
