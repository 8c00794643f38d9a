#include "cuda/plan.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <optional>

#include "core/strided_loop.h"

namespace wavetile::cuda {
namespace {

constexpr Index max_pitch = std::numeric_limits<int>::max();

/// Whether each row of a view starts on a multiple of `step` elements, and is contiguous.
bool has_aligned_rows(const ConstTensorView& view, Index step) {
  for (int axis = 0; axis < view.rank() - 1; ++axis) {
    if (view.size(axis) > 1 && view.stride(axis) % step != 0) return false;
  }
  return view.stride(-1) == 1 && misalignment(view.data()) % (step * size_of(view.dtype())) == 0;
}

/// [..., M, K] as a matrix, if its rows are evenly spaced.
std::optional<MatrixPlan> as_matrix(const ConstTensorView& view) {
  // The stride along an axis of size 1 is free, so it is the one that BLAS would take.
  const Index column_stride = view.size(-1) == 1 ? 1 : view.stride(-1);
  MatrixPlan matrix{false, column_stride == 1 ? view.size(-1) : 1, column_stride};
  Index rows = 1;
  for (int axis = view.rank() - 2; axis >= 0; --axis) {
    if (view.size(axis) == 1) continue;
    if (rows == 1) matrix.row_stride = view.stride(axis);
    if (view.stride(axis) != matrix.row_stride * rows) return std::nullopt;
    rows *= view.size(axis);
  }
  return matrix;
}

bool is_blas_by_rows(const MatrixPlan& matrix, Index columns) {
  return matrix.column_stride == 1 && matrix.row_stride >= columns &&
         matrix.row_stride <= max_pitch;
}

/// A factor as it is, if BLAS can take that, and otherwise `copy`.
MatrixPlan plan_factor(const ConstTensorView& factor, Index rows, const MatrixPlan& copy) {
  if (factor.element_count() == 0) return {};
  const std::optional<MatrixPlan> matrix = as_matrix(factor);
  const bool fits =
      matrix && (is_blas_by_rows(*matrix, factor.size(-1)) ||
                 (matrix->column_stride != 1 &&
                  is_blas_by_rows({false, matrix->column_stride, matrix->row_stride}, rows)));
  return fits ? *matrix : copy;
}

/// The size of each of the fewest equal parts, of at most `most`, that make up `size`.
Index even_part(Index size, Index most) {
  // This keeps every part as well aligned as the first, for the tensor cores.
  constexpr Index alignment = 64;
  if (size <= most) return size;
  return round_up(ceil_div(size, ceil_div(size, most - most % alignment)), alignment);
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
  constexpr std::uint64_t sector_lanes = 8;
  // A last batch that is nearly empty then adds at most a quarter to the instructions.
  constexpr std::uint64_t least_batches_per_lane = 4;

  const Index element_bytes = size_of(logits.dtype());
  const Index chunked = logits.size(-1) - logits.size(-1) % (pack_bytes / element_bytes);
  const auto batches = static_cast<std::uint64_t>(ceil_div(chunked, row_batch));
  const auto lanes = std::max(std::min(std::bit_ceil(batches), sector_lanes),
                              std::bit_floor(batches / least_batches_per_lane));
  int access_bytes = pack_bytes;
  while (access_bytes > 4 && !has_aligned_rows(logits, access_bytes / element_bytes)) {
    access_bytes /= 2;
  }
  return {static_cast<int>(std::min<std::uint64_t>(lanes, block_threads)),
          logits.stride(-1) == 1 ? access_bytes : strided_access};
}

int plan_lattice_threads(Index columns, int most) {
  const Index strips = ceil_div(columns, most);
  return static_cast<int>(round_up(ceil_div(columns, strips), warp_lanes));
}

JoinerPlan plan_joiner(const ConstTensorView& weight, Index cells) {
  // A tile of this size keeps an H100 busy for about a millisecond, which is several times what its
  // launches cost the host.
  constexpr Index tile_bytes = Index{384} << 20;
  // Narrow rows would otherwise make a tile far larger than it takes to fill a GPU.
  constexpr Index max_tile_rows = Index{1} << 17;
  // With fewer, a product would spend its time reading the weight.
  constexpr Index least_tile_rows = 256;
  // The threads that an H100 holds at once, and the rows that make a thread's own sums worth
  // adding.
  constexpr Index resident_threads = Index{1} << 18;
  constexpr Index least_group_rows = 16;

  // Tensor cores need rows of whole packs, and do best with whole cache lines of 128 bytes.
  const auto padded = [](Index size) {
    return round_up(std::max<Index>(size, 1), size > 256 ? 64 : joiner_run);
  };
  const Index features = padded(weight.size(1));
  const Index classes = padded(weight.size(0));
  // The hidden values, the logits' gradient, and a float32 product of either's size.
  const Index row_bytes = (features + classes) * size_of(weight.dtype()) +
                          std::max(features, classes) * Index{sizeof(float)};
  const Index rows = std::min(std::clamp(tile_bytes / row_bytes / least_tile_rows * least_tile_rows,
                                         least_tile_rows, max_tile_rows),
                              round_up(std::max<Index>(cells, 1), joiner_run));
  const Index groups =
      std::min(ceil_div(resident_threads, classes / joiner_run), ceil_div(rows, least_group_rows));
  return {features, classes, rows, round_up(groups, joiner_run)};
}

MatmulPlan plan_matmul(const ConstTensorView& a, const ConstTensorView& b,
                       const ConstTensorView& c) {
  const Index n = b.size(1);
  const Index k = b.size(0);
  const Index m = c.element_count() / n;
  // Only by columns does the pitch of the very widest b fit in an int.
  const MatrixPlan b_copy = n > max_pitch ? MatrixPlan{true, 1, k} : MatrixPlan{true, n, 1};
  const MatrixPlan c_matrix = as_matrix(c).value_or(MatrixPlan{true, n, 1});
  const Index piece_columns = even_part(n, max_piece_side);
  return {m,
          n,
          k,
          plan_factor(a, m, {true, k, 1}),
          plan_factor(b, k, b_copy),
          c_matrix,
          k > 0 && c.dtype() == DType::float32 && is_blas_by_rows(c_matrix, n),
          even_part(m, std::min(max_piece_side, max_piece_elements / piece_columns)),
          piece_columns};
}

}  // namespace wavetile::cuda
