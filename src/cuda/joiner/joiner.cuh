// What both of the joiner's passes do: turn a tile of cells into hidden values, and those into
// logits.
#pragma once

#include <algorithm>

#include "core/parallel.h"
#include "cuda/gemm/gemm.h"
#include "cuda/joiner/skipping.cuh"
#include "cuda/math.cuh"
#include "transducer/joiner.h"

namespace wavetile::cuda {

/// One cell of a tile.
struct TileRow {
  __device__ bool is_padding() const { return frame < 0; }

  Index frame;  ///< These two are row indices into encoder_out and predictor_out.
  Index position;
  transducer::RowMask mask;
  ScaledRowGradient gradient;  ///< Only in the backward pass.
};

/// encoder_out and predictor_out, contiguous and with padded rows, and the activation and dropout
/// that make hidden values of them.
struct Features {
  __device__ TileRow row_of(const Cell& cell, const ScaledRowGradient& gradient = {}) const {
    return {cell.b * frames + cell.t, cell.b * positions + cell.u,
            dropout.of_cell(cell.b, cell.t, cell.u), gradient};
  }

  /// The values or the slopes of one run of a cell's features, after dropout.
  template <float ValueAndSlope::*Part, class Element>
  __device__ void evaluate(const TileRow& row, Index first, float (&results)[joiner_run]) const {
    float others[joiner_run];
    read_run(static_cast<const Element*>(encoder_out) + row.frame * count + first, results);
    read_run(static_cast<const Element*>(predictor_out) + row.position * count + first, others);
    Activations<Element>::choose(activation, alpha, [&](auto function) {
#pragma unroll
      for (int i = 0; i < joiner_run; ++i) results[i] = function(results[i] + others[i]).*Part;
    });
    if (!dropout.drops_any()) return;
    const transducer::RowMask mask = row.mask;
#pragma unroll
    for (int i = 0; i < joiner_run; ++i) {
      const auto draw = static_cast<std::int32_t>(mask.draw(static_cast<std::uint32_t>(first + i)));
      // It multiplies, as PyTorch does, so that a dropped NaN stays NaN.
      results[i] *= draw > mask.highest_dropped ? mask.kept_factor : 0;
    }
  }

  const void* encoder_out;
  const void* predictor_out;
  Index frames;  ///< The rows that each has for an utterance.
  Index positions;
  Index count;  ///< The features in a row.
  Activation activation;
  float alpha;
  transducer::Dropout dropout;
};

/// Some consecutive rows of a pass.
struct Tile {
  /// The products take this many rows, so that the K of the weight's gradient is whole packs.
  constexpr Index padded_rows() const { return round_up(rows, joiner_run); }

  Index first;
  Index rows;
};

class Joiner {
 public:
  Joiner(const transducer::Joiner& inputs, const Batch& batch, Call& call, const Context& context);

  const JoinerPlan& plan() const { return plan_; }
  const Features& features() const { return features_; }
  const TileRow* rows() const { return rows_; }
  const Index* row_cells() const { return row_cells_; }
  const TensorView& weight() const { return weight_; }
  /// The same values, for products.
  const ConstTensorView& weight_factor() const { return weight_factor_; }
  /// Zeros if there is none.
  const float* bias() const { return static_cast<const float*>(bias_.data()); }

  template <class Visit>
  void for_each_tile(Index rows, const Visit& visit) const {
    for (Index first = 0; first < rows; first += plan_.tile_rows) {
      check_interrupt(context_);
      visit(Tile{first, std::min(plan_.tile_rows, rows - first)});
    }
  }

  /// Each fills `rows()` and `hidden(tile)`, and returns the logits without the bias. The first
  /// is for the forward pass, and fills `row_cells()` too.
  ConstTensorView compute(const Tile& tile, const CellList& chosen) const;
  ConstTensorView compute(const Tile& tile, const SavedForward& saved, const CellList& kept) const;

  TensorView hidden(const Tile& tile) const {
    return {hidden_, weight_.dtype(), {tile.padded_rows(), plan_.features}};
  }
  /// Returns a b, in a buffer that the next call overwrites.
  ConstTensorView multiply_rows(const ConstTensorView& a, const ConstTensorView& b) const;
  void multiply(const ConstTensorView& a, const ConstTensorView& b, const TensorView& c) const {
    gemm_.multiply(a, b, c);
  }

 private:
  TensorView padded_copy(const ConstTensorView& input, DType dtype, const Dims& shape) const;
  const void* padded_output(const ConstTensorView& output) const;
  ConstTensorView logits(const Tile& tile) const;

  const Batch& batch_;
  Call& call_;
  const Context& context_;
  mutable Gemm gemm_;
  JoinerPlan plan_;
  Features features_;
  TensorView weight_;
  ConstTensorView weight_factor_;
  TensorView bias_;
  TileRow* rows_;
  Index* row_cells_;
  void* hidden_;
  void* product_;
};

}  // namespace wavetile::cuda
