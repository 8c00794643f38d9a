// The spread stage: a row's gradient is its occupancy times its softmax, less each arc's posterior
// at that arc's class. The sweep has already worked out those two entries.
#pragma once

#include "cuda/transducer/batch.cuh"

namespace wavetile::cuda {

/// All that is needed, beside its logits, to write one row.
struct RowSpread {
  RowGradient gradient;
  const float* at_durations;
  int label;
  float scale;

  /// Of entries that are no larger than `reach`.
  template <bool IsFloat16>
  __device__ bool is_negligible(float reach) const {
    return reach == 0 || scale == 0 ||
           reach * fabsf(scale) < transducer::negligible_gradient<IsFloat16>;
  }

  __device__ float at_duration(int place) const {
    const float entry = at_durations[place];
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

  /// Without an index that is only known at run time, which would put `values` in memory.
  template <int Size>
  static __device__ void replace_at(float (&values)[Size], int place, float entry) {
    if (place < 0 || place >= Size) return;
#pragma unroll
    for (int i = 0; i < Size; ++i) values[i] = i == place ? entry : values[i];
  }
};

/// What a backward pass starts from.
struct Swept {
  /// An absent `grad_costs` stands for 1.
  Swept(const Batch& described, const transducer::Problem& problem, const void* lattice,
        const std::optional<ConstTensorView>& grad_costs);

  __device__ RowSpread row_of(const Cell& cell) const {
    return {cells[cell.index].gradient, cells.durations(cell.index), batch.label_of(cell),
            (upstream != nullptr ? upstream[cell.b * upstream_stride] : 1) / divisor};
  }

  Batch batch;
  ConstCells cells;
  const float* upstream;
  Index upstream_stride;
  float divisor;
};

/// `grad` may be the logits.
void spread(const Swept& swept, const RnntOptions& options, const ConstTensorView& logits,
            const TensorView& grad, cudaStream_t stream);

}  // namespace wavetile::cuda
