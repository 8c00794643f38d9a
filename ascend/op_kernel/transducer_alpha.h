// Stage 2, the forward half of forward-backward: computes alpha for one utterance, a diagonal at a
// time, with a lane for each u.
//
// Alpha runs into the thousands, where a float's last bit is already 1e-4, and the NPU has no
// float64. So it is kept as a high and a low float, and an arc is only ever added to the low one.
#pragma once

#include "transducer_lattice_block.h"
#include "transducer_math.h"

namespace wavetile_ops {

class AlphaStage {
 public:
  __aicore__ inline AlphaStage(AscendC::TPipe& pipe, bool keepsOdds)
      : keepsOdds_(keepsOdds),
        laneOffsets_(ReserveOffsets(pipe, STRIP_COLUMNS, 1)),
        columnOffsets_(ReserveOffsets(pipe, STRIP_COLUMNS, BLOCK_STEPS)),
        highWithEdge_(Reserve<float>(pipe, BLOCK_FLOATS + STRIP_COLUMNS)),
        afterLabelWithEdge_(Reserve<float>(pipe, BLOCK_FLOATS + STRIP_COLUMNS)),
        high_(highWithEdge_[BLOCK_FLOATS]),
        afterLabel_(afterLabelWithEdge_[BLOCK_FLOATS]),
        afterBlank_(Reserve<float>(pipe, STRIP_COLUMNS)),
        low_(Reserve<float>(pipe, STRIP_COLUMNS)),
        first_(Reserve<float>(pipe, STRIP_COLUMNS)),
        second_(Reserve<float>(pipe, STRIP_COLUMNS)),
        third_(Reserve<float>(pipe, STRIP_COLUMNS)),
        byBlank_(Reserve<uint8_t>(pipe, STRIP_COLUMNS / 8)) {
    pipe.InitBuffer(arcQueue_, 2, 2 * BLOCK_CELLS * FLOAT_BYTES);
    pipe.InitBuffer(oddsQueue_, 1, BLOCK_CELLS * FLOAT_BYTES);
  }

  /// Returns the cost: +inf if there is no path, and NaN if any arc is.
  __aicore__ inline float Process(const Utterance& utterance) {
    Synchronise<AscendC::HardEvent::S_V>();  // The counts come from GetValue.
    uint32_t width = 0;
    for (int64_t strip = 0; strip < utterance.Strips(); ++strip) {
      width = utterance.StripWidth(strip);
      const auto count = static_cast<int32_t>(width);
      AscendC::Duplicate(highWithEdge_, IMPOSSIBLE, count + static_cast<int32_t>(BLOCK_FLOATS));
      AscendC::Duplicate(afterLabelWithEdge_, IMPOSSIBLE,
                         count + static_cast<int32_t>(BLOCK_FLOATS));
      AscendC::Duplicate(afterBlank_, 0.0F, count);
      VectorBarrier();
      if (strip == 0) {
        Synchronise<AscendC::HardEvent::V_S>();
        high_.SetValue(0, 0.0F);  // As if a blank of probability 1 led to (0, 0).
        Synchronise<AscendC::HardEvent::S_V>();
      }
      for (int64_t step = 0; step < utterance.Steps(width); step += BLOCK_STEPS) {
        ProcessBlock(LatticeBlock(utterance, strip, step));
      }
      AscendC::ReduceSum(first_, afterBlank_, second_, count);
      Synchronise<AscendC::HardEvent::V_S>();
      if (IsNan(first_.GetValue(0))) return NOT_A_NUMBER;
      Synchronise<AscendC::HardEvent::S_V>();
    }
    const float logLikelihood = high_.GetValue(width - 1) + afterBlank_.GetValue(width - 1);
    return logLikelihood < IMPOSSIBLE / 2 ? INFINITE : 0.0F - logLikelihood;
  }

 private:
  // The element before the first lane, where the previous strip's label arc arrives.
  static constexpr uint32_t EDGE = BLOCK_FLOATS - 1;

