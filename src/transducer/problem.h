// One call of a transducer operator, as the back ends get it: checked, and with every view's device
// known.
//
// An utterance has T frames and U labels. Its lattice has a cell for each frame t and each position
// u from 0 to U, and each cell has one row of logits. A *real* cell is one that is not padding. An
// arc's *posterior* is the probability that an alignment uses it, and a cell's *occupancy* is the
// sum of the posteriors of the arcs that leave it. The loss has three stages: the log-probabilities
// of the arcs that leave each cell; the lattice pass, which is forward-backward or Viterbi; and
// each row's gradient.
#pragma once

#include <optional>

#include "core/arithmetic.h"
#include "wavetile/rnnt_loss.h"

namespace wavetile::transducer {

/// The label of an utterance's last position, and of padding.
inline constexpr std::int32_t no_label = -1;
/// The frame of a label that is not aligned.
inline constexpr std::int32_t no_frame = -1;

/// Its members are constexpr so that GPU kernels can call them too.
struct Utterance {
  Index frames;
  Index labels;
  Index first_cell;    ///< Its index among the batch's stored cells.
  Index stored_width;  ///< The cells stored for each frame.

  constexpr Index real_cells() const { return frames * (labels + 1); }
  /// A cell's index among the utterance's real cells.
  constexpr Index real_index(Index t, Index u) const { return t * (labels + 1) + u; }
  /// A cell's index among the batch's stored cells, padding included.
  constexpr Index cell(Index t, Index u) const { return first_cell + t * stored_width + u; }
};

/// What the shapes say of a batch, without the lengths, which may be on a device.
struct Geometry {
  Index size;   ///< The number of utterances.
  Index cells;  ///< Padding included.
  bool is_packed;
  Index padded_frames;  ///< These two are 0 and 1 if it is packed.
  Index padded_width;
  Index max_labels;
  std::int32_t classes;        ///< The tokens, the blank among them.
  std::int32_t durations = 0;  ///< TDT's classes, which follow the tokens in a row.

  constexpr Utterance utterance_at(Index frames, Index labels, Index first_cell) const {
    return {frames, labels, first_cell, is_packed ? labels + 1 : padded_width};
  }
  constexpr Index stored_cells(const Utterance& utterance) const {
    return (is_packed ? utterance.frames : padded_frames) * utterance.stored_width;
  }
};

/// As in RnntInputs. For `lattice_loss`, the targets have no columns.
struct Transcripts {
  ConstTensorView targets;
  ConstTensorView logit_lengths;
  ConstTensorView target_lengths;
};

/// What the lengths say of a batch.
struct Extent {
  Index frames;  ///< The most frames in one utterance, and likewise `labels`.
  Index labels;
  Index real_cells;
};

/// All that is known of a call apart from its logits, which a joiner never stores.
struct Problem {
  Geometry geometry;
  Transcripts transcripts;
  RnntOptions options;             ///< `blank` is not negative.
  std::optional<Extent> extent{};  ///< Absent if the lengths are on a device.
};

/// The problem without the padding that all its utterances have, so that no back end spends time or
/// memory on that. Its cells are renumbered, so it cannot be used with the saved lattice of
/// stored logits.
Problem trimmed(Problem problem);

/// The part of the stored `rows` that a trimmed problem covers.
ConstTensorView rows_within(const Geometry& geometry, const ConstTensorView& rows);

/// A problem with no padding at all, for logits that are not stored. If the lengths are on a
/// device, it stays as it is.
Problem packed(Problem problem);

/// What a loss's two passes read and write. One call may run either, or both.
struct Passes {
  /// The forward pass runs if this is given.
  std::optional<TensorView> costs{};
  /// Where a forward pass alone saves the lattice.
  std::optional<TensorView> lattice_to_save{};
  /// These two are given to a backward pass alone.
  std::optional<ConstTensorView> saved_lattice{};
  std::optional<ConstTensorView> grad_costs{};
  /// As in JointOptions: the occupancy below which a forward pass sets a cell's gradient to zero.
  std::optional<double> skip_below = 0;

  /// Where the call's tensors are. It asks the costs or their gradient, since a reduced loss has an
  /// element even for an empty batch.
  Device device() const { return costs ? costs->device() : grad_costs->device(); }
};

}  // namespace wavetile::transducer
