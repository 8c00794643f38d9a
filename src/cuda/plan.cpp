#include "cuda/plan.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <optional>

#include "core/strided_loop.h"

namespace wavetile::cuda {
namespace {

/// Whether each row of a view starts on a multiple of `step` elements, and is contiguous.
bool has_aligned_rows(const ConstTensorView& view, Index step) {
  for (int axis = 0; axis < view.rank() - 1; ++axis) {
    if (view.size(axis) > 1 && view.stride(axis) % step != 0) return false;
  }
  return view.stride(-1) == 1 && misalignment(view.data()) % (step * size_of(view.dtype())) == 0;
}

/// [..., M, K] as a matrix, if its rows are evenly spaced.
std::optional<MatrixPlan> as_matrix(const ConstTensorView& view) {
  MatrixPlan matrix{false, view.size(-1), view.stride(-1)};
  Index rows = 1;
  for (int axis = view.rank() - 2; axis >= 0; --axis) {
    if (view.size(axis) == 1) continue;
    if (rows == 1) matrix.row_stride = view.stride(axis);
    if (view.stride(axis) != matrix.row_stride * rows) return std::nullopt;
    rows *= view.size(axis);
  }
  return matrix;
}

/// Whether the tensor cores' kernels can take lines of `length` elements, `pitch` apart.
bool has_whole_packs(const ConstTensorView& view, Index length, Index pitch) {
  const Index pack = pack_bytes / size_of(view.dtype());
  return misalignment(view.data()) == 0 && length % pack == 0 && pitch % pack == 0 &&
         pitch >= length && pitch <= std::numeric_limits<int>::max();
}

bool fits_by_rows(const ConstTensorView& view, const MatrixPlan& matrix) {
  return matrix.column_stride == 1 && has_whole_packs(view, view.size(-1), matrix.row_stride);
}

bool fits(const ConstTensorView& view, const MatrixPlan& matrix, Index rows) {
  return fits_by_rows(view, matrix) ||
         (matrix.row_stride == 1 && has_whole_packs(view, rows, matrix.column_stride));
}

}  // namespace

MapPlan plan_map(const std::array<ConstTensorView, MapPlan::operands>& tensors) {
  const StridedLoop loop(tensors, tensors[0].rank());
  MapPlan plan{};
  plan.items = loop.size();
  std::ranges::copy(loop.origin(), plan.origin);
  for (const StridedLoop::Axis& axis : loop.axes()) {
    plan.axes[plan.rank].items = axis.size;
    std::ranges::copy(axis.strides, plan.axes[plan.rank++].strides);
  }

  const Index bytes = size_of(tensors[0].dtype());
  const Index pack = pack_bytes / bytes;
  const auto head_of = [&](std::size_t i) {
    return (pack - misalignment(offset_by(tensors[i].data(), plan.origin[i] * bytes)) / bytes) %
           pack;
  };
  const Index head = head_of(0);
  const Index packs = (loop.run_length() - head) / pack;
  const Index tail = loop.run_length() - head - packs * pack;
  plan.in_packs = packs > 0 && (plan.rank == 1 || head + tail == 0);
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    plan.in_packs &= head_of(i) == head && loop.run_strides()[i] == 1;
    for (const auto& axis : loop.axes().subspan(1)) plan.in_packs &= axis.strides[i] % pack == 0;
  }
  if (!plan.in_packs) return plan;

  plan.axes[0] = {packs, {pack, pack, pack}};
  plan.items = loop.size() / loop.run_length() * packs;
  plan.head = static_cast<int>(head);
  plan.tail = static_cast<int>(tail);
  for (Index& origin : plan.origin) origin += head;
  return plan;
}

RowPlan plan_rows(const ConstTensorView& logits) {
  // Eight lanes read whole sectors of memory. Beyond that, fewer lanes to a row spread its fixed
  // costs, the shuffles and the logarithm, over more rows to a warp.
  constexpr Index sector_lanes = 8;
  constexpr Index batches_per_lane = 4;

  const Index classes = logits.size(-1);
  const Index lanes = std::max(std::min(ceil_div(classes, row_batch), sector_lanes),
                               ceil_div(classes, batches_per_lane * row_batch));
  Index chunk = pack_bytes / size_of(logits.dtype());
  if (classes % chunk != 0) chunk = classes % 4 == 0 ? 4 : 1;
  return {
      static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::min<Index>(lanes, block_threads)))),
      static_cast<int>(chunk), has_aligned_rows(logits, chunk)};
}

int plan_sweep_threads(Index columns) {
  const Index strips = ceil_div(columns, max_sweep_threads);
  return static_cast<int>(round_up(ceil_div(columns, strips), warp_lanes));
}

MatmulPlan plan_matmul(const ConstTensorView& a, const ConstTensorView& b,
                       const ConstTensorView& c) {
  const bool uses_tensor_cores = a.dtype() != DType::float32 && b.size(0) > 0;
  const Index step = uses_tensor_cores ? pack_bytes / size_of(a.dtype()) : 1;
  const Index m = c.element_count() / c.size(-1);
  const Index n = round_up(b.size(1), step);
  const Index k = round_up(b.size(0), step);

  std::optional<MatrixPlan> a_matrix = as_matrix(a);
  std::optional<MatrixPlan> b_matrix = as_matrix(b);
  std::optional<MatrixPlan> c_matrix = as_matrix(c);
  if (uses_tensor_cores) {
    const bool pads_k = k != b.size(0);
    const bool pads_n = n != b.size(1);
    if (pads_k || (a_matrix && !fits(a, *a_matrix, m))) a_matrix.reset();
    if (pads_k || pads_n || !fits(b, *b_matrix, k)) b_matrix.reset();
    if (pads_n || (c_matrix && !fits_by_rows(c, *c_matrix))) c_matrix.reset();
  }
  // A transposed b stays so, which keeps both sides of its copy coalesced.
  const MatrixPlan b_copy = b.stride(0) == 1 ? MatrixPlan{true, 1, k} : MatrixPlan{true, n, 1};
  return {uses_tensor_cores,
          m,
          n,
          k,
          a_matrix.value_or(MatrixPlan{true, k, 1}),
          b_matrix.value_or(b_copy),
          c_matrix.value_or(MatrixPlan{true, n, 1})};
}

int plan_band_tiles(Index row_tiles, Index column_tiles, int cluster, int multiprocessors) {
  const auto waves = [&](Index band) {
    return ceil_div(round_up(row_tiles, band * cluster) * round_up(column_tiles, band),
                    multiprocessors);
  };
  // Without bands a large product reads its factors from memory many times over. That they are
  // worth a twentieth more waves is an estimate. Eight is the widest that CUTLASS has.
  int band = 8;
  while (20 * waves(band) > 21 * waves(1)) band /= 2;
  return band;
}

}  // namespace wavetile::cuda
