// In place of stage 4, for a forward pass alone: copies what that stage reads out of the workspace.
#pragma once

#include "transducer_rows.h"

namespace wavetile_ops {

class SaveStage {
 public:
  __aicore__ inline SaveStage(AscendC::TPipe& pipe, const Transducer& problem) : problem_(problem) {
    pipe.InitBuffer(inQueue_, 2, SEGMENT_FLOATS * FLOAT_BYTES);
    pipe.InitBuffer(outQueue_, 2, SEGMENT_FLOATS * FLOAT_BYTES);
    pipe.InitBuffer(zeroQueue_, 1, ZERO_FLOATS * FLOAT_BYTES);
  }

  __aicore__ inline void Process(const Segment& segment) {
    // Without the fused log-softmax there is no maximum and no sum, so those planes repeat the
    // arcs'.
    const uint32_t found = problem_.tiling.fusedLogSoftmax != 0 ? ODDS_PLANE : MAX_PLANE;
    FloatTile planes = inQueue_.AllocTensor<float>();
    for (uint32_t plane = 0; plane < ODDS_PLANE; ++plane) {
      Load(planes[plane * SEGMENT_FRAMES], segment.InPlane(plane % found), OneRow(segment.frames));
    }
    EnQueDeQue(inQueue_, planes);
    FloatTile saved = outQueue_.AllocTensor<float>();
    AscendC::Muls(saved, planes, 1.0F, SEGMENT_FLOATS);
    inQueue_.FreeTensor(planes);
    EnQueDeQue(outQueue_, saved);
    for (uint32_t plane = 0; plane < ODDS_PLANE; ++plane) {
      Store(segment.InSavedPlane(plane), saved[plane * SEGMENT_FRAMES], OneRow(segment.frames));
    }
    outQueue_.FreeTensor(saved);
  }

  /// The saved lattice has room for the padding too, which this zeroes.
  __aicore__ inline void ZeroTheRest() {
    FloatTile zeros = zeroQueue_.AllocTensor<float>();
    AscendC::Duplicate(zeros, 0.0F, ZERO_FLOATS);
    EnQueDeQue(zeroQueue_, zeros);
    const int64_t used = ODDS_PLANE * CountRealCells(problem_);
    const Range mine = ShareOf(ODDS_PLANE * problem_.tiling.rows - used);
    for (int64_t first = mine.begin; first < mine.end; first += ZERO_FLOATS) {
      Store(GlobalAt<float>(problem_.lattice, used + first), zeros,
            OneRow(static_cast<uint32_t>(Smaller<int64_t>(ZERO_FLOATS, mine.end - first))));
    }
    zeroQueue_.FreeTensor(zeros);
  }

 private:
  static constexpr int32_t SEGMENT_FLOATS = ODDS_PLANE * SEGMENT_FRAMES;
  // Copies reach their full rate at 16 KiB.
  static constexpr int32_t ZERO_FLOATS = 4096;

  const Transducer& problem_;
  InQueue inQueue_;
  OutQueue outQueue_;
  OutQueue zeroQueue_;
};

}  // namespace wavetile_ops
