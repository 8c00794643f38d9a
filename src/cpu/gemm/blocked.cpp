// The cache-blocked GEMM. A thread packs a slice of B into its second-level cache, and multiplies
// it by a band of rows of A at a time.
#include <algorithm>
#include <atomic>
#include <memory>
#include <thread>
#include <utility>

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
  PackedB b;
  Index packed_columns;
  const float* bias;  ///< Null in every slice but the first.
  float* accumulators;
  TileJob tile;  ///< Reused for each tile, so that its prefetchers keep their place.
};

class BlockedMatmul {
 public:
  explicit BlockedMatmul(const MatmulProblem& problem)
      : problem_(problem),
        plan_(plan_matmul(problem.shape, problem.threads, kernel_, level2_cache_bytes())),
        blocks_(plan_.row_blocks * plan_.column_blocks),
        packed_a_(PackedA::bytes_for(kernel_, band_rows_, kernel_.slice_depth), problem.threads,
                  problem.context),
        packed_b_(PackedB::bytes_for(kernel_, std::min(problem.shape.depth, kernel_.slice_depth),
                                     plan_.block_columns),
                  problem.threads, problem.context),
        accumulators_(accumulates_in_c_ ? 0
                                        : (has_slices_ ? plan_.block_rows : kernel_.tile_rows) *
                                              accumulator_pitch_,
                      problem.threads, problem.context),
        packed_bias_(plan_.block_columns, problem.threads, problem.context),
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

  /// The piece of B that starts at row k and at `column` of the block.
  MatrixSource piece_of_b(const Block& block, Index k, Index column) const {
    return problem_.b_block(k, std::min(kernel_.slice_depth, problem_.shape.depth - k),
                            block.column + column,
                            std::min(piece_columns_, block.columns - column));
  }

