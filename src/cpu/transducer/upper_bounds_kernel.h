// The kernels that choose the joiner's cells. They need little precision, so they work in float32.
// But none may give less than the true value, so each result is raised by more than its error.
#pragma once

#include "cpu/simd/storage.h"
#include "cpu/transducer/forward_backward_kernel.h"

namespace wavetile::cpu::WAVETILE_ISA {

/// x + relative |x| + absolute. Unlike that formula, it keeps -inf.
WAVETILE_INLINE Floats raised(Floats x, float relative, Floats absolute) {
  return xsimd::max(xsimd::fma(x, Floats(1 + relative), absolute),
                    xsimd::fma(x, Floats(1 - relative), absolute));
}

/// Covers the roundings of a step of the recursion, and the errors of `rough_log_sum_exp`.
WAVETILE_INLINE Floats rounded_up(Floats x) { return raised(x, 0x1p-21F, Floats(0x1p-12F)); }

/// Never less than exp(-60), which keeps the result from underflowing. NaN gives that too.
WAVETILE_INLINE Floats floored_exp(Floats x) {
  return exp_in_range(xsimd::select(x > Floats(-60.0F), x, Floats(-60.0F)));
}

/// The log of the sum of exp(term(i)), to 1.4e-4.
template <class Term>
WAVETILE_INLINE Floats rough_log_sum_exp(const AnySteps& steps, const Term& term) {
  const Floats max_term = max_of(steps, term);
  Floats sum(0.0F);
  for (Index i = 0; i < steps.count; ++i) sum += floored_exp(term(i) - max_term);
  return max_term + xsimd::log(sum);
}

template <class Term>
WAVETILE_INLINE Floats rough_log_sum_exp(const RnntSteps& /*steps*/, const Term& term) {
  const Floats first = term(0);
  const Floats second = term(1);
  // A minimax fit of log(1 + exp(-gap)), as a cubic times (1 - gap / reach)^16. The recursion waits
  // for it once a diagonal, and its chain is under half as long as one through exp. NaN, from two
  // terms of -inf, counts as out of reach.
  constexpr float reach = 18;
  const Floats distance = xsimd::abs(first - second);
  const Floats gap = xsimd::select(distance < Floats(reach), distance, Floats(reach));
  Floats decay = xsimd::fma(gap, Floats(-1 / reach), Floats(1.0F));
  WAVETILE_UNROLL
  for (int squarings = 0; squarings < 4; ++squarings) decay *= decay;
  return xsimd::fma(decay, polynomial(gap, 0.69301546F, 0.11905182F, -0.037501857F, 0.006917138F),
                    xsimd::max(first, second));
}

/// Bounds the log-softmax over the rows from `first` on, as many as `rows` counts.
template <class Rows>
WAVETILE_INLINE void bound_softmax(const BoundJob job, Index first, const Rows& rows) {
  for_each_vector(0, job.count, [&](Index i, auto extent) {
    const auto logit = [&](Index row) {
      return load<Float32>(job.logits + (first + row) * job.logit_pitch + i, extent);
    };
    const float relative = job.error.relative;
    const Floats absolute = load<Float32>(job.hidden_norms + i, extent) * job.error.per_hidden_norm;
    const Floats least_log_sum = -rounded_up(-rough_log_sum_exp(
        rows, [&](Index row) { return -raised(-logit(row), relative, absolute); }));
    // The floor keeps the bounds at -inf where every class is masked.
    const Floats floored = at_least(least_log_sum, Floats(-__FLT_MAX__));
    for (Index row = 0; row < rows.count; ++row) {
      at_most(raised(logit(row), relative, absolute) - floored, Floats(0.0F))
          .store_unaligned(job.bounds + (first + row) * BoundJob::capacity + i);
    }
  });
}

[[gnu::flatten]] inline bool bound_log_probs(const BoundJob& job) {
  bool holds = true;
  for_each_vector(0, job.count, [&](Index i, auto extent) {
    holds &= xsimd::all(job.error.holds_for(load<Float32>(job.hidden_norms + i, extent)));
  });
  if (job.has_own_label) {
    bound_softmax(job, 0, RnntSteps{});
  } else {
    for (Index i = 0; i < transducer::token_logits * BoundJob::capacity; ++i) job.bounds[i] = 0;
  }
  if (job.durations > 0)
    bound_softmax(job, transducer::token_logits, AnySteps{nullptr, job.durations});
  return holds;
}

/// The backward recursion, which adds each cell's beta to its alpha. The last cell keeps its own.
template <class Steps, class Combine>
WAVETILE_INLINE void add_beta(const BasicLatticeJob<float> job, float* beta, const Steps& steps,
                              const Combine& combine) {
  const Diagonal end = job.diagonals[job.last_diagonal];
  const Index cells = end.origin + end.last;
  beta[cells] = 0;
  for (Index index = job.last_diagonal - 1; index >= 0; --index) {
    const Diagonal from = job.diagonals[index];
    const Diagonal next = job.diagonals[index + 1];
    // The last vector spills into the previous diagonal, which is written afterwards.
    for (Index u = from.last + 1 - lanes; u + lanes > from.first; u -= lanes) {
      const auto positions = positions_from<Floats>(u);
      combine([&](Index i) {
        const DiagonalStep step = steps[i];
        const Diagonal to = step.diagonals == 1 ? next : diagonal_at(job, index + step.diagonals);
        return mask_to_diagonal(
            to, positions + static_cast<float>(step.positions),
            Floats::load_unaligned(job.arcs + i * job.arc_pitch + from.origin + u) +
                Floats::load_unaligned(beta + to.origin + u + step.positions));
      }).store_unaligned(beta + from.origin + u);
    }
  }
  for_each_vector(0, cells, [&](Index i, auto extent) {
    const Floats sum = load<Float32>(job.values + i, extent) + load<Float32>(beta + i, extent);
    store<Float32>(job.values + i, rounded_up(sum), extent);
  });
}

[[gnu::flatten]] inline void weigh_paths_through_cells(const ThroughJob& job) {
  with_steps(job.lattice, [&](const auto& steps) {
    const auto run = [&](const auto& combine) {
      forward_recursion(job.lattice, steps, combine);
      add_beta(job.lattice, job.beta, steps, combine);
    };
    if (job.best_only) {
      run([&](const auto& term) { return rounded_up(max_of(steps, term)); });
    } else {
      run([&](const auto& term) { return rounded_up(rough_log_sum_exp(steps, term)); });
    }
  });
}

[[gnu::flatten]] inline double sum_exponentials(const float* values, Index count, float shift) {
  constexpr Index span = 256 * lanes;  // Float32 adds that many terms a lane to 2^-16.
  double total = 0;
  for (Index first = 0; first < count; first += span) {
    Floats sum(0.0F);
    for_each_vector(first, min_index(count, first + span), [&](Index i, auto extent) {
      sum += floored_exp(keep_lanes(load<Float32>(values + i, extent), extent, -infinity) - shift);
    });
    total += static_cast<double>(xsimd::reduce_add(sum));
  }
  return total * (1 + 0x1p-14);
}

}  // namespace wavetile::cpu::WAVETILE_ISA
