#include "reference.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <stdexcept>
#include <utility>

namespace wavetile::reference {
namespace {

constexpr double impossible = -std::numeric_limits<double>::infinity();

// The contract's bound on the gradient of a cell's logits, relative to its occupancy.
constexpr double gradient_bound = 1e-4;

double log_add(double a, double b) {
  return a == impossible ? b : std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

void log_softmax(std::span<double> logits) {
  if (logits.empty()) return;
  const double largest = std::ranges::max(logits);
  double sum = 0;
  for (const double logit : logits) sum += std::exp(logit - largest);
  const double log_sum = largest + std::log(sum);
  for (double& logit : logits) logit -= log_sum;
}

struct Activated {
  double value;
  double slope;
};

Activated activate(double x, const JointOptions& options) {
  const double alpha = options.alpha;
  const double sigmoid = 1 / (1 + std::exp(-x));
  const double sigmoid_slope = sigmoid / (1 + std::exp(x));
  const double normal = std::erfc(-x / std::numbers::sqrt2) / 2;
  const double density = std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi);
  switch (options.activation) {
    case Activation::none: return {x, 1};
    case Activation::relu: return x > 0 ? Activated{x, 1} : Activated{0, 0};
    case Activation::leaky_relu: return x > 0 ? Activated{x, 1} : Activated{alpha * x, alpha};
    case Activation::tanh: return {std::tanh(x), 1 / (std::cosh(x) * std::cosh(x))};
    case Activation::sigmoid: return {sigmoid, sigmoid_slope};
    case Activation::gelu: return {x * normal, normal + x * density};
    case Activation::silu: return {x * sigmoid, sigmoid + x * sigmoid_slope};
    default: throw std::logic_error("tests/cpp/reference.cpp lacks this activation of the joiner");
  }
}

/// One cell of a joiner.
class JoinerCell {
 public:
  JoinerCell(const Joiner& joiner, Index b, Index t, Index u)
      : joiner_(joiner),
        encoder_row_((b * joiner.frames + t) * joiner.features),
        predictor_row_((b * joiner.positions + u) * joiner.features) {
    for (Index d = 0; d < joiner.features; ++d) {
      const auto [value, slope] = activate(joiner.inputs[encoder_out][encoder_row_ + d] +
                                               joiner.inputs[predictor_out][predictor_row_ + d],
                                           joiner.options);
      const bool is_kept = !joiner.is_kept || joiner.is_kept(b, t, u, d);
      const double factor = is_kept ? 1 / (1 - joiner.options.dropout) : 0;
      hidden_.push_back({value * factor, slope * factor});
    }
  }

  Values logits() const {
    Values row = joiner_.inputs[bias];
    for (Index v = 0; v < std::ssize(row); ++v) {
      for (Index d = 0; d < joiner_.features; ++d)
        row[v] += hidden_[d].value * joiner_.inputs[weight][v * joiner_.features + d];
    }
    return row;
  }

  /// Calls `visit(input, element, derivative)` for each element that logit v depends on.
  template <class Visit>
  void for_each_derivative(Index v, const Visit& visit) const {
    visit(bias, v, 1.0);
    for (Index d = 0; d < joiner_.features; ++d) {
      const Index in_weight = v * joiner_.features + d;
      const double of_sum = hidden_[d].slope * joiner_.inputs[weight][in_weight];
      visit(encoder_out, encoder_row_ + d, of_sum);
      visit(predictor_out, predictor_row_ + d, of_sum);
      visit(weight, in_weight, hidden_[d].value);
    }
  }

 private:
  enum Input : std::uint8_t { encoder_out, predictor_out, weight, bias };

