// What the lattice pass computes for any steps. alpha is the log of the summed weight of the paths
// that reach a cell, and beta of those that finish from it. Neither needs the other, so each has
// its own block.
#pragma once

#include <limits>

#include "cuda/transducer/batch.cuh"
#include "cuda/transducer/log_add.cuh"

namespace wavetile::cuda {

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// What a call needs. Each includes those before it, and takes one more recursion.
enum class Needs : std::uint8_t { costs, posteriors, viterbi, viterbi_beta };
enum class Recursion : std::uint8_t { alpha, beta, viterbi, viterbi_beta };

constexpr bool runs_backwards(Recursion kind) {
  return kind == Recursion::beta || kind == Recursion::viterbi_beta;
}

template <Recursion Kind>
__device__ __forceinline__ double combine(double a, double b) {
  return Kind >= Recursion::viterbi ? fmax(a, b) : log_add(a, b);
}

/// A value of each kind for every cell. Those that are not wanted are null.
struct AlphaBeta {
  AlphaBeta(const Batch& described, Needs needs, Workspace& workspace);

  template <Recursion Kind>
  __device__ double* values() const {
    if constexpr (runs_backwards(Kind)) return Kind == Recursion::beta ? beta : viterbi_beta;
    return Kind == Recursion::alpha ? alpha : viterbi;
  }

  __device__ bool has_posteriors(const Cell& cell) const {
    return cell.is_real() && log_likelihoods[cell.b] > impossible;
  }

  /// The posterior of an arc from such a cell, given its log-weight plus the beta of the cell that
  /// it leads to.
  __device__ double posterior_of(const Cell& cell, double beta_through) const {
    // The cap matters when logits near -1e30 leave even float64 no digits.
    return exp(fmin(alpha[cell.index] - log_likelihoods[cell.b] + beta_through, 0.0));
  }

  /// The gradient of a cell that has no posteriors: 0, or NaN in an utterance whose cost is NaN.
  __device__ float default_gradient(const Cell& cell) const {
    const bool may_be_nan = cell.is_real() || !is_valid(cell.utterance);
    return may_be_nan && std::isnan(log_likelihoods[cell.b]) ? NAN : 0;
  }

  void write_costs(const transducer::Problem& problem, const TensorView& costs,
                   cudaStream_t stream) const;

  Batch batch;
  int recursions;
  double* alpha;
  double* beta;
  double* viterbi;          ///< Viterbi's score: as alpha, but of the best path alone.
  double* viterbi_beta;     ///< Likewise for beta.
  double* log_likelihoods;  ///< For each utterance.
};

}  // namespace wavetile::cuda
