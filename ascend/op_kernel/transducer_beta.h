// Stage 3, the backward half of forward-backward: goes back through one utterance's lattice, and
// leaves the posterior of each arc.
//
// It carries a cell's occupancy, alpha * beta / likelihood, and not beta itself. A cell splits its
// occupancy between the two arcs that arrive at it, by the odds that Alpha found. Occupancies lie
// between 0 and 1 and sum to 1 on each diagonal, so a float holds them well.
#pragma once

#include "transducer_lattice_block.h"
#include "transducer_math.h"

namespace wavetile_ops {

class BetaStage {
 public:
  __aicore__ inline explicit BetaStage(AscendC::TPipe& pipe)
      : laneOffsets_(ReserveOffsets(pipe, STRIP_COLUMNS, 1)),
        stepOffsets_(Reserve<int32_t>(pipe, BLOCK_STEPS)),
        blankFractions_(Reserve<float>(pipe, BLOCK_CELLS)),
        labelFractions_(Reserve<float>(pipe, BLOCK_CELLS)),
        occupancy_(Reserve<float>(pipe, STRIP_COLUMNS)),
        cameByBlank_(Reserve<float>(pipe, STRIP_COLUMNS)),
        cameByLabel_(Reserve<float>(pipe, STRIP_COLUMNS + 1)),
        blankIsLikelier_(Reserve<uint8_t>(pipe, BLOCK_CELLS / 8)) {
    pipe.InitBuffer(oddsQueue_, 2, BLOCK_CELLS * FLOAT_BYTES);
    pipe.InitBuffer(posteriorQueue_, 1, BLOCK_CELLS * FLOAT_BYTES);
  }

  __aicore__ inline void Process(const Utterance& utterance, float cost) {
    Synchronise<AscendC::HardEvent::S_V>();  // The cost and the counts come from GetValue.
    if (!(cost < INFINITE)) return FillPosteriors(utterance, IsNan(cost) ? NOT_A_NUMBER : 0.0F);
    for (int64_t strip = utterance.Strips() - 1; strip >= 0; --strip) {
      const uint32_t width = utterance.StripWidth(strip);
      StartStrip(width, strip + 1 == utterance.Strips());
      for (int64_t step = (utterance.Steps(width) - 1) / BLOCK_STEPS * BLOCK_STEPS; step >= 0;
           step -= BLOCK_STEPS) {
        ProcessBlock(LatticeBlock(utterance, strip, step));
      }
    }
  }

 private:
  __aicore__ inline void StartStrip(uint32_t width, bool isLast) const {
    AscendC::Duplicate(cameByBlank_, 0.0F, static_cast<int32_t>(width));
    AscendC::Duplicate(cameByLabel_, 0.0F, static_cast<int32_t>(width + 1));
    // CreateVecIndex needs this too: it writes its first block with SetValue, and does not wait.
    Synchronise<AscendC::HardEvent::V_S>();
    if (isLast) cameByBlank_.SetValue(width - 1, 1.0F);  // Every path ends with the last blank.
    Synchronise<AscendC::HardEvent::S_V>();
    AscendC::CreateVecIndex(stepOffsets_, 0, BLOCK_STEPS);
    VectorBarrier();
    AscendC::Muls(stepOffsets_, stepOffsets_,
                  static_cast<int32_t>(RoundUp(width, BLOCK_FLOATS) * FLOAT_BYTES), BLOCK_STEPS);
    VectorBarrier();
  }

  __aicore__ inline void ProcessBlock(const LatticeBlock& block) {
    FloatTile odds = oddsQueue_.AllocTensor<float>();
    Load(odds, block.Odds(), block.OddsWindow());
    EnQueDeQue(oddsQueue_, odds);
    FindFractions(odds, static_cast<int32_t>(block.steps * block.pitch));

    // Each diagonal's posteriors replace values that it has finished with.
    const FloatTile& labelPosteriors = odds;
    const FloatTile& blankPosteriors = labelFractions_;
    const auto count = static_cast<int32_t>(block.width);
    for (uint32_t i = block.steps; i-- > 0;) {
      const uint32_t start = i * block.pitch;
      if (!block.IsLastStrip()) ReadEdge(block, block.LeavingFrame(i));
      AscendC::Gather(labelPosteriors[start], cameByLabel_, laneOffsets_, FLOAT_BYTES, block.width);
      VectorBarrier();
      AscendC::Add(occupancy_, cameByBlank_, labelPosteriors[start], count);
      VectorBarrier();
      AscendC::Mul(cameByLabel_, occupancy_, labelFractions_[start], count);
      VectorBarrier();
      AscendC::Muls(blankPosteriors[start], cameByBlank_, 1.0F, count);
      VectorBarrier();
      AscendC::Mul(cameByBlank_, occupancy_, blankFractions_[start], count);
      VectorBarrier();
      if (block.strip > 0) WriteEdge(block, block.EnteringFrame(i));
    }
    StoreByColumn(block, BLANK_PLANE, blankPosteriors);
    StoreByColumn(block, LABEL_PLANE, labelPosteriors);
    oddsQueue_.FreeTensor(odds);
  }

