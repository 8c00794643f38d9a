// A thread packs a slice of B into its second-level cache, and passes a strip of packed rows of A
// at a time across it.
#include <algorithm>
#include <atomic>
#include <memory>
#include <thread>

#include "core/parallel.h"
#include "core/scratch.h"
#include "cpu/dispatch.h"
#include "cpu/gemm/factors.h"
#include "cpu/gemm/problem.h"

namespace wavetile::cpu {
namespace {

// The rows that a thread claims at a time, rounded up to tiles: whole vectors, and under 0.1 ms of
// work.
constexpr Index min_band_rows = 48;

constexpr int nobody = -1;

/// Counts a block's bands: all those of its first slice, then of its second, and so on.
struct alignas(cache_line_bytes) Progress {
  std::atomic<Index> claimed = 0;
  std::atomic<Index> finished = 0;
  std::atomic<int> owner = nobody;  ///< The worker that started the block.
};

/// One step of K over one block's columns.
struct Slice {
  Index k;
  Index depth;
  Index column;
  Index columns;
  RightFactor b;
  const float* bias;  ///< Null after the first.
  Index first_row;    ///< Of the block.
  float* sums;        ///< The owner's `sums_`.
};

class BlockedMatmul {
 public:
  explicit BlockedMatmul(const MatmulProblem& problem)
      : problem_(problem),
        plan_(plan_matmul(problem.shape, problem.threads, kernel_, level2_cache_bytes())),
        blocks_(plan_.row_blocks * plan_.column_blocks),
        strip_rows_(problem.a.stride(-1) == 1 ? kernel_.tile_rows : band_rows_),
        packed_a_(LeftFactor::bytes_for(kernel_, strip_rows_, kernel_.slice_depth), problem.threads,
                  problem.context),
        packed_b_(
            RightFactor::bytes_for(kernel_, std::min(problem.shape.depth, kernel_.slice_depth),
                                   plan_.block_columns),
            problem.threads, problem.context),
        sums_(
            sums_in_place_ ? 0 : (has_slices_ ? plan_.block_rows : kernel_.tile_rows) * sums_pitch_,
            problem.threads, problem.context),
        packed_bias_(plan_.block_columns, problem.threads, problem.context),
        progress_(blocks_, 1, problem.context) {
    std::uninitialized_value_construct_n(progress_.slot(), blocks_);
  }

  void run() const {
    // Cores run at different speeds, so a thread with no block left to start joins the others'.
    const Index helpers = problem_.threads > 1 ? problem_.threads : 0;
    parallel_for(blocks_ + helpers, problem_.threads, Subnormals::keep,
                 [&](Index task, int worker) {
                   if (task < blocks_) {
                     progress_.slot()[task].owner = worker;
                     return work_on(task, worker);
                   }
                   for (Index i = 0; i < blocks_; ++i) work_on((task + i) % blocks_, worker);
                 });
  }

 private:
  /// Multiplies bands of a block until all are claimed.
  void work_on(Index block, int worker) const {
    const MatmulShape& shape = problem_.shape;
    const Index first_row = block % plan_.row_blocks * plan_.block_rows;
    const Index end_row = std::min(shape.rows, first_row + plan_.block_rows);
    const Index bands = ceil_div(end_row - first_row, band_rows_);
    // One even for K = 0, where C is the activated bias.
    const Index slices = std::max<Index>(1, ceil_div(shape.depth, kernel_.slice_depth));
    Progress& progress = progress_.slot()[block];
    // No block is helped until every one has been taken, so an owner's sums serve one at a time.
    const int owner = progress.owner;
    if (owner == nobody) return;
    float* const sums = sums_.slot(has_slices_ ? owner : worker);
    std::optional<Slice> slice;
    for (Index band = progress.claimed++; band < slices * bands; band = progress.claimed++) {
      const Index step = band / bands;
      if (const Index k = step * kernel_.slice_depth; !slice || slice->k != k) {
        slice.emplace(pack_slice(k, block / plan_.row_blocks * plan_.block_columns, worker));
        slice->first_row = first_row;
        slice->sums = sums;
      }
      // A slice adds to what the one before it left in C.
      while (progress.finished < step * bands) std::this_thread::yield();
      const Index row = first_row + band % bands * band_rows_;
      multiply_band(*slice, row, std::min(end_row, row + band_rows_), worker);
      ++progress.finished;
    }
  }

  Slice pack_slice(Index k, Index column, int worker) const {
    const MatmulShape& shape = problem_.shape;
    const Index depth = std::min(kernel_.slice_depth, shape.depth - k);
    const Index columns = std::min(plan_.block_columns, shape.columns - column);
    float* const bias = k == 0 ? packed_bias_.slot(worker) : nullptr;
    if (bias != nullptr) problem_.pack_bias(column, {bias, bias + plan_.block_columns});
    const RightFactor packed(kernel_, packed_b_.slot(worker), depth);
    if (depth > 0) {
      const ConstTensorView& b = problem_.b;
      // The rows a few on, or the next vector's columns.
      const Index ahead =
          b.stride(1) == 1 ? kernel_.tile_rows * b.stride(0) : line_floats * b.stride(1);
      packed.fill(0, 0, problem_.b_block(k, depth, column, columns), ahead);
    }
    return {k, depth, column, columns, packed, bias, 0, nullptr};
  }

