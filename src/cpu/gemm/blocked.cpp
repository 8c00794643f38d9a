// The cache-blocked GEMM. A thread packs a slice of B into its second-level cache, and multiplies
// it by one tile's rows of A at a time, while it prefetches the next tile's.
#include <algorithm>
#include <atomic>
#include <memory>
#include <thread>

#include "core/parallel.h"
#include "core/scratch.h"
#include "cpu/dispatch.h"
#include "cpu/gemm/operands.h"
#include "cpu/gemm/problem.h"

namespace wavetile::cpu {
namespace {

// The rows that a thread claims at a time, rounded down to tiles: whole vectors, and under 0.1 ms
// of work.
constexpr Index usual_band_rows = 48;

// Packing prefetches this many rows of B ahead. With 32 rows of A that is a quarter faster than
// none.
constexpr Index prefetched_rows = 12;

// The epilogue takes this many accumulators at a time: enough to pay for the call, and few enough
// to be still in the first-level cache.
constexpr Index span_floats = 2048;

constexpr int no_owner = -1;

/// A block's progress, counted in bands: all those of its first slice, then all of its second, and
/// so on.
struct alignas(cache_line_bytes) Progress {
  std::atomic<Index> claimed = 0;
  std::atomic<Index> finished = 0;
  std::atomic<int> owner = no_owner;  ///< The worker whose `accumulators_` the block uses.
};

/// The part of C that a task starts on.
struct Block {
  Index row;
  Index rows;
  Index column;
  Index columns;
};

/// One slice of K for one block of C.
struct Slice {
  Block block;
  Index k;
  Index depth;
  bool is_last;
  PackedB b;
  const float* bias;  ///< Null unless the tiles start from it.
  float* accumulators;
};

/// Evenly spaced rows of a slice.
struct Rows {
  MatrixSource a;
  float* accumulators;
  Index c_offset;
};

class BlockedMatmul {
 public:
  explicit BlockedMatmul(const MatmulProblem& problem)
      : problem_(problem),
        plan_(plan_matmul(problem.shape, problem.threads, kernel_, level2_cache_bytes())),
        blocks_(plan_.row_blocks * plan_.column_blocks),
        packed_a_(band_rows_ * a_pitch_, problem.threads, problem.context),
        packed_b_(PackedB::bytes_for(kernel_, std::min(problem.shape.depth, kernel_.slice_depth),
                                     plan_.block_columns),
                  problem.threads, problem.context),
        accumulators_(accumulates_in_c_ ? 0
                                        : (keeps_block_ ? plan_.block_rows : kernel_.tile_rows) *
                                              accumulator_pitch_,
                      problem.threads, problem.context),
        staged_(problem.is_transposed ? plan_.block_columns * band_rows_ : plan_.block_columns,
                problem.threads, problem.context),
        progress_(blocks_, 1, problem.context) {
    std::uninitialized_value_construct_n(progress_.slot(), blocks_);
    // With a thread for each block, owners are fixed in advance, so work can be stolen at once.
    for (int block = 0; blocks_ <= problem.threads && block < blocks_; ++block)
      progress_.slot()[block].owner = block;
  }

  void run() const {
    // Cores run at different speeds, so a thread with no block left to start steals bands from the
    // other blocks.
    const Index stealers = problem_.threads > 1 ? problem_.threads : 0;
    parallel_for(blocks_ + stealers, problem_.threads, Subnormals::keep,
                 [&](Index task, int worker) {
                   const AmxScope amx_scope(kernel_);
                   if (task < blocks_) {
                     if (blocks_ > problem_.threads) progress_.slot()[task].owner = worker;
                     return work_on(task, worker);
                   }
                   for (Index i = 0; i < blocks_; ++i) work_on((task + i) % blocks_, worker);
                 });
  }

 private:
  Block block_at(Index index) const {
    const MatmulShape& shape = problem_.shape;
    const Index row = index % plan_.row_blocks * plan_.block_rows;
    const Index column = index / plan_.row_blocks * plan_.block_columns;
    return {row, std::min(plan_.block_rows, shape.rows - row), column,
            std::min(plan_.block_columns, shape.columns - column)};
  }

