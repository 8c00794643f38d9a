// The buffers of ElementwisePipeline, which tiling has to budget for.
#pragma once

#include <cstdint>

namespace wavetile_ops {

// While one buffer of a queue is computed on, the other is copied.
constexpr uint32_t QUEUE_BUFFERS = 2;
// Two sources that are a multiple of 512 bytes apart share bank groups, which halves the rate. All
// the other buffers are that far apart, so the scratch starts this many bytes into its buffer.
constexpr uint32_t BANK_SHIFT_BYTES = 256;

/// The UB that each element of a tile takes: the queues, one float of scratch, a float copy of
/// each input that is narrower, and a half on the way to and from an 8-bit type.
inline int64_t UbBytesPerElement(int64_t inputs, int64_t elementBytes) {
  constexpr int64_t floatBytes = sizeof(float);
  const int64_t widened = elementBytes == floatBytes ? 0 : inputs;
  return QUEUE_BUFFERS * (inputs + 1) * elementBytes + (1 + widened) * floatBytes +
         (elementBytes == 1 ? 2 : 0);
}

}  // namespace wavetile_ops
