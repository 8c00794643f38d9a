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

template <class Hops, class Term>
WAVETILE_INLINE Doubles largest(const Hops& hops, const Term& term) {
  Doubles peak = term(0);
  for (Index i = 1; i < hops.count; ++i) peak = xsimd::max(peak, term(i));
  return peak;
}

/// The log of the sum of exp(term(i)). `visit(i, ratio)` gets each over exp(peak), which must be
/// the largest. Unlike a chain of `log_add`, this takes one logarithm, and the rest overlaps.
template <class Term, class Visit>
WAVETILE_INLINE Doubles log_sum(const AnyHops& hops, Doubles peak, const Term& term,
                                const Visit& visit) {
  // The floor keeps -inf - -inf from becoming NaN.
  const Doubles shift = at_least(peak, Doubles(-__DBL_MAX__));
  Doubles sum(0.0);
  for (Index i = 0; i < hops.count; ++i) {
    const Doubles ratio = exp(term(i) - shift);
    visit(i, ratio);
    sum += ratio;
  }
  return peak + xsimd::log(at_least(sum, Doubles(1.0)));
}

template <class Term>
WAVETILE_INLINE Doubles log_sum(const AnyHops& hops, const Term& term) {
  return log_sum(hops, largest(hops, term), term, [](Index, Doubles) {});
}

template <class Term>
WAVETILE_INLINE Doubles log_sum(const RnntHops& /*hops*/, const Term& term) {
  return log_add(term(0), term(1));
}

/// `join(term)` is a node's value, from those of the paths that arrive by each hop.
template <class Hops, class Join>
WAVETILE_INLINE void sweep_forwards(const SweepJob job, const Hops& hops, const Join& join) {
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
      join(arriving).store_unaligned(job.nodes + to.origin + u);
    }
  }
}

[[gnu::flatten]] inline void sum_paths(const SweepJob& job) {
  with_hops(job, [&](const auto& hops) {
    sweep_forwards(job, hops, [&](const auto& term) { return log_sum(hops, term); });
  });
}

[[gnu::flatten]] inline void weigh_best_paths(const SweepJob& job) {
  with_hops(job, [&](const auto& hops) {
    sweep_forwards(job, hops, [&](const auto& term) { return largest(hops, term); });
  });
}

/// The share of all paths that those of two such weights have. The cap matters when logits near
/// -1e30 leave even float64 no digits.
WAVETILE_INLINE Doubles share_of(Doubles reaching, Doubles finishing) {
  return exp(xsimd::min(reaching + finishing, Doubles(0.0)));
}

/// Stores each arc's posterior, and returns the sum of the paths that finish from the node.
template <class Finishing, class Store>
WAVETILE_INLINE Doubles finish_node(const AnyHops& hops, Doubles reaching,
                                    const Finishing& finishing, const Store& store) {
  const Doubles peak = largest(hops, finishing);
  const Doubles of_peak = share_of(reaching, peak);
  return log_sum(hops, peak, finishing, [&](Index i, Doubles ratio) { store(i, ratio * of_peak); });
}

template <class Finishing, class Store>
WAVETILE_INLINE Doubles finish_node(const RnntHops& /*hops*/, Doubles reaching,
                                    const Finishing& finishing, const Store& store) {
  const Doubles by_blank = finishing(0);
  const Doubles by_label = finishing(1);
  store(0, share_of(reaching, by_blank));
  store(1, share_of(reaching, by_label));
  return log_add(by_blank, by_label);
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
      const auto arcs = [&](Index i) { return job.arcs + i * job.arc_pitch + node; };
      const auto finishing = [&](Index i) WAVETILE_INLINE_LAMBDA {
        const Hop hop = hops[i];
        const Diagonal to = hop.diagonals == 1 ? next : diagonal_at(job, index + hop.diagonals);
        return within(to, positions + static_cast<double>(hop.positions),
                      Doubles::load_unaligned(arcs(i)) +
                          Doubles::load_unaligned(job.nodes + to.origin + u + hop.positions));
      };
      const auto store = [&](Index i, Doubles posteriors) {
        xsimd::select(is_node, posteriors, Doubles::load_unaligned(arcs(i)))
            .store_unaligned(arcs(i));
      };
      xsimd::select(is_node, finish_node(hops, reaching - total, finishing, store), reaching)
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
