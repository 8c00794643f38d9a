// Stage 1, the log-probabilities: reads each row once, for its softmax's denominator and the
// log-probabilities of its two arcs.
#pragma once

#include "transducer_math.h"
#include "transducer_rows.h"

namespace wavetile_ops {

template <typename T>
class LogProbsStage {
 public:
  __aicore__ inline LogProbsStage(AscendC::TPipe& pipe, const Transducer& problem)
      : tiling_(problem.tiling),
        reader_(pipe, problem.logits),
        rowOffsets_(ReserveOffsets(pipe, tiling_.tileRows, tiling_.tilePitch)),
        folded_(Reserve<float>(pipe, SEGMENT_FRAMES * REPEAT_FLOATS)),
        broadcast_(Reserve<float>(pipe, SEGMENT_FRAMES * BLOCK_FLOATS)),
        first_(Reserve<float>(pipe, SEGMENT_FRAMES)),
        second_(Reserve<float>(pipe, SEGMENT_FRAMES)),
        impossible_(Reserve<float>(pipe, MAX_MARGIN)) {
    pipe.InitBuffer(resultQueue_, 2, ODDS_PLANE * SEGMENT_FRAMES * FLOAT_BYTES);
    // The first segment's queue orders this before any copy of it.
    AscendC::Duplicate(impossible_, IMPOSSIBLE, MAX_MARGIN);
  }

  __aicore__ inline void Process(const Segment& segment) {
    Synchronise<AscendC::HardEvent::S_V>();  // The label and the counts come from GetValue.
    FloatTile results = resultQueue_.AllocTensor<float>();
    blank_ = results[BLANK_PLANE * SEGMENT_FRAMES];
    label_ = results[LABEL_PLANE * SEGMENT_FRAMES];
    maxima_ = results[MAX_PLANE * SEGMENT_FRAMES];
    sums_ = results[LOG_SUM_PLANE * SEGMENT_FRAMES];
    if (segment.label == NO_CLASS) {
      AscendC::Duplicate(label_, -INFINITE, static_cast<int32_t>(segment.frames));
      VectorBarrier();
    }

    const bool isFused = tiling_.fusedLogSoftmax != 0;
    for (uint32_t row = 0; row < segment.frames; row += tiling_.tileRows) {
      if (isFused) {
        ReadWholeRows(segment, row);
      } else {
        ReadOneClass(blank_, segment, row, tiling_.blank);
        ReadOneClass(label_, segment, row, segment.label);
      }
    }
    if (isFused) Normalise(segment);
    AdjustArcs(segment);

    EnQueDeQue(resultQueue_, results);
    const uint32_t planes = isFused && FindsPosteriors(tiling_) ? ODDS_PLANE : MAX_PLANE;
    for (uint32_t plane = 0; plane < planes; ++plane) {
      Store(segment.InPlane(plane), results[plane * SEGMENT_FRAMES], OneRow(segment.frames));
    }
    resultQueue_.FreeTensor(results);
    FillMargins(segment, BLANK_PLANE);
    FillMargins(segment, LABEL_PLANE);
  }

 private:
  // The steps of a line that come before its first frame, or after its last.
  static constexpr int32_t MAX_MARGIN = STRIP_COLUMNS + BLOCK_STEPS;

  __aicore__ inline void GatherClass(const FloatTile& arcs, const FloatTile& logits,
                                     const RowTile& tile, int64_t cls) const {
    if (!tile.Has(cls)) return;
    AscendC::Gather(arcs[tile.firstRow], logits, rowOffsets_, tile.ColumnOf(cls) * FLOAT_BYTES,
                    tile.window.rows);
  }

  __aicore__ inline void ReadOneClass(const FloatTile& arcs, const Segment& segment, uint32_t row,
                                      int64_t cls) {
    if (cls == NO_CLASS) return;
    RowTile tile(tiling_, segment, row, cls);
    tile.window.columns = 1;
    GatherClass(arcs, reader_.Read(tile), tile, cls);
    VectorBarrier();
    reader_.Release();
  }

