#include "ops/rnnt_checks.h"

#include <cmath>

#include "core/overlap.h"
#include "core/strided.h"
#include "ops/backends.h"

namespace wavetile {
namespace {

// Kernels hold a class in a 32-bit lane, and count a vector past the last one.
constexpr Index max_classes = Index{1} << 30;

bool is_packed(const RnntInputs& inputs) { return inputs.logits.rank() == 2; }

void check_shapes(const Checker& check, const RnntInputs& inputs, const LatticeAxes& axes) {
  const auto& [logits, targets, logit_lengths, target_lengths] = inputs;
  check.input({"targets", targets}, index_dtypes);
  check.input({"logit_lengths", logit_lengths}, index_dtypes);
  check.input({"target_lengths", target_lengths}, index_dtypes);
  check.rank({"targets", targets}, 2, "[B, U]");
  check.rank({"logit_lengths", logit_lengths}, 1, "[B]");
  check.rank({"target_lengths", target_lengths}, 1, "[B]");

  const Argument model =
      is_packed(inputs) ? Argument{"targets", targets} : Argument{axes.frames.tensor, logits};
  for (const Argument& tensor : {Argument{"targets", targets},
                                 {"logit_lengths", logit_lengths},
                                 {"target_lengths", target_lengths}}) {
    if (tensor.view.size(0) != model.view.size(0)) {
      check.fail("batch dimension mismatch: ", tensor.name, " has ", tensor.view.size(0),
                 " utterances; it must have ", model.view.size(0), ", like ", model.name);
    }
  }
  if (logits.size(-1) > max_classes) {
    check.fail(axes.classes, " has ", logits.size(-1), " classes; it must have at most ",
               max_classes);
  }
}

/// Returns the options with a non-negative blank.
RnntOptions checked_options(const Checker& check, RnntOptions options, Index classes,
                            std::string_view source) {
  if (options.blank < -classes || options.blank >= classes) {
    check.fail("blank must be within [", -classes, ", ", classes, "), since ", source, " has ",
               classes, " classes; it is ", options.blank);
  }
  if (options.blank < 0) options.blank += classes;
  if (options.reduction > Reduction::mean) {
    check.fail("reduction should be one of none, sum or mean; it is ",
               static_cast<int>(options.reduction));
  }
  if (std::isnan(options.clamp)) check.fail("clamp is nan; it must be a number");
  if (!std::isfinite(options.fastemit_lambda) || options.fastemit_lambda < 0) {
    check.fail("fastemit_lambda is ", options.fastemit_lambda,
               "; it must be finite and not negative");
  }
  if (!std::isfinite(options.delay_penalty)) {
    check.fail("delay_penalty is ", options.delay_penalty, "; it must be finite");
  }
  return options;
}

void check_frames(const Checker& check, const RnntInputs& inputs, const LatticeAxes& axes, Index b,
                  Index frames) {
  if (frames < 1) {
    check.fail("utterance ", b, " has logit_lengths ", frames, "; it must be at least 1");
  }
  if (!is_packed(inputs) && frames > inputs.logits.size(1)) {
    check.fail("input length mismatch: utterance ", b, " has logit_lengths ", frames,
               "; it must be at most ", inputs.logits.size(1), ", the size of axis ",
               axes.frames.axis, " of ", axes.frames.tensor);
  }
}

void check_label_count(const Checker& check, const RnntInputs& inputs, const LatticeAxes& axes,
                       Index b, Index labels) {
  if (labels < 0) {
    check.fail("utterance ", b, " has target_lengths ", labels, "; it must not be negative");
  }
  if (labels > inputs.targets.size(1)) {
    check.fail("target length mismatch: utterance ", b, " has target_lengths ", labels,
               "; it must be at most ", inputs.targets.size(1), ", the width of targets");
  }
  if (!is_packed(inputs) && labels >= inputs.logits.size(2)) {
    check.fail("output length mismatch: utterance ", b, " has target_lengths ", labels,
               ", so axis ", axes.positions.axis, " of ", axes.positions.tensor,
               " needs U+1 = ", labels + 1, " entries; it has ", inputs.logits.size(2));
  }
}

void check_labels(const Checker& check, const RnntInputs& inputs, Index b, Index labels) {
  const ConstTensorView& targets = inputs.targets;
  const Index classes = inputs.logits.size(-1);
  for (Index u = 0; u < labels; ++u) {
    const Index label = read_index(targets, b * targets.stride(0) + u * targets.stride(1));
    if (label < 0 || label >= classes) {
      check.fail("utterance ", b, " has the label ", label, " at position ", u,
                 " of targets; labels must be within [0, ", classes, ")");
    }
  }
}

Index length_of(const ConstTensorView& lengths, Index b) {
  return read_index(lengths, b * lengths.stride(0));
}

void check_packed_rows(const Checker& check, const RnntInputs& inputs) {
  Index rows_used = 0;
  for (Index b = 0; b < inputs.targets.size(0); ++b) {
    const Index frames = length_of(inputs.logit_lengths, b);
    const Index labels = length_of(inputs.target_lengths, b);
    const Index rows_left = inputs.logits.size(0) - rows_used;
    if (frames > rows_left / (labels + 1)) {
      check.fail("utterance ", b, " needs T(U+1) = ", frames, " x ", labels + 1,
                 " rows of the packed logits; only ", rows_left, " are left");
    }
    rows_used += frames * (labels + 1);
  }
  if (rows_used != inputs.logits.size(0)) {
    check.fail("the packed logits has ", inputs.logits.size(0), " rows; it must have ", rows_used,
               ", the sum of T(U+1)");
  }
}

/// The checks that read values. Reading a device's would mean waiting for it, so those are left to
/// the kernels.
void check_utterances(const Checker& check, const RnntInputs& inputs, const LatticeAxes& axes,
                      const Context& context) {
  const auto is_on_host = find_backend(context)->is_on_host;
  const bool reads_frames = is_on_host(inputs.logit_lengths);
  const bool reads_label_counts = is_on_host(inputs.target_lengths);
  const bool reads_labels = is_on_host(inputs.targets);
  for (Index b = 0; b < inputs.targets.size(0); ++b) {
    if (reads_frames) check_frames(check, inputs, axes, b, length_of(inputs.logit_lengths, b));
    if (!reads_label_counts) continue;
    const Index labels = length_of(inputs.target_lengths, b);
    check_label_count(check, inputs, axes, b, labels);
    if (reads_labels) check_labels(check, inputs, b, labels);
  }
  if (is_packed(inputs) && reads_frames && reads_label_counts) check_packed_rows(check, inputs);
}

}  // namespace

RnntOptions check_transcripts(const Checker& check, const RnntInputs& inputs,
                              const RnntOptions& options, const LatticeAxes& axes,
                              const Context& context) {
  check_shapes(check, inputs, axes);
  const RnntOptions checked = checked_options(check, options, inputs.logits.size(-1), axes.classes);
  check_utterances(check, inputs, axes, context);
  return checked;
}

RnntOptions check_problem(const Checker& check, const RnntInputs& inputs,
                          const RnntOptions& options, const Context& context) {
  const Argument logits{"logits", inputs.logits};
  check.context(context);
  check.input(logits, float_dtypes);
  if (!is_packed(inputs)) check.rank(logits, 4, "[B, T, U+1, V], or packed [rows, V]");
  return check_transcripts(check, inputs, options, {}, context);
}

void check_costs_shape(const Checker& check, const Argument& costs, const RnntInputs& inputs,
                       Reduction reduction) {
  check.input(costs, float32_only);
  if (reduction == Reduction::none) {
    check.shape(costs, {inputs.targets.size(0)}, "one value for each utterance");
  } else if (costs.view.element_count() != 1) {
    check.shape(costs, {}, "one value for the batch");
  }
}

void check_clear_of_indices(const Checker& check, const Argument& output,
                            const RnntInputs& inputs) {
  check.disjoint(output, {"targets", inputs.targets});
  check.disjoint(output, {"logit_lengths", inputs.logit_lengths});
  check.disjoint(output, {"target_lengths", inputs.target_lengths});
}

void check_lattice(const Checker& check, const Argument& lattice, const RnntInputs& inputs,
                   std::string_view reason) {
  const Dims shape = rnnt_lattice_shape(inputs.logits.shape());
  check.input(lattice, float32_only);
  check.shape(lattice, shape, reason);
  if (!is_contiguous(lattice.view)) {
    check.fail("lattice has strides ", lattice.view.strides(), "; it must be contiguous");
  }
}

}  // namespace wavetile
