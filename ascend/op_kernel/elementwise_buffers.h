// The buffers of ElementwisePipeline, which tiling has to budget for.
#pragma once

#include <cstdint>

namespace wavetile_ops {

// While one buffer of a queue is computed on, the other is copied.
constexpr uint32_t QUEUE_BUFFERS = 2;

/// The UB that each element of a tile takes: the queues, one float of scratch, and a float copy of
/// each input that is narrower.
inline int64_t UbBytesPerElement(int64_t inputs, int64_t elementBytes) {
  constexpr int64_t floatBytes = sizeof(float);
  const int64_t widened = elementBytes == floatBytes ? 0 : inputs;
  return QUEUE_BUFFERS * (inputs + 1) * elementBytes + (1 + widened) * floatBytes;
}

}  // namespace wavetile_ops
