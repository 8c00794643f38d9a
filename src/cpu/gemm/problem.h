// What the blocked GEMM and GEMV share.
#pragma once

#include <optional>

#include "core/strided_loop.h"
#include "cpu/gemm/plan.h"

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
  const MicroKernel& kernel;
  StridedLoop rows;  ///< The batch axes and M, flattened into one.
  MatmulShape shape;
  int threads;
  void* slopes = nullptr;  ///< Unless null, laid out as `c`, which is contiguous.
  /// Whether this is the caller's product transposed: B^T A^T = C^T. The bias then has a value for
  /// each row, and the columns of `c` are contiguous.
  bool is_transposed = false;

  Index a_row_stride() const { return rows.run_strides()[a_operand]; }
  Index c_row_stride() const { return rows.run_strides()[c_operand]; }

  /// `count` rows of A, over `depth` of K from k on.
  MatrixSource a_block(Index row_offset, Index count, Index k, Index depth) const {
    const Index offset = depth > 0 ? row_offset + k * a.stride(-1) : 0;  // An empty A may be null.
    return {offset_by(a.data(), offset * size_of(a.dtype())),
            a.dtype(),
            count,
            depth,
            a_row_stride(),
            a.stride(-1)};
  }
  MatrixSource b_block(Index k, Index depth, Index column, Index columns) const {
    return {offset_by(b.data(), (k * b.stride(0) + column * b.stride(1)) * size_of(b.dtype())),
            b.dtype(),
            depth,
            columns,
            b.stride(0),
            b.stride(1)};
  }
  Index c_offset(Index row_offset, Index column) const {
    return row_offset + column * c.stride(-1);
  }

  /// Fills `packed` with the bias from `first` on, and with zeros where there is none. `packed` is
  /// a whole number of aligned vectors.
  void pack_bias(Index first, std::span<float> packed) const;
};

/// Applies the activation to the accumulators, and rounds them into C.
class Epilogue {
 public:
  explicit Epilogue(const MatmulProblem& problem);

  /// The rows are the caller's, and evenly spaced in C from `offset` on. It may overwrite the
  /// accumulators.
  void operator()(float* accumulators, Index pitch, Index rows, Index columns, Index offset) const;

 private:
  const TensorView& c_;
  EpilogueKernel kernel_;
  EpilogueJob whole_;  // What every job shares, with the addresses of C's first element.
  bool has_gaps_;
};

/// The cache-blocked GEMM, which takes any problem.
void multiply_blocked(const MatmulProblem& problem);

/// GEMV, which needs a few rows, K of at least 1, and a B that is contiguous along one axis.
void multiply_gemv(const MatmulProblem& problem, const GemvKernel& kernel);

}  // namespace wavetile::cpu
