// The joiner and the aligner as their definitions read, in float64. It shares no code with them.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "case.h"
#include "core/message.h"
#include "transducer/dropout.h"

namespace wavetile::fuzz {
namespace {

using Values = std::vector<double>;

constexpr double impossible = -std::numeric_limits<double>::infinity();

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

double log_add(double a, double b) {
  return a == impossible ? b : std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

/// One utterance, from its rows of logits.
struct Lattice {
  Lattice(Case& call, std::size_t first_index_operand, Index b)
      : options(call.rnnt),
        frames(static_cast<Index>(values_of(call, first_index_operand + 1)[b])),
        labels(static_cast<Index>(values_of(call, first_index_operand + 2)[b])) {
    const Values all = values_of(call, first_index_operand);
    const auto first = all.begin() + b * call.view(first_index_operand).size(1);
    targets.assign(first, first + labels);
  }

  struct Arc {
    Index to;
    double weight;
    bool is_label;
    Index duration;  ///< Its class, or -1 if there are none.
  };

  /// `rows` has one for each node, frame by frame.
  void sweep(std::vector<Values> rows) {
    log_probs = std::move(rows);
    for (Values& row : log_probs) {
      normalise(std::span(row).first(tokens()));
      normalise(std::span(row).subspan(tokens()));
    }
    reaching = finishing = Values((frames + 1) * (labels + 1), impossible);
    reaching[0] = finishing.back() = 0;
    for (Index node = 0; node < std::ssize(log_probs); ++node) {
      for (const Arc& arc : arcs_of(node)) {
        reaching[arc.to] = log_add(reaching[arc.to], reaching[node] + arc.weight);
      }
    }
    for (Index node = std::ssize(log_probs) - 1; node >= 0; --node) {
      for (const Arc& arc : arcs_of(node)) {
        finishing[node] = log_add(finishing[node], arc.weight + finishing[arc.to]);
      }
    }
  }

  void normalise(std::span<double> part) const {
    const double sum = std::accumulate(part.begin(), part.end(), impossible, log_add);
    for (double& value : part) value -= options.fused_log_softmax ? sum : 0;
  }

  Index tokens() const { return std::ssize(log_probs[0]) - std::ssize(options.durations); }
  Index blank() const { return options.blank + (options.blank < 0 ? tokens() : 0); }

  std::vector<Arc> arcs_of(Index node) const {
    const Index t = node / (labels + 1);
    const Index u = node % (labels + 1);
    const Values& row = log_probs[node];
    const double early = static_cast<double>(frames - 1) / 2 - static_cast<double>(t);
    std::vector<Arc> arcs;
    const auto add = [&](Index blank_frames, Index label_frames, Index duration) {
      const double shared = duration < 0 ? 0 : row[duration] - options.sigma;
      if (blank_frames > 0 && t + blank_frames <= frames) {
        arcs.push_back(
            {node + blank_frames * (labels + 1), row[blank()] + shared, false, duration});
      }
      if (u < labels && t + label_frames < frames) {
        const double weight = row[targets[u]] + std::max(options.delay_penalty, 0.0) * early;
        arcs.push_back({node + label_frames * (labels + 1) + 1, weight + shared, true, duration});
      }
    };
    if (options.durations.empty()) add(1, options.one_sym_per_frame ? 1 : 0, -1);
    Index duration = tokens();
    for (const Index jump : options.durations) add(jump, jump, duration++);
    return arcs;
  }

  bool has_path() const { return finishing[0] > impossible; }
  double posterior(Index node, const Arc& arc) const {
    return has_path() ? std::exp(reaching[node] + arc.weight + finishing[arc.to] - finishing[0])
                      : 0;
  }
  double token_posterior(Index node, bool of_label) const {
    double sum = 0;
    for (const Arc& arc : arcs_of(node)) sum += arc.is_label == of_label ? posterior(node, arc) : 0;
    return sum;
  }

  /// The weight of the best path; if `emitted` is given, of those whose labels are at its frames.
  double best_weight(const double* emitted) const {
    Values best(reaching.size(), impossible);
    best[0] = 0;
    for (Index node = 0; node < std::ssize(log_probs); ++node) {
      const Index t = node / (labels + 1);
      for (const Arc& arc : arcs_of(node)) {
        const bool is_barred = emitted != nullptr && arc.is_label &&
                               emitted[node % (labels + 1)] != static_cast<double>(t);
        if (!is_barred) best[arc.to] = std::max(best[arc.to], best[node] + arc.weight);
      }
    }
    return best.back();
  }

  /// Of a row's logits, and the posterior of its cell as the gradient weighs it.
  std::pair<Values, double> gradient(Index node) const {
    const double by_blank = token_posterior(node, false);
    const double unweighed = token_posterior(node, true);
    const double by_label = unweighed * (1 + options.fastemit_lambda);
    Values row = log_probs[node];
    for (Index v = 0; v < std::ssize(row); ++v) {
      row[v] = std::exp(row[v]) * (by_blank + (v < tokens() ? by_label : unweighed));
    }
    row[blank()] -= by_blank;
    if (const Index u = node % (labels + 1); u < labels) row[targets[u]] -= by_label;
    for (const Arc& arc : arcs_of(node)) {
      if (arc.duration >= 0) row[arc.duration] -= posterior(node, arc);
    }
    for (double& value : std::span(row).first(options.clamp > 0 ? tokens() : 0)) {
      value = std::clamp<double>(value, -options.clamp, options.clamp);
    }
    return {row, by_blank + by_label};
  }

  RnntOptions options;
  Index frames;
  Index labels;
  std::vector<Index> targets;
  std::vector<Values> log_probs;
  Values reaching;  // These two have a further frame, where paths end.
  Values finishing;
};

void require_near(const Case& call, std::string_view what, double actual, double exact,
                  double tolerance) {
  if (actual == exact || std::abs(actual - exact) <= tolerance) return;
  report(call, message(what, " is ", actual, ", and the oracle's is ", exact));
}

/// Rounding may break a tie either way, so the path is judged by its weight.
void check_path(const Case& call, const Lattice& lattice, const double* frames,
                const double* posteriors) {
  require_near(call, "the path's weight", lattice.best_weight(frames), lattice.best_weight(nullptr),
               1e-4);
  for (Index u = 0; u < lattice.labels; ++u) {
    const Index node = static_cast<Index>(frames[u]) * (lattice.labels + 1) + u;
    require_near(call, "a posterior", posteriors[u], lattice.token_posterior(node, true), 1e-5);
  }
}

void check_alignment(Case& call) {
  const Values logits = values_of(call, 0);
  const Values frames = values_of(call, 4);
  const Values posteriors = values_of(call, 5);
  const Dims shape = call.view(0).shape();
  const Index classes = call.view(0).size(-1);
  const Index width = call.view(1).size(1);
  if (!are_finite(logits)) return;
  for (Index b = 0, packed_rows = 0; b < call.view(1).size(0); ++b) {
    Lattice lattice(call, 1, b);
    lattice.options.delay_penalty = 0;
    std::vector<Values> rows;
    for (Index t = 0; t < lattice.frames; ++t) {
      for (Index u = 0; u <= lattice.labels; ++u, ++packed_rows) {
        const Index row = shape.size() == 2 ? packed_rows : (b * shape[1] + t) * shape[2] + u;
        rows.emplace_back(logits.begin() + row * classes, logits.begin() + (row + 1) * classes);
      }
    }
    lattice.sweep(rows);
    if (lattice.has_path()) {
      check_path(call, lattice, frames.data() + b * width, posteriors.data() + b * width);
    }
    for (Index u = lattice.has_path() ? lattice.labels : 0; u < width; ++u) {
      require_near(call, "a frame without a label", frames[b * width + u], -1, 0);
      require_near(call, "its posterior", posteriors[b * width + u], 0, 0);
    }
  }
}

class JoinerOracle {
 public:
  explicit JoinerOracle(Case& call) : call_(call) {
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      inputs_[i] = call.operands[i].is_present ? values_of(call, i) : Values(classes_);
      gradients_[i] = doubts_[i] = Values(inputs_[i].size());
    }
  }

  void check() {
    if (!std::ranges::all_of(inputs_, are_finite) || batch_ == 0) return;
    Values costs;
    for (Index b = 0; b < batch_; ++b) costs.push_back(add_utterance(b));
    if (call_.rnnt.reduction != Reduction::none) {
      costs = {std::accumulate(costs.begin(), costs.end(), 0.0) * scale_};
    }
    const Values actual_costs = values_of(call_, 7);
    for (std::size_t b = 0; b < costs.size(); ++b) {
      // As in compare.cpp.
      require_near(call_, "a cost", actual_costs[b], costs[b],
                   1.1e-5 * std::max(std::abs(costs[b]), 30.0));
    }
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (call_.operands[8 + i].is_present) check_gradient(i);
    }
  }

