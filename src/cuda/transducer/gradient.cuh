// The gradient stage: a row's gradient is its occupancy times its softmax, less each arc's
// posterior at that arc's class. The forward-backward pass has already computed those two entries.
#pragma once

#include "cuda/transducer/batch.cuh"

namespace wavetile::cuda {

/// All that is needed, beside its logits, to write one row.
struct ScaledRowGradient {
  RowGradient gradient;
  const float* at_durations;
  int label;
  float scale;

  /// Whether entries whose magnitude is at most `max_magnitude` all round to zero once scaled.
  template <bool IsFloat16>
  __device__ bool is_negligible(float max_magnitude) const {
    return max_magnitude == 0 || scale == 0 ||
           max_magnitude * fabsf(scale) < transducer::negligible_gradient<IsFloat16>;
  }

  __device__ float at_duration(int duration) const {
    const float entry = at_durations[duration];
    return entry == 0 || scale == 0 ? 0 : entry * scale;  // Either may be NaN.
  }

  /// Replaces the logits of the tokens from `first` on with their gradient.
  template <int Size>
  __device__ void apply(float (&values)[Size], int first, int blank, float clamp) const {
#pragma unroll
    for (float& value : values) value = __expf(value - gradient.shift) * gradient.weight;
    replace_at(values, label - first, gradient.at_label);
    replace_at(values, blank - first, gradient.at_blank);
    if (clamp > 0) {
#pragma unroll
      for (float& value : values) {
        if (fabsf(value) > clamp) value = copysignf(clamp, value);
      }
    }
#pragma unroll
    for (float& value : values) value *= scale;
  }

  /// values[index] = entry, without indexing at run time, which would move `values` out of
  /// registers.
  template <int Size>
  static __device__ void replace_at(float (&values)[Size], int index, float entry) {
    if (index < 0 || index >= Size) return;
#pragma unroll
    for (int i = 0; i < Size; ++i) values[i] = i == index ? entry : values[i];
  }
};

/// What a backward pass starts from.
struct SavedForward {
  /// A `grad_costs` of `nullopt` means 1.
  SavedForward(const Batch& described, const transducer::Problem& problem, const void* lattice,
               const std::optional<ConstTensorView>& grad_costs);

  __device__ ScaledRowGradient row_of(const Cell& cell) const {
    return {cells[cell.index].gradient, cells.durations(cell.index), batch.label_of(cell),
            (upstream != nullptr ? upstream[cell.b * upstream_stride] : 1) / divisor};
  }

  Batch batch;
  ConstSavedCells cells;
  const float* upstream;
  Index upstream_stride;
  float divisor;
};

/// `grad` may be the logits.
void write_gradient(const SavedForward& saved, const RnntOptions& options,
                    const ConstTensorView& logits, const TensorView& grad, cudaStream_t stream);

}  // namespace wavetile::cuda
