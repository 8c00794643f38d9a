#include "cuda/plan.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <optional>

#include "core/strided_loop.h"

namespace wavetile::cuda {
namespace {

// About the multiprocessors of an A100 or an H100.
constexpr Index blocks_to_fill_a_gpu = 128;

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
  const bool uses_tensor_cores = a.dtype() != DType::float32 && b.size(0) > 0;
  const Index step = uses_tensor_cores ? pack_bytes / size_of(a.dtype()) : 1;
  const Index m = c.element_count() / c.size(-1);
  // A float32 row of c is whole packs at half the length that one of b needs. If that is all that N
  // has, b goes by columns, so that c can be written in place.
  const bool needs_b_by_columns =
      uses_tensor_cores && c.dtype() == DType::float32 && b.size(1) % step == step / 2;
  const Index n = needs_b_by_columns ? b.size(1) : round_up(b.size(1), step);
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
  const MatrixPlan b_copy =
      needs_b_by_columns || b.stride(0) == 1 ? MatrixPlan{true, 1, k} : MatrixPlan{true, n, 1};
  return {uses_tensor_cores,
          m,
          n,
          k,
          a_matrix.value_or(MatrixPlan{true, k, 1}),
          b_matrix.value_or(b_copy),
          c_matrix.value_or(MatrixPlan{true, n, 1})};
}

Float32Plan plan_float32_product(Index m, Index n, Index k) {
  // A shorter segment would spend a noticeable share of its time on writing its partial sums.
  constexpr Index least_segment_depth = 512;
  // This bounds the scratch of split-K by 256 MiB.
  constexpr Index max_segments = 32;
  // A narrow tile takes a third of a square one's time, since shared memory limits it.
  constexpr Index max_narrow_side = Index{2} * narrow_tile_side;
  // A multiprocessor holds this many narrow blocks, and needs them to keep memory busy.
  constexpr Index narrow_blocks_at_once = 2;

  const bool is_narrow = std::min(m, n) <= max_narrow_side;
  const int rows = is_narrow && m <= n ? narrow_tile_side : wide_tile_side;
  const int columns = is_narrow && m > n ? narrow_tile_side : wide_tile_side;
  const Index depth =
      std::max(least_segment_depth, round_up(ceil_div(k, max_segments), chain_depth));
  const bool fills = ceil_div(m, rows) * ceil_div(n, columns) >=
                     blocks_to_fill_a_gpu * (is_narrow ? narrow_blocks_at_once : 1);
  return {rows, columns, depth, fills || k == 0 ? 1 : static_cast<int>(ceil_div(k, depth))};
}

TileSize plan_tile_size(Index m, Index n) {
  // Small tiles read more for each multiply-add, so they pay only if half the GPU would be idle, or
  // half of each large tile empty.
  constexpr Index small_side = wide_tile_side / 2;
  const bool are_few =
      ceil_div(m, wide_tile_side) * ceil_div(n, wide_tile_side) <= blocks_to_fill_a_gpu / 2;
  return are_few || std::min(m, n) <= small_side ? TileSize::small : TileSize::large;
}

int plan_swizzle(Index row_tiles, Index column_tiles, int cluster, int multiprocessors) {
  const auto waves = [&](Index band) {
    return ceil_div(round_up(row_tiles, band * cluster) * round_up(column_tiles, band),
                    multiprocessors);
  };
  // Without bands a large product reads its operands from memory many times over. That they are
  // worth a twentieth more waves is an estimate. Eight is the widest that CUTLASS has.
  int band = 8;
  while (20 * waves(band) > 21 * waves(1)) band /= 2;
  return band;
}

}  // namespace wavetile::cuda
