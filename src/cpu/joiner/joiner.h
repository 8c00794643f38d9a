// The joiner's logits, for a block of cells and a band of classes at a time, as both passes of
// joint_rnnt_loss need them.
#pragma once

#include <span>

#include "core/scratch.h"
#include "cpu/dispatch.h"
#include "cpu/gemm/prepacked.h"
#include "transducer/joiner.h"

namespace wavetile::cpu {

/// The cells in a task. With D = V = 512, their hidden values and logits take under half of a
/// second-level cache, and each load of the weights from beyond it serves many tiles. The number
/// is whole vectors and divides the micro-kernel's `slice_depth`, since the backward pass packs
/// blocks side by side along K.
inline constexpr Index block_cells = 96;

/// [B, rows, D] with contiguous features, copied if the caller's are not.
class FeatureRows {
 public:
  FeatureRows(const ConstTensorView& source, const Context& context);

  const void* at(Index b, Index row) const {
    const Index offset = b * view_.stride(0) + row * view_.stride(1);
    return offset_by(view_.data(), offset * size_of(view_.dtype()));
  }

 private:
  Scratch<std::byte> copy_;
  ConstTensorView view_;
};

class Joiner {
 public:
  Joiner(const transducer::Joiner& inputs, const Batch& batch, const RnntOptions& options,
         const Context& context);

  const Batch& batch() const { return batch_; }
  const RnntOptions& options() const { return options_; }
  const Context& context() const { return context_; }
  /// The float32 micro-kernel, whatever the inputs' type, since the joiner's error bounds need
  /// float32 products.
  const MicroKernel& kernel() const { return kernel_; }
  int threads() const { return threads_; }

  Index features() const { return inputs_.weight.size(1); }
  /// The most frames, T, and the most positions, U + 1, that an utterance has.
  Index frames() const { return inputs_.encoder_out.size(1); }
  Index positions() const { return inputs_.predictor_out.size(1); }

  MatrixSource whole_weight() const;
  /// Gives zeros if there is none. `bias` has room for `padded_pitch` of the classes.
  void read_bias(Range classes, float* bias) const;

  /// The size of block that gives each thread an equal share of a few cells.
  Index even_block_size(Index cells) const;

  /// Computes a cell's hidden values, after dropout, as in HiddenJob.
  void activate(const Cell& cell, float* hidden, float* slopes) const;

  /// A band is a range of classes. A pass goes through all the cells once for each band, so no
  /// buffer grows with the vocabulary. The last band has the durations too.
  Index bands() const { return bands_; }
  Index max_classes() const { return max_classes_; }
  /// Packs the band's weights, unless it is the current one. The methods below then refer to that
  /// band.
  void select(Index band);
  Index first_class() const { return band_ * band_width_; }
  Index classes() const {
    return (band_ + 1 < bands_ ? first_class() + band_width_ : inputs_.weight.size(0)) -
           first_class();
  }
  MatrixSource weight() const { return whole_weight().rows_from(first_class(), classes()); }

  /// Fills the worker's `hidden` and `logits` for at most `block_cells` cells. `slopes`, unless
  /// null, receives the hidden values' derivatives, in rows `padded_pitch(features())` apart. It
  /// throws whatever the context's `check_interrupt` does.
  void compute(std::span<const Cell> cells, float* slopes, int worker) const;

  /// Rows are `padded_pitch(features())` apart.
  float* hidden(int worker) const { return hidden_.slot(worker); }
  /// Rows are `padded_pitch(max_classes())` apart.
  float* logits(int worker) const { return logits_.slot(worker); }

 private:
  PackedB packed_weight() const { return {kernel_, weight_.slot(), features()}; }

  const transducer::Joiner& inputs_;
  const Batch& batch_;
  const RnntOptions& options_;
  const Context& context_;
  const MicroKernel& kernel_ = kernels().gemm.float32;
  const JoinerKernels& row_kernels_ = kernels().joiner;
  int threads_;
  Index band_width_;
  Index bands_;
  Index max_classes_;
  Index band_ = -1;
  FeatureRows encoder_;
  FeatureRows predictor_;
  Scratch<std::byte> weight_;
  Scratch<float> bias_;
  Scratch<float> hidden_;
  Scratch<float> logits_;
};

}  // namespace wavetile::cpu
