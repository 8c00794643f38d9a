// RNN-T stages 2 and 3. The nodes of an anti-diagonal depend only on the neighbouring one, so they
// go side by side in vectors. Sums of thousands of log-probabilities need float64.
#pragma once

#include "cpu/kernel_table.h"
#include "cpu/simd/math.h"

namespace wavetile::cpu::WAVETILE_ISA {

static_assert(lattice_margin > double_lanes);

WAVETILE_INLINE Doubles positions_from(Index u) {
  return lane_numbers<Doubles>() + static_cast<double>(u);
}

/// -inf where the position is not a node of the diagonal; such lanes hold a neighbour's data.
WAVETILE_INLINE Doubles within(const Diagonal& diagonal, Doubles positions, Doubles values) {
  const auto inside = (positions >= Doubles(static_cast<double>(diagonal.first))) &
                      (positions <= Doubles(static_cast<double>(diagonal.last)));
  return xsimd::select(inside, values, Doubles(-static_cast<double>(infinity)));
}

/// alpha is the log-probability of reaching a node.
inline double alpha_sweep(const LatticeJob& job) {
  const auto [diagonals, steps, blank_arc, label_arc, alpha, unused_beta] = job;
  alpha[0] = 0;
  for (Index step = 1; step < steps; ++step) {
    const Diagonal from = diagonals[step - 1];
    const Diagonal to = diagonals[step];
    // The last vector spills into the next diagonal, which is written afterwards.
    for (Index u = to.first; u <= to.last; u += double_lanes) {
      const Index node = from.origin + u;
      const Doubles positions = positions_from(u);
      const Doubles by_blank =
          Doubles::load_unaligned(alpha + node) + Doubles::load_unaligned(blank_arc + node);
      const Doubles by_label =
          Doubles::load_unaligned(alpha + node - 1) + Doubles::load_unaligned(label_arc + node - 1);
      log_add(within(from, positions, by_blank), within(from, positions - 1.0, by_label))
          .store_unaligned(alpha + to.origin + u);
    }
  }
  const Index end = diagonals[steps - 1].origin + diagonals[steps - 1].last;
  return alpha[end] + blank_arc[end];
}

/// beta is the log-probability of finishing from a node. An arc's posterior follows from the alpha
/// before it and the beta after it, so only one diagonal of beta is ever kept.
inline void beta_sweep(const LatticeJob& job, double log_likelihood) {
  const auto [diagonals, steps, blank_arc, label_arc, alpha, beta] = job;
  const Index labels = diagonals[steps - 1].last;
  Diagonal to{0, labels, labels};  // Beyond the final blank.
  beta[labels] = 0;
  for (Index step = steps - 1; step >= 0; --step) {
    const Diagonal from = diagonals[step];
    for (Index u = from.first; u <= from.last; u += double_lanes) {
      const Index node = from.origin + u;
      const Doubles positions = positions_from(u);
      const Doubles blank = Doubles::load_unaligned(blank_arc + node);
      const Doubles label = Doubles::load_unaligned(label_arc + node);
      const Doubles by_blank = within(to, positions, blank + Doubles::load_unaligned(beta + u));
      const Doubles by_label =
          within(to, positions + 1.0, label + Doubles::load_unaligned(beta + u + 1));
      log_add(by_blank, by_label).store_unaligned(beta + u);

      const Doubles reach = Doubles::load_unaligned(alpha + node) - log_likelihood;
      const auto is_node = positions <= Doubles(static_cast<double>(from.last));
      // The cap matters when logits near -1e30 leave even float64 no digits.
      const auto posterior = [&](Doubles rest) {
        return exp(xsimd::min(reach + rest, Doubles(0.0)));
      };
      xsimd::select(is_node, posterior(by_blank), blank).store_unaligned(blank_arc + node);
      xsimd::select(is_node, posterior(by_label), label).store_unaligned(label_arc + node);
    }
    to = from;
  }
}

}  // namespace wavetile::cpu::WAVETILE_ISA