  /// Multiplies bands of a block until all are claimed.
  void work_on(Index index, int worker) const {
    const Block block = block_at(index);
    const Index bands = ceil_div(block.rows, band_rows_);
    // There is one slice even for K = 0, where C is the activated bias.
    const Index slices = std::max<Index>(1, ceil_div(problem_.shape.depth, kernel_.slice_depth));
    Progress& progress = progress_.slot()[index];
    // Work stealing starts once every block has an owner, so an owner's accumulators serve one
    // block at a time.
    const int owner = progress.owner;
    if (owner == no_owner) return;
    std::optional<Slice> slice;
    for (Index band = progress.claimed++; band < slices * bands; band = progress.claimed++) {
      const Index step = band / bands;
      if (const Index k = step * kernel_.slice_depth; !slice || slice->k != k) {
        slice.emplace(
            start_slice(block, k, accumulators_.slot(keeps_block_ ? owner : worker), worker));
      }
      // Wait for the previous slice, since this one adds to its results.
      while (progress.finished < step * bands) std::this_thread::yield();
      const Index row = band % bands * band_rows_;
      multiply_band(*slice, row, std::min(block.rows, row + band_rows_), worker);
      ++progress.finished;
    }
  }

  Slice start_slice(const Block& block, Index k, float* accumulators, int worker) const {
    const Index depth = std::min(kernel_.slice_depth, problem_.shape.depth - k);
    const PackedB b(kernel_, packed_b_.slot(worker), depth);
    if (depth > 0) {
      const MatrixSource source = problem_.b_block(k, depth, block.column, block.columns);
      b.fill(0, 0, source, source.column_stride == 1 ? prefetched_rows * source.row_stride : 0);
    }
    float* const bias = k == 0 && !problem_.is_transposed ? staged_.slot(worker) : nullptr;
    if (bias != nullptr) problem_.pack_bias(block.column, {bias, bias + plan_.block_columns});
    return {block, k, depth, k + depth == problem_.shape.depth, b, bias, accumulators};
  }

  /// The rows are counted from the block's first row.
  void multiply_band(const Slice& slice, Index first_row, Index end_row, int worker) const {
    const Block& block = slice.block;
    problem_.rows.for_each_run(
        block.row + first_row, block.row + end_row, [&](StridedLoop::Offsets offsets, Index count) {
          const Index c_offset = problem_.c_offset(offsets[MatmulProblem::c_operand], block.column);
          const Rows rows{
              problem_.a_block(offsets[MatmulProblem::a_operand], count, slice.k, slice.depth),
              accumulates_in_c_ ? static_cast<float*>(problem_.c.data()) + c_offset
                                : slice.accumulators + first_row * accumulator_step_,
              c_offset};
          if (problem_.is_transposed && slice.k == 0)
            start_from_bias(rows, block.row + first_row, worker);
          multiply_rows(slice, rows, worker);
          if (problem_.is_transposed && slice.is_last)
            write_transposed(rows, block.columns, worker);
          first_row += count;
        });
  }

  void multiply_rows(const Slice& slice, const Rows& rows, int worker) const {
    const MatrixSource& a = rows.a;
    const bool is_contiguous = a.column_stride == 1;
    const bool is_in_place = kernel_.in_place_a_dtype == a.dtype && is_contiguous &&
                             slice.depth > 0 && slice.depth % kernel_.depth_step == 0;
    // Contiguous rows are packed a tile at a time, and stay in the first-level cache. Others are
    // transposed, which takes whole vectors of them.
    const Index packed_rows = is_contiguous ? kernel_.tile_rows : band_rows_;
    const PackedA packed{kernel_, packed_a_.slot(worker), a_pitch_};
    const Index row_bytes = a.row_stride * size_of(a.dtype);

    TileJob tile{};
    tile.a_row_bytes = is_in_place ? row_bytes : a_pitch_ * size_of(DType::float32);
    tile.c_row_stride = accumulator_pitch_;
    tile.depth = slice.depth;
    for (Index row = 0; row < a.rows; row += kernel_.tile_rows) {
      const MatrixSource source = a.rows_from(row, packed_rows);
      if (!is_in_place && row % packed_rows == 0)
        packed.fill(source, is_contiguous ? 0 : band_rows_);
      tile.a = is_in_place ? source.data : packed.data + row % packed_rows * a_pitch_;
      tile.rows = std::min(kernel_.tile_rows, a.rows - row);
      const LookaheadPlan next_rows(prefetch_address(static_cast<const std::byte*>(source.data),
                                                     kernel_.tile_rows * row_bytes),
                                    row_bytes, is_contiguous ? slice.depth * size_of(a.dtype) : 0,
                                    ceil_div(slice.block.columns, kernel_.tile_columns),
                                    slice.depth * kernel_.element_bytes);
      multiply_tiles(slice, tile, next_rows, rows.accumulators + row * accumulator_step_,
                     rows.c_offset + row * problem_.c_row_stride());
    }
  }

