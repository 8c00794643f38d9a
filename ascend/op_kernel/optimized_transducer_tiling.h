#pragma once

#include <cstdint>

namespace wavetile_ops {

// The forward-backward pass takes the lattice in strips of this many columns, and in blocks of this
// many diagonals. Five such blocks fit UB, and one column of a block is a 64-byte cache line.
constexpr uint32_t STRIP_COLUMNS = 512;
constexpr uint32_t BLOCK_STEPS = 16;

// The row stages, which are the log-probabilities and the gradient, take up to this many frames of
// one column at a time, within the 255 repeats of an instruction. They load them in tiles of up to
// TILE_FLOATS, of which four fit UB.
constexpr uint32_t SEGMENT_FRAMES = 128;
constexpr uint32_t TILE_FLOATS = 8192;

// Each core keeps a table of every core's load.
constexpr uint32_t MAX_CORES = 64;

/// Each utterance has one plane of each kind in the workspace, with a float for each cell. The loss
/// alone needs only the first two.
enum Plane : uint32_t {
  BLANK_PLANE,  ///< The blank arcs' log-probabilities, and after Beta their posteriors.
  LABEL_PLANE,  ///< The same for the label arcs.
  MAX_PLANE,
  LOG_SUM_PLANE,
  ODDS_PLANE,  ///< The log-odds that a cell is reached by a blank rather than by a label.
  PLANE_COUNT
};

// The floats that each frame needs for passing values from strip to strip: two pairs, which even
// and odd strips use in turn.
constexpr uint32_t EDGE_FLOATS = 4;

}  // namespace wavetile_ops

struct OptimizedTransducerTilingData {
  int64_t batch;
  int64_t rows;  ///< The logits' rows, padding included.
  int64_t classes;
  int64_t paddedFrames;  ///< Axes 1 and 2 of padded logits.
  int64_t paddedWidth;
  int64_t targetWidth;
  int64_t blank;  ///< Not negative.
  uint32_t tileRows;
  uint32_t tilePitch;  ///< A longer row takes several tiles.
  float clamp;
  float labelWeight;  ///< 1 + fastemit_lambda.
  float delayPenalty;
  float divisor;  ///< Divides the sum of the costs, and so their gradient too.
  /// The offset, in floats, of the costs that wait in the workspace to be reduced.
  int64_t costsOffset;
  uint8_t isPacked;
  /// Shares each utterance's rows among the cores, instead of giving it to one.
  uint8_t splitsRows;
  uint8_t hasGrad;
  uint8_t hasGradScale;
  uint8_t fusedLogSoftmax;
  uint8_t oneSymPerFrame;
  uint8_t isReduced;
  uint8_t keepsLattice;  ///< The forward pass alone.
  uint8_t hasLattice;    ///< The backward pass alone, from what such a pass kept.
};
