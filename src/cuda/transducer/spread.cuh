// The spread stage: a row's gradient is its occupancy times its softmax, less each arc's posterior
// at that arc's class. The sweep has already worked out those two entries.
#pragma once

#include "cuda/transducer/batch.cuh"

namespace wavetile::cuda {

struct GradientJob {
  Batch batch;
  RowGroups groups;
  bool fused_log_softmax;
  float clamp;
  const LatticeCell* lattice;
  const float* upstream;  ///< Null stands for 1.
  Index upstream_stride;
  float divisor;
};

// Loaded before any is stored, since the compiler must assume that the gradient is the logits.
inline constexpr int gradient_items_per_thread = 4;

/// One thread's part in writing one row.
template <class Element>
class RowWriter {
 public:
  __device__ RowWriter(const GradientJob& job, const Cell& cell, const Rows<const Element>& logits,
                       const Rows<Element>& grad)
      : job_(job),
        logits_(logits.at(cell)),
        grad_(grad.at(cell)),
        logit_stride_(logits.class_stride),
        grad_stride_(grad.class_stride),
        gradient_(job.lattice[cell.index].gradient),
        label_(job.batch.label_of(cell)),
        scale_((job.upstream != nullptr ? job.upstream[cell.b * job.upstream_stride] : 1) /
               job.divisor) {
    const float reach = gradient_.reach();
    constexpr float negligible = transducer::negligible_gradient<std::is_same_v<Element, __half>>;
    const bool is_dead = reach == 0 || scale_ == 0 || reach * fabsf(scale_) < negligible;
    reads_logits_ = job.fused_log_softmax && !is_dead;
    if (is_dead) {
      gradient_ = {};
      scale_ = 0;
    }
  }

  /// In packs from the gradient's first 16-byte boundary on, if the logits have theirs there too.
  __device__ void write() const {
    constexpr int size = pack_size<Element>;
    const int classes = job_.batch.classes;
    const int head = elements_to_boundary(grad_);
    const bool logits_agree = logit_stride_ == 1 && elements_to_boundary(logits_) == head;
    if (grad_stride_ != 1 || classes < head || (reads_logits_ && !logits_agree)) {
      write_classes<1>(0, classes);
      return;
    }
    const int end = classes - (classes - head) % size;
    write_classes<size>(head, end);
    // Both edges at once, as a miss in either costs as much as a round of packs.
    for (int edge = job_.groups.lane(); edge < head + classes - end; edge += job_.groups.lanes()) {
      const int index = edge < head ? edge : end + edge - head;
      store(grad_ + index, entries(read<1>(index), index));
    }
  }

 private:
  static __device__ int elements_to_boundary(const Element* address) {
    return static_cast<int>((0 - reinterpret_cast<std::uintptr_t>(address)) % pack_bytes /
                            sizeof(Element));
  }

  /// Zeros stand for logits that are not needed. Their weight is zero too, or the utterance's NaN.
  template <int Size>
  __device__ Loaded<Element, Size> read(int first) const {
    if (!reads_logits_) return {};
    return load<Size>(logits_ + (Size == 1 ? first * logit_stride_ : first));
  }

  template <int Size>
  __device__ Pack<Element, Size> entries(const Loaded<Element, Size>& logits, int first) const {
    float values[Size];
#pragma unroll
    for (int i = 0; i < Size; ++i) {
      values[i] = __expf(widen(logits[i]) - gradient_.shift) * gradient_.weight;
    }
    replace_at(values, label_ - first, gradient_.at_label);
    replace_at(values, job_.batch.blank - first, gradient_.at_blank);
    if (job_.clamp > 0) {
#pragma unroll
      for (float& value : values) {
        if (fabsf(value) > job_.clamp) value = copysignf(job_.clamp, value);
      }
    }
    Pack<Element, Size> result;
#pragma unroll
    for (int i = 0; i < Size; ++i) result.values[i] = narrow<Element>(values[i] * scale_);
    return result;
  }

  /// Without an index that is only known at run time, which would put `values` in memory.
  template <int Size>
  static __device__ void replace_at(float (&values)[Size], int place, float entry) {
    if (place < 0 || place >= Size) return;
#pragma unroll
    for (int i = 0; i < Size; ++i) values[i] = i == place ? entry : values[i];
  }

  template <int Size>
  __device__ void write_classes(int begin, int end) const {
    const int step = job_.groups.lanes() * Size;
    for (int start = begin + job_.groups.lane() * Size; start < end;
         start += gradient_items_per_thread * step) {
      Loaded<Element, Size> logits[gradient_items_per_thread] = {};
#pragma unroll
      for (int i = 0; i < gradient_items_per_thread; ++i) {
        if (start + i * step < end) logits[i] = read<Size>(start + i * step);
      }
#pragma unroll
      for (int i = 0; i < gradient_items_per_thread; ++i) {
        const int first = start + i * step;
        if (first >= end) continue;
        store(grad_ + (Size == 1 ? first * grad_stride_ : first), entries(logits[i], first));
      }
    }
  }

  const GradientJob& job_;
  const Element* logits_;
  Element* grad_;
  Index logit_stride_;
  Index grad_stride_;
  RowGradient gradient_;
  int label_;
  float scale_;
  bool reads_logits_;
};

template <class Element>
__global__ void __launch_bounds__(block_threads)
    spread_rows(const __grid_constant__ GradientJob job, Rows<const Element> logits,
                Rows<Element> grad) {
  const Index index = job.groups.own_cell();
  if (index < job.batch.cells)
    RowWriter<Element>(job, job.batch.locate(index), logits, grad).write();
}

}  // namespace wavetile::cuda