  /// Takes `tile` across the block, a span of columns at a time.
  void multiply_tiles(const Slice& slice, TileJob& tile, const LookaheadPlan& lookahead,
                      float* accumulators, Index c_offset) const {
    Index panel = 0;
    for (Index first = 0; first < slice.block.columns; first += span_columns_) {
      const Index end = std::min(slice.block.columns, first + span_columns_);
      float* const span = accumulators + (keeps_block_ ? first : 0);
      for (Index column = first; column < end; column += kernel_.tile_columns) {
        tile.b = slice.b.at(0, column);
        tile.c = span + (column - first);
        tile.columns = std::min(kernel_.tile_columns, end - column);
        tile.bias = slice.bias != nullptr ? slice.bias + column : nullptr;
        tile.lookahead = lookahead.for_tile(panel++);
        kernel_.multiply(tile);
      }
      if (slice.is_last && needs_epilogue_ && !problem_.is_transposed) {
        epilogue_(span, accumulator_pitch_, tile.rows, end - first,
                  problem_.c_offset(c_offset, first));
      }
    }
  }

  void start_from_bias(const Rows& rows, Index first_row, int worker) const {
    float* const bias = staged_.slot(worker);
    problem_.pack_bias(first_row, {bias, bias + band_rows_});
    for (Index row = 0; row < rows.a.rows; ++row)
      std::fill_n(rows.accumulators + row * accumulator_pitch_, accumulator_pitch_, bias[row]);
  }

  void write_transposed(const Rows& rows, Index columns, int worker) const {
    float* const staged = staged_.slot(worker);
    widen({rows.accumulators, DType::float32, columns, rows.a.rows, 1, accumulator_pitch_}, staged,
          band_rows_);
    epilogue_(staged, band_rows_, columns, rows.a.rows, rows.c_offset);
  }

  const MatmulProblem& problem_;
  const MicroKernel& kernel_ = problem_.kernel;
  const Epilogue epilogue_{problem_};
  const Index band_rows_ =
      std::max<Index>(1, usual_band_rows / kernel_.tile_rows) * kernel_.tile_rows;
  const Index a_pitch_ = PackedA::pitch_for(kernel_, kernel_.slice_depth);
  const bool accumulates_in_c_ =
      !problem_.is_transposed && problem_.c.dtype() == DType::float32 && problem_.c.stride(-1) == 1;
  const bool needs_epilogue_ = !accumulates_in_c_ ||
                               problem_.options.activation != Activation::none ||
                               problem_.slopes != nullptr;
  // Whether a whole block's accumulators are kept, in C or not. Otherwise each span reuses one
  // room.
  const bool keeps_block_ =
      accumulates_in_c_ || problem_.is_transposed || problem_.shape.depth > kernel_.slice_depth;
  const Index span_columns_ = round_up(span_floats / kernel_.tile_rows, kernel_.tile_columns);
  MatmulPlan plan_;
  Index blocks_;
  Index accumulator_pitch_ = accumulates_in_c_
                                 ? problem_.c_row_stride()
                                 : padded_pitch(keeps_block_ ? plan_.block_columns : span_columns_);
  Index accumulator_step_ = keeps_block_ ? accumulator_pitch_ : 0;
  Scratch<float> packed_a_;
  Scratch<std::byte> packed_b_;
  Scratch<float> accumulators_;
  Scratch<float> staged_;  // The bias, and for a transposed problem a band on its way to C.
  Scratch<Progress> progress_;
};

}  // namespace

void multiply_blocked(const MatmulProblem& problem) { BlockedMatmul(problem).run(); }

}  // namespace wavetile::cpu