  __aicore__ inline void ProcessBlock(const LatticeBlock& block) {
    FloatTile arcs = arcQueue_.AllocTensor<float>();
    Load(arcs, block.Columns(BLANK_PLANE), block.ColumnWindow());
    Load(arcs[BLOCK_CELLS], block.Columns(LABEL_PLANE), block.ColumnWindow());
    EnQueDeQue(arcQueue_, arcs);
    FloatTile odds = oddsQueue_.AllocTensor<float>();
    for (uint32_t i = 0; i < block.steps; ++i) {
      if (block.strip > 0) ReadEdge(block, block.EnteringFrame(i));
      AddArrivals(odds[i * block.pitch], block.width);
      AddArcs(afterBlank_, arcs, i, block.width);
      AddArcs(afterLabel_, arcs[BLOCK_CELLS], i, block.width);
      if (!block.IsLastStrip()) WriteEdge(block, block.LeavingFrame(i));
    }
    arcQueue_.FreeTensor(arcs);
    EnQueDeQue(oddsQueue_, odds);
    if (keepsOdds_) Store(block.Odds(), odds, block.OddsWindow());
    oddsQueue_.FreeTensor(odds);
  }

  /// Each cell adds up what arrives by a blank, in its own lane, and by a label, from the lane
  /// before.
  __aicore__ inline void AddArrivals(const FloatTile& logOdds, uint32_t width) const {
    const auto count = static_cast<int32_t>(width);
    // An operand must start on a block, so moving by one lane takes a Gather.
    const FloatTile& labelHigh = first_;
    const FloatTile& labelLow = second_;
    AscendC::Gather(labelHigh, highWithEdge_, laneOffsets_, EDGE * FLOAT_BYTES, width);
    AscendC::Gather(labelLow, afterLabelWithEdge_, laneOffsets_, EDGE * FLOAT_BYTES, width);
    VectorBarrier();
    AscendC::Sub(logOdds, high_, labelHigh, count);
    AscendC::Sub(third_, afterBlank_, labelLow, count);
    VectorBarrier();
    AscendC::Add(logOdds, logOdds, third_, count);
    VectorBarrier();

    CompareArrivals(byBlank_, third_, logOdds, count);
    Choose(high_, byBlank_, high_, labelHigh, count);
    Choose(low_, byBlank_, afterBlank_, labelLow, count);
    VectorBarrier();
    LogOnePlus(third_, first_, second_, count);
    AscendC::Add(low_, low_, third_, count);
    VectorBarrier();

    // Renormalise (Fast2Sum): the high part takes all that it can hold, and the low part keeps the
    // rest.
    AscendC::Add(first_, high_, low_, count);
    VectorBarrier();
    AscendC::Sub(second_, first_, high_, count);
    VectorBarrier();
    AscendC::Sub(low_, low_, second_, count);
    AscendC::Maxs(high_, first_, IMPOSSIBLE, count);
    VectorBarrier();
  }

  __aicore__ inline void AddArcs(const FloatTile& after, const FloatTile& arcs, uint32_t i,
                                 uint32_t width) const {
    AscendC::Gather(after, arcs, columnOffsets_, i * FLOAT_BYTES, width);
    VectorBarrier();
    AscendC::Add(after, after, low_, static_cast<int32_t>(width));
    VectorBarrier();
  }

  __aicore__ inline void ReadEdge(const LatticeBlock& block, int64_t t) const {
    const bool exists = block.HasLabelArc(t);
    const AscendC::GlobalTensor<float> edge = block.utterance.Edge(block.strip - 1, exists ? t : 0);
    Synchronise<AscendC::HardEvent::V_S>();
    highWithEdge_.SetValue(EDGE, exists ? edge.GetValue(0) : IMPOSSIBLE);
    afterLabelWithEdge_.SetValue(EDGE, exists ? edge.GetValue(1) : IMPOSSIBLE);
    Synchronise<AscendC::HardEvent::S_V>();
  }

  __aicore__ inline void WriteEdge(const LatticeBlock& block, int64_t t) const {
    if (!block.HasLabelArc(t)) return;
    AscendC::GlobalTensor<float> edge = block.utterance.Edge(block.strip, t);
    Synchronise<AscendC::HardEvent::V_S>();
    edge.SetValue(0, high_.GetValue(block.width - 1));
    edge.SetValue(1, afterLabel_.GetValue(block.width - 1));
    Synchronise<AscendC::HardEvent::S_V>();
  }

  bool keepsOdds_;
  OffsetTile laneOffsets_;
  OffsetTile columnOffsets_;
  FloatTile highWithEdge_;
  FloatTile afterLabelWithEdge_;
  FloatTile high_;
  FloatTile afterLabel_;  ///< The low part plus the cell's label arc.
  FloatTile afterBlank_;  ///< The low part plus its blank arc.
  FloatTile low_;
  FloatTile first_;  ///< Scratch, like the next two.
  FloatTile second_;
  FloatTile third_;
  ByteTile byBlank_;
  InQueue arcQueue_;
  OutQueue oddsQueue_;
};

}  // namespace wavetile_ops
