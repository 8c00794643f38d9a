// The floats of 16 bits that aclnn's host code has.
#pragma once

#include <concepts>

#include "ascendc/kernel/types.h"

namespace op {
inline namespace simulated {

/// Arithmetic on two of these rounds to 16 bits, where that on `half` gives a float.
template <class Narrow>
struct SimulatedFloat : Narrow {
  using Narrow::Narrow;
  constexpr SimulatedFloat() : Narrow(0) {}
  /// An fp16_t takes this one type of integer as its bits.
  template <std::same_as<uint16_t> Bits>
  constexpr SimulatedFloat(Bits raw) requires std::same_as<Narrow, half>
      : Narrow(std::bit_cast<half>(raw)) {}
};

// Each operand is deduced, so that arithmetic with another type is done in float.
#define WAVETILE_SIM_ROUNDED(sign)                                                   \
  template <class Narrow>                                                            \
  constexpr auto operator sign(SimulatedFloat<Narrow> x, SimulatedFloat<Narrow> y) { \
    return SimulatedFloat<Narrow>(static_cast<float>(x) sign static_cast<float>(y)); \
  }
WAVETILE_SIM_ROUNDED(+)
WAVETILE_SIM_ROUNDED(-)
WAVETILE_SIM_ROUNDED(*)
WAVETILE_SIM_ROUNDED(/)
#undef WAVETILE_SIM_ROUNDED

using fp16_t = SimulatedFloat<half>;
using bfloat16 = SimulatedFloat<bfloat16_t>;

}  // namespace simulated
}  // namespace op
