#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "core/arithmetic.h"
#include "wavetile/tensor_view.h"

namespace wavetile {

/// Iterates over the indices of one shape in up to three tensors. It follows the memory order of
/// the first, and coalesces axes wherever all the tensors allow it, so that its innermost runs are
/// as long as possible.
class StridedLoop {
 public:
  static constexpr std::size_t max_operands = 3;
  /// In elements, one for each operand.
  using Offsets = std::array<Index, max_operands>;

  struct Axis {
    Index size = 1;
    Offsets strides{1, 1, 1};
  };

  /// Iterates over the first `rank` axes, of which none may be empty.
  StridedLoop(std::span<const ConstTensorView> operands, int rank);

  Index size() const { return size_; }
  Index run_length() const { return axes_[0].size; }
  const Offsets& run_strides() const { return axes_[0].strides; }

  /// The merged axes, innermost first, and the offsets of the first element.
  std::span<const Axis> axes() const { return {axes_.data(), merged_rank_}; }
  const Offsets& origin() const { return origin_; }

  /// Calls `visit(offsets, length)` for each run, or part of one, in positions [begin, end).
  template <class Visit>
  void for_each_run(Index begin, Index end, const Visit& visit) const {
    std::array<Index, max_rank> index{};
    Offsets offsets = origin_;
    for (std::size_t axis = 0, rest = static_cast<std::size_t>(begin); rest > 0; ++axis) {
      const auto size = static_cast<std::size_t>(axes_[axis].size);
      index[axis] = static_cast<Index>(rest % size);
      rest /= size;
      advance(offsets, axis, index[axis]);
    }
    while (true) {
      const Index length = std::min(run_length() - index[0], end - begin);
      visit(offsets, length);
      begin += length;
      if (begin == end) return;
      std::size_t axis = 0;
      do {
        advance(offsets, axis, -index[axis]);
        index[axis++] = 0;
      } while (index[axis] + 1 == axes_[axis].size);
      ++index[axis];
      advance(offsets, axis, 1);
    }
  }

 private:
  void advance(Offsets& offsets, std::size_t axis, Index steps) const {
    for (std::size_t i = 0; i < max_operands; ++i) offsets[i] += steps * axes_[axis].strides[i];
  }

  std::array<Axis, max_rank> axes_;  // Innermost first.
  std::size_t merged_rank_ = 1;
  Offsets origin_{};
  Index size_ = 1;
};

}  // namespace wavetile
