#include "core/overlap.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>
#include <vector>

#include "core/arithmetic.h"

namespace wavetile {
namespace {

// A few milliseconds of search. Slices of ordinary arrays take under a hundred steps.
constexpr Index search_budget = Index{1} << 18;

/// Sums of the form step_1 n_1 + step_2 n_2 + ..., with each n between 0 and a limit.
class StrideSums {
 public:
  void add(Index step, Index limit) {
    if (step != 0 && limit > 0) limits_[std::abs(step)] += limit;
  }

  void add_axes(const ConstTensorView& view) {
    for (int axis = 0; axis < view.rank(); ++axis) {
      if (view.size(axis) > 1) add(view.stride(axis) * size_of(view.dtype()), view.size(axis) - 1);
    }
  }

  /// Returns false only if no sum lies in [target - slack, target].
  bool may_reach(Index target, Index slack) const {
    std::vector<Term> terms;
    Index max_sum = 0;
    Index divisor = 0;
    for (const auto& [step, limit] : limits_) {
      divisor = std::gcd(divisor, step);
      terms.push_back({step, limit, max_sum, divisor});
      max_sum += step * limit;
    }
    Index budget = search_budget;
    return search(terms, target, slack, budget);
  }

 private:
  struct Term {
    Index step;
    Index limit;
    Index max_of_smaller;  // The largest sum of the smaller steps.
    Index divisor;         // Divides every sum of this step and the smaller ones.
  };

  // Fixes the largest step's multiple first, since it has the fewest candidates.
  static bool search(std::span<const Term> terms, Index target, Index slack, Index& budget) {
    if (target < 0) return false;
    if (terms.empty()) return target <= slack;
    const Term& term = terms.back();
    if (target % term.divisor > slack) return false;
    const Index needed = std::max<Index>(0, target - slack - term.max_of_smaller);
    const Index most = std::min(term.limit, target / term.step);
    for (Index n = ceil_div(needed, term.step); n <= most; ++n) {
      if (--budget < 0) return true;
      if (search(terms.first(terms.size() - 1), target - n * term.step, slack, budget)) return true;
    }
    return false;
  }

  std::map<Index, Index> limits_;
};

struct ByteRange {
  std::uintptr_t first;
  std::uintptr_t last;
};

ByteRange byte_range(const ConstTensorView& view) {
  const Index element = size_of(view.dtype());
  const auto origin = reinterpret_cast<std::uintptr_t>(view.data());
  ByteRange range{origin, origin + static_cast<std::uintptr_t>(element - 1)};
  for (int axis = 0; axis < view.rank(); ++axis) {
    const Index span_bytes = (view.size(axis) - 1) * view.stride(axis) * element;
    (span_bytes < 0 ? range.first : range.last) += static_cast<std::uintptr_t>(span_bytes);
  }
  return range;
}

// The common case: each axis steps over everything that the shorter steps span.
bool axes_nest(const ConstTensorView& view) {
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.size(axis) == 1) continue;
    const Index step = std::abs(view.stride(axis));
    Index span = 0;
    for (int other = 0; other < view.rank(); ++other) {
      if (other == axis || view.size(other) == 1 || std::abs(view.stride(other)) > step) continue;
      span += (view.size(other) - 1) * std::abs(view.stride(other));
    }
    if (step <= span) return false;
  }
  return true;
}

}  // namespace

bool overlaps_itself(const ConstTensorView& view) {
  if (view.element_count() == 0 || axes_nest(view)) return false;
  // Two indices collide when their difference d has sum(stride * d) = 0. Take `lead` as the first
  // axis where they differ, so d is in [1, size) there and in (-size, size) after it.
  for (int lead = 0; lead < view.rank(); ++lead) {
    if (view.size(lead) == 1) continue;
    StrideSums sums;
    sums.add(view.stride(lead), view.size(lead) - 2);
    Index target = -std::abs(view.stride(lead));
    for (int axis = lead + 1; axis < view.rank(); ++axis) {
      if (view.size(axis) == 1) continue;
      sums.add(view.stride(axis), 2 * (view.size(axis) - 1));
      target += std::abs(view.stride(axis)) * (view.size(axis) - 1);
    }
    if (sums.may_reach(target, 0)) return true;
  }
  return false;
}

bool overlaps(const ConstTensorView& first, const ConstTensorView& second) {
  if (first.element_count() == 0 || second.element_count() == 0) return false;
  const ByteRange upward = byte_range(first);
  const ByteRange downward = byte_range(second);
  if (upward.last < downward.first || downward.last < upward.first) return false;
  // The views overlap if offsets up from the first one's lowest byte, and down from the second
  // one's highest, can add up to the distance between those two bytes.
  StrideSums sums;
  sums.add_axes(first);
  sums.add_axes(second);
  return sums.may_reach(static_cast<Index>(downward.last - upward.first),
                        size_of(first.dtype()) + size_of(second.dtype()) - 2);
}

bool same_elements(const ConstTensorView& first, const ConstTensorView& second) {
  if (first.data() != second.data() || first.dtype() != second.dtype() ||
      first.shape() != second.shape()) {
    return false;
  }
  for (int axis = 0; axis < first.rank(); ++axis) {
    if (first.size(axis) > 1 && first.stride(axis) != second.stride(axis)) return false;
  }
  return true;
}

}  // namespace wavetile
