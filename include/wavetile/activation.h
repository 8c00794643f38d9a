#pragma once

#include <cstdint>

namespace wavetile {

/// What `matmul` and the joiner apply. gelu is the exact one, by erf. The joiner takes all except
/// for abs and sinh.
enum class Activation : std::uint8_t {
  none,
  leaky_relu,
  abs,
  sinh,
  relu,
  tanh,
  sigmoid,
  gelu,
  silu,
};

}  // namespace wavetile