  /// Leaves each row's maximum, and the sum of exp(logit - maximum) over all its classes except for
  /// the two arcs'.
  __aicore__ inline void ReadWholeRows(const Segment& segment, uint32_t row) {
    const FloatTile maxima = maxima_[row];
    const FloatTile sums = sums_[row];
    for (int64_t column = 0; column < tiling_.classes; column += tiling_.tilePitch) {
      const RowTile tile(tiling_, segment, row, column);
      const auto rows = static_cast<int32_t>(tile.window.rows);
      const FloatTile logits = reader_.Read(tile);
      GatherClass(blank_, logits, tile, tiling_.blank);
      GatherClass(label_, logits, tile, segment.label);
      FindMaxima(first_, logits, tile);
      if (column == 0) {
        AscendC::Maxs(maxima, first_, LOWEST, rows);  // Finite, even for a row of -inf.
      } else {
        AscendC::Max(first_, first_, maxima, rows);
        VectorBarrier();
        AscendC::Sub(second_, maxima, first_, rows);
        VectorBarrier();
        AscendC::Exp(second_, second_, rows);
        VectorBarrier();
        AscendC::Mul(sums, sums, second_, rows);
        AscendC::Muls(maxima, first_, 1.0F, rows);
      }
      VectorBarrier();
      BroadcastToBlocks(broadcast_, maxima, tile.window.rows);
      VectorBarrier();
      ShiftedExp(logits, logits, broadcast_, tile);
      ZeroClass(logits, tile, tiling_.blank);
      ZeroClass(logits, tile, segment.label);
      SumRows(column == 0 ? sums : first_, logits, tile);
      if (column > 0) {
        AscendC::Add(sums, sums, first_, rows);
        VectorBarrier();
      }
      reader_.Release();
    }
  }

  // A reduction costs seven element-wise repeats, so both first fold each row into one repeat.
  __aicore__ inline void FindMaxima(const FloatTile& maxima, const FloatTile& logits,
                                    const RowTile& tile) const {
    const bool folds = tile.window.columns > REPEAT_FLOATS;
    const uint8_t blocks = folds ? REPEAT_FLOATS / BLOCK_FLOATS : tile.RowBlocks();
    if (folds) {
      AscendC::Muls(folded_, logits, 1.0F, tile.Lanes(0), tile.Repeats(),
                    {1, 1, blocks, tile.RowBlocks()});
      VectorBarrier();
    }
    for (uint32_t column = REPEAT_FLOATS; column < tile.window.columns; column += REPEAT_FLOATS) {
      AscendC::Max(folded_, folded_, logits[column], tile.Lanes(column), tile.Repeats(),
                   {1, 1, 1, blocks, blocks, tile.RowBlocks()});
      VectorBarrier();
    }
    AscendC::WholeReduceMax(maxima, folds ? folded_ : logits, static_cast<int32_t>(tile.Lanes(0)),
                            tile.Repeats(), 1, 1, blocks, AscendC::ReduceOrder::ORDER_ONLY_VALUE);
    VectorBarrier();
  }

  __aicore__ inline static void SumRows(const FloatTile& sums, const FloatTile& terms,
                                        const RowTile& tile) {
    const uint8_t blocks = tile.RowBlocks();
    for (uint32_t column = REPEAT_FLOATS; column < tile.window.columns; column += REPEAT_FLOATS) {
      AscendC::Add(terms, terms, terms[column], tile.Lanes(column), tile.Repeats(),
                   {1, 1, 1, blocks, blocks, blocks});
      VectorBarrier();
    }
    AscendC::WholeReduceSum(sums, terms, static_cast<int32_t>(tile.Lanes(0)), tile.Repeats(), 1, 1,
                            blocks);
    VectorBarrier();
  }

  __aicore__ inline static void ZeroClass(const FloatTile& terms, const RowTile& tile,
                                          int64_t cls) {
    if (!tile.Has(cls)) return;
    uint64_t mask[] = {tile.BitOf(cls), 0};
    AscendC::Duplicate(terms[tile.BlockOf(cls)], 0.0F, mask, tile.Repeats(), 1, tile.RowBlocks());
    VectorBarrier();
  }

