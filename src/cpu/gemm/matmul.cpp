#include <algorithm>
#include <tuple>

#include "core/parallel.h"
#include "cpu/backend.h"
#include "cpu/dispatch.h"
#include "cpu/elementwise/round.h"
#include "cpu/gemm/operands.h"
#include "cpu/gemm/problem.h"

namespace wavetile::cpu {
namespace {

// About 3 microseconds of multiply-adds, three times the cost of a parallel region.
constexpr Index work_per_thread = Index{1} << 18;
// Up to this many rows, dot products always beat packing a B whose columns are contiguous.
constexpr Index max_gemv_rows = 16;

bool is_gemv(const MatmulProblem& problem, const GemvKernel& gemv) {
  const auto& [rows, depth, columns] = problem.shape;
  const MicroKernel& kernel = problem.kernel;
  if (depth == 0) return false;
  if (problem.b.stride(0) != 1) return problem.b.stride(1) == 1 && rows <= gemv.max_rows_along_rows;
  const Index cached_rows = gemv.max_a_bytes / kernel.element_bytes / depth;
  return rows <= std::max(max_gemv_rows, std::min({gemv.max_rows_along_columns, cached_rows,
                                                   depth / gemv.min_depth_per_row}));
}

/// Packing a B whose columns are contiguous means transposing it. With few rows of A, it is cheaper
/// to transpose A and C, and to read B in the order of its memory. That was measured to pay while
/// they have under half of B's elements. AMX copies its A in any case, and is left out.
bool prefers_transposed(const MatmulProblem& problem) {
  const auto& [rows, depth, columns] = problem.shape;
  return problem.kernel.in_place_a_dtype && problem.b.stride(0) == 1 && problem.c.stride(-1) == 1 &&
         problem.rows.run_length() == rows && 2 * rows * (depth + columns) < depth * columns;
}

void multiply_transposed(const MatmulProblem& given) {
  const auto& [rows, depth, columns] = given.shape;
  const auto& [a, b, c] = std::tie(given.a, given.b, given.c);
  const StridedLoop::Offsets& origin = given.rows.origin();
  const Index a_bytes = origin[MatmulProblem::a_operand] * size_of(a.dtype());
  const Index c_bytes = origin[MatmulProblem::c_operand] * size_of(c.dtype());
  const ConstTensorView left(b.data(), b.dtype(), {columns, depth}, {b.stride(1), 1});
  const ConstTensorView right(offset_by(a.data(), a_bytes), a.dtype(), {depth, rows},
                              {a.stride(-1), given.a_row_stride()});
  const TensorView result(offset_by(c.data(), c_bytes), c.dtype(), {columns, rows},
                          {1, given.c_row_stride()});
  multiply_blocked({left,
                    right,
                    given.bias,
                    result,
                    given.options,
                    given.context,
                    given.kernel,
                    StridedLoop(std::array<ConstTensorView, 2>{result, left}, 1),
                    {columns, depth, rows},
                    given.threads,
                    given.slopes,
                    true});
}

Index work(const MatmulShape& shape, const MicroKernel& kernel) {
  // Saturates far above what any thread count needs. Fewer rows than a tile has take about as long
  // as a whole tile.
  constexpr Index plenty = Index{1} << 31;
  return std::min(plenty, std::max(shape.rows, kernel.tile_rows) * shape.columns) *
         std::clamp<Index>(shape.depth, 1, plenty);
}

void multiply(const ConstTensorView& a, const ConstTensorView& b,
              const std::optional<ConstTensorView>& bias, const TensorView& c, void* slopes,
              const MatmulOptions& options, const Context& context) {
  if (c.element_count() == 0) return;
  const StridedLoop rows(std::array<ConstTensorView, 2>{c, a}, c.rank() - 1);
  const MatmulShape shape{rows.size(), b.size(0), b.size(1)};
  const TypedGemmKernels& chosen = kernels().gemm.by_type[kernel_index(a.dtype())];
  const MicroKernel& kernel = *chosen.tiles;
  const int threads = threads_for(work(shape, kernel), work_per_thread, context);
  const MatmulProblem problem{a,      b,    bias,  c,       options, context,
                              kernel, rows, shape, threads, slopes};
  if (is_gemv(problem, chosen.gemv)) return multiply_gemv(problem, chosen.gemv);
  prefers_transposed(problem) ? multiply_transposed(problem) : multiply_blocked(problem);
}

}  // namespace

void MatmulProblem::pack_bias(Index first, std::span<float> packed) const {
  std::ranges::fill(packed, 0.0F);
  if (!bias) return;
  const Index stride = bias->stride(0);
  const MatrixSource part{offset_by(bias->data(), first * stride * size_of(bias->dtype())),
                          bias->dtype(),
                          1,
                          std::min<Index>(std::ssize(packed), bias->size(0) - first),
                          0,
                          stride};
  widen(part, packed.data(), std::ssize(packed));
  // Turns -0 into +0. Otherwise the sign of a sum that underflows would depend on the kernel.
  for (float& value : packed) value += 0.0F;
}

Epilogue::Epilogue(const MatmulProblem& problem)
    : c_(problem.c),
      kernel_(
          kernels().gemm.choose_epilogue(problem.options.activation, problem.slopes != nullptr)),
      whole_{nullptr,
             0,
             0,
             0,
             problem.options.alpha,
             c_.dtype(),
             c_.data(),
             problem.slopes,
             problem.is_transposed ? c_.stride(-1) : problem.c_row_stride()},
      has_gaps_(!problem.is_transposed && c_.stride(-1) != 1 && problem.shape.columns > 1) {}

void Epilogue::operator()(float* accumulators, Index pitch, Index rows, Index columns,
                          Index offset) const {
  if (!has_gaps_) {
    const Index bytes = offset * size_of(whole_.dtype);
    return kernel_({accumulators, pitch, rows, columns, whole_.alpha, whole_.dtype,
                    offset_by(whole_.result, bytes),
                    whole_.slopes != nullptr ? offset_by(whole_.slopes, bytes) : nullptr,
                    whole_.pitch});
  }
  kernel_({accumulators, pitch, rows, columns, whole_.alpha, DType::float32, accumulators, nullptr,
           pitch});
  for (Index row = 0; row < rows; ++row, accumulators += pitch) {
    write_rounded({accumulators, accumulators + columns}, c_, offset + row * whole_.pitch);
  }
}

void matmul(const ConstTensorView& a, const ConstTensorView& b,
            const std::optional<ConstTensorView>& bias, const TensorView& c,
            const MatmulOptions& options, const Context& context) {
  multiply(a, b, bias, c, nullptr, options, context);
}

void matmul_with_slopes(const ConstTensorView& a, const ConstTensorView& b,
                        const std::optional<ConstTensorView>& bias, const TensorView& c,
                        const TensorView& slopes, const MatmulOptions& options,
                        const Context& context) {
  multiply(a, b, bias, c, slopes.data(), options, context);
}

}  // namespace wavetile::cpu
