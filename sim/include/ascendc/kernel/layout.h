// Tuples that say how a tensor of several axes lies in memory.
#pragma once

#include "ascendc/kernel/scalar.h"

namespace AscendC {
inline namespace simulated {

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WAVETILE_SIM_TUPLE(Name)                          \
  template <class... T>                                   \
  using Name = std::tuple<T...>;                          \
  template <class... T>                                   \
  constexpr Name<T...> Make##Name(const T&... elements) { \
    return {elements...};                                 \
  }
// NOLINTEND(bugprone-macro-parentheses)
WAVETILE_SIM_TUPLE(Shape)
WAVETILE_SIM_TUPLE(Stride)
WAVETILE_SIM_TUPLE(Coord)
#undef WAVETILE_SIM_TUPLE

template <class Sizes, class Steps>
class Layout {
 public:
  constexpr Layout(Sizes shape = {}, Steps stride = {})
      : shape_(std::move(shape)), stride_(std::move(stride)) {}

  constexpr const Sizes& GetShape() const { return shape_; }
  constexpr const Steps& GetStride() const { return stride_; }
  /// The element's offset.
  template <class... Index>
  constexpr auto operator()(const Coord<Index...>& place) const {
    return [&]<size_t... Axis>(std::index_sequence<Axis...>) {
      return ((std::get<Axis>(place) * std::get<Axis>(stride_)) + ...);
    }
    (std::index_sequence_for<Index...>());
  }

 private:
  Sizes shape_;
  Steps stride_;
};

template <class Sizes, class Steps>
constexpr Layout<Sizes, Steps> MakeLayout(const Sizes& shape, const Steps& stride) {
  return {shape, stride};
}

}  // namespace simulated
}  // namespace AscendC
