// What the two ways to multiply share.
#pragma once

#include <optional>

#include "core/strided_loop.h"
#include "cpu/kernel_table.h"
#include "cpu/matmul_plan.h"

namespace wavetile::cpu {

/// A call with a C that is not empty.
struct MatmulProblem {
  enum Operand : std::size_t { c_operand, a_operand };

  const ConstTensorView& a;
  const ConstTensorView& b;
  const std::optional<ConstTensorView>& bias;
  const TensorView& c;
  const MatmulOptions& options;
  const Context& context;
  StridedLoop rows;  ///< The batch axes and M, as one.
  MatmulShape shape;
  int threads;

  Index a_row_stride() const { return rows.run_strides()[a_operand]; }
  Index c_row_stride() const { return rows.run_strides()[c_operand]; }

  const void* a_at(Index row_offset, Index k) const {
    return offset_by(a.data(), (row_offset + k * a.stride(-1)) * size_of(a.dtype()));
  }
  const void* b_at(Index k, Index column) const {
    return offset_by(b.data(), (k * b.stride(0) + column * b.stride(1)) * size_of(b.dtype()));
  }
  float* c_at(Index row_offset, Index column) const {
    return static_cast<float*>(c.data()) + row_offset + column * c.stride(-1);
  }

  /// Fills `packed` with the bias from `column` on, and with zeros where there is none.
  void pack_bias(Index column, std::span<float> packed) const;
};

/// For any problem.
void multiply_blocked(const MatmulProblem& problem);

/// For a few rows, K of at least 1, and a B that is contiguous along one axis.
void multiply_thin(const MatmulProblem& problem);

}  // namespace wavetile::cpu
