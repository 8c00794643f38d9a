#pragma once

#include "core/products.h"
#include "cuda/call.h"

namespace wavetile::cuda {

/// One call's matrix products. They are the framework's if the context has those, and otherwise
/// cuBLAS's.
class Gemm {
 public:
  /// Refuses the call if it needs cuBLAS and that cannot be loaded.
  Gemm(Call& call, const Context& context);

  /// As Products::multiply. It may allocate, unless it has already had factors as large.
  void multiply(const ConstTensorView& a, const ConstTensorView& b, const TensorView& c);

  /// Returns what to pass to `multiply` for a factor of many products: a float32 copy if each of
  /// them would otherwise make one, and else the factor itself.
  ConstTensorView prepare_for_reuse(const ConstTensorView& factor);

 private:
  /// Scratch that is allocated again when it is too small.
  struct Floats {
    float* data = nullptr;
    Index count = 0;
  };

  ConstTensorView widened_if_needed(const ConstTensorView& factor, Floats& room);

  Call& call_;
  Products* products_;
  bool has_bfloat16_;
  Floats wide_a_;
  Floats wide_b_;
};

inline ConstTensorView transposed(const ConstTensorView& matrix) {
  return {matrix.data(),
          matrix.dtype(),
          {matrix.size(1), matrix.size(0)},
          {matrix.stride(1), matrix.stride(0)}};
}

}  // namespace wavetile::cuda
