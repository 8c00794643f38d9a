// One call of a transducer operator, as the back ends get it: checked, and with every view's device
// known.
//
// An utterance has T frames and U labels. Its lattice has a cell for each frame t and each position
// u from 0 to U, and each cell has one row of logits. A node is a cell that is not padding.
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
  Index first_cell;    ///< Among the cells of the batch.
  Index stored_width;  ///< The cells stored for each frame.

  constexpr Index nodes() const { return frames * (labels + 1); }
  /// A node's place among those of the utterance.
  constexpr Index node(Index t, Index u) const { return t * (labels + 1) + u; }
  /// A cell's place among those of the batch.
  constexpr Index cell(Index t, Index u) const { return first_cell + t * stored_width + u; }
};

/// What the shapes say of a batch, without the lengths, which may be on a device.
struct Geometry {
  Index size;   ///< The utterances.
  Index cells;  ///< Padding included.
  bool is_packed;
  Index padded_frames;  ///< These two are 0 and 1 if it is packed.
  Index padded_width;
  Index max_labels;
  std::int32_t classes;        ///< The tokens, the blank among them.
  std::int32_t durations = 0;  ///< The classes that follow those in a row.

  constexpr Utterance place(Index frames, Index labels, Index first_cell) const {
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
  Index frames;  ///< The most in one utterance, like `labels`.
  Index labels;
  Index nodes;
};

/// All that is known of a call apart from its logits, which a joiner never stores.
struct Problem {
  Geometry geometry;
  Transcripts transcripts;
  RnntOptions options;             ///< `blank` is not negative.
  std::optional<Extent> extent{};  ///< Absent if the lengths are on a device.
};

/// The same without the padding that all its utterances have, so that no back end spends time or
/// memory on that. Its cells are numbered anew, so it cannot serve a lattice of the caller's.
Problem trimmed(Problem problem);

/// The stored rows that a trimmed problem has.
ConstTensorView rows_within(const Geometry& geometry, const ConstTensorView& rows);

/// A problem with no padding at all, for logits that are not stored. The lengths are on the host.
Problem packed(Problem problem);

/// What a loss's two passes read and write. One call may run either, or both.
struct Passes {
  /// Asks for the forward pass.
  std::optional<TensorView> costs{};
  /// Where a forward pass alone leaves the lattice.
  std::optional<TensorView> lattice_to_save{};
  /// These two are given to a backward pass alone.
  std::optional<ConstTensorView> saved_lattice{};
  std::optional<ConstTensorView> grad_costs{};
  /// As in JointOptions: the occupancy below which a forward pass leaves a cell no gradient.
  std::optional<double> skip_below = 0;

  /// Where the call's tensors are. Unlike the others, these have an element even in a reduced batch
  /// of none.
  Device device() const { return costs ? costs->device() : grad_costs->device(); }
};

}  // namespace wavetile::transducer
