#include "cpu/transducer/forward_backward.h"

#include <algorithm>

#include "core/parallel.h"
#include "cpu/dispatch.h"

namespace wavetile::cpu {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

}  // namespace

double Lattice::forward() const {
  if (!is_well_defined_) return not_a_number;
  kernels().transducer.compute_alpha(job_);
  return job_.values[diagonals_.end()];
}

double Lattice::forward_backward() const {
  const double total = forward();
  if (total > impossible) {
    kernels().transducer.compute_beta_and_posteriors(job_);
  } else {
    fill_arcs(total == impossible ? 0 : not_a_number);
  }
  return total;
}

double Lattice::viterbi() const {
  if (!is_well_defined_) return not_a_number;
  kernels().transducer.compute_viterbi(job_);
  return job_.values[diagonals_.end()];
}

void Lattice::follow_best_path(FunctionRef<void(Index, Index, Index)> visit) const {
  const auto through = [&](Index t, Index u, Index step) {
    if (!diagonals_.have(t, u)) return impossible;
    const Index cell = diagonals_.index_of(t, u);
    return job_.values[cell] + job_.arcs[step * job_.arc_pitch + cell];
  };
  transducer::viterbi_backtrace(utterance_, steps_, through, visit);
}

void Lattice::fill_arcs(double value) const {
  for (Index step = 0; step < job_.step_count; ++step) {
    std::fill_n(job_.arcs + step * job_.arc_pitch, diagonals_.end(), value);
  }
}

LatticePass::LatticePass(const Batch& batch, std::span<const Step> steps, int threads,
                         const Context& context)
    : batch_(batch),
      steps_(steps.begin(), steps.end()),
      layout_(steps),
      workers_(static_cast<int>(std::clamp<Index>(batch.size(), 1, threads))),
      margin_(lattice_margin + largest(batch, [](const Utterance& each) { return each.labels; })),
      pitch_(largest(batch, [](const Utterance& each) { return each.real_cells(); }) + 1 +
             lattice_margin),
      values_(saturating_product(1 + std::ssize(steps), pitch_) + 2 * margin_, workers_, context),
      diagonals_(largest(batch, DiagonalLayout::room_for), workers_, context) {}

Lattice LatticePass::in_scratch(Index b, const Diagonals& diagonals, int worker) const {
  double* const alpha = values_.slot(worker) + margin_;
  // A lattice that is cut short stays in few pages.
  const Index pitch = diagonals.end() + 1 + lattice_margin;
  return {batch_.utterance(b), steps_, diagonals,
          layout_.job(diagonals, alpha + pitch, pitch, alpha)};
}

Lattice LatticePass::around(std::span<const Place> places, Index b, int worker) const {
  const Lattice lattice =
      in_scratch(b, layout_.around(places, batch_.utterance(b), diagonals_.slot(worker)), worker);
  lattice.fill_arcs(impossible);
  return lattice;
}

void LatticePass::for_each(FunctionRef<void(Index, Lattice&)> visit) const {
  parallel_for(batch_.size(), workers_, Subnormals::flush, [&](Index b, int worker) {
    Lattice lattice =
        in_scratch(b, layout_.of_every_cell(batch_.utterance(b), diagonals_.slot(worker)), worker);
    visit(b, lattice);
  });
}

}  // namespace wavetile::cpu
