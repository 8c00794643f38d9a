#include "plain_dot_product.h"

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

}  // namespace

const cpu::ProductKernels plain_dot_product{&paired_micro_kernel<PlainDotProduct>,
                                            thin_kernel<Paired<PlainDotProduct>>, nullptr};

}  // namespace wavetile::test
