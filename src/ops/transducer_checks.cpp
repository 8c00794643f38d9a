#include "ops/transducer_checks.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "core/host_access.h"
#include "core/overlap.h"
#include "core/scratch.h"
#include "transducer/saved_cells.h"

namespace wavetile {
namespace {

using transducer::Extent;
using transducer::Geometry;
using transducer::Problem;

// Kernels hold a class in a 32-bit lane, and count a vector past the last one.
constexpr Index max_classes = Index{1} << 30;

transducer::Transcripts check_transcripts(Checker& check, const LogitShape& logits,
                                          const GivenTranscripts& given) {
  const auto indices = [&](std::string_view name, const ConstTensorView& view) {
    return &check.input(name, view, index_dtypes, Exemption::on_host);
  };
  const Argument* targets = given.targets ? indices("targets", *given.targets) : nullptr;
  const Argument* logit_lengths = indices("logit_lengths", given.logit_lengths);
  const Argument* target_lengths = indices("target_lengths", given.target_lengths);
  if (targets != nullptr) check.rank(*targets, 2, "[B, U]");
  check.rank(*logit_lengths, 1, "[B]");
  check.rank(*target_lengths, 1, "[B]");

  const Argument* first = targets != nullptr ? targets : logit_lengths;
  const bool is_packed = logits.shape.size() == 2;
  const Index size = is_packed ? first->view.size(0) : logits.shape[0];
  for (const Argument* tensor : {first, logit_lengths, target_lengths}) {
    if (tensor->view.size(0) != size) {
      check.fail("batch dimension mismatch: ", tensor->name, " has ", tensor->view.size(0),
                 " utterances; it must have ", size, ", like ",
                 is_packed ? first->name : logits.frames.tensor);
    }
  }
  return {targets != nullptr
              ? targets->view
              : ConstTensorView(nullptr, DType::int32, {size, 0}).on({DeviceType::host}),
          logit_lengths->view, target_lengths->view};
}

Geometry check_geometry(const Checker& check, const LogitShape& logits,
                        const GivenTranscripts& given, Index durations) {
  const Dims& shape = logits.shape;
  const Index classes = shape[shape.size() - 1];
  if (classes > max_classes) {
    check.fail(logits.classes, " has ", classes, " classes; it must have at most ", max_classes);
  }
  if (durations > 0 && classes <= durations) {
    check.fail(logits.classes, " has ", classes, " classes; it must have the tokens', and then ",
               durations, " for the durations");
  }
  const bool is_packed = shape.size() == 2;
  const Index most_positions = is_packed ? shape[0] : shape[2];
  return {
      .size = given.logit_lengths.size(0),
      .cells = is_packed ? shape[0] : shape[0] * shape[1] * shape[2],
      .is_packed = is_packed,
      .padded_frames = is_packed ? 0 : shape[1],
      .padded_width = is_packed ? 1 : shape[2],
      .max_labels = given.targets ? given.targets->size(1) : std::max<Index>(most_positions - 1, 0),
      .classes = static_cast<std::int32_t>(classes - durations),
      .durations = static_cast<std::int32_t>(durations)};
}

bool fits_float32(double value) { return std::abs(value) <= static_cast<double>(FLT_MAX); }

void check_durations(const Checker& check, const RnntOptions& options) {
  if (!fits_float32(options.sigma)) {
    check.fail("sigma is ", options.sigma, "; it must be finite, and fit in float32");
  }
  if (options.durations.empty()) {
    if (options.sigma != 0) check.fail("sigma is ", options.sigma, "; it needs durations");
    return;
  }
  check_step_count(check, "durations", std::ssize(options.durations));
  std::vector<std::int64_t> sorted = options.durations;
  std::ranges::sort(sorted);
  for (const Index extreme : {sorted.front(), sorted.back()}) {
    if (extreme < 0 || extreme > max_step_frames) {
      check.fail("durations has ", extreme, "; each must be from 0 to ", max_step_frames);
    }
  }
  if (const auto repeated = std::ranges::adjacent_find(sorted); repeated != sorted.end()) {
    check.fail("durations has ", *repeated, " twice; they must be distinct");
  }
  if (sorted.back() == 0) check.fail("durations has only 0; one at least must be above it");
  if (options.one_sym_per_frame) {
    check.fail("one_sym_per_frame cannot go with durations; leave 0 out of them instead");
  }
  if (!check.backend().takes_durations) {
    check.fail("backend ", name_of(check.backend().backend),
               " does not take durations; leave backend out, or name torch");
  }
}

/// Returns the options with a non-negative blank.
RnntOptions check_options(const Checker& check, RnntOptions options, Index classes,
                          std::string_view source) {
  if (options.blank < -classes || options.blank >= classes) {
    check.fail("blank must be within [", -classes, ", ", classes, "), since ", source, " has ",
               classes, options.durations.empty() ? " classes" : " classes before the durations",
               "; it is ", options.blank);
  }
  if (options.blank < 0) options.blank += classes;
  if (options.reduction > Reduction::mean) {
    check.fail("reduction should be one of none, sum or mean; it is ",
               static_cast<int>(options.reduction));
  }
  if (std::isnan(options.clamp)) check.fail("clamp is nan; it must be a number");
  // Kernels that flush subnormals would take a smaller one for no limit at all.
  if (options.clamp > 0) options.clamp = std::max(options.clamp, FLT_MIN);
  if (!fits_float32(options.fastemit_lambda) || options.fastemit_lambda < 0) {
    check.fail("fastemit_lambda is ", options.fastemit_lambda,
               "; it must be finite and not negative, and fit in float32");
  }
  if (!fits_float32(options.delay_penalty)) {
    check.fail("delay_penalty is ", options.delay_penalty,
               "; it must be finite, and fit in float32");
  }
  return options;
}

void check_frames(const Checker& check, const Geometry& geometry, const LogitShape& logits, Index b,
                  Index frames) {
  if (frames < 1) {
    check.fail("utterance ", b, " has logit_lengths ", frames, "; it must be at least 1");
  }
  if (frames > logits.max_frames) {
    check.fail("utterance ", b, " has logit_lengths ", frames, "; it must be at most ",
               logits.max_frames);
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
               "; it must be at most ", geometry.max_labels, ", ", logits.label_limit);
  }
  if (!geometry.is_packed && labels >= geometry.padded_width) {
    check.fail("output length mismatch: utterance ", b, " has target_lengths ", labels,
               ", so axis ", logits.positions.axis, " of ", logits.positions.tensor,
               " needs U+1 = ", labels + 1, " entries; it has ", geometry.padded_width);
  }
}

void check_labels(const Checker& check, const Problem& problem) {
  const auto& [targets, logit_lengths, target_lengths] = problem.transcripts;
  const Index classes = problem.geometry.classes;
  for (Index b = 0; b < problem.geometry.size && targets.size(1) > 0; ++b) {
    for (Index u = 0, labels = index_at(target_lengths, b); u < labels; ++u) {
      const Index label = index_at(targets, b, u);
      if (label < 0 || label >= classes) {
        check.fail("utterance ", b, " has the label ", label, " at position ", u,
                   " of targets; labels must be within [0, ", classes, ")");
      }
    }
  }
}

[[noreturn]] void fail_packed_rows(const Checker& check, const Problem& problem,
                                   std::string_view name, Index needed) {
  const Index rows = problem.geometry.cells;
  for (Index b = 0, left = rows; needed > rows && b < problem.geometry.size; ++b) {
    const Index frames = index_at(problem.transcripts.logit_lengths, b);
    const Index width = index_at(problem.transcripts.target_lengths, b) + 1;
    if (frames > left / width) {
      check.fail("utterance ", b, " needs T(U+1) = ", frames, " x ", width, " rows of the packed ",
                 name, "; only ", left, " are left");
    }
    left -= frames * width;
  }
  check.fail("the packed ", name, " has ", rows, " rows; it must have ", needed,
             ", the sum of T(U+1)");
}

/// Reading a device's values would mean waiting for it, so those are left to the kernels, and the
/// result is then `nullopt`.
std::optional<Extent> check_lengths(const Checker& check, const Problem& problem,
                                    const LogitShape& logits) {
  const Geometry& geometry = problem.geometry;
  if (geometry.size == 0) return Extent{};
  const auto& [targets, logit_lengths, target_lengths] = problem.transcripts;
  const bool reads_frames = is_on_host(logit_lengths);
  const bool reads_labels = is_on_host(target_lengths);
  // Broadcast lengths may describe more utterances than there is time to visit.
  const bool differ = (reads_frames && logit_lengths.stride(0) != 0) ||
                      (reads_labels && target_lengths.stride(0) != 0);
  Extent extent{};
  for (Index b = 0; b < (differ ? geometry.size : 1); ++b) {
    const Index frames = reads_frames ? index_at(logit_lengths, b) : 0;
    const Index labels = reads_labels ? index_at(target_lengths, b) : 0;
    if (reads_frames) check_frames(check, geometry, logits, b, frames);
    if (reads_labels) check_label_count(check, geometry, logits, b, labels);
    // Any count above the stored cells is refused, so it is capped there and cannot overflow.
    extent = {
        std::max(extent.frames, frames), std::max(extent.labels, labels),
        std::min(extent.real_cells + saturating_product(frames, labels + 1), geometry.cells + 1)};
  }
  if (!differ) extent.real_cells = saturating_product(extent.real_cells, geometry.size);
  return reads_frames && reads_labels ? std::optional(extent) : std::nullopt;
}

/// A few broadcast values can describe more cells than any memory has room for. Allocating the
/// least that they need fails at once, before any loop or plan has grown to their size.
void ask_for_memory(Index utterances, Index real_cells) {
  constexpr Index utterance_bytes = sizeof(transducer::Utterance) + sizeof(double);
  constexpr Index cell_bytes = sizeof(transducer::Arcs);
  constexpr Index surely_available = Index{64} << 20;
  const Index bytes = saturating_product(utterances, utterance_bytes) + real_cells * cell_bytes;
  if (bytes > surely_available) const Scratch<std::byte> untouched(bytes, 1, {});
}

/// Sets the problem's extent.
void check_values_on_host(const Checker& check, Problem& problem, const LogitShape& logits) {
  const Geometry& geometry = problem.geometry;
  problem.extent = check_lengths(check, problem, logits);
  const Index real_cells =
      problem.extent ? std::min(problem.extent->real_cells, geometry.cells) : 0;
  const Index row_length = geometry.classes + geometry.durations;
  check.work(real_cells, row_length, logits.features, "D");
  ask_for_memory(problem.extent ? geometry.size : 0, real_cells);
  // Reading a logit is work too, even if the call did not compute it.
  check.work(real_cells, row_length, 1, "D");
  if (is_on_host(problem.transcripts.targets) && is_on_host(problem.transcripts.target_lengths)) {
    check_labels(check, problem);
  }
  if (geometry.is_packed && problem.extent && problem.extent->real_cells != geometry.cells) {
    fail_packed_rows(check, problem, logits.classes, problem.extent->real_cells);
  }
}

/// Checks the shape of the costs, or of their gradient.
void check_costs(const Checker& check, const Problem& problem, const Argument& costs) {
  if (problem.options.reduction == Reduction::none) {
    check.shape(costs, {problem.geometry.size}, "one value for each utterance");
  } else if (costs.view.element_count() != 1) {
    check.shape(costs, {}, "one value for the batch");
  }
}

void check_lattice(const Checker& check, const Geometry& geometry, const Argument& lattice,
                   std::string_view reason) {
  const Index width = transducer::lattice_width(geometry.durations);
  check.shape(lattice,
              geometry.is_packed
                  ? Dims{geometry.cells, width}
                  : Dims{geometry.size, geometry.padded_frames, geometry.padded_width, width},
              reason);
  if (!is_contiguous(lattice.view)) {
    check.fail("lattice has strides ", lattice.view.strides(), "; it must be contiguous");
  }
}

void check_like_targets(Checker& check, const Problem& problem, std::string_view name,
                        TensorView& result, DTypes allowed) {
  check.shape(check.output(name, result, allowed), problem.transcripts.targets.shape(),
              "like targets");
}

}  // namespace