  /// Turns the sums into their logarithms, and the arcs' logits into log-probabilities.
  __aicore__ inline void Normalise(const Segment& segment) const {
    const auto count = static_cast<int32_t>(segment.frames);
    AscendC::Sub(blank_, blank_, maxima_, count);
    AscendC::Sub(label_, label_, maxima_, count);
    VectorBarrier();
    AscendC::Exp(first_, blank_, count);
    if (segment.label != tiling_.blank) {
      AscendC::Exp(second_, label_, count);
      VectorBarrier();
      AscendC::Min(broadcast_, first_, second_, count);
      VectorBarrier();
      AscendC::Add(sums_, sums_, broadcast_, count);
      AscendC::Max(first_, first_, second_, count);
    }
    VectorBarrier();
    // In a confident row the likelier arc's term is exactly 1, and would swamp the rest.
    AscendC::Adds(first_, first_, -1.0F, count);
    VectorBarrier();
    AscendC::Add(sums_, sums_, first_, count);
    VectorBarrier();
    AscendC::Maxs(sums_, sums_, 0.0F, count);
    VectorBarrier();
    LogOnePlus(sums_, first_, second_, count);
    AscendC::Sub(blank_, blank_, sums_, count);
    AscendC::Sub(label_, label_, sums_, count);
    VectorBarrier();
  }

  __aicore__ inline void AdjustArcs(const Segment& segment) const {
    const auto count = static_cast<int32_t>(segment.frames);
    if (tiling_.delayPenalty > 0) {
      const auto twiceLateness =
          static_cast<int32_t>(2 * segment.firstFrame - (segment.utterance.frames - 1));
      // CreateVecIndex writes its first block with SetValue, and does not wait.
      Synchronise<AscendC::HardEvent::V_S>();
      AscendC::CreateVecIndex(first_, 0.5F * static_cast<float>(twiceLateness), segment.frames);
      VectorBarrier();
      AscendC::Muls(first_, first_, tiling_.delayPenalty, count);
      VectorBarrier();
      AscendC::Sub(label_, label_, first_, count);
      VectorBarrier();
    }
    AscendC::Maxs(blank_, blank_, IMPOSSIBLE, count);
    AscendC::Maxs(label_, label_, IMPOSSIBLE, count);
    VectorBarrier();
    // A NaN, a +inf or a bad label becomes NaN in the blank arc, which Alpha carries to the end of
    // its column.
    AscendC::Add(first_, blank_, label_, count);
    VectorBarrier();
    AscendC::Muls(first_, first_, segment.hasBadLabel ? NOT_A_NUMBER : 0.0F, count);
    VectorBarrier();
    AscendC::Add(blank_, blank_, first_, count);
    VectorBarrier();
  }

  /// With impossible arcs at the steps where a column has no cell, Alpha and Beta need no masks.
  __aicore__ inline void FillMargins(const Segment& segment, uint32_t plane) const {
    const Utterance& utterance = segment.utterance;
    const int64_t begin = utterance.StepOf(0, segment.u);
    const int64_t end = begin + utterance.frames;
    if (segment.firstFrame > 0) return;
    if (begin > 0)
      Store(utterance.Line(plane, segment.u, 0), impossible_, OneRow(static_cast<uint32_t>(begin)));
    if (end < utterance.linePitch) {
      Store(utterance.Line(plane, segment.u, end), impossible_,
            OneRow(static_cast<uint32_t>(utterance.linePitch - end)));
    }
  }

  const OptimizedTransducerTilingData& tiling_;
  LogitReader<T> reader_;
  OffsetTile rowOffsets_;
  FloatTile folded_;
  FloatTile broadcast_;
  FloatTile first_;  ///< Scratch, like the second: a float for each frame.
  FloatTile second_;
  FloatTile impossible_;
  OutQueue resultQueue_;
  FloatTile blank_;  ///< These four are parts of the segment's buffer from `resultQueue_`.
  FloatTile label_;
  FloatTile maxima_;
  FloatTile sums_;
};

}  // namespace wavetile_ops
