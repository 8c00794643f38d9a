// Each task packs a block of B into the second-level cache, and passes a few packed rows of A at a
// time, from the first-level cache, across it.
#include <algorithm>

#include "core/parallel.h"
#include "core/scratch.h"
#include "core/strided.h"
#include "core/strided_loop.h"
#include "cpu/backend.h"
#include "cpu/dispatch.h"
#include "cpu/matmul_plan.h"

namespace wavetile::cpu {
namespace {

// About 3 microseconds of multiply-adds, three times the cost of a parallel region.
constexpr Index work_per_thread = Index{1} << 18;
// A transposed A is packed this many rows at a time: whole vectors, and whole tiles.
constexpr Index transposed_strip_rows = 48;
// The widest tile of any instruction set.
constexpr Index max_tile_columns = 64;

enum Operand : std::size_t { c_operand, a_operand };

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
  BlockedMatmul(const ConstTensorView& a, const ConstTensorView& b,
                const std::optional<ConstTensorView>& bias, const TensorView& c,
                const MatmulOptions& options, const Context& context)
      : a_(a),
        b_(b),
        bias_(bias),
        c_(c),
        options_(options),
        rows_(std::array<ConstTensorView, 2>{c, a}, c.rank() - 1),
        shape_{rows_.size(), b.size(0), b.size(1)},
        threads_(threads_for(work(shape_), work_per_thread, context)),
        plan_(plan_matmul(shape_, threads_, kernels_.tile_columns, level2_cache_bytes())),
        strip_rows_(a.stride(-1) == 1 ? tile_rows : transposed_strip_rows),
        packed_a_(strip_rows_ * block_depth, threads_, context),
        packed_b_(std::min(shape_.depth, block_depth) * plan_.block_columns, threads_, context),
        packed_bias_(plan_.block_columns, threads_, context) {}

  void run() const {
    parallel_for(plan_.row_blocks * plan_.column_blocks, threads_, Subnormals::keep,
                 [this](Index task, int worker) { run_task(task, worker); });
  }

 private:
  static Index work(const MatmulShape& shape) {
    // Saturates far above what any thread count needs. Fewer rows than a tile cost about as much.
    constexpr Index plenty = Index{1} << 31;
    return std::min(plenty, std::max(shape.rows, tile_rows) * shape.columns) *
           std::clamp<Index>(shape.depth, 1, plenty);
  }

  void run_task(Index task, int worker) const {
    const Index first_row = task % plan_.row_blocks * plan_.block_rows;
    const Index end_row = std::min(shape_.rows, first_row + plan_.block_rows);
    Slice slice{};
    slice.column = task / plan_.row_blocks * plan_.block_columns;
    slice.columns = std::min(plan_.block_columns, shape_.columns - slice.column);
    const float* bias = pack_bias(slice, worker);
    do {  // Once even for K = 0, where C is the activated bias.
      slice.depth = std::min(block_depth, shape_.depth - slice.k);
      const bool is_last = slice.k + slice.depth == shape_.depth;
      slice.epilogue = {slice.k == 0 ? bias : nullptr,
                        is_last ? options_.activation : Activation::none, options_.alpha};
      pack_b(slice, worker);
      rows_.for_each_run(first_row, end_row, [&](StridedLoop::Offsets offsets, Index rows) {
        for (Index row = 0; row < rows; row += strip_rows_) {
          multiply_strip(slice, offsets[a_operand] + row * a_row_stride(),
                         offsets[c_operand] + row * c_row_stride(),
                         std::min(strip_rows_, rows - row), worker);
        }
      });
      slice.k += slice.depth;
    } while (slice.k < shape_.depth);
  }

  const float* pack_bias(const Slice& slice, int worker) const {
    float* packed = packed_bias_.slot(worker);
    std::fill_n(packed, plan_.block_columns, 0.0F);
    if (bias_) {
      copy_strided(static_cast<const float*>(bias_->data()) + slice.column * bias_->stride(0),
                   bias_->stride(0), packed, 1, slice.columns, sizeof(float));
    }
    return packed;
  }

