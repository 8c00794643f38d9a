// Where each utterance lies, and which core takes it. Tiling cannot see the lengths, so every core
// reads them and comes to the same answers.
#pragma once

#include "kernel_basics.h"
#include "optimized_transducer_tiling.h"

namespace wavetile_ops {

/// The kernel's arguments.
struct Transducer {
  const OptimizedTransducerTilingData& tiling;
  GM_ADDR logits;
  GM_ADDR targets;
  GM_ADDR logitLengths;
  GM_ADDR targetLengths;
  GM_ADDR gradScale;
  GM_ADDR loss;
  GM_ADDR grad;
  GM_ADDR workspace;
  GM_ADDR lattice;  ///< Where a forward pass saves the lattice, or where a backward pass reads it.
};

__aicore__ inline bool FindsPosteriors(const OptimizedTransducerTilingData& tiling) {
  return tiling.hasGrad != 0 || tiling.keepsLattice != 0;
}

/// Steps through the batch. An utterance whose lengths do not fit the tensors has no real cells.
///
/// Cell (t, u) belongs to step t + u of the forward-backward pass, an anti-diagonal; with one
/// symbol a frame every arc advances t, so the steps are the frames. A plane has a line for each u,
/// indexed by step. The row stages therefore use runs of a line, and Alpha and Beta use rectangles.
class Utterance {
 public:
  __aicore__ inline explicit Utterance(const Transducer& problem)
      : skew(problem.tiling.oneSymPerFrame != 0 ? 0 : 1),
        problem_(problem),
        tiling_(problem.tiling) {}

  /// Moves on to the first or the next utterance. After the last, `firstRealCell` is the total.
  __aicore__ inline bool Next() {
    firstRealCell += RealCells();
    workspaceOffset_ += WorkspaceFloats();
    if (++index == tiling_.batch) return false;

    frames = GlobalAt<int32_t>(problem_.logitLengths, index).GetValue(0);
    width = int64_t{1} + GlobalAt<int32_t>(problem_.targetLengths, index).GetValue(0);
    const bool isPacked = tiling_.isPacked != 0;
    // In packed logits, nothing after a bad length can be found, and no row may be left over.
    const int64_t spareRows = tiling_.rows - firstRealCell - RealCells();
    const bool fits = isPacked
                          ? isValid && (index + 1 < tiling_.batch ? spareRows >= 0 : spareRows == 0)
                          : frames <= tiling_.paddedFrames && width <= tiling_.paddedWidth;
    isValid = fits && frames >= 1 && width >= 1 && width <= tiling_.targetWidth + 1;
    if (!isValid) frames = width = 0;
    rowsPerFrame = isPacked ? width : tiling_.paddedWidth;
    firstRow_ = isPacked ? firstRealCell : index * tiling_.paddedFrames * tiling_.paddedWidth;
    linePitch = isValid ? RoundUp<int64_t>(Steps(StripWidth(0)), BLOCK_STEPS) : 0;
    return true;
  }

  /// The upstream gradient of its cost.
  __aicore__ inline float GradScale() const {
    const int64_t entry = tiling_.isReduced != 0 ? 0 : index;
    return (tiling_.hasGradScale != 0 ? GlobalAt<float>(problem_.gradScale, entry).GetValue(0)
                                      : 1.0F) /
           tiling_.divisor;
  }

  __aicore__ inline int64_t RealCells() const { return frames * width; }
  __aicore__ inline int64_t Strips() const { return DivideUp<int64_t>(width, STRIP_COLUMNS); }
  __aicore__ inline uint32_t StripWidth(int64_t strip) const {
    return static_cast<uint32_t>(Smaller<int64_t>(STRIP_COLUMNS, width - strip * STRIP_COLUMNS));
  }
  __aicore__ inline int64_t Steps(int64_t stripWidth) const {
    return frames + skew * (stripWidth - 1);
  }
  __aicore__ inline int64_t StepOf(int64_t t, int64_t u) const {
    return t + skew * (u % STRIP_COLUMNS);
  }

  /// The offset of a cell's row in the logits or the gradient, in elements.
  __aicore__ inline int64_t RowAt(int64_t t, int64_t u) const {
    return (firstRow_ + t * rowsPerFrame + u) * tiling_.classes;
  }

  __aicore__ inline AscendC::GlobalTensor<float> Line(uint32_t plane, int64_t u,
                                                      int64_t step) const {
    return GlobalAt<float>(problem_.workspace,
                           workspaceOffset_ + (plane * width + u) * linePitch + step);
  }

  /// A saved lattice has every plane except for the odds, without the lines' margins.
  __aicore__ inline AscendC::GlobalTensor<float> SavedLine(uint32_t plane, int64_t u,
                                                           int64_t t) const {
    return GlobalAt<float>(problem_.lattice,
                           ODDS_PLANE * firstRealCell + (plane * width + u) * frames + t);
  }

  /// Two floats for the label arc that leaves `strip` at frame `t`. They pass through the scalar
  /// unit's cache, which is safe because no other core, and no copy, uses their 64-byte lines.
  __aicore__ inline AscendC::GlobalTensor<float> Edge(int64_t strip, int64_t t) const {
    return Line(Planes(), 0, t * EDGE_FLOATS + strip % 2 * 2);
  }

  const int64_t skew;
  int64_t index = -1;
  bool isValid = true;
  int64_t frames = 0;
  int64_t width = 0;          ///< U + 1.
  int64_t firstRealCell = 0;  ///< The real cells of all earlier utterances.
  int64_t rowsPerFrame = 0;
  int64_t linePitch = 0;

 private:
  __aicore__ inline uint32_t Planes() const {
    return FindsPosteriors(tiling_) ? PLANE_COUNT : MAX_PLANE;
  }

  /// A multiple of 64 bytes.
  __aicore__ inline int64_t WorkspaceFloats() const {
    return Planes() * width * linePitch +
           (Strips() > 1 ? RoundUp<int64_t>(frames * EDGE_FLOATS, BLOCK_STEPS) : 0);
  }

  const Transducer& problem_;
  const OptimizedTransducerTilingData& tiling_;
  int64_t firstRow_ = 0;
  int64_t workspaceOffset_ = 0;
};

__aicore__ inline int64_t CountRealCells(const Transducer& problem) {
  Utterance last(problem);
  while (last.Next()) {
  }
  return last.firstRealCell;
}

/// Assigns each utterance, in order, to the core with the least work so far.
class LoadBalancer {
 public:
  __aicore__ inline bool IsMine(int64_t work) {
    const int64_t cores = AscendC::GetBlockNum();
    int64_t idlest = 0;
    for (int64_t core = 1; core < cores; ++core) {
      if (loads_[core] < loads_[idlest]) idlest = core;
    }
    loads_[idlest] += work;
    return idlest == AscendC::GetBlockIdx();
  }

 private:
  int64_t loads_[MAX_CORES] = {};
};

struct Range {
  int64_t begin;
  int64_t end;
};

/// This core's equal share of `total` things.
__aicore__ inline Range ShareOf(int64_t total) {
  const int64_t core = AscendC::GetBlockIdx();
  return {total * core / AscendC::GetBlockNum(), total * (core + 1) / AscendC::GetBlockNum()};
}

/// The part of `share` that lies among `count` things from `first` on, counted from there.
__aicore__ inline Range Within(const Range& share, int64_t first, int64_t count) {
  return {share.begin > first ? share.begin - first : 0, Smaller(share.end - first, count)};
}

}  // namespace wavetile_ops
