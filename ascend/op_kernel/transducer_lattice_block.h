// What Alpha and Beta share: the piece of a lattice that UB holds.
#pragma once

#include "transducer_batch.h"

namespace wavetile_ops {

constexpr uint32_t BLOCK_CELLS = BLOCK_STEPS * STRIP_COLUMNS;

/// Up to BLOCK_STEPS diagonals of one strip.
struct LatticeBlock {
  __aicore__ inline LatticeBlock(const Utterance& of, int64_t stripIndex, int64_t step)
      : utterance(of),
        strip(stripIndex),
        firstStep(step),
        width(of.StripWidth(stripIndex)),
        pitch(RoundUp(width, BLOCK_FLOATS)),
        steps(static_cast<uint32_t>(Smaller<int64_t>(BLOCK_STEPS, of.Steps(width) - step))) {}

  /// Arcs and posteriors lie column by column.
  __aicore__ inline AscendC::GlobalTensor<float> Columns(uint32_t plane) const {
    return utterance.Line(plane, strip * STRIP_COLUMNS, firstStep);
  }
  __aicore__ inline Window ColumnWindow() const {
    return {width, BLOCK_STEPS, utterance.linePitch, BLOCK_STEPS};
  }

  /// Only Alpha and Beta use the odds, so those lie diagonal by diagonal.
  __aicore__ inline AscendC::GlobalTensor<float> Odds() const {
    return utterance.Line(ODDS_PLANE, strip * STRIP_COLUMNS, firstStep * width);
  }
  __aicore__ inline Window OddsWindow() const { return {steps, width, width, pitch}; }

  /// The frames of the label arcs that enter the first lane, and leave the last, on diagonal `i`.
  __aicore__ inline int64_t EnteringFrame(uint32_t i) const {
    return firstStep + i - (1 - utterance.skew);
  }
  __aicore__ inline int64_t LeavingFrame(uint32_t i) const {
    return firstStep + i - utterance.skew * (width - 1);
  }
  __aicore__ inline bool HasLabelArc(int64_t t) const {
    return t >= 0 && t + (1 - utterance.skew) < utterance.frames;
  }
  __aicore__ inline bool IsLastStrip() const { return strip + 1 == utterance.Strips(); }

  const Utterance& utterance;
  int64_t strip;
  int64_t firstStep;
  uint32_t width;
  uint32_t pitch;
  uint32_t steps;
};

}  // namespace wavetile_ops
