// What the two row stages, the log-probabilities and the gradient, share. They take consecutive
// frames of one u together, because those rows have the same label: one instruction then reaches
// the label of every row, and A2 has no Scatter.
#pragma once

#include "transducer_batch.h"

namespace wavetile_ops {

constexpr int64_t NO_CLASS = -1;

struct Segment {
  const Utterance& utterance;
  int64_t u;
  int64_t firstFrame;
  uint32_t frames;
  int64_t label;  ///< NO_CLASS for u = U, and for a label that is not a class.
  bool hasBadLabel;

  __aicore__ inline AscendC::GlobalTensor<float> InPlane(uint32_t plane) const {
    return utterance.Line(plane, u, utterance.StepOf(firstFrame, u));
  }
  __aicore__ inline AscendC::GlobalTensor<float> InSavedPlane(uint32_t plane) const {
    return utterance.SavedLine(plane, u, firstFrame);
  }
};

/// Calls `stage.Process(segment)` for this core's rows.
template <typename Stage>
__aicore__ inline void ProcessRows(const Transducer& problem, Stage& stage) {
  const OptimizedTransducerTilingData& tiling = problem.tiling;
  const Range share = ShareOf(CountRealCells(problem));
  LoadBalancer balancer;
  for (Utterance utterance(problem); utterance.Next();) {
    const int64_t cells = utterance.RealCells();
    const Range mine = tiling.splitsRows != 0 ? Within(share, utterance.firstRealCell, cells)
                                              : Range{0, balancer.IsMine(cells) ? cells : 0};
    for (int64_t cell = mine.begin; cell < mine.end;) {
      const int64_t u = cell / utterance.frames;
      const int64_t t = cell % utterance.frames;
      const auto frames =
          Smaller<int64_t>(SEGMENT_FRAMES, Smaller(utterance.frames - t, mine.end - cell));
      const bool hasLabel = u + 1 < utterance.width;
      const int64_t label =
          hasLabel ? GlobalAt<int32_t>(problem.targets, utterance.index * tiling.targetWidth + u)
                         .GetValue(0)
                   : NO_CLASS;
      const bool isClass = label >= 0 && label < tiling.classes;
      stage.Process(Segment{utterance, u, t, static_cast<uint32_t>(frames),
                            isClass ? label : NO_CLASS, hasLabel && !isClass});
      cell += frames;
    }
  }
}

/// Some rows of a segment, and some of their classes. In UB, a repeat of an instruction is a row.
struct RowTile {
  __aicore__ inline RowTile(const OptimizedTransducerTilingData& tiling, const Segment& segment,
                            uint32_t row, int64_t column)
      : firstRow(row),
        firstClass(column),
        offset(segment.utterance.RowAt(segment.firstFrame + row, segment.u) + column),
        window{Smaller(tiling.tileRows, segment.frames - row),
               static_cast<uint32_t>(Smaller<int64_t>(tiling.tilePitch, tiling.classes - column)),
               segment.utterance.rowsPerFrame * tiling.classes, tiling.tilePitch} {}

  __aicore__ inline int32_t Count() const {
    return static_cast<int32_t>(window.rows * window.ubPitch);
  }
  __aicore__ inline uint8_t Repeats() const { return static_cast<uint8_t>(window.rows); }
  __aicore__ inline uint8_t RowBlocks() const {
    return static_cast<uint8_t>(window.ubPitch / BLOCK_FLOATS);
  }
  /// The mask of the repeat that starts at `column`.
  __aicore__ inline uint64_t Lanes(uint32_t column) const {
    return Smaller(REPEAT_FLOATS, window.columns - column);
  }
  /// The strides for an instruction whose result and first source are tiles, and whose second
  /// source has a value for each row, which Brcb has broadcast to a block.
  __aicore__ inline AscendC::BinaryRepeatParams WithRowValues() const {
    return {1, 1, 0, RowBlocks(), RowBlocks(), 1};
  }

  __aicore__ inline bool Has(int64_t cls) const {
    return cls >= firstClass && cls < firstClass + window.columns;
  }
  __aicore__ inline uint32_t ColumnOf(int64_t cls) const {
    return static_cast<uint32_t>(cls - firstClass);
  }
  /// An instruction on one class starts at its block, and has its bit for a mask.
  __aicore__ inline uint32_t BlockOf(int64_t cls) const {
    return ColumnOf(cls) / BLOCK_FLOATS * BLOCK_FLOATS;
  }
  __aicore__ inline uint64_t BitOf(int64_t cls) const {
    return uint64_t{1} << ColumnOf(cls) % BLOCK_FLOATS;
  }

  uint32_t firstRow;
  int64_t firstClass;
  int64_t offset;
  Window window;
};

/// Broadcasts each of `rows` values to a block of its own.
__aicore__ inline void BroadcastToBlocks(const FloatTile& blocks, const FloatTile& values,
                                         uint32_t rows) {
  AscendC::Brcb(blocks, values, static_cast<uint8_t>(DivideUp(rows, BLOCK_FLOATS)),
                {1, BLOCK_FLOATS});
}

/// result = exp(logits - the row's maximum).
__aicore__ inline void ShiftedExp(const FloatTile& result, const FloatTile& logits,
                                  const FloatTile& rowMaxima, const RowTile& tile) {
  for (uint32_t column = 0; column < tile.window.columns; column += REPEAT_FLOATS) {
    AscendC::Sub(result[column], logits[column], rowMaxima, tile.Lanes(column), tile.Repeats(),
                 tile.WithRowValues());
  }
  VectorBarrier();
  AscendC::Exp(result, result, tile.Count());
  VectorBarrier();
}

/// Brings tiles of logits into UB as floats, double-buffered.
template <typename T>
class LogitReader {
 public:
  static constexpr bool IS_FLOAT = AscendC::IsSameType<T, float>::value;

  __aicore__ inline LogitReader(AscendC::TPipe& pipe, GM_ADDR logits) : logits_(logits) {
    pipe.InitBuffer(queue_, 2, TILE_FLOATS * sizeof(T));
    if constexpr (!IS_FLOAT) widened = Reserve<float>(pipe, TILE_FLOATS);
  }

  /// The caller may overwrite the floats, until `Release`.
  __aicore__ inline FloatTile Read(const RowTile& tile) {
    held_ = queue_.AllocTensor<T>();
    Load(held_, GlobalAt<T>(logits_, tile.offset), tile.window);
    EnQueDeQue(queue_, held_);
    if constexpr (IS_FLOAT) {
      return held_;
    } else {
      AscendC::Cast(widened, held_, AscendC::RoundMode::CAST_NONE,
                    static_cast<uint32_t>(tile.Count()));
      VectorBarrier();
      return widened;
    }
  }

  __aicore__ inline void Release() { queue_.FreeTensor(held_); }

  FloatTile widened;  ///< For 16-bit logits only.

 private:
  GM_ADDR logits_;
  InQueue queue_;
  AscendC::LocalTensor<T> held_;
};

}  // namespace wavetile_ops
