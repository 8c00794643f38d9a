// The checks that the transducer's operators share. Where torchaudio refuses the same mistake, the
// message contains its phrase.
#pragma once

#include <limits>

#include "ops/checks.h"
#include "transducer/problem.h"
#include "wavetile/joint_rnnt_align.h"
#include "wavetile/rnnt_align.h"

namespace wavetile {

/// The shape of the logits, stored or not, and the names of the caller's tensors that it comes
/// from, for messages.
struct LogitShape {
  struct Source {
    std::string_view tensor;
    int axis;
  };

  Dims shape;
  Source frames{"logits", 1};
  Source positions{"logits", 2};
  std::string_view classes = "logits";
  Index features = 0;  ///< The multiply-adds that make a logit.
  Index max_frames = std::numeric_limits<Index>::max();
  /// For messages: what limits the number of labels.
  std::string_view label_limit = "the width of targets";
};

/// As in RnntInputs. `lattice_loss` has no targets.
struct GivenTranscripts {
  std::optional<ConstTensorView> targets;
  ConstTensorView logit_lengths;
  ConstTensorView target_lengths;
};

/// The most frames in a duration or a step. Sums of frames then cannot overflow, and a GPU holds it
/// in one word.
inline constexpr Index max_step_frames = INT32_MAX;

/// The most durations or steps. Each takes about 2 KB, however few the cells, and published models
/// have about ten at most.
inline constexpr Index max_step_count = 1024;

/// `name` is that of the list of durations or steps.
void check_step_count(const Checker& check, std::string_view name, Index count);

/// Checks the options, and the labels and lengths against the shape of the logits. Throws
/// std::bad_alloc if no memory could hold the lattices.
transducer::Problem check_problem(Checker& check, const LogitShape& logits,
                                  const GivenTranscripts& transcripts, const RnntOptions& options);

struct StoredLogits {
  const Argument& logits;
  transducer::Problem problem;
};

/// The same, and the logits too.
StoredLogits check_stored_logits(Checker& check, const RnntInputs& inputs,
                                 const RnntOptions& options,
                                 Index max_frames = std::numeric_limits<Index>::max());

/// Returns `passes` with their devices known. `lattice_reason` says where its shape comes from.
transducer::Passes check_passes(Checker& check, const transducer::Problem& problem,
                                transducer::Passes passes, std::string_view lattice_reason);

/// The options of the loss whose lattice an aligner searches.
RnntOptions as_loss_options(const AlignOptions& options);

/// Sets the devices of `rnnt_align`'s results.
void check_alignment(Checker& check, const transducer::Problem& problem, TensorView& frames,
                     TensorView& posteriors);

/// Returns `joint_rnnt_align`'s results with their devices known.
Alignment check_joint_alignment(Checker& check, const transducer::Problem& problem,
                                Alignment results);

}  // namespace wavetile
