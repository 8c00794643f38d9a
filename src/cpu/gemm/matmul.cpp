#include <algorithm>

#include "core/parallel.h"
#include "cpu/backend.h"
#include "cpu/dispatch.h"
#include "cpu/gemm/problem.h"

namespace wavetile::cpu {
namespace {

// About 3 microseconds of multiply-adds, three times the cost of a parallel region.
constexpr Index work_per_thread = Index{1} << 18;
// Beyond this many rows, packing B costs less than keeping the sums in memory. A B of pairs
// packs twice as fast, and so halves it.
constexpr Index max_thin_rows = 16;

Index work(const MatmulShape& shape, const MicroKernel& kernel) {
  // Saturates far above what any thread count needs. Fewer rows than a tile cost about as much.
  constexpr Index plenty = Index{1} << 31;
  return std::min(plenty, std::max(shape.rows, kernel.tile_rows) * shape.columns) *
         std::clamp<Index>(shape.depth, 1, plenty);
}

}  // namespace

void MatmulProblem::pack_bias(Index column, std::span<float> packed) const {
  std::ranges::fill(packed, 0.0F);
  if (!bias) return;
  const Index stride = bias->stride(0);
  const MatrixSource part{offset_by(bias->data(), column * stride * size_of(bias->dtype())),
                          bias->dtype(),
                          1,
                          std::min<Index>(std::ssize(packed), shape.columns - column),
                          0,
                          stride};
  kernels().gemm.widen[kernel_index(part.dtype)]({part, packed.data(), std::ssize(packed)});
}

void matmul(const ConstTensorView& a, const ConstTensorView& b,
            const std::optional<ConstTensorView>& bias, const TensorView& c,
            const MatmulOptions& options, const Context& context) {
  if (c.element_count() == 0) return;
  const StridedLoop rows(std::array<ConstTensorView, 2>{c, a}, c.rank() - 1);
  const MatmulShape shape{rows.size(), b.size(0), b.size(1)};
  const ProductKernels& chosen = kernels().gemm.by_type[kernel_index(a.dtype())];
  const MicroKernel& kernel = *chosen.tiles;
  const int threads = threads_for(work(shape, kernel), work_per_thread, context);
  const MatmulProblem problem{a, b, bias, c, options, context, kernel, rows, shape, threads};
  if (shape.rows <= max_thin_rows / kernel.depth_step && shape.depth > 0 &&
      (b.stride(0) == 1 || b.stride(1) == 1)) {
    multiply_thin(problem, chosen.thin);
  } else {
    multiply_blocked(problem);
  }
}

}  // namespace wavetile::cpu
