#include "cpu/transducer/forward_backward.h"

#include <algorithm>
#include <cmath>

#include "core/parallel.h"
#include "cpu/dispatch.h"

namespace wavetile::cpu {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

template <class Measure>
Index largest(const Batch& batch, const Measure& measure) {
  Index result = 0;
  for (Index b = 0; b < batch.size(); ++b) result = std::max(result, measure(batch.utterance(b)));
  return result;
}

}  // namespace

double Lattice::forward() const {
  if (!is_well_defined_) return not_a_number;
  kernels().transducer.compute_alpha(job_);
  return value_at_end();
}

double Lattice::forward_backward() const {
  const double total = forward();
  if (total > impossible) {
    kernels().transducer.compute_beta_and_posteriors(job_);
    return total;
  }
  for (Index step = 0; step < std::ssize(steps_); ++step) {
    std::fill_n(job_.arcs + step * job_.arc_pitch, utterance_.real_cells(),
                total == impossible ? 0 : not_a_number);
  }
  return total;
}

void Lattice::viterbi(FunctionRef<void(Index, Index, Index)> visit) const {
  if (!is_well_defined_) return;
  kernels().transducer.compute_viterbi(job_);
  if (!std::isfinite(value_at_end())) return;
  transducer::viterbi_backtrace(
      utterance_, steps_,
      [&](Index t, Index u, Index step) { return job_.values[index_of(t, u)] + arc(t, u, step); },
      visit);
}

LatticePass::LatticePass(const Batch& batch, std::span<const Step> steps, int threads,
                         const Context& context)
    : batch_(batch),
      steps_(steps.begin(), steps.end()),
      skew_(transducer::skew_of(steps)),
      workers_(static_cast<int>(std::clamp<Index>(batch.size(), 1, threads))),
      pitch_(largest(batch, [](const Utterance& each) { return each.real_cells(); }) + 1 +
             2 * lattice_margin),
      values_(saturating_product(1 + std::ssize(steps), pitch_), workers_, context),
      diagonals_(
          largest(batch, [](const Utterance& each) { return each.frames + each.labels; }) + 1,
          workers_, context) {
  for (const Step& step : steps)
    diagonal_steps_.push_back({step.frames + skew_ * step.labels, step.labels});
}

Lattice LatticePass::lay_out(const Utterance& utterance, int worker) const {
  const auto [frames, labels] = std::pair(utterance.frames, utterance.labels);
  Diagonal* const diagonals = diagonals_.slot(worker);
  const Index last_diagonal = frames + skew_ * labels;
  Index stored = 0;
  for (Index index = 0; index < last_diagonal; ++index) {
    const Index first = std::max<Index>(0, index - (frames - 1));
    const Index last = skew_ == 0 ? labels : std::min(index, labels);
    diagonals[index] = {stored - first, first, last};
    stored += last - first + 1;
  }
  diagonals[last_diagonal] = {stored - labels, labels, labels};
  double* const alpha = values_.slot(worker) + lattice_margin;
  return {utterance,
          steps_,
          skew_,
          {diagonals, last_diagonal, diagonal_steps_.data(), std::ssize(diagonal_steps_),
           alpha + pitch_, pitch_, alpha}};
}

void LatticePass::for_each(FunctionRef<void(Index, Lattice&)> visit) const {
  parallel_for(batch_.size(), workers_, Subnormals::flush, [&](Index b, int worker) {
    Lattice lattice = lay_out(batch_.utterance(b), worker);
    visit(b, lattice);
  });
}

}  // namespace wavetile::cpu