 private:
  /// A feature's value and slope.
  std::pair<double, double> activate(double x) const {
    const double sigmoid = 1 / (1 + std::exp(-x));
    const double sigmoid_slope = sigmoid / (1 + std::exp(x));
    const double normal = std::erfc(-x / std::numbers::sqrt2) / 2;
    const double density = std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi);
    switch (call_.joint_activation) {
      case JointActivation::none: return {x, 1};
      case JointActivation::relu: return {std::max(x, 0.0), x > 0 ? 1 : 0};
      case JointActivation::leaky_relu:
        return {x > 0 ? x : joint_alpha * x, x > 0 ? 1 : joint_alpha};
      case JointActivation::sigmoid: return {sigmoid, sigmoid_slope};
      case JointActivation::gelu: return {x * normal, normal + x * density};
      case JointActivation::silu: return {x * sigmoid, sigmoid + x * sigmoid_slope};
      default: return {std::tanh(x), 1 / (std::cosh(x) * std::cosh(x))};
    }
  }

  /// Calls `visit(encoder, predictor, weight, v, feature)` for each term of a node's logits, with
  /// the places of its three factors.
  template <class Visit>
  void for_each_term(const Lattice& lattice, Index b, Index node, const Visit& visit) const {
    const Index frame = b * call_.view(0).size(1) + node / (lattice.labels + 1);
    const Index position = b * call_.view(1).size(1) + node % (lattice.labels + 1);
    const transducer::RowMask mask =
        transducer::Dropout(call_.dropout, dropout_seed)
            .of_cell(b, node / (lattice.labels + 1), node % (lattice.labels + 1));
    for (Index d = 0; d < features_; ++d) {
      const Index encoder = frame * features_ + d;
      const Index predictor = position * features_ + d;
      const auto [value, slope] = activate(inputs_[0][encoder] + inputs_[1][predictor]);
      const bool is_kept =
          std::cmp_greater(mask.draw(static_cast<std::uint32_t>(d)), mask.highest_dropped);
      const double factor = is_kept ? 1 / (1 - call_.dropout) : 0;
      const std::pair feature(value * factor, slope * factor);
      for (Index v = 0; v < classes_; ++v) visit(encoder, predictor, v * features_ + d, v, feature);
    }
  }