  Index tiles_in(Index rows, Index columns) const {
    return ceil_div(rows, kernel_.tile_rows) * ceil_div(columns, kernel_.tile_columns);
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
            start_slice(block, k, accumulators_.slot(has_slices_ ? owner : worker), worker));
      }
      // Wait for the previous slice, since this one adds to its results.
      while (progress.finished < step * bands) std::this_thread::yield();
      const Index row = band % bands * band_rows_;
      multiply_band(*slice, row, std::min(block.rows, row + band_rows_), worker);
      ++progress.finished;
    }
  }

  Slice start_slice(const Block& block, Index k, float* accumulators, int worker) const {
    TileJob tile{};
    tile.depth = std::min(kernel_.slice_depth, problem_.shape.depth - k);
    tile.c_row_stride = accumulates_in_c_ ? problem_.c_row_stride() : accumulator_pitch_;
    float* const bias = k == 0 ? packed_bias_.slot(worker) : nullptr;
    if (bias != nullptr) problem_.pack_bias(block.column, {bias, bias + plan_.block_columns});
    return {block, k, {kernel_, packed_b_.slot(worker), tile.depth}, 0, bias, accumulators, tile};
  }

  /// Packs the next piece of B, and sets the tiles of these `rows` to prefetch the piece after it.
  void pack_piece(Slice& slice, Index rows) const {
    const Block& block = slice.block;
    const Index depth = slice.tile.depth;
    const Index column = std::exchange(slice.packed_columns, slice.packed_columns + piece_columns_);
    if (depth == 0) return;
    const MatrixSource piece = piece_of_b(block, slice.k, column);
    // The packer prefetches a few rows ahead too, in case no tile has prefetched this piece.
    slice.b.fill(0, column, piece,
                 piece.column_stride == 1 ? kernel_.tile_rows * piece.row_stride : 0);
    if (slice.packed_columns < block.columns) {
      slice.tile.b_prefetcher = {piece_of_b(block, slice.k, slice.packed_columns),
                                 tiles_in(rows, piece.columns), depth};
    } else if (slice.k + depth < problem_.shape.depth) {
      slice.tile.b_prefetcher = {piece_of_b(block, slice.k + depth, 0),
                                 tiles_in(block.rows, piece.columns), depth};
    }
  }

  /// The rows are counted from the block's first row.
  void multiply_band(Slice& slice, Index first_row, Index end_row, int worker) const {
    const Index start = slice.block.row;
    problem_.rows.for_each_run(
        start + first_row, start + end_row, [&](StridedLoop::Offsets offsets, Index rows) {
          const void* a = prepare_a(slice, offsets[MatmulProblem::a_operand], rows, worker);
          multiply_rows(slice, a, first_row, rows,
                        problem_.c_offset(offsets[MatmulProblem::c_operand], slice.block.column));
          first_row += rows;
        });
  }

  /// Returns these rows of A for the micro-kernel, packed unless it can read them in place. It also
  /// sets the tiles to prefetch the rows that follow.
  const void* prepare_a(Slice& slice, Index a_offset, Index rows, int worker) const {
    TileJob& tile = slice.tile;
    if (tile.depth == 0) return nullptr;
    const MatrixSource source = problem_.a_block(a_offset, rows, slice.k, tile.depth);
    tile.a_row_bytes = source.row_stride * size_of(source.dtype);
    MatrixSource next = source;
    next.data =
        prefetch_address(static_cast<const std::byte*>(source.data), rows * tile.a_row_bytes);
    tile.a_prefetcher = {next, tiles_in(rows, slice.block.columns), tile.depth};
    if (kernel_.in_place_a_dtype == source.dtype && source.column_stride == 1 &&
        tile.depth % kernel_.depth_step == 0)
      return source.data;
    const PackedA packed(kernel_, packed_a_.slot(worker), band_rows_);
    packed.fill(0, source);
    tile.a_row_bytes = packed.row_bytes();
    return packed.at(0, 0);
  }

  void multiply_rows(Slice& slice, const void* a, Index first_row, Index rows,
                     Index c_offset) const {
    TileJob& tile = slice.tile;
    const Index c_pitch = problem_.c_row_stride();
    const Index c_step = problem_.c.stride(-1);
    const bool runs_epilogue = needs_epilogue_ && slice.k + tile.depth == problem_.shape.depth;
    for (Index column = 0; column < slice.block.columns; column += kernel_.tile_columns) {
      if (column == slice.packed_columns) pack_piece(slice, rows);
      tile.b = slice.b.at(0, column);
      tile.columns = std::min(kernel_.tile_columns, slice.block.columns - column);
      tile.bias = slice.bias != nullptr ? slice.bias + column : nullptr;
      for (Index row = 0; row < rows; row += kernel_.tile_rows) {
        const Index offset = c_offset + row * c_pitch + column * c_step;
        tile.a = offset_by(a, row * tile.a_row_bytes);
        tile.rows = std::min(kernel_.tile_rows, rows - row);
        tile.c = accumulates_in_c_
                     ? static_cast<float*>(problem_.c.data()) + offset
                     : slice.accumulators +
                           (has_slices_ ? (first_row + row) * accumulator_pitch_ + column : 0);
        kernel_.multiply(tile);
        if (runs_epilogue) epilogue_(tile.c, tile.c_row_stride, tile.rows, tile.columns, offset);
      }
    }
  }

  const MatmulProblem& problem_;
  const MicroKernel& kernel_ = problem_.kernel;
  const Epilogue epilogue_{problem_};
  const Index band_rows_ =
      std::max<Index>(1, usual_band_rows / kernel_.tile_rows) * kernel_.tile_rows;
  const bool accumulates_in_c_ = problem_.c.dtype() == DType::float32 && problem_.c.stride(-1) == 1;
  const bool needs_epilogue_ = !accumulates_in_c_ ||
                               problem_.options.activation != Activation::none ||
                               problem_.slopes != nullptr;
  const bool has_slices_ = problem_.shape.depth > kernel_.slice_depth;
  MatmulPlan plan_;
  Index blocks_;
  // B is packed just before it is used, a piece at a time. If its rows are contiguous, a piece is
  // as wide as the block, since long rows read fastest.
  Index piece_columns_ = problem_.b.stride(1) == 1 ? plan_.block_columns : kernel_.tile_columns;
  Index accumulator_pitch_ = has_slices_ ? padded_pitch(plan_.block_columns) : kernel_.tile_columns;
  Scratch<std::byte> packed_a_;
  Scratch<std::byte> packed_b_;
  // Used if C cannot hold the accumulators: a block's if K has several slices, and otherwise a
  // tile's.
  Scratch<float> accumulators_;
  Scratch<float> packed_bias_;
  Scratch<Progress> progress_;
};

}  // namespace

void multiply_blocked(const MatmulProblem& problem) { BlockedMatmul(problem).run(); }

}  // namespace wavetile::cpu