  void multiply_band(const Slice& slice, Index first_row, Index end_row, int worker) const {
    problem_.rows.for_each_run(first_row, end_row, [&](StridedLoop::Offsets offsets, Index rows) {
      for (Index row = 0; row < rows; row += strip_rows_) {
        multiply_strip(slice, first_row + row,
                       offsets[MatmulProblem::a_operand] + row * problem_.a_row_stride(),
                       offsets[MatmulProblem::c_operand] + row * problem_.c_row_stride(),
                       std::min(strip_rows_, rows - row), worker);
      }
      first_row += rows;
    });
  }

  void multiply_strip(const Slice& slice, Index first_row, Index a_offset, Index c_offset,
                      Index rows, int worker) const {
    const Index tile_rows = kernel_.tile_rows;
    const Index tile_columns = kernel_.tile_columns;
    const Index element_bytes = size_of(problem_.a.dtype());
    const LeftFactor packed(kernel_, packed_a_.slot(worker), strip_rows_);
    const void* a = nullptr;
    if (slice.depth > 0) {
      // Each tile prefetches a row of the next strip. If they are too few, packing does it.
      const bool tiles_prefetch =
          strip_rows_ == tile_rows && 2 * slice.columns > tile_rows * tile_columns;
      const MatrixSource strip = problem_.a_block(a_offset, rows, slice.k, slice.depth);
      packed.fill(0, strip, tiles_prefetch ? 0 : strip_rows_ * strip.row_stride);
      a = strip.data;
    }
    for (Index row = 0; row < rows; row += tile_rows) {
      Index upcoming_row = tile_rows;
      for (Index column = 0; column < slice.columns; column += tile_columns) {
        TileJob tile{.a = packed.at(row, 0),
                     .b = slice.b.at(0, column),
                     .c = nullptr,
                     .c_row_stride = 0,
                     .rows = std::min(tile_rows, rows - row),
                     .columns = std::min(tile_columns, slice.columns - column),
                     .depth = slice.depth,
                     .bias = slice.bias != nullptr ? slice.bias + column : nullptr,
                     .upcoming = ahead_of(static_cast<const std::byte*>(a),
                                          upcoming_row * problem_.a_row_stride() * element_bytes),
                     .upcoming_step_bytes = element_bytes};
        upcoming_row = std::min(upcoming_row + 1, 2 * tile_rows - 1);
        multiply_tile(
            tile, slice,
            problem_.c_offset(c_offset + row * problem_.c_row_stride(), slice.column + column),
            (first_row + row - slice.first_row) * sums_pitch_ + column);
      }
    }
  }

  /// Gives the tile a place for its sums. It starts at `c_offset` in C, and at `block_offset` in
  /// its block's sums.
  void multiply_tile(TileJob& tile, const Slice& slice, Index c_offset, Index block_offset) const {
    if (sums_in_place_) {
      tile.c = static_cast<float*>(problem_.c.data()) + c_offset;
      tile.c_row_stride = problem_.c_row_stride();
    } else {
      tile.c = slice.sums + (has_slices_ ? block_offset : 0);
      tile.c_row_stride = sums_pitch_;
    }
    kernel_.multiply(tile);
    if (needs_finish_ && slice.k + slice.depth == problem_.shape.depth) {
      problem_.finish(tile.c, tile.c_row_stride, tile.rows, tile.columns, c_offset);
    }
  }

  const MatmulProblem& problem_;
  const MicroKernel& kernel_ = problem_.kernel;
  const Index band_rows_ = round_up(min_band_rows, kernel_.tile_rows);
  const bool sums_in_place_ = problem_.c.dtype() == DType::float32 && problem_.c.stride(-1) == 1;
  const bool needs_finish_ = !sums_in_place_ || problem_.options.activation != Activation::none ||
                             problem_.slopes != nullptr;
  const bool has_slices_ = problem_.shape.depth > kernel_.slice_depth;
  MatmulPlan plan_;
  Index blocks_;
  Index strip_rows_;  // A transposed A is packed in whole vectors of rows.
  Index sums_pitch_ = has_slices_ ? padded_pitch(plan_.block_columns) : kernel_.tile_columns;
  Scratch<std::byte> packed_a_;
  Scratch<std::byte> packed_b_;
  Scratch<float> sums_;  // If C cannot hold them: a block's from slice to slice, or else a tile's.
  Scratch<float> packed_bias_;
  Scratch<Progress> progress_;
};

}  // namespace

void multiply_blocked(const MatmulProblem& problem) { BlockedMatmul(problem).run(); }

}  // namespace wavetile::cpu
