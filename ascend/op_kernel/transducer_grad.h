// Stage 4: reads each row again, and writes its gradient, which may replace it.
#pragma once

#include "transducer_rows.h"

namespace wavetile_ops {

template <typename T>
class GradStage {
 public:
  __aicore__ inline GradStage(AscendC::TPipe& pipe, const Transducer& problem)
      : problem_(problem),
        tiling_(problem.tiling),
        reader_(pipe, problem.logits),
        blank_(Reserve<float>(pipe, BROADCAST_FLOATS)),
        label_(Reserve<float>(pipe, BROADCAST_FLOATS)),
        maxima_(Reserve<float>(pipe, BROADCAST_FLOATS)),
        weights_(Reserve<float>(pipe, BROADCAST_FLOATS)) {
    pipe.InitBuffer(planeQueue_, 2, ODDS_PLANE * SEGMENT_FRAMES * FLOAT_BYTES);
    pipe.InitBuffer(gradQueue_, 2, TILE_FLOATS * sizeof(T));
  }

  __aicore__ inline void Process(const Segment& segment) {
    const float scale = segment.utterance.GradScale();
    Synchronise<AscendC::HardEvent::S_V>();  // The scale and the label come from GetValue.
    // Clamping and then scaling is scaling and then clamping to a scaled limit.
    limit_ = tiling_.clamp * (scale < 0 ? -scale : scale);
    if (scale != 0) ReadPlanes(segment, scale);
    for (uint32_t row = 0; row < segment.frames; row += tiling_.tileRows) {
      for (int64_t column = 0; column < tiling_.classes; column += tiling_.tilePitch) {
        const RowTile tile(tiling_, segment, row, column);
        AscendC::LocalTensor<T> grad = gradQueue_.AllocTensor<T>();
        if (scale == 0) {  // Multiplying by 0 would keep a NaN.
          AscendC::Duplicate(grad.template ReinterpretCast<int32_t>(), 0,
                             LogitReader<T>::IS_FLOAT ? tile.Count() : tile.Count() / 2);
        } else if constexpr (LogitReader<T>::IS_FLOAT) {
          Compute(grad, tile, segment.label);
        } else {
          Compute(reader_.widened, tile, segment.label);
          AscendC::Cast(grad, reader_.widened, AscendC::RoundMode::CAST_RINT,
                        static_cast<uint32_t>(tile.Count()));
          VectorBarrier();
        }
        EnQueDeQue(gradQueue_, grad);
        Store(GlobalAt<T>(problem_.grad, tile.offset), grad, tile.window);
        gradQueue_.FreeTensor(grad);
      }
    }
  }

 private:
  static constexpr uint32_t BROADCAST_FLOATS = SEGMENT_FRAMES * BLOCK_FLOATS;

  __aicore__ inline void ReadPlanes(const Segment& segment, float scale) {
    const bool isFused = tiling_.fusedLogSoftmax != 0;
    FloatTile planes = planeQueue_.AllocTensor<float>();
    for (uint32_t plane = 0; plane < (isFused ? ODDS_PLANE : MAX_PLANE); ++plane) {
      Load(planes[plane * SEGMENT_FRAMES],
           tiling_.hasLattice != 0 ? segment.InSavedPlane(plane) : segment.InPlane(plane),
           OneRow(segment.frames));
    }
    EnQueDeQue(planeQueue_, planes);

    const auto count = static_cast<int32_t>(segment.frames);
    const FloatTile blank = planes[BLANK_PLANE * SEGMENT_FRAMES];
    const FloatTile label = planes[LABEL_PLANE * SEGMENT_FRAMES];
    AscendC::Muls(blank, blank, scale, count);
    AscendC::Muls(label, label, scale * tiling_.labelWeight, count);
    VectorBarrier();
    BroadcastToBlocks(blank_, blank, segment.frames);
    BroadcastToBlocks(label_, label, segment.frames);
    VectorBarrier();
    const FloatTile& weights = blank;
    AscendC::Add(weights, blank, label, count);
    VectorBarrier();
    if (isFused) {
      const FloatTile sums = planes[LOG_SUM_PLANE * SEGMENT_FRAMES];
      AscendC::Exp(sums, sums, count);
      VectorBarrier();
      AscendC::Div(weights, weights, sums, count);
      VectorBarrier();
      BroadcastToBlocks(maxima_, planes[MAX_PLANE * SEGMENT_FRAMES], segment.frames);
    }
    BroadcastToBlocks(weights_, weights, segment.frames);
    VectorBarrier();
    planeQueue_.FreeTensor(planes);
  }

  /// The occupancy times the softmax, less each arc's posterior at its own class.
  __aicore__ inline void Compute(const FloatTile& grad, const RowTile& tile, int64_t label) {
    const uint32_t firstBlock = tile.firstRow * BLOCK_FLOATS;
    if (tiling_.fusedLogSoftmax != 0) {
      ShiftedExp(grad, reader_.Read(tile), maxima_[firstBlock], tile);
      reader_.Release();
    } else {
      // No softmax term, but NaN still fills the row.
      AscendC::Duplicate(grad, 0.0F, tile.Count());
      VectorBarrier();
    }
    for (uint32_t column = 0; column < tile.window.columns; column += REPEAT_FLOATS) {
      AscendC::Mul(grad[column], grad[column], weights_[firstBlock], tile.Lanes(column),
                   tile.Repeats(), tile.WithRowValues());
    }
    VectorBarrier();
    SubtractAt(grad, tile, tiling_.blank, blank_[firstBlock]);
    SubtractAt(grad, tile, label, label_[firstBlock]);
    if (tiling_.clamp > 0) {
      AscendC::Mins(grad, grad, limit_, tile.Count());
      VectorBarrier();
      AscendC::Maxs(grad, grad, -limit_, tile.Count());
      VectorBarrier();
    }
  }

  __aicore__ inline static void SubtractAt(const FloatTile& grad, const RowTile& tile, int64_t cls,
                                           const FloatTile& posteriors) {
    if (!tile.Has(cls)) return;
    uint64_t mask[] = {tile.BitOf(cls), 0};
    const FloatTile block = grad[tile.BlockOf(cls)];
    AscendC::Sub(block, block, posteriors, mask, tile.Repeats(), tile.WithRowValues());
    VectorBarrier();
  }

  const Transducer& problem_;
  const OptimizedTransducerTilingData& tiling_;
  LogitReader<T> reader_;
  FloatTile blank_;  ///< These four have a block for each frame of the segment.
  FloatTile label_;
  FloatTile maxima_;
  FloatTile weights_;
  float limit_ = 0;
  InQueue planeQueue_;
  OutQueue gradQueue_;
};

}  // namespace wavetile_ops
