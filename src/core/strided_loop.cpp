#include "core/strided_loop.h"

namespace wavetile {

StridedLoop::StridedLoop(std::span<const ConstTensorView> operands, int rank) {
  std::size_t count = 0;
  for (int source = rank - 1; source >= 0; --source) {
    Axis axis{.size = operands[0].size(source)};
    if (axis.size == 1) continue;
    size_ *= axis.size;
    const bool reversed = operands[0].stride(source) < 0;
    for (std::size_t i = 0; i < max_operands; ++i) {
      // An absent operand mirrors the first, so it never prevents two axes from merging.
      const Index stride = operands[i < operands.size() ? i : 0].stride(source);
      if (reversed) origin_[i] += (axis.size - 1) * stride;
      axis.strides[i] = reversed ? -stride : stride;
    }
    std::size_t index = count++;
    for (; index > 0 && axes_[index - 1].strides[0] > axis.strides[0]; --index) {
      axes_[index] = axes_[index - 1];
    }
    axes_[index] = axis;
  }

  std::size_t last = 0;
  for (std::size_t next = 1; next < count; ++next) {
    Axis& inner = axes_[last];
    const auto continues = [&](Index step, Index outer) { return step * inner.size == outer; };
    if (std::ranges::equal(inner.strides, axes_[next].strides, continues)) {
      inner.size *= axes_[next].size;
    } else {
      axes_[++last] = axes_[next];
    }
  }
  merged_rank_ = last + 1;
}

}  // namespace wavetile
