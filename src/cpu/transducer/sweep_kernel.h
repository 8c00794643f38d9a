// The sweep stage. The nodes of a diagonal depend only on other diagonals, so they go side by side
// in vectors. Sums of thousands of log-probabilities need float64.
#pragma once

#include "cpu/simd/math.h"
#include "cpu/transducer/jobs.h"

namespace wavetile::cpu::WAVETILE_ISA {

static_assert(lattice_margin > double_lanes);

struct AnyHops {
  const Hop* hops;
  Index count;

  WAVETILE_INLINE Hop operator[](Index i) const { return hops[i]; }
};

/// RNN-T's, with or without one symbol a frame. Known here, they unroll and share their diagonal.
struct RnntHops {
  static constexpr Index count = 2;

  WAVETILE_INLINE Hop operator[](Index i) const { return {1, i}; }
};

template <class Sweep>
WAVETILE_INLINE void with_hops(const SweepJob& job, const Sweep& sweep) {
  bool are_rnnt = job.hop_count == RnntHops::count;
  for (Index i = 0; are_rnnt && i < job.hop_count; ++i) {
    are_rnnt = job.hops[i].diagonals == 1 && job.hops[i].positions == i;
  }
  are_rnnt ? sweep(RnntHops{}) : sweep(AnyHops{job.hops, job.hop_count});
}

/// One that lies outside the lattice has no nodes.
WAVETILE_INLINE Diagonal diagonal_at(const SweepJob& job, Index index) {
  return index >= 0 && index <= job.last_diagonal ? job.diagonals[index] : Diagonal{0, 1, 0};
}

WAVETILE_INLINE Doubles positions_from(Index u) {
  return lane_numbers<Doubles>() + static_cast<double>(u);
}

/// -inf where the position is not a node of the diagonal; such lanes hold a neighbour's data.
WAVETILE_INLINE Doubles within(const Diagonal& diagonal, Doubles positions, Doubles values) {
  const auto inside = (positions >= Doubles(static_cast<double>(diagonal.first))) &
                      (positions <= Doubles(static_cast<double>(diagonal.last)));
  return xsimd::select(inside, values, Doubles(-static_cast<double>(infinity)));
}

/// Folds `term(i)` over the hops.
template <class Hops, class Combine, class Term>
WAVETILE_INLINE Doubles over_hops(const Hops& hops, const Combine& combine, const Term& term) {
  Doubles total = term(0);
  for (Index i = 1; i < hops.count; ++i) total = combine(total, term(i));
  return total;
}

template <class Hops, class Combine>
WAVETILE_INLINE void sweep_forwards(const SweepJob job, const Hops& hops, const Combine& combine) {
  job.nodes[0] = 0;
  for (Index u = 1; u <= job.diagonals[0].last; ++u) job.nodes[u] = -static_cast<double>(infinity);
  for (Index index = 1; index <= job.last_diagonal; ++index) {
    const Diagonal previous = job.diagonals[index - 1];
    const Diagonal to = job.diagonals[index];
    // The last vector spills into the next diagonal, which is written afterwards.
    for (Index u = to.first; u <= to.last; u += double_lanes) {
      const Doubles positions = positions_from(u);
      const auto arriving = [&](Index i) {
        const Hop hop = hops[i];
        const Diagonal from =
            hop.diagonals == 1 ? previous : diagonal_at(job, index - hop.diagonals);
        const Index node = from.origin + u - hop.positions;
        return within(from, positions - static_cast<double>(hop.positions),
                      Doubles::load_unaligned(job.nodes + node) +
                          Doubles::load_unaligned(job.arcs + i * job.arc_pitch + node));
      };
      over_hops(hops, combine, arriving).store_unaligned(job.nodes + to.origin + u);
    }
  }
}

[[gnu::flatten]] inline void sum_paths(const SweepJob& job) {
  with_hops(job, [&](const auto& hops) {
    sweep_forwards(job, hops, [](Doubles a, Doubles b) { return log_add(a, b); });
  });
}

[[gnu::flatten]] inline void weigh_best_paths(const SweepJob& job) {
  with_hops(job, [&](const auto& hops) {
    sweep_forwards(job, hops, [](Doubles a, Doubles b) { return xsimd::max(a, b); });
  });
}

/// An arc's posterior follows from the paths that reach it and those that finish from it. Once a
/// node's arcs are done, the sum of the first gives its place to the sum of the second.
template <class Hops>
WAVETILE_INLINE void sweep_backwards(const SweepJob job, const Hops& hops) {
  const Diagonal end = job.diagonals[job.last_diagonal];
  const double total = job.nodes[end.origin + end.last];
  job.nodes[end.origin + end.last] = 0;
  for (Index index = job.last_diagonal - 1; index >= 0; --index) {
    const Diagonal from = job.diagonals[index];
    const Diagonal next = job.diagonals[index + 1];
    for (Index u = from.first; u <= from.last; u += double_lanes) {
      const Index node = from.origin + u;
      const Doubles positions = positions_from(u);
      const auto is_node = positions <= Doubles(static_cast<double>(from.last));
      const Doubles reaching = Doubles::load_unaligned(job.nodes + node);
      const auto leaving = [&](Index i) {
        const Hop hop = hops[i];
        const Diagonal to = hop.diagonals == 1 ? next : diagonal_at(job, index + hop.diagonals);
        double* const arcs = job.arcs + i * job.arc_pitch + node;
        const Doubles weights = Doubles::load_unaligned(arcs);
        const Doubles finishing =
            within(to, positions + static_cast<double>(hop.positions),
                   weights + Doubles::load_unaligned(job.nodes + to.origin + u + hop.positions));
        // The cap matters when logits near -1e30 leave even float64 no digits.
        const Doubles posteriors = exp(xsimd::min(reaching - total + finishing, Doubles(0.0)));
        xsimd::select(is_node, posteriors, weights).store_unaligned(arcs);
        return finishing;
      };
      const auto add = [](Doubles a, Doubles b) { return log_add(a, b); };
      xsimd::select(is_node, over_hops(hops, add, leaving), reaching)
          .store_unaligned(job.nodes + node);
    }
  }
}

[[gnu::flatten]] inline void find_posteriors(const SweepJob& job) {
  with_hops(job, [&](const auto& hops) { sweep_backwards(job, hops); });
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