  /// The smaller fraction is worked out, and the larger is what is left, so that they sum to 1.
  __aicore__ inline void FindFractions(const FloatTile& logOdds, int32_t count) const {
    const FloatTile& smaller = logOdds;
    const FloatTile& larger = labelFractions_;
    CompareArrivals(blankIsLikelier_, smaller, logOdds, count);
    AscendC::Adds(larger, smaller, 1.0F, count);
    VectorBarrier();
    AscendC::Div(smaller, smaller, larger, count);
    VectorBarrier();
    AscendC::Muls(larger, smaller, -1.0F, count);
    VectorBarrier();
    AscendC::Adds(larger, larger, 1.0F, count);
    VectorBarrier();
    Choose(blankFractions_, blankIsLikelier_, larger, smaller, count);
    Choose(labelFractions_, blankIsLikelier_, smaller, larger, count);
    VectorBarrier();
  }

  __aicore__ inline void StoreByColumn(const LatticeBlock& block, uint32_t plane,
                                       const FloatTile& diagonals) {
    FloatTile columns = posteriorQueue_.AllocTensor<float>();
    for (uint32_t lane = 0; lane < block.width; ++lane) {
      AscendC::Gather(columns[lane * BLOCK_STEPS], diagonals,
                      stepOffsets_.ReinterpretCast<uint32_t>(), lane * FLOAT_BYTES, block.steps);
    }
    VectorBarrier();  // The next block overwrites the diagonals.
    EnQueDeQue(posteriorQueue_, columns);
    Store(block.Columns(plane), columns, block.ColumnWindow());
    posteriorQueue_.FreeTensor(columns);
  }

  __aicore__ inline void FillPosteriors(const Utterance& utterance, float value) {
    FloatTile values = posteriorQueue_.AllocTensor<float>();
    AscendC::Duplicate(values, value, BLOCK_CELLS);
    EnQueDeQue(posteriorQueue_, values);
    const int64_t bothPlanes = 2 * utterance.width * utterance.linePitch;
    for (int64_t done = 0; done < bothPlanes; done += BLOCK_CELLS) {
      Store(utterance.Line(BLANK_PLANE, 0, done), values,
            OneRow(static_cast<uint32_t>(Smaller<int64_t>(BLOCK_CELLS, bothPlanes - done))));
    }
    posteriorQueue_.FreeTensor(values);
  }

  __aicore__ inline void ReadEdge(const LatticeBlock& block, int64_t t) const {
    const float arriving =
        block.HasLabelArc(t) ? block.utterance.Edge(block.strip, t).GetValue(0) : 0.0F;
    Synchronise<AscendC::HardEvent::V_S>();
    cameByLabel_.SetValue(block.width, arriving);
    Synchronise<AscendC::HardEvent::S_V>();
  }

  __aicore__ inline void WriteEdge(const LatticeBlock& block, int64_t t) const {
    if (!block.HasLabelArc(t)) return;
    Synchronise<AscendC::HardEvent::V_S>();
    block.utterance.Edge(block.strip - 1, t).SetValue(0, cameByLabel_.GetValue(0));
    Synchronise<AscendC::HardEvent::S_V>();
  }

  OffsetTile laneOffsets_;
  AscendC::LocalTensor<int32_t> stepOffsets_;
  FloatTile blankFractions_;  ///< The fraction of a cell's occupancy that arrives by a blank.
  FloatTile labelFractions_;
  FloatTile occupancy_;
  FloatTile cameByBlank_;  ///< The previous diagonal's occupancies, split by the arc that arrived.
  FloatTile cameByLabel_;  ///< It has one more lane, for the next strip.
  ByteTile blankIsLikelier_;
  InQueue oddsQueue_;
  OutQueue posteriorQueue_;
};

}  // namespace wavetile_ops
