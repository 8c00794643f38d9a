// Where a tensor lies. A position is a use of a memory, such as A1 for L1 that holds a left factor.
#pragma once

#include "ascendc/kernel/constants.h"
#include "wavetile/sim/operands.h"

namespace AscendC {
inline namespace simulated {

namespace sim = ::wavetile::sim;

// Kernels keep these in integers, so they have the vendor's values.
enum class TPosition : uint8_t {
  GM,
  A1,
  A2,
  B1,
  B2,
  C1,
  C2,
  CO1,
  CO2,
  VECIN,
  VECOUT,
  VECCALC,
  LCM = VECCALC,
  SPM,
  SHM = SPM,
  TSCM,
  C2PIPE2GM,
  C2PIPE2LOCAL,
  MAX
};
using QuePosition = TPosition;
/// After GM, these are in the order of sim::Memory.
enum class Hardware : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF, MAX };

constexpr Hardware GetPhyType(TPosition position) {
  switch (position) {
    case TPosition::GM:
    case TPosition::CO2: return Hardware::GM;
    case TPosition::A1:
    case TPosition::B1:
    case TPosition::C1:
    case TPosition::SPM:
    case TPosition::TSCM: return Hardware::L1;
    case TPosition::A2: return Hardware::L0A;
    case TPosition::B2: return Hardware::L0B;
    case TPosition::CO1: return Hardware::L0C;
    case TPosition::C2: return Hardware::BIAS;
    case TPosition::C2PIPE2GM: return Hardware::FIXBUF;
    default: return Hardware::UB;
  }
}

constexpr TPosition GetDefaultPosition(Hardware memory) {
  using enum TPosition;
  constexpr TPosition positions[] = {GM, VECCALC, A1, A2, B2, CO1, C2, C2PIPE2GM, MAX};
  return positions[static_cast<int>(memory)];
}

/// A LocalTensor at a position in GM is taken to be in UB.
constexpr sim::Memory simulated_memory(TPosition position) {
  const Hardware memory = GetPhyType(position);
  return memory == Hardware::GM ? sim::Memory::ub
                                : static_cast<sim::Memory>(static_cast<int>(memory) - 1);
}

using TBufHandle = uint8_t*;

/// A tensor that a kernel places by hand.
struct TBuffAddr {
  uint32_t dataLen = 0;  ///< In bytes.
  uint32_t bufferAddr = 0;
  TBufHandle bufferHandle = nullptr;
  uint8_t logicPos = static_cast<uint8_t>(TPosition::VECCALC);
};

}  // namespace simulated
}  // namespace AscendC
