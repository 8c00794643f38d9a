// Each task packs a block of B into the second-level cache, and passes a strip of packed rows of A
// at a time across it.
#include <algorithm>

#include "core/parallel.h"
#include "core/scratch.h"
#include "core/strided.h"
#include "cpu/dispatch.h"
#include "cpu/matmul_problem.h"

namespace wavetile::cpu {
namespace {

// A transposed A is packed this many rows at a time: whole vectors, and whole tiles.
constexpr Index transposed_strip_rows = 48;

/// One step of K over one task's columns.
struct Slice {
  Index k;
  Index depth;
  Index column;
  Index columns;
  Epilogue epilogue;
};

class BlockedMatmul {
 public:
  explicit BlockedMatmul(const MatmulProblem& problem)
      : problem_(problem),
        plan_(plan_matmul(problem.shape, problem.threads, kernels_.tile_columns,
                          level2_cache_bytes())),
        strip_rows_(problem.a.stride(-1) == 1 ? tile_rows : transposed_strip_rows),
        packed_a_(strip_rows_ * block_depth, problem.threads, problem.context),
        packed_b_(std::min(problem.shape.depth, block_depth) * plan_.block_columns, problem.threads,
                  problem.context),
        packed_bias_(plan_.block_columns, problem.threads, problem.context) {}

  void run() const {
    parallel_for(plan_.row_blocks * plan_.column_blocks, problem_.threads, Subnormals::keep,
                 [this](Index task, int worker) { run_task(task, worker); });
  }

 private:
  void run_task(Index task, int worker) const {
    const MatmulShape& shape = problem_.shape;
    const Index first_row = task % plan_.row_blocks * plan_.block_rows;
    const Index end_row = std::min(shape.rows, first_row + plan_.block_rows);
    Slice slice{};
    slice.column = task / plan_.row_blocks * plan_.block_columns;
    slice.columns = std::min(plan_.block_columns, shape.columns - slice.column);
    float* const bias = packed_bias_.slot(worker);
    problem_.pack_bias(slice.column, {bias, bias + plan_.block_columns});
    do {  // Once even for K = 0, where C is the activated bias.
      slice.depth = std::min(block_depth, shape.depth - slice.k);
      const bool is_last = slice.k + slice.depth == shape.depth;
      slice.epilogue = {slice.k == 0 ? bias : nullptr,
                        is_last ? problem_.options.activation : Activation::none,
                        problem_.options.alpha};
      pack_b(slice, worker);
      problem_.rows.for_each_run(first_row, end_row, [&](StridedLoop::Offsets offsets, Index rows) {
        for (Index row = 0; row < rows; row += strip_rows_) {
          multiply_strip(slice, offsets[MatmulProblem::a_operand] + row * problem_.a_row_stride(),
                         offsets[MatmulProblem::c_operand] + row * problem_.c_row_stride(),
                         std::min(strip_rows_, rows - row), worker);
        }
      });
      slice.k += slice.depth;
    } while (slice.k < shape.depth);
  }

  void pack_b(const Slice& slice, int worker) const {
    if (slice.depth == 0) return;
    pack_({problem_.b_at(slice.k, slice.column), problem_.b.stride(0), problem_.b.stride(1),
           slice.depth, slice.columns, packed_b_.slot(worker), kernels_.tile_columns,
           slice.depth * kernels_.tile_columns});
  }

  void multiply_strip(const Slice& slice, Index a_offset, Index c_offset, Index rows,
                      int worker) const {
    float* const packed_a = packed_a_.slot(worker);
    if (slice.depth > 0) {
      pack_({problem_.a_at(a_offset, slice.k), problem_.a_row_stride(), problem_.a.stride(-1), rows,
             slice.depth, packed_a, block_depth, 0});
    }
    for (Index row = 0; row < rows; row += tile_rows) {
      for (Index column = 0; column < slice.columns; column += kernels_.tile_columns) {
        TileJob tile{
            .a = packed_a + row * block_depth,
            .b = packed_b_.slot(worker) + column * slice.depth,
            .c = problem_.c_at(c_offset + row * problem_.c_row_stride(), slice.column + column),
            .c_row_stride = problem_.c_row_stride(),
            .rows = std::min(tile_rows, rows - row),
            .columns = std::min(kernels_.tile_columns, slice.columns - column),
            .depth = slice.depth,
            .epilogue = slice.epilogue};
        if (tile.epilogue.bias != nullptr) tile.epilogue.bias += column;
        if (problem_.c.stride(-1) == 1) {
          kernels_.multiply_tile(tile);
        } else {
          multiply_scattered_tile(tile);
        }
      }
    }
  }

  /// For a C whose rows are not contiguous: the tile passes through a buffer.
  void multiply_scattered_tile(const TileJob& tile) const {
    const Index column_stride = problem_.c.stride(-1);
    float staged[tile_rows][max_tile_columns];
    for (Index row = 0; tile.epilogue.bias == nullptr && row < tile.rows; ++row) {
      copy_strided(tile.c + row * tile.c_row_stride, column_stride, staged[row], 1, tile.columns,
                   sizeof(float));
    }
    TileJob staged_tile = tile;
    staged_tile.c = staged[0];
    staged_tile.c_row_stride = max_tile_columns;
    kernels_.multiply_tile(staged_tile);
    for (Index row = 0; row < tile.rows; ++row) {
      copy_strided(staged[row], 1, tile.c + row * tile.c_row_stride, column_stride, tile.columns,
                   sizeof(float));
    }
  }

  const MatmulProblem& problem_;
  const Kernels& kernels_ = kernels();
  void (*pack_)(const PackJob&) = kernels_.pack[kernel_index(problem_.a.dtype())];
  MatmulPlan plan_;
  Index strip_rows_;
  Scratch<float> packed_a_;
  Scratch<float> packed_b_;
  Scratch<float> packed_bias_;
};

}  // namespace

void multiply_blocked(const MatmulProblem& problem) { BlockedMatmul(problem).run(); }

}  // namespace wavetile::cpu
