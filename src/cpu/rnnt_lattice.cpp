// RNN-T stages 2 and 3: lays each utterance out by diagonals, for the sweep kernels.
#include <algorithm>
#include <limits>

#include "core/parallel.h"
#include "cpu/dispatch.h"
#include "cpu/rnnt_stages.h"

namespace wavetile::cpu {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// Node (t, u) belongs to step t + u: an anti-diagonal. With one symbol a frame, every arc advances
/// t, so the steps are the frames. The sweeps cannot tell the difference.
class DiagonalLayout {
 public:
  DiagonalLayout(const Utterance& utterance, bool one_sym_per_frame, Diagonal* diagonals)
      : utterance_(utterance), skew_(one_sym_per_frame ? 0 : 1), diagonals_(diagonals) {
    for (Index step = 0, stored = 0; step < steps(); ++step) {
      const Index first = std::max<Index>(0, step - (utterance.frames - 1));
      const Index last = one_sym_per_frame ? utterance.labels : std::min(step, utterance.labels);
      diagonals[step] = {stored - first, first, last};
      stored += last - first + 1;
    }
  }

  Index skew() const { return skew_; }
  Index steps() const { return utterance_.frames + skew_ * utterance_.labels; }

  /// Calls `visit(t, place)` for each node, where `place` is its index in the sweeps' arrays.
  template <class Visit>
  void for_each_node(const Visit& visit) const {
    for (Index t = 0; t < utterance_.frames; ++t) {
      for (Index u = 0; u <= utterance_.labels; ++u) {
        visit(t, diagonals_[t + skew_ * u].origin + u);
      }
    }
  }

 private:
  Utterance utterance_;
  Index skew_;
  const Diagonal* diagonals_;
};

template <class Measure>
Index largest(const RnntPlan& plan, const Measure& measure) {
  Index result = 0;
  for (const Utterance& utterance : plan.utterances) result = std::max(result, measure(utterance));
  return result;
}

}  // namespace

LatticeSweeper::LatticeSweeper(const RnntProblem& problem)
    : problem_(problem),
      workers_(static_cast<int>(
          std::clamp<Index>(std::ssize(problem.plan.utterances), 1, problem.plan.threads))),
      node_pitch_(largest(problem.plan, [](const Utterance& each) { return each.nodes(); }) +
                  2 * lattice_margin),
      nodes_(3 * node_pitch_, workers_, problem.context),
      beta_(largest(problem.plan, [](const Utterance& each) { return each.labels; }) + 1 +
                lattice_margin,
            workers_, problem.context),
      diagonals_(
          largest(problem.plan, [](const Utterance& each) { return each.frames + each.labels; }),
          workers_, problem.context) {}

void LatticeSweeper::run(const Arcs* arcs, std::span<double> costs,
                         std::optional<Visitor> visit) const {
  parallel_for(std::ssize(costs), workers_, Subnormals::flush, [&](Index b, int worker) {
    costs[static_cast<std::size_t>(b)] =
        sweep(b, arcs + problem_.plan.utterance(b).first_node, visit, worker);
  });
}

double LatticeSweeper::sweep(Index b, const Arcs* arcs, std::optional<Visitor> visit,
                             int worker) const {
  const Utterance& utterance = problem_.plan.utterance(b);
  const RnntOptions& options = problem_.options;
  const DiagonalLayout layout(utterance, options.one_sym_per_frame, diagonals_.slot(worker));
  double* const nodes = nodes_.slot(worker) + lattice_margin;
  const LatticeJob job{diagonals_.slot(worker), layout.steps(),          nodes,
                       nodes + node_pitch_,     nodes + 2 * node_pitch_, beta_.slot(worker)};

  const double penalty = std::max(options.delay_penalty, 0.0);
  const double middle_frame = static_cast<double>(utterance.frames - 1) / 2;
  bool is_sound = true;
  const Arcs* next = arcs;
  layout.for_each_node([&](Index t, Index place) {
    const Arcs node = *next++;
    is_sound &= node.blank + node.label < infinity;
    job.blank_arc[place] = node.blank;
    job.label_arc[place] = node.label + penalty * (middle_frame - static_cast<double>(t));
  });
  if (options.one_sym_per_frame) {
    // Paths start at u = 0, and the last frame belongs to the final blank.
    std::fill_n(job.alpha + 1, utterance.labels, -infinity);
    std::fill_n(job.label_arc + job.diagonals[job.steps - 1].origin, utterance.labels, -infinity);
  }

  const double log_likelihood = is_sound ? kernels().alpha_sweep(job) : not_a_number;
  if (!visit) return 0 - log_likelihood;
  if (log_likelihood > -infinity) {
    kernels().beta_sweep(job, log_likelihood);
  } else {
    const double posterior = log_likelihood == -infinity ? 0 : not_a_number;
    std::fill_n(job.blank_arc, utterance.nodes(), posterior);
    std::fill_n(job.label_arc, utterance.nodes(), posterior);
  }
  (*visit)({b, utterance, arcs, log_likelihood, job, layout.skew(), 1 + options.fastemit_lambda});
  return 0 - log_likelihood;
}

}  // namespace wavetile::cpu