  /// Returns its cost.
  double add_utterance(Index b) {
    Lattice lattice(call_, 4, b);
    lattice.options.fused_log_softmax = true;
    std::vector<Values> rows(lattice.frames * (lattice.labels + 1), inputs_[3]);
    for (Index node = 0; node < std::ssize(rows); ++node) {
      for_each_term(lattice, b, node, [&](Index, Index, Index weight, Index v, auto feature) {
        rows[node][v] += feature.first * inputs_[2][weight];
      });
    }
    lattice.sweep(rows);
    for (Index node = 0; node < std::ssize(rows); ++node) add_gradient(lattice, b, node);
    return -lattice.finishing[0];
  }

  void add_gradient(const Lattice& lattice, Index b, Index node) {
    const auto found = lattice.gradient(node);
    const double threshold = call_.skip_below.value_or(0);
    // A cell at the threshold may be kept or not.
    const bool is_in_doubt = std::abs(found.second - threshold) < 1e-4 * threshold;
    if (found.second < threshold && !is_in_doubt) return;
    const auto add = [&](std::size_t input, Index place, Index v, double factor) {
      const double term = found.first[v] * factor * scale_;
      gradients_[input][place] += term;
      doubts_[input][place] += is_in_doubt ? std::abs(term) : 0;
      // The bound on a logit's gradient, through the factor that multiplies it.
      doubts_[input][place] += 1e-4 * found.second * std::abs(factor) * scale_;
    };
    for (Index v = 0; v < classes_; ++v) add(3, v, v, 1);
    for_each_term(lattice, b, node,
                  [&](Index encoder, Index predictor, Index weight, Index v, auto feature) {
                    add(0, encoder, v, feature.second * inputs_[2][weight]);
                    add(1, predictor, v, feature.second * inputs_[2][weight]);
                    add(2, weight, v, feature.first);
                  });
  }

  void check_gradient(std::size_t input) {
    const Values actual = values_of(call_, 8 + input);
    const DType dtype = call_.operands[8 + input].dtype;
    const double rounding = dtype == DType::float32   ? 0
                            : dtype == DType::float16 ? 0x1p-11
                                                      : 0x1p-8;
    for (std::size_t i = 0; i < actual.size(); ++i) {
      const double exact = gradients_[input][i];
      // The last term is for float16's subnormals, and for the cells that the default leaves out.
      require_near(call_, message("element ", i, " of gradient ", input), actual[i], exact,
                   doubts_[input][i] * (1 + rounding) + rounding * std::abs(exact) + 1e-4);
    }
  }

  Case& call_;
  Index batch_ = call_.view(0).size(0);
  Index classes_ = call_.view(2).size(0);
  Index features_ = call_.view(2).size(1);
  double scale_ = call_.rnnt.reduction == Reduction::mean ? 1 / static_cast<double>(batch_) : 1;
  std::array<Values, 4> inputs_;
  std::array<Values, 4> gradients_;
  std::array<Values, 4> doubts_;  // How far each may be out.
};

}  // namespace

void require_oracles_results(Case& call) {
  if (call.chosen == Operator::rnnt_align) return check_alignment(call);
  JoinerOracle(call).check();
}

}  // namespace wavetile::fuzz
