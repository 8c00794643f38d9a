#pragma once

#include "aclnn/acl_support.h"
#include "harness.h"
#include "op_kernel/matmul_activation_tiling.h"

namespace wavetile::bench {

/// The tensors of a product with a bias, and the aclnn calls on them.
class Layer {
 public:
  /// `sizes` is M, K and N.
  Layer(const std::array<int64_t, 3>& sizes, DType factors, DType result, bool transposes_b);

  void multiply(wavetile_ops::ActivationKind activation) const;
  /// For a 16-bit result.
  void multiply_on_cubes() const;

  const Memory& result() const { return c_.memory; }

 private:
  struct Matrix {
    Matrix(DType dtype, const Dims& shape);

    Memory memory;
    ascend::OwnedTensor tensor;
  };

  bool transposes_b_;
  Matrix a_;
  Matrix b_;
  Matrix bias_;
  Matrix c_;
};

}  // namespace wavetile::bench
