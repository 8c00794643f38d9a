#pragma once

#include <cstdint>

struct RoundTripTiling {
  uint32_t stored;
  bool adds;
  uint8_t unused[128];  // Takes it beyond the padding of a shorter allocation.
};
