// What any sweep finds. alpha is the log of the summed weight of the paths that reach a node, and
// beta of those that finish from it. Neither needs the other, so each has its own block.
#pragma once

#include <limits>

#include "cuda/transducer/batch.cuh"
#include "cuda/transducer/log_add.cuh"

namespace wavetile::cuda {

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// Each includes those before it, and takes one more kind of value.
enum class Finds : std::uint8_t { costs, posteriors, best_paths };
enum class Value : std::uint8_t { alpha, beta, best };

template <Value Kind>
__device__ __forceinline__ double join(double a, double b) {
  return Kind == Value::best ? fmax(a, b) : log_add(a, b);
}

/// A value of each kind for every cell. Those that are not wanted are null.
struct Sums {
  Sums(const Batch& described, Finds finds, Workspace& workspace);

  template <Value Kind>
  __device__ double* values() const {
    return Kind == Value::beta ? beta : (Kind == Value::alpha ? alpha : best);
  }

  __device__ bool has_posteriors(const Cell& cell) const {
    return cell.is_node() && log_likelihoods[cell.b] > impossible;
  }

  /// Of an arc from such a cell, given the weight of the paths that finish through it.
  __device__ double share_of(const Cell& cell, double finishing) const {
    // The cap matters when logits near -1e30 leave even float64 no digits.
    return exp(fmin(alpha[cell.index] - log_likelihoods[cell.b] + finishing, 0.0));
  }

  /// The gradient of any other cell.
  __device__ float filler(const Cell& cell) const {
    const bool is_real = cell.is_node() || !is_valid(cell.utterance);
    return is_real && std::isnan(log_likelihoods[cell.b]) ? NAN : 0;
  }

  void write_costs(const transducer::Problem& problem, const TensorView& costs,
                   cudaStream_t stream) const;

  Batch batch;
  int kinds;
  double* alpha;
  double* beta;
  double* best;             ///< As alpha, but of the best path alone.
  double* log_likelihoods;  ///< For each utterance.
};

}  // namespace wavetile::cuda