  const Joiner& joiner_;
  Index encoder_row_;
  Index predictor_row_;
  std::vector<Activated> hidden_;
};

void add_gradients(const JoinerCell& cell, const Values& grad_logits, double occupancy,
                   double skip_below, double upstream, JoinerResults& results) {
  const bool may_go_either_way = std::abs(occupancy - skip_below) < gradient_bound * skip_below;
  if (occupancy < skip_below && !may_go_either_way) return;
  for (Index v = 0; v < std::ssize(grad_logits); ++v) {
    const double bound =
        gradient_bound * occupancy + (may_go_either_way ? std::abs(grad_logits[v]) : 0);
    cell.for_each_derivative(v, [&](std::size_t input, Index element, double derivative) {
      results.gradients.at(input)[element] += grad_logits[v] * derivative * upstream;
      results.error_bounds.at(input)[element] += bound * std::abs(derivative * upstream);
    });
  }
}

}  // namespace

std::vector<Transcript> read_transcripts(const Values& targets, const Values& logit_lengths,
                                         const Values& target_lengths) {
  std::vector<Transcript> transcripts;
  const Index batch = std::ssize(logit_lengths);
  for (Index b = 0; b < batch; ++b) {
    const auto first = targets.begin() + b * (std::ssize(targets) / batch);
    transcripts.push_back({static_cast<Index>(logit_lengths[b]),
                           {first, first + static_cast<Index>(target_lengths[b])}});
  }
  return transcripts;
}

Lattice::Lattice(std::vector<Values> logits, Transcript transcript, RnntOptions options)
    : log_probs_(std::move(logits)),
      transcript_(std::move(transcript)),
      options_(std::move(options)),
      alpha_((transcript_.frames + 1) * width(), impossible),
      beta_(alpha_) {
  if (options_.fused_log_softmax) {
    for (Values& row : log_probs_) {
      log_softmax(std::span(row).first(tokens()));
      log_softmax(std::span(row).subspan(tokens()));
    }
  }
  alpha_.front() = beta_.back() = 0;
  for (Index cell = 0; cell < std::ssize(log_probs_); ++cell) {
    for (const Arc& arc : arcs_from(cell))
      alpha_[arc.to] = log_add(alpha_[arc.to], alpha_[cell] + arc.weight);
  }
  for (Index cell = std::ssize(log_probs_) - 1; cell >= 0; --cell) {
    for (const Arc& arc : arcs_from(cell))
      beta_[cell] = log_add(beta_[cell], arc.weight + beta_[arc.to]);
  }
}

std::vector<Lattice::Arc> Lattice::arcs_from(Index cell) const {
  const Index frames = transcript_.frames;
  const Index t = cell / width();
  const Index u = cell % width();
  const Values& row = log_probs_[cell];
  const double earliness = static_cast<double>(frames - 1) / 2 - static_cast<double>(t);
  std::vector<Arc> arcs;
  const auto add = [&](Index blank_frames, Index label_frames, std::optional<Index> duration) {
    const double shared = duration ? row[*duration] - options_.sigma : 0;
    if (blank_frames > 0 && t + blank_frames <= frames)
      arcs.push_back({cell_at(t + blank_frames, u), row[blank()] + shared, false, duration});
    if (u + 1 < width() && t + label_frames < frames) {
      const double weight =
          row[transcript_.labels[u]] + std::max(options_.delay_penalty, 0.0) * earliness;
      arcs.push_back({cell_at(t + label_frames, u + 1), weight + shared, true, duration});
    }
  };
  if (options_.durations.empty()) add(1, options_.one_sym_per_frame ? 1 : 0, std::nullopt);
  Index duration_class = tokens();
  for (const Index jump : options_.durations) add(jump, jump, duration_class++);
  return arcs;
}

bool Lattice::has_path() const { return beta_[0] > impossible; }

double Lattice::posterior(Index cell, const Arc& arc) const {
  return has_path() ? std::exp(alpha_[cell] + arc.weight + beta_[arc.to] - beta_[0]) : 0;
}

double Lattice::posterior(Index cell, bool of_label) const {
  double sum = 0;
  for (const Arc& arc : arcs_from(cell)) sum += arc.is_label == of_label ? posterior(cell, arc) : 0;
  return sum;
}

double Lattice::occupancy(Index t, Index u) const {
  return posterior(cell_at(t, u), false) + label_posterior(t, u) * (1 + options_.fastemit_lambda);
}

Values Lattice::gradient(Index t, Index u) const {
  Values row(log_probs_[0].size());
  if (t >= transcript_.frames || u >= width()) return row;
  const Index cell = cell_at(t, u);
  const double of_blank = posterior(cell, false);
  const double of_label = posterior(cell, true);
  // FastEmit and the clamp touch only the tokens.
  const double with_fastemit = of_label * (1 + options_.fastemit_lambda);
  for (Index v = 0; options_.fused_log_softmax && v < std::ssize(row); ++v)
    row[v] = std::exp(log_probs_[cell][v]) * (of_blank + (v < tokens() ? with_fastemit : of_label));
  row[blank()] -= of_blank;
  if (u + 1 < width()) row[transcript_.labels[u]] -= with_fastemit;
  for (const Arc& arc : arcs_from(cell)) {
    if (arc.duration_class) row[*arc.duration_class] -= posterior(cell, arc);
  }
  for (double& value : std::span(row).first(options_.clamp > 0 ? tokens() : 0))
    value = std::clamp<double>(value, -options_.clamp, options_.clamp);
  return row;
}

double Lattice::viterbi(std::span<const double> label_frames) const {
  Values best(alpha_.size(), impossible);
  best.front() = 0;
  for (Index cell = 0; cell < std::ssize(log_probs_); ++cell) {
    const Index t = cell / width();
    for (const Arc& arc : arcs_from(cell)) {
      const bool is_barred = arc.is_label && !label_frames.empty() &&
                             label_frames[cell % width()] != static_cast<double>(t);
      if (!is_barred) best[arc.to] = std::max(best[arc.to], best[cell] + arc.weight);
    }
  }
  return best.back();
}

std::vector<Lattice> lattices_of(const Values& logits, const Dims& shape,
                                 const std::vector<Transcript>& transcripts,
                                 const RnntOptions& options) {
  const Index classes = shape[shape.size() - 1];
  std::vector<Lattice> lattices;
  Index packed_row = 0;
  for (Index b = 0; b < std::ssize(transcripts); ++b) {
    std::vector<Values> rows;
    for (Index t = 0; t < transcripts[b].frames; ++t) {
      for (Index u = 0; u <= std::ssize(transcripts[b].labels); ++u, ++packed_row) {
        const Index row = shape.size() == 2 ? packed_row : (b * shape[1] + t) * shape[2] + u;
        rows.emplace_back(logits.begin() + row * classes, logits.begin() + (row + 1) * classes);
      }
    }
    lattices.emplace_back(std::move(rows), transcripts[b], options);
  }
  return lattices;
}

Lattice lattice_of(const Joiner& joiner, Index b, const Transcript& transcript) {
  const JointOptions& options = joiner.options;
  const Index width = std::ssize(transcript.labels) + 1;
  std::vector<Values> logits;
  for (Index i = 0; i < transcript.frames * width; ++i)
    logits.push_back(JoinerCell(joiner, b, i / width, i % width).logits());
  return {std::move(logits),
          transcript,
          {.blank = options.blank,
           .clamp = options.clamp,
           .fastemit_lambda = options.fastemit_lambda,
           .delay_penalty = options.delay_penalty,
           .one_sym_per_frame = options.one_sym_per_frame,
           .durations = options.durations,
           .sigma = options.sigma}};
}

JoinerResults joint_rnnt_loss(const Joiner& joiner, const std::vector<Transcript>& transcripts,
                              std::span<const double> upstream) {
  JoinerResults results;
  for (std::size_t i = 0; i < joiner.inputs.size(); ++i)
    results.gradients.at(i) = results.error_bounds.at(i) = Values(joiner.inputs.at(i).size());

  for (Index b = 0; b < std::ssize(transcripts); ++b) {
    const Lattice lattice = lattice_of(joiner, b, transcripts[b]);
    results.costs.push_back(lattice.cost());
    for (Index t = 0; t < transcripts[b].frames; ++t) {
      for (Index u = 0; u <= std::ssize(transcripts[b].labels); ++u) {
        add_gradients({joiner, b, t, u}, lattice.gradient(t, u), lattice.occupancy(t, u),
                      joiner.options.skip_below.value_or(0), upstream[b], results);
      }
    }
  }
  return results;
}

}  // namespace wavetile::reference
