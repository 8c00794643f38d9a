// Normalisation along the rows of a matrix. Scratch may come after a call's tensors.
#pragma once

#include "ascendc/kernel/maths.h"
#include "kernel_tiling/kernel_tiling.h"

namespace AscendC {
inline namespace simulated {

/// Returns the matrix that a tiling describes: B times S rows, each of H elements and padding.
template <class Tiling>
sim::Matrix simulated_rows(const sim::Local& src, const Tiling& tiling) {
  return {src, int64_t{tiling.bLength} * tiling.sLength, tiling.originalHLength, tiling.hLength};
}

struct RowMoments {
  explicit RowMoments(const sim::Array& x)
      : mean(x.means()), centred(x - mean), variance((centred * centred).means()) {}

  sim::Array mean;
  sim::Array centred;
  sim::Array variance;
};

struct LayerNormConfig {
  bool isNoBeta = false;
  bool isNoGamma = false;
  bool isOnlyOutput = false;
  bool isOutputRstd = true;
};
inline constexpr LayerNormConfig LNCFG_NORM;

/// Returns `x * gamma + beta`, without whichever of the two `config` leaves out.
template <class Config>
sim::Array simulate_affine(sim::Routine& call, const sim::Array& x, const sim::Local& gamma,
                           const sim::Local& beta, const Config& config) {
  const sim::Array scaled = x * (config.isNoGamma ? 1 : call.read_row(gamma, x.columns()));
  return scaled + (config.isNoBeta ? 0 : call.read_row(beta, x.columns()));
}

/// LayerNorm of `x`. It writes each row's mean and variance too.
inline void simulate_layer_norm(sim::Routine& call, const sim::Array& x, double epsilon,
                                const std::array<sim::Local, 2>& gamma_and_beta,
                                const std::array<sim::Local, 3>& results) {
  const RowMoments rows(x);
  const sim::Array normalised = rows.centred * (rows.variance + epsilon).inverse_sqrt();
  call.write_like_main(results[0], simulate_affine(call, normalised, gamma_and_beta[0],
                                                   gamma_and_beta[1], LNCFG_NORM));
  call.write(results[1], rows.mean);
  call.write(results[2], rows.variance);
}

/// The rest are epsilon and the tiling.
template <class T, bool ReusesSource = false, class... Rest>
requires(std::is_same_v<Rest, LayerNormTiling> ||
         ...) void LayerNorm(const NonDeduced<TensorWithLine<T>>& dst, const LocalTensor<T>& mean,
                             const LocalTensor<T>& variance, const LocalTensor<T>& src,
                             const LocalTensor<T>& gamma, const LocalTensor<T>& beta,
                             const Rest&... rest) {
  const auto& [epsilon, tiling] = after_scratch(rest...);
  sim::Routine call(simulated_rows(src.simulated(), tiling), {7, 0, 2}, {"LayerNorm", dst.site});
  simulate_layer_norm(call, call.read_main_floats(), epsilon, {gamma.simulated(), beta.simulated()},
                      {dst.tensor, mean.simulated(), variance.simulated()});
}

/// LayerNorm of alpha times `src`, plus `sublayer`. The rest are alpha, epsilon and the tiling.
template <class T, bool ReusesSource = false, bool IsBasicBlock = false, class... Rest>
void DeepNorm(const NonDeduced<TensorWithLine<T>>& dst, const LocalTensor<T>& mean,
              const LocalTensor<T>& variance, const LocalTensor<T>& src,
              const LocalTensor<T>& sublayer, const LocalTensor<T>& beta,
              const LocalTensor<T>& gamma, const Rest&... rest) {
  const auto& [alpha, epsilon, tiling] = after_scratch(rest...);
  sim::Routine call(simulated_rows(src.simulated(), tiling), {9, 0, 2}, {"DeepNorm", dst.site});
  const sim::Array x = call.read_main_floats() * static_cast<double>(alpha) +
                       call.read_like_main(sublayer.simulated());
  simulate_layer_norm(call, x, epsilon, {gamma.simulated(), beta.simulated()},
                      {dst.tensor, mean.simulated(), variance.simulated()});
}

/// The rest are epsilon and the tiling.
template <class T, bool IsBasicBlock = false, class... Rest>
void RmsNorm(const NonDeduced<TensorWithLine<T>>& dst, const LocalTensor<T>& src,
             const LocalTensor<T>& gamma, const Rest&... rest) {
  const auto& [epsilon, tiling] = after_scratch(rest...);
  sim::Routine call(simulated_rows(src.simulated(), tiling), {3, 0, 1}, {"RmsNorm", dst.site});
  const sim::Array x = call.read_main_floats();
  const sim::Array scale = ((x * x).means() + static_cast<double>(epsilon)).inverse_sqrt();
  call.write_like_main(dst.tensor, x * scale * call.read_row(gamma.simulated(), x.columns()));
}

struct NormalizeConfig {
  ReducePattern reducePattern = ReducePattern::AR;
  int32_t aLength = -1;
  bool isNoBeta = false;
  bool isNoGamma = false;
  bool isOnlyOutput = false;
};
inline constexpr NormalizeConfig NLCFG_NORM;

struct LayerNormPara {
  uint32_t aLength;
  uint32_t rLength;
  uint32_t rLengthWithPadding;

  sim::Matrix of(const sim::Local& src) const {
    return {src, aLength, rLength, rLengthWithPadding};
  }
};
using NormalizePara = LayerNormPara;

/// The form that gives one over the standard deviation. The rest are epsilon, the sizes and the
/// tiling.
template <class U, class T, bool ReusesSource = false, const LayerNormConfig& Config = LNCFG_NORM,
          class... Rest>
requires(std::is_same_v<Rest, LayerNormSeparateTiling> ||
         ...) void LayerNorm(const NonDeduced<TensorWithLine<T>>& dst,
                             const LocalTensor<float>& mean, const LocalTensor<float>& rstd,
                             const LocalTensor<T>& src, const LocalTensor<U>& gamma,
                             const LocalTensor<U>& beta, const Rest&... rest) {
  [[maybe_unused]] const auto& [epsilon, sizes, tiling] = after_scratch(rest...);
  sim::Routine call(sizes.of(src.simulated()), {7, 0, 2}, {"LayerNorm", dst.site});
  const RowMoments rows(call.read_main_floats());
  const sim::Array scale = (rows.variance + static_cast<double>(epsilon)).inverse_sqrt();
  call.write_like_main(dst.tensor, simulate_affine(call, rows.centred * scale, gamma.simulated(),
                                                   beta.simulated(), Config));
  if (Config.isOnlyOutput) return;
  call.write(mean.simulated(), rows.mean);
  call.write(rstd.simulated(), Config.isOutputRstd ? scale : rows.variance);
}

/// LayerNorm with the mean and the variance given. The rest are epsilon and the sizes.
template <class U, class T, bool ReusesSource = false, const NormalizeConfig& Config = NLCFG_NORM,
          class... Rest>
void Normalize(const NonDeduced<TensorWithLine<T>>& dst, const LocalTensor<float>& rstd,
               const LocalTensor<float>& mean, const LocalTensor<float>& variance,
               const LocalTensor<T>& src, const LocalTensor<U>& gamma, const LocalTensor<U>& beta,
               const Rest&... rest) {
  const auto& [epsilon, sizes] = after_scratch(rest...);
  sim::Routine call(sizes.of(src.simulated()), {4}, {"Normalize", dst.site});
  const sim::Array scale =
      (call.read_column(variance.simulated()) + static_cast<double>(epsilon)).inverse_sqrt();
  const sim::Array x = (call.read_main_floats() - call.read_column(mean.simulated())) * scale;
  call.write_like_main(dst.tensor,
                       simulate_affine(call, x, gamma.simulated(), beta.simulated(), Config));
  call.write(rstd.simulated(), scale);
}

/// `normalised` gets what LayerNormGradBeta takes. The rest are epsilon and the tiling.
template <class T, bool ReusesSource = false, class... Rest>
void LayerNormGrad(const NonDeduced<TensorWithLine<T>>& dx, const LocalTensor<T>& normalised,
                   const LocalTensor<T>& dy, const LocalTensor<T>& src,
                   const LocalTensor<T>& variance, const LocalTensor<T>& mean,
                   const LocalTensor<T>& gamma, const Rest&... rest) {
  const auto& [epsilon, tiling] = after_scratch(rest...);
  sim::Routine call(simulated_rows(src.simulated(), tiling), {14, 3, 3},
                    {"LayerNormGrad", dx.site});
  const sim::Array scale =
      (call.read_column(variance.simulated()) + static_cast<double>(epsilon)).inverse_sqrt();
  const sim::Array unit = (call.read_main_floats() - call.read_column(mean.simulated())) * scale;
  const sim::Array upstream =
      call.read_like_main(dy.simulated()) * call.read_row(gamma.simulated(), unit.columns());
  const sim::Array along = (upstream * unit).means();
  call.write_like_main(dx.tensor,
                       (upstream - upstream.means() - (unit - unit.means()) * along) * scale);
  call.write_like_main(normalised.simulated(), unit);
}

template <class T, bool ReusesSource = false, class... Rest>
void LayerNormGradBeta(const NonDeduced<TensorWithLine<T>>& dgamma, const LocalTensor<T>& dbeta,
                       const LocalTensor<T>& normalised, const LocalTensor<T>& dy,
                       const Rest&... rest) {
  const auto& [tiling] = after_scratch(rest...);
  sim::Routine call(simulated_rows(dy.simulated(), tiling), {3},
                    {"LayerNormGradBeta", dgamma.site});
  const sim::Array upstream = call.read_main_floats();
  const sim::Array products = upstream * call.read_like_main(normalised.simulated());
  call.write(dgamma.tensor, products.transposed().sums());
  call.write(dbeta.simulated(), upstream.transposed().sums());
}

/// With `isInplace`, the lanes that take no part keep their inputs' values.
struct WelfordUpdateConfig {
  bool isInplace = false;
};
inline constexpr WelfordUpdateConfig WFUPDATE_DEFAULT_CFG;

struct WelfordUpdateParam {
  uint32_t rnLength;
  uint32_t abLength;
  uint32_t abComputeLength;
  float nRec;  ///< One over the number of values that each lane has then seen.
};

/// Takes one more value into each lane's mean, and into its sum of squared deviations.
template <class T, class U, bool ReusesSource = false,
          const WelfordUpdateConfig& Config = WFUPDATE_DEFAULT_CFG, class... Rest>
void WelfordUpdate(const NonDeduced<TensorWithLine<U>>& newMean, const LocalTensor<U>& newSquares,
                   const LocalTensor<U>& mean, const LocalTensor<U>& squares,
                   const LocalTensor<T>& src, const Rest&... rest) {
  const WelfordUpdateParam& sizes = std::get<0>(after_scratch(rest...));
  const int64_t lanes = Config.isInplace ? sizes.abLength : sizes.abComputeLength;
  sim::Routine call({src.simulated(), 1, sizes.abComputeLength, sizes.abLength}, {6},
                    {"WelfordUpdate", newMean.site});
  const sim::Array x = call.read_main_floats();
  const sim::Array old_mean = call.read_row(mean.simulated(), lanes);
  const sim::Array old_squares = call.read_row(squares.simulated(), lanes);
  // The library's own steps round, and a large mean makes that show.
  const auto in_float = [](const sim::Array& exact) { return exact.rounded(sim::Type::float32); };
  const sim::Array active_mean(1, x.columns(), old_mean);
  const sim::Array step = in_float(x - active_mean);
  const sim::Array moved = in_float(active_mean + in_float(step * sizes.nRec));
  const sim::Array grown =
      sim::Array(1, x.columns(), old_squares) + in_float(step * in_float(x - moved));
  const auto with_idle_lanes = [&](const sim::Array& active, const sim::Array& old) {
    return sim::Array(1, lanes, [&](int64_t row, int64_t lane) {
      return (lane < x.columns() ? active : old)(row, lane);
    });
  };
  call.write(newMean.tensor, with_idle_lanes(moved, old_mean));
  call.write(newSquares.simulated(), with_idle_lanes(grown, old_squares));
}

/// The first `headCountLength` lanes have each seen `headCount` values, and the rest `tailCount`.
struct WelfordFinalizePara {
  uint32_t rnLength;
  uint32_t abLength;
  uint32_t headCount;
  uint32_t headCountLength;
  uint32_t tailCount;
  uint32_t tailCountLength;
  float abRec;
  float rRec;  ///< One over the number of all the values.
};

/// Merges the lanes. The rest are optionally each lane's count and scratch, and then the sizes.
template <bool ReusesSource = false, class First, class... Rest>
void WelfordFinalize(const TensorWithLine<float>& mean, const LocalTensor<float>& variance,
                     const LocalTensor<float>& means, const LocalTensor<float>& squares,
                     const First& first, const Rest&... rest) {
  const WelfordFinalizePara& sizes = simulated_last(first, rest...);
  sim::Routine call({means.simulated(), 1, sizes.abLength, sizes.abLength}, {6, 0, 2},
                    {"WelfordFinalize", mean.site});
  sim::Array counts(1, sizes.abLength, [&](int64_t /*row*/, int64_t lane) {
    return sim::Array::Element{1.0 *
                               (lane < sizes.headCountLength ? sizes.headCount : sizes.tailCount)};
  });
  if constexpr (std::is_same_v<First, LocalTensor<int32_t>>)
    counts = call.read_row(first.simulated(), sizes.abLength);
  const sim::Array lanes = call.read_main_floats();
  const sim::Array whole = (lanes * counts).sums() / counts.sums();
  const sim::Array deviations =
      call.read_like_main(squares.simulated()) + (lanes - whole) * (lanes - whole) * counts;
  call.write(mean.tensor, whole);
  call.write(variance.simulated(), deviations.sums() * sizes.rRec);
}

WAVETILE_SIM_BRACED(Normalize, NormalizePara,
                    (class U, class T, bool ReusesSource = false,
                     const NormalizeConfig& Config = NLCFG_NORM),
                    (U, T, ReusesSource, Config),
                    (SimulatedResult<T> dst, SimulatedOperand<float> rstd,
                     SimulatedOperand<float> mean, SimulatedOperand<float> variance,
                     SimulatedOperand<T> src, SimulatedOperand<U> gamma, SimulatedOperand<U> beta),
                    (dst, rstd, mean, variance, src, gamma, beta), (float epsilon, ), (epsilon, ))
WAVETILE_SIM_BRACED(WelfordUpdate, WelfordUpdateParam,
                    (class T, class U, bool ReusesSource = false,
                     const WelfordUpdateConfig& Config = WFUPDATE_DEFAULT_CFG),
                    (T, U, ReusesSource, Config),
                    (SimulatedResult<U> newMean, SimulatedOperand<U> newSquares,
                     SimulatedOperand<U> mean, SimulatedOperand<U> squares,
                     SimulatedOperand<T> src),
                    (newMean, newSquares, mean, squares, src), (), ())
WAVETILE_SIM_BRACED(WelfordFinalize, WelfordFinalizePara, (bool ReusesSource = false),
                    (ReusesSource),
                    (SimulatedResult<float> mean, SimulatedOperand<float> variance,
                     SimulatedOperand<float> means, SimulatedOperand<float> squares),
                    (mean, variance, means, squares), (), ())
WAVETILE_SIM_BRACED(WelfordFinalize, WelfordFinalizePara, (bool ReusesSource = false),
                    (ReusesSource),
                    (SimulatedResult<float> mean, SimulatedOperand<float> variance,
                     SimulatedOperand<float> means, SimulatedOperand<float> squares,
                     SimulatedOperand<int32_t> counts),
                    (mean, variance, means, squares, counts), (), ())

// Here the struct is not the last argument.
#define WAVETILE_SIM_BRACED_LAYER_NORM(...)                                                        \
  template <class U, class T, bool ReusesSource = false,                                           \
            const LayerNormConfig& Config = LNCFG_NORM>                                            \
  void LayerNorm(SimulatedResult<T> dst, SimulatedOperand<float> mean,                             \
                 SimulatedOperand<float> rstd, SimulatedOperand<T> src, SimulatedOperand<U> gamma, \
                 SimulatedOperand<U> beta, __VA_ARGS__, LayerNormPara&& sizes,                     \
                 const LayerNormSeparateTiling& plan) {                                            \
    LayerNorm<U, T, ReusesSource, Config>(dst, mean, rstd, src, gamma, beta, epsilon, sizes,       \
                                          plan);                                                   \
  }
WAVETILE_SIM_BRACED_LAYER_NORM(float epsilon)
WAVETILE_SIM_BRACED_LAYER_NORM(float epsilon, SimulatedOperand<uint8_t> /*scratch*/)
#undef WAVETILE_SIM_BRACED_LAYER_NORM

}  // namespace simulated
}  // namespace AscendC
