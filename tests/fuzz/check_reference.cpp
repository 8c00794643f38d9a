// Holds the joiner's and the aligner's results to the float64 reference.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "case.h"
#include "core/message.h"
#include "reference.h"
#include "transducer/dropout.h"

namespace wavetile::fuzz {
namespace {

using reference::Values;

Values values_of(Case& call, std::size_t operand) {
  Values values;
  for (const std::byte* element : call.elements(operand)) {
    values.push_back(read_value(element, call.operands[operand].dtype));
  }
  return values;
}

bool are_finite(const Values& values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

/// The two lengths are the operands after `targets`.
std::vector<reference::Transcript> transcripts_of(Case& call, std::size_t targets) {
  return reference::read_transcripts(values_of(call, targets), values_of(call, targets + 1),
                                     values_of(call, targets + 2));
}

void require_near(const Case& call, std::string_view what, double actual, double exact,
                  double tolerance) {
  if (actual == exact || std::abs(actual - exact) <= tolerance) return;
  report(call, message(what, " is ", actual, ", and the reference's is ", exact));
}

/// The bound is as in compare.cpp.
void require_cost(const Case& call, double actual, double exact) {
  require_near(call, "a cost", actual, exact, 1.1e-5 * std::max(std::abs(exact), 30.0));
}

/// Rounding may break a tie either way, so the path is judged by its weight.
void check_path(const Case& call, const reference::Lattice& lattice, std::span<const double> frames,
                std::span<const double> posteriors) {
  const Index aligned = lattice.has_path() ? std::ssize(lattice.transcript().labels) : 0;
  require_near(call, "the path's weight", lattice.viterbi(frames), lattice.viterbi(), 1e-4);
  for (Index u = 0; u < aligned; ++u) {
    require_near(call, "a posterior", posteriors[u],
                 lattice.label_posterior(static_cast<Index>(frames[u]), u), 1e-5);
  }
  for (Index u = aligned; u < std::ssize(frames); ++u) {
    require_near(call, "a frame without a label", frames[u], -1, 0);
    require_near(call, "its posterior", posteriors[u], 0, 0);
  }
}

void check_alignment(Case& call) {
  const Values logits = values_of(call, 0);
  if (!are_finite(logits)) return;
  RnntOptions options = call.rnnt;
  options.delay_penalty = 0;  // The aligner does not take it.
  const Values frames = values_of(call, 4);
  const Values posteriors = values_of(call, 5);
  const Index width = call.view(1).size(1);
  Index first = 0;
  for (const reference::Lattice& lattice :
       reference::lattices_of(logits, call.view(0).shape(), transcripts_of(call, 1), options)) {
    check_path(call, lattice, std::span(frames).subspan(first, width),
               std::span(posteriors).subspan(first, width));
    first += width;
  }
}

reference::Joiner joiner_of(Case& call) {
  // Which features are dropped is the library's choice, so the reference is told.
  const auto is_kept = [dropout = transducer::Dropout(call.dropout, dropout_seed)](
                           Index b, Index t, Index u, Index feature) {
    const transducer::RowMask mask = dropout.of_cell(b, t, u);
    return std::cmp_greater(mask.draw(static_cast<std::uint32_t>(feature)), mask.highest_dropped);
  };
  return {
      .inputs = {values_of(call, 0), values_of(call, 1), values_of(call, 2),
                 call.operands[3].is_present ? values_of(call, 3) : Values(call.view(2).size(0))},
      .frames = call.view(0).size(1),
      .positions = call.view(1).size(1),
      .features = call.view(2).size(1),
      .options = joint_options(call),
      .is_kept = is_kept};
}

void check_gradient(Case& call, std::size_t input, const reference::JoinerResults& results) {
  const Values actual = values_of(call, 8 + input);
  const DType dtype = call.operands[8 + input].dtype;
  const double half_rounding = dtype == DType::float16 ? 0x1p-11 : 0x1p-8;
  const double rounding = dtype == DType::float32 ? 0 : half_rounding;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double exact = results.gradients.at(input)[i];
    // The last term is for float16's subnormals, and for the cells that the default leaves out.
    require_near(
        call, message("element ", i, " of gradient ", input), actual[i], exact,
        results.error_bounds.at(input)[i] * (1 + rounding) + rounding * std::abs(exact) + 1e-4);
  }
}

void check_joiner(Case& call) {
  const reference::Joiner joiner = joiner_of(call);
  const Index batch = call.view(0).size(0);
  if (!std::ranges::all_of(joiner.inputs, are_finite) || batch == 0) return;
  const double scale = call.rnnt.reduction == Reduction::mean ? 1 / static_cast<double>(batch) : 1;
  const reference::JoinerResults results =
      reference::joint_rnnt_loss(joiner, transcripts_of(call, 4), Values(batch, scale));

  Values costs = results.costs;
  if (call.rnnt.reduction != Reduction::none) {
    costs = {std::accumulate(costs.begin(), costs.end(), 0.0) * scale};
  }
  const Values actual_costs = values_of(call, 7);
  for (std::size_t b = 0; b < costs.size(); ++b) require_cost(call, actual_costs[b], costs[b]);
  for (std::size_t input = 0; input < joiner.inputs.size(); ++input) {
    if (call.operands[8 + input].is_present) check_gradient(call, input, results);
  }
}

void check_joint_alignment(Case& call) {
  const reference::Joiner joiner = joiner_of(call);
  if (!std::ranges::all_of(joiner.inputs, are_finite)) return;
  const Values starts = values_of(call, 7);
  const Values log_probs = values_of(call, 9);
  const Values posteriors = values_of(call, 10);
  const Values costs = values_of(call, 11);
  const Index width = call.view(4).size(1);
  Index b = 0;
  for (const reference::Transcript& transcript : transcripts_of(call, 4)) {
    const reference::Lattice lattice = reference::lattice_of(joiner, b, transcript);
    check_path(call, lattice, std::span(starts).subspan(b * width, width),
               std::span(posteriors).subspan(b * width, width));
    for (Index u = 0; u < width; ++u) {
      const auto t = static_cast<Index>(starts[b * width + u]);
      require_near(call, "a log-probability", log_probs[b * width + u],
                   t < 0 ? 0 : lattice.label_log_prob(t, u), 1e-4);
    }
    require_cost(call, costs[b++], lattice.cost());
  }
}

}  // namespace

void require_reference_results(Case& call) {
  if (call.chosen == Operator::joint_rnnt_align) return check_joint_alignment(call);
  call.chosen == Operator::rnnt_align ? check_alignment(call) : check_joiner(call);
}

}  // namespace wavetile::fuzz