void check_step_count(const Checker& check, std::string_view name, Index count) {
  if (count > max_step_count) {
    check.fail(name, " has ", count, " entries; it must have at most ", max_step_count);
  }
}

Problem check_problem(Checker& check, const LogitShape& logits, const GivenTranscripts& transcripts,
                      const RnntOptions& options) {
  const transducer::Transcripts located = check_transcripts(check, logits, transcripts);
  check_durations(check, options);
  const Geometry geometry =
      check_geometry(check, logits, transcripts, std::ssize(options.durations));
  Problem problem{geometry, located,
                  check_options(check, options, geometry.classes, logits.classes)};
  check_values_on_host(check, problem, logits);
  return problem;
}

StoredLogits check_stored_logits(Checker& check, const RnntInputs& inputs,
                                 const RnntOptions& options, Index max_frames) {
  const Argument& logits = check.input("logits", inputs.logits, float_dtypes, Exemption::in_place);
  if (logits.view.rank() != 2) check.rank(logits, 4, "[B, T, U+1, V], or packed [rows, V]");
  return {logits,
          check_problem(check, {.shape = logits.view.shape(), .max_frames = max_frames},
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

RnntOptions as_loss_options(const AlignOptions& options) {
  return {.blank = options.blank,
          .fused_log_softmax = options.fused_log_softmax,
          .one_sym_per_frame = options.one_sym_per_frame,
          .durations = options.durations,
          .sigma = options.sigma};
}

void check_alignment(Checker& check, const Problem& problem, TensorView& frames,
                     TensorView& posteriors) {
  check_like_targets(check, problem, "posteriors", posteriors, float32_only);
  check_like_targets(check, problem, "frames", frames, int32_only);
}

Alignment check_joint_alignment(Checker& check, const Problem& problem, Alignment results) {
  check_like_targets(check, problem, "starts", results.starts, int32_only);
  check_like_targets(check, problem, "ends", results.ends, int32_only);
  check_like_targets(check, problem, "log_probs", results.log_probs, float32_only);
  check_like_targets(check, problem, "posteriors", results.posteriors, float32_only);
  check_costs(check, problem, check.output("costs", results.costs, float32_only));
  return results;
}

}  // namespace wavetile