  void pack_b(const Slice& slice, int worker) const {
    if (slice.depth == 0) return;
    pack_({element_at(b_, slice.k * b_.stride(0) + slice.column * b_.stride(1)), b_.stride(0),
           b_.stride(1), slice.depth, slice.columns, packed_b_.slot(worker), kernels_.tile_columns,
           slice.depth * kernels_.tile_columns});
  }

  void multiply_strip(const Slice& slice, Index a_offset, Index c_offset, Index rows,
                      int worker) const {
    float* packed_a = packed_a_.slot(worker);
    if (slice.depth > 0) {
      pack_({element_at(a_, a_offset + slice.k * a_.stride(-1)), a_row_stride(), a_.stride(-1), rows,
             slice.depth, packed_a, block_depth, 0});
    }
    float* c = static_cast<float*>(c_.data()) + c_offset + slice.column * c_.stride(-1);
    for (Index row = 0; row < rows; row += tile_rows) {
      for (Index column = 0; column < slice.columns; column += kernels_.tile_columns) {
        TileJob tile{packed_a + row * block_depth,
                     packed_b_.slot(worker) + column * slice.depth,
                     c + row * c_row_stride() + column * c_.stride(-1),
                     c_row_stride(),
                     std::min(tile_rows, rows - row),
                     std::min(kernels_.tile_columns, slice.columns - column),
                     slice.depth,
                     slice.epilogue};
        if (tile.epilogue.bias != nullptr) tile.epilogue.bias += column;
        if (c_.stride(-1) == 1) {
          kernels_.multiply_tile(tile);
        } else {
          multiply_scattered_tile(tile);
        }
      }
    }
  }

  /// For a C whose rows are not contiguous: the tile passes through a buffer.
  void multiply_scattered_tile(TileJob tile) const {
    float staged[tile_rows][max_tile_columns];
    float* const c = tile.c;
    for (Index row = 0; tile.epilogue.bias == nullptr && row < tile.rows; ++row) {
      copy_strided(c + row * c_row_stride(), c_.stride(-1), staged[row], 1, tile.columns,
                   sizeof(float));
    }
    tile.c = staged[0];
    tile.c_row_stride = max_tile_columns;
    kernels_.multiply_tile(tile);
    for (Index row = 0; row < tile.rows; ++row) {
      copy_strided(staged[row], 1, c + row * c_row_stride(), c_.stride(-1), tile.columns,
                   sizeof(float));
    }
  }

  static const void* element_at(const ConstTensorView& view, Index offset) {
    return offset_by(view.data(), offset * size_of(view.dtype()));
  }
  Index a_row_stride() const { return rows_.run_strides()[a_operand]; }
  Index c_row_stride() const { return rows_.run_strides()[c_operand]; }

  const ConstTensorView& a_;
  const ConstTensorView& b_;
  const std::optional<ConstTensorView>& bias_;
  const TensorView& c_;
  const MatmulOptions& options_;
  const Kernels& kernels_ = kernels();
  void (*pack_)(const PackJob&) = kernels_.pack[kernel_index(a_.dtype())];
  StridedLoop rows_;  // The batch axes and M, as one.
  MatmulShape shape_;
  int threads_;
  MatmulPlan plan_;
  Index strip_rows_;
  Scratch<float> packed_a_;
  Scratch<float> packed_b_;
  Scratch<float> packed_bias_;
};

}  // namespace

void matmul(const ConstTensorView& a, const ConstTensorView& b,
            const std::optional<ConstTensorView>& bias, const TensorView& c,
            const MatmulOptions& options, const Context& context) {
  if (c.element_count() == 0) return;
  BlockedMatmul(a, b, bias, c, options, context).run();
}

}  // namespace wavetile::cpu
