// The lattice pass's kernels: forward-backward and Viterbi. The cells of a diagonal depend only on
// other diagonals, so they are computed side by side in vectors. Sums of thousands of
// log-probabilities need float64.
#pragma once

#include "cpu/simd/math.h"
#include "cpu/transducer/jobs.h"

namespace wavetile::cpu::WAVETILE_ISA {

static_assert(lattice_margin > lanes);

struct AnySteps {
  const DiagonalStep* steps;
  Index count;

  WAVETILE_INLINE DiagonalStep operator[](Index i) const { return steps[i]; }
};

/// RNN-T's steps, with or without one symbol a frame. Since they are compile-time constants, the
/// loops over them unroll, and both use the same diagonal.
struct RnntSteps {
  static constexpr Index count = 2;

  WAVETILE_INLINE DiagonalStep operator[](Index i) const { return {1, i}; }
};

template <class Job, class Body>
WAVETILE_INLINE void with_steps(const Job& job, const Body& body) {
  bool are_rnnt = job.step_count == RnntSteps::count;
  for (Index i = 0; are_rnnt && i < job.step_count; ++i) {
    are_rnnt = job.steps[i].diagonals == 1 && job.steps[i].positions == i;
  }
  are_rnnt ? body(RnntSteps{}) : body(AnySteps{job.steps, job.step_count});
}

/// A diagonal outside the lattice is empty.
template <class Job>
WAVETILE_INLINE Diagonal diagonal_at(const Job& job, Index index) {
  return index >= 0 && index <= job.last_diagonal ? job.diagonals[index] : Diagonal{0, 1, 0};
}

template <class Vector>
WAVETILE_INLINE Vector positions_from(Index u) {
  return lane_numbers<Vector>() + static_cast<typename Vector::value_type>(u);
}

/// Sets the lanes whose position is not on the diagonal to -inf. They hold a neighbouring
/// diagonal's data.
template <class Vector>
WAVETILE_INLINE Vector mask_to_diagonal(const Diagonal& diagonal, Vector positions, Vector values) {
  using Real = typename Vector::value_type;
  const auto inside = (positions >= Vector(static_cast<Real>(diagonal.first))) &
                      (positions <= Vector(static_cast<Real>(diagonal.last)));
  return xsimd::select(inside, values, Vector(-static_cast<Real>(infinity)));
}

template <class Steps, class Term>
WAVETILE_INLINE auto max_of(const Steps& steps, const Term& term) {
  auto max_term = term(0);
  for (Index i = 1; i < steps.count; ++i) max_term = xsimd::max(max_term, term(i));
  return max_term;
}

/// The log of the sum of exp(term(i)), where `max_term` is the largest term. `visit(i, ratio)` gets
/// each exp(term(i) - max_term). Unlike a chain of `log_add`, this takes one logarithm, and the
/// exponentials overlap.
template <class Term, class Visit>
WAVETILE_INLINE Doubles log_sum_exp(const AnySteps& steps, Doubles max_term, const Term& term,
                                    const Visit& visit) {
  // The floor keeps -inf - -inf from becoming NaN.
  const Doubles shift = at_least(max_term, Doubles(-__DBL_MAX__));
  Doubles sum(0.0);
  for (Index i = 0; i < steps.count; ++i) {
    const Doubles ratio = exp(term(i) - shift);
    visit(i, ratio);
    sum += ratio;
  }
  return max_term + xsimd::log(at_least(sum, Doubles(1.0)));
}

template <class Term>
WAVETILE_INLINE Doubles log_sum_exp(const AnySteps& steps, const Term& term) {
  return log_sum_exp(steps, max_of(steps, term), term, [](Index, Doubles) {});
}

template <class Term>
WAVETILE_INLINE Doubles log_sum_exp(const RnntSteps& /*steps*/, const Term& term) {
  return log_add(term(0), term(1));
}

/// The forward recursion. `combine(term)` returns a cell's value from those that arrive by each
/// step: their log-sum for alpha, or their maximum for Viterbi.
template <class Real, class Steps, class Combine>
WAVETILE_INLINE void forward_recursion(const BasicLatticeJob<Real> job, const Steps& steps,
                                       const Combine& combine) {
  using Vector = xsimd::batch<Real, Arch>;
  job.values[0] = 0;
  for (Index u = 1; u <= job.diagonals[0].last; ++u) job.values[u] = -static_cast<Real>(infinity);
  for (Index index = 1; index <= job.last_diagonal; ++index) {
    const Diagonal previous = job.diagonals[index - 1];
    const Diagonal to = job.diagonals[index];
    // The last vector spills into the next diagonal, which is written afterwards.
    for (Index u = to.first; u <= to.last; u += Index{Vector::size}) {
      const auto positions = positions_from<Vector>(u);
      const auto arriving = [&](Index i) {
        const DiagonalStep step = steps[i];
        const Diagonal from =
            step.diagonals == 1 ? previous : diagonal_at(job, index - step.diagonals);
        const Index cell = from.origin + u - step.positions;
        return mask_to_diagonal(from, positions - static_cast<Real>(step.positions),
                                Vector::load_unaligned(job.values + cell) +
                                    Vector::load_unaligned(job.arcs + i * job.arc_pitch + cell));
      };
      combine(arriving).store_unaligned(job.values + to.origin + u);
    }
  }
}

[[gnu::flatten]] inline void compute_alpha(const LatticeJob& job) {
  with_steps(job, [&](const auto& steps) {
    forward_recursion(job, steps, [&](const auto& term) { return log_sum_exp(steps, term); });
  });
}

[[gnu::flatten]] inline void compute_viterbi(const LatticeJob& job) {
  with_steps(job, [&](const auto& steps) {
    forward_recursion(job, steps, [&](const auto& term) { return max_of(steps, term); });
  });
}

/// exp(alpha + beta), where alpha has had the log-likelihood subtracted. The cap at 1 matters when
/// logits near -1e30 leave even float64 no digits.
WAVETILE_INLINE Doubles posterior_of(Doubles alpha, Doubles beta) {
  return exp(xsimd::min(alpha + beta, Doubles(0.0)));
}

/// Stores the posterior of each arc that leaves a cell, and returns the cell's beta.
/// `beta_through(i)` is step i's log-weight plus the beta of the cell that it leads to.
template <class BetaThrough, class Store>
WAVETILE_INLINE Doubles backward_cell(const AnySteps& steps, Doubles alpha,
                                      const BetaThrough& beta_through, const Store& store) {
  const Doubles max_term = max_of(steps, beta_through);
  const Doubles of_max = posterior_of(alpha, max_term);
  return log_sum_exp(steps, max_term, beta_through,
                     [&](Index i, Doubles ratio) { store(i, ratio * of_max); });
}

template <class BetaThrough, class Store>
WAVETILE_INLINE Doubles backward_cell(const RnntSteps& /*steps*/, Doubles alpha,
                                      const BetaThrough& beta_through, const Store& store) {
  const Doubles by_blank = beta_through(0);
  const Doubles by_label = beta_through(1);
  store(0, posterior_of(alpha, by_blank));
  store(1, posterior_of(alpha, by_label));
  return log_add(by_blank, by_label);
}

/// The backward recursion. An arc's posterior follows from alpha before it and beta after it. Once
/// a cell's arcs are done, its beta overwrites its alpha.
template <class Steps>
WAVETILE_INLINE void backward_recursion(const LatticeJob job, const Steps& steps) {
  const Diagonal end = job.diagonals[job.last_diagonal];
  const double log_likelihood = job.values[end.origin + end.last];
  job.values[end.origin + end.last] = 0;
  for (Index index = job.last_diagonal - 1; index >= 0; --index) {
    const Diagonal from = job.diagonals[index];
    const Diagonal next = job.diagonals[index + 1];
    for (Index u = from.first; u <= from.last; u += double_lanes) {
      const Index cell = from.origin + u;
      const auto positions = positions_from<Doubles>(u);
      const auto is_on_diagonal = positions <= Doubles(static_cast<double>(from.last));
      const Doubles alpha = Doubles::load_unaligned(job.values + cell);
      const auto arcs = [&](Index i) { return job.arcs + i * job.arc_pitch + cell; };
      const auto beta_through = [&](Index i) WAVETILE_INLINE_LAMBDA {
        const DiagonalStep step = steps[i];
        const Diagonal to = step.diagonals == 1 ? next : diagonal_at(job, index + step.diagonals);
        return mask_to_diagonal(
            to, positions + static_cast<double>(step.positions),
            Doubles::load_unaligned(arcs(i)) +
                Doubles::load_unaligned(job.values + to.origin + u + step.positions));
      };
      const auto store = [&](Index i, Doubles posteriors) {
        xsimd::select(is_on_diagonal, posteriors, Doubles::load_unaligned(arcs(i)))
            .store_unaligned(arcs(i));
      };
      xsimd::select(is_on_diagonal,
                    backward_cell(steps, alpha - log_likelihood, beta_through, store), alpha)
          .store_unaligned(job.values + cell);
    }
  }
}

[[gnu::flatten]] inline void compute_beta_and_posteriors(const LatticeJob& job) {
  with_steps(job, [&](const auto& steps) { backward_recursion(job, steps); });
}

[[gnu::flatten]] inline void exponentiate(double* values, Index count) {
  const auto replace = [](double* first, Index width) {
    const auto bytes = static_cast<std::size_t>(width) * sizeof(double);
    Doubles part(0.0);
    std::memcpy(&part.data, first, bytes);
    part = exp(part);
    std::memcpy(first, &part.data, bytes);
  };
  Index i = 0;
  for (; i + double_lanes <= count; i += double_lanes) replace(values + i, double_lanes);
  if (i < count) replace(values + i, count - i);
}

}  // namespace wavetile::cpu::WAVETILE_ISA
