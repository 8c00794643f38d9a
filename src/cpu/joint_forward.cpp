// The joiner's forward pass: reduces each block of logits to its arcs, sweeps the lattice, and
// chooses the cells that the backward pass will recompute.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "core/parallel.h"
#include "cpu/dispatch.h"
#include "cpu/joiner.h"

namespace wavetile::cpu {
namespace {

// The default leaves out at most this share of the logits' gradient: float32's unit roundoff.
constexpr double skipped_share = 0x1p-24;
// The gradient's size is summed over cells at least this probable, which are few and hold nearly
// all of it. Missing some can only make the default more cautious.
constexpr double measured_from = 0x1p-8;

/// Fills `nodes` with the batch's, from the one at `first` on.
void list_nodes(const RnntPlan& plan, Index first, std::span<Node> nodes) {
  auto utterance = std::ranges::upper_bound(plan.utterances, first, {}, &Utterance::first_node) - 1;
  const Index within = first - utterance->first_node;
  Node next{utterance - plan.utterances.begin(), within / (utterance->labels + 1),
            within % (utterance->labels + 1)};
  for (Node& node : nodes) {
    node = next;
    if (++next.u <= utterance->labels) continue;
    next = {next.b, next.t + 1, 0};
    if (next.t < utterance->frames) continue;
    next = {next.b + 1, 0, 0};
    ++utterance;
  }
}

/// Leaves each cell's softmax in the lattice, with the inverse of its sum as the weight.
void reduce_block(const Joiner& joiner, Index first, Arcs* arcs, JointCell* lattice, int worker) {
  std::array<Node, block_nodes> nodes{};
  const Index count = std::min(block_nodes, joiner.plan().nodes - first);
  const std::span listed(nodes.begin(), nodes.begin() + count);
  list_nodes(joiner.plan(), first, listed);
  joiner.compute(listed, nullptr, worker);

  RowBlock block{};
  block.classes = joiner.classes();
  block.blank = static_cast<std::int32_t>(joiner.call().loss.blank);
  block.fused_log_softmax = true;
  for (Index start = 0; start < count; start += block.count) {
    const Node* node = nodes.data() + start;
    block.count = std::min(RowBlock::capacity, count - start);
    for (Index i = 0; i < block.count; ++i) {
      block.rows[i] = joiner.logits(worker) + (start + i) * padded_pitch(block.classes);
      block.labels[i] = joiner.label_of(node[i]);
    }
    kernels().row_log_probs[kernel_index(DType::float32)](block);
    for (Index i = 0; i < block.count; ++i) {
      arcs[first + start + i] = {block.blank_arc[i], block.label_arc[i]};
      if (lattice == nullptr) continue;
      lattice[joiner.cell_of(node[i])] = {static_cast<float>(block.shift[i]),
                                          static_cast<float>(block.inverse_sum[i]), 0, 0};
    }
  }
}

/// Turns one utterance's posteriors into its cells of the lattice.
class CellChooser {
 public:
  CellChooser(const Joiner& joiner, const SweptUtterance& swept)
      : joiner_(joiner), swept_(swept), options_(joiner.call().loss) {}

  void write(JointCell* lattice) const {
    const Utterance& utterance = swept_.utterance;
    const std::optional<double>& given = joiner_.call().skip_below;
    const double threshold = given ? *given : default_threshold();
    JointCell* cell = lattice + utterance.first_cell;
    for (Index t = 0; t < utterance.frames; ++t) {
      for (Index u = 0; u < utterance.stored_width; ++u, ++cell) {
        if (u > utterance.labels || occupancy(t, u) < threshold) {
          *cell = {};
          continue;
        }
        const Arcs gradients = arc_gradients(t, u);
        *cell = {cell->shift,
                 static_cast<float>(occupancy(t, u) * static_cast<double>(cell->weight)),
                 static_cast<float>(gradients.blank), static_cast<float>(gradients.label)};
      }
    }
    std::fill(cell, lattice + utterance.first_cell + utterance.stored_cells, JointCell{});
  }

 private:
  double occupancy(Index t, Index u) const {
    const Arcs posteriors = swept_.weighted_posteriors(t, u);
    return posteriors.blank + posteriors.label;
  }

  /// At the blank's class and the label's. If those are one class, the blank has it all.
  Arcs arc_gradients(Index t, Index u) const {
    const Arcs posteriors = swept_.weighted_posteriors(t, u);
    const Arcs log_probs = swept_.arcs[t * (swept_.utterance.labels + 1) + u];
    const double total = posteriors.blank + posteriors.label;
    const double at_blank = total * std::exp(log_probs.blank) - posteriors.blank;
    if (joiner_.label_of({swept_.b, t, u}) == options_.blank)
      return {at_blank - posteriors.label, 0};
    return {at_blank, total * std::exp(log_probs.label) - posteriors.label};
  }

  /// At most half the 1-norm of a cell's gradient. Its entries sum to zero, and only the arcs' can
  /// be negative.
  double half_norm(Index t, Index u) const {
    const Arcs gradients = arc_gradients(t, u);
    const double negative = std::max(0.0, -gradients.blank) + std::max(0.0, -gradients.label);
    return options_.clamp > 0 ? std::min<double>(negative, options_.clamp) : negative;
  }

  /// The largest power of two below which the cells hold no more than their share. Half the norm of
  /// a cell's gradient is at most its occupancy.
  double default_threshold() const {
    if (!std::isfinite(swept_.log_likelihood)) return 0;
    constexpr int fraction_bits = 52;
    // The first bucket holds all that is below 2^-126, and the last ends at 1.
    constexpr std::size_t buckets = 127;
    constexpr std::size_t exponent_of_first = 1023 - buckets;
    std::array<double, buckets> by_exponent{};
    double allowance = 0;
    for (Index t = 0; t < swept_.utterance.frames; ++t) {
      for (Index u = 0; u <= swept_.utterance.labels; ++u) {
        const double held = occupancy(t, u);
        if (held >= measured_from) {
          allowance += skipped_share * half_norm(t, u);
        } else if (held > 0) {
          const std::size_t exponent = std::bit_cast<std::uint64_t>(held) >> fraction_bits;
          by_exponent[std::max(exponent, exponent_of_first) - exponent_of_first] += held;
        }
      }
    }
    double threshold = 0;
    double next = 0x1p-126;
    for (const double held : by_exponent) {
      allowance -= held;
      if (allowance < 0 || next > measured_from) break;
      threshold = std::exchange(next, 2 * next);
    }
    return threshold;
  }

  const Joiner& joiner_;
  const SweptUtterance& swept_;
  const RnntOptions& options_;
};

}  // namespace

std::vector<double> run_joint_forward(const Joiner& joiner, JointCell* lattice) {
  const RnntPlan& plan = joiner.plan();
  std::vector<double> costs(plan.utterances.size());
  const Scratch<Arcs> arcs(plan.nodes, 1, joiner.call().context);
  const LatticeSweeper sweeper(joiner.problem());
  parallel_for(ceil_div(plan.nodes, block_nodes), joiner.threads(), Subnormals::flush,
               [&](Index task, int worker) {
                 reduce_block(joiner, task * block_nodes, arcs.slot(), lattice, worker);
               });
  const auto choose = [&](const SweptUtterance& swept) {
    CellChooser(joiner, swept).write(lattice);
  };
  sweeper.run(arcs.slot(), costs,
              lattice != nullptr ? std::optional<LatticeSweeper::Visitor>(choose) : std::nullopt);
  return costs;
}

}  // namespace wavetile::cpu
