#include "ops/transducer_checks.h"

#include <cmath>

#include "core/overlap.h"
#include "core/strided.h"

namespace wavetile {
namespace {

using transducer::Geometry;
using transducer::Problem;

// Kernels hold a class in a 32-bit lane, and count a vector past the last one.
constexpr Index max_classes = Index{1} << 30;

transducer::Transcripts check_transcripts(Checker& check, const LogitShape& logits,
                                          const transducer::Transcripts& given) {
  const auto indices = [&](std::string_view name, const ConstTensorView& view) {
    return &check.input(name, view, index_dtypes, Freedom::on_host);
  };
  const std::array tensors{indices("targets", given.targets),
                           indices("logit_lengths", given.logit_lengths),
                           indices("target_lengths", given.target_lengths)};
  const auto [targets, logit_lengths, target_lengths] = tensors;
  check.rank(*targets, 2, "[B, U]");
  check.rank(*logit_lengths, 1, "[B]");
  check.rank(*target_lengths, 1, "[B]");

  const bool is_packed = logits.shape.size() == 2;
  const Index size = is_packed ? targets->view.size(0) : logits.shape[0];
  for (const Argument* tensor : tensors) {
    if (tensor->view.size(0) != size) {
      check.fail("batch dimension mismatch: ", tensor->name, " has ", tensor->view.size(0),
                 " utterances; it must have ", size, ", like ",
                 is_packed ? targets->name : logits.frames.tensor);
    }
  }
  return {targets->view, logit_lengths->view, target_lengths->view};
}

Geometry check_geometry(const Checker& check, const LogitShape& logits,
                        const ConstTensorView& targets) {
  const Dims& shape = logits.shape;
  const Index classes = shape[shape.size() - 1];
  if (classes > max_classes) {
    check.fail(logits.classes, " has ", classes, " classes; it must have at most ", max_classes);
  }
  const bool is_packed = shape.size() == 2;
  return {.size = targets.size(0),
          .cells = is_packed ? shape[0] : shape[0] * shape[1] * shape[2],
          .is_packed = is_packed,
          .padded_frames = is_packed ? 0 : shape[1],
          .padded_width = is_packed ? 1 : shape[2],
          .max_labels = targets.size(1),
          .classes = static_cast<std::int32_t>(classes)};
}

/// Returns the options with a non-negative blank.
RnntOptions check_options(const Checker& check, RnntOptions options, Index classes,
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

void check_frames(const Checker& check, const Geometry& geometry, const LogitShape& logits, Index b,
                  Index frames) {
  if (frames < 1) {
    check.fail("utterance ", b, " has logit_lengths ", frames, "; it must be at least 1");
  }
  if (!geometry.is_packed && frames > geometry.padded_frames) {
    check.fail("input length mismatch: utterance ", b, " has logit_lengths ", frames,
               "; it must be at most ", geometry.padded_frames, ", the size of axis ",
               logits.frames.axis, " of ", logits.frames.tensor);
  }
}

void check_label_count(const Checker& check, const Geometry& geometry, const LogitShape& logits,
                       Index b, Index labels) {
  if (labels < 0) {
    check.fail("utterance ", b, " has target_lengths ", labels, "; it must not be negative");
  }
  if (labels > geometry.max_labels) {
    check.fail("target length mismatch: utterance ", b, " has target_lengths ", labels,
               "; it must be at most ", geometry.max_labels, ", the width of targets");
  }
  if (!geometry.is_packed && labels >= geometry.padded_width) {
    check.fail("output length mismatch: utterance ", b, " has target_lengths ", labels,
               ", so axis ", logits.positions.axis, " of ", logits.positions.tensor,
               " needs U+1 = ", labels + 1, " entries; it has ", geometry.padded_width);
  }
}

void check_labels(const Checker& check, const Problem& problem, Index b, Index labels) {
  const Index classes = problem.geometry.classes;
  for (Index u = 0; u < labels; ++u) {
    const Index label = index_at(problem.transcripts.targets, b, u);
    if (label < 0 || label >= classes) {
      check.fail("utterance ", b, " has the label ", label, " at position ", u,
                 " of targets; labels must be within [0, ", classes, ")");
    }
  }
}

void check_packed_rows(const Checker& check, const Problem& problem) {
  const Index rows = problem.geometry.cells;
  Index rows_used = 0;
  for (Index b = 0; b < problem.geometry.size; ++b) {
    const Index frames = index_at(problem.transcripts.logit_lengths, b);
    const Index labels = index_at(problem.transcripts.target_lengths, b);
    if (frames > (rows - rows_used) / (labels + 1)) {
      check.fail("utterance ", b, " needs T(U+1) = ", frames, " x ", labels + 1,
                 " rows of the packed logits; only ", rows - rows_used, " are left");
    }
    rows_used += frames * (labels + 1);
  }
  if (rows_used != rows) {
    check.fail("the packed logits has ", rows, " rows; it must have ", rows_used,
               ", the sum of T(U+1)");
  }
}

/// Reading a device's values would mean waiting for it, so those are left to the kernels.
void check_values_on_host(const Checker& check, const Problem& problem, const LogitShape& logits) {
  const Geometry& geometry = problem.geometry;
  const auto& [targets, logit_lengths, target_lengths] = problem.transcripts;
  const bool reads_frames = is_on_host(logit_lengths);
  const bool reads_label_counts = is_on_host(target_lengths);
  if (!reads_frames && !reads_label_counts) return;
  for (Index b = 0; b < geometry.size; ++b) {
    if (reads_frames) check_frames(check, geometry, logits, b, index_at(logit_lengths, b));
    if (!reads_label_counts) continue;
    const Index labels = index_at(target_lengths, b);
    check_label_count(check, geometry, logits, b, labels);
    if (is_on_host(targets)) check_labels(check, problem, b, labels);
  }
  if (geometry.is_packed && reads_frames && reads_label_counts) check_packed_rows(check, problem);
}

/// The costs, or their gradient.
void check_costs(const Checker& check, const Problem& problem, const Argument& costs) {
  if (problem.options.reduction == Reduction::none) {
    check.shape(costs, {problem.geometry.size}, "one value for each utterance");
  } else if (costs.view.element_count() != 1) {
    check.shape(costs, {}, "one value for the batch");
  }
}

void check_lattice(const Checker& check, const Geometry& geometry, const Argument& lattice,
                   std::string_view reason) {
  check.shape(lattice,
              geometry.is_packed ? Dims{geometry.cells, rnnt_lattice_width}
                                 : Dims{geometry.size, geometry.padded_frames,
                                        geometry.padded_width, rnnt_lattice_width},
              reason);
  if (!is_contiguous(lattice.view)) {
    check.fail("lattice has strides ", lattice.view.strides(), "; it must be contiguous");
  }
}

}  // namespace

Problem check_problem(Checker& check, const LogitShape& logits,
                      const transducer::Transcripts& transcripts, const RnntOptions& options) {
  const transducer::Transcripts located = check_transcripts(check, logits, transcripts);
  const Geometry geometry = check_geometry(check, logits, located.targets);
  const Problem problem{geometry, located,
                        check_options(check, options, geometry.classes, logits.classes)};
  check_values_on_host(check, problem, logits);
  return problem;
}

StoredLogits check_stored_logits(Checker& check, const RnntInputs& inputs,
                                 const RnntOptions& options) {
  const Argument& logits = check.input("logits", inputs.logits, float_dtypes, Freedom::in_place);
  if (logits.view.rank() != 2) check.rank(logits, 4, "[B, T, U+1, V], or packed [rows, V]");
  return {logits,
          check_problem(check, {logits.view.shape()},
                        {inputs.targets, inputs.logit_lengths, inputs.target_lengths}, options)};
}

transducer::Passes check_passes(Checker& check, const Problem& problem, transducer::Passes passes,
                                std::string_view lattice_reason) {
  if (passes.costs) check_costs(check, problem, check.output("costs", *passes.costs, float32_only));
  if (passes.lattice_to_save) {
    check_lattice(check, problem.geometry,
                  check.output("lattice", *passes.lattice_to_save, float32_only), lattice_reason);
  }
  if (passes.saved_lattice) {
    const Argument& lattice = check.input("lattice", *passes.saved_lattice, float32_only);
    check_lattice(check, problem.geometry, lattice, lattice_reason);
    const Argument& grad_costs = check.input("grad_costs", *passes.grad_costs, float32_only);
    check_costs(check, problem, grad_costs);
    return {.saved_lattice = lattice.view, .grad_costs = grad_costs.view};
  }
  return passes;
}

}  // namespace wavetile
