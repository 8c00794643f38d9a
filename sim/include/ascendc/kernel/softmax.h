// Softmax along the rows of a matrix. A row's sum and maximum each fill a 32-byte block.
#pragma once

#include "ascendc/kernel/maths.h"
#include "kernel_tiling/kernel_tiling.h"

namespace AscendC {
inline namespace simulated {

/// The matrix's sizes with its padding, and then without. If they are 0, the tiling's are used.
struct SoftMaxShapeInfo {
  uint32_t srcM = 0;
  uint32_t srcK = 0;
  uint32_t oriSrcM = 0;
  uint32_t oriSrcK = 0;
};

/// Without the broadcast, the rows' sums and maxima lie one after another. Only SoftmaxFlashV2 has
/// it.
enum class SoftmaxMode : uint8_t { SOFTMAX_NORMAL, SOFTMAX_OUTPUT_WITHOUT_BRC };
/// Sizes that are not 0 are the matrix's, whatever the call's other arguments say.
struct SoftmaxConfig {
  bool isCheckTiling = true;
  uint32_t oriSrcM = 0;
  uint32_t oriSrcK = 0;
  SoftmaxMode mode = SoftmaxMode::SOFTMAX_NORMAL;
};
inline constexpr SoftmaxConfig SOFTMAX_DEFAULT_CFG;

/// The arguments after a call's source: the tiling, and optionally scratch, a shape and `isFront`.
struct SoftmaxOptions {
  template <class... Arguments>
  explicit SoftmaxOptions(const Arguments&... arguments) {
    (take(arguments), ...);
  }

  void take(const LocalTensor<uint8_t>& /*scratch*/) {}
  void take(const tiling::SoftMaxTiling& tiling) {
    shape = {tiling.srcM, tiling.srcK, tiling.srcM, tiling.srcK};
  }
  void take(const SoftMaxShapeInfo& given) { shape = given.srcM > 0 ? given : shape; }
  void take(bool isFront) { is_front = isFront; }

  sim::Matrix of(const sim::Local& src, const SoftmaxConfig& config = {}) const {
    if (config.oriSrcM > 0 && config.oriSrcK > 0) {
      const auto per_block = static_cast<uint32_t>(ONE_BLK_SIZE / sim::size_of(src.type));
      return {src, config.oriSrcM, config.oriSrcK, AlignUp(config.oriSrcK, per_block)};
    }
    return {src, shape.srcM, shape.oriSrcK, shape.srcK};
  }

  SoftMaxShapeInfo shape;
  bool is_front = false;
};

template <class T>
concept SoftmaxOption = requires(SoftmaxOptions options, T argument) {
  options.take(argument);
};

struct RowSoftmax {
  explicit RowSoftmax(const sim::Array& x)
      : maxima(x.maxima()), weights((x - maxima).exp()), sums(weights.sums()) {}

  sim::Array probabilities() const { return weights / sums; }

  sim::Array maxima;
  sim::Array weights;
  sim::Array sums;
};

template <class T, bool ReusesSource = false, bool IsBasicBlock = false,
          SoftmaxConfig Config = SOFTMAX_DEFAULT_CFG, SoftmaxOption... Rest>
void SoftMax(const NonDeduced<TensorWithLine<T>>& dst, const LocalTensor<T>& src,
             const Rest&... rest) {
  sim::Routine call(SoftmaxOptions(rest...).of(src.simulated(), Config), {1, 2, 2},
                    {"SoftMax", dst.site});
  call.write_like_main(dst.tensor, RowSoftmax(call.read_main_floats()).probabilities());
}

/// Returns the softmax, and writes the sums and the maxima.
inline sim::Array simulate_softmax(sim::Routine& call, const sim::Local& sums,
                                   const sim::Local& maxima) {
  const RowSoftmax rows(call.read_main_floats());
  call.write_blocks(sums, rows.sums);
  call.write_blocks(maxima, rows.maxima);
  return rows.probabilities();
}

template <class T, bool ReusesSource = false, bool IsBasicBlock = false, bool IsNz = false,
          SoftmaxConfig Config = SOFTMAX_DEFAULT_CFG, class U, class... Rest>
void SoftMax(const NonDeduced<TensorWithLine<T>>& dst, const LocalTensor<U>& sums,
             const LocalTensor<U>& maxima, const LocalTensor<T>& src, const Rest&... rest) {
  static_assert(!IsNz, "the simulator lacks softmax in the NZ layout");
  sim::Routine call(SoftmaxOptions(rest...).of(src.simulated(), Config), {1, 2, 2},
                    {"SoftMax", dst.site});
  call.write_like_main(dst.tensor, simulate_softmax(call, sums.simulated(), maxima.simulated()));
}

/// As in the vendor's library, the logarithm is to base 10.
template <class T, bool ReusesSource = false, bool IsNz = false, class... Rest>
void LogSoftMax(const NonDeduced<TensorWithLine<T>>& dst, const LocalTensor<T>& sums,
                const LocalTensor<T>& maxima, const LocalTensor<T>& src, const Rest&... rest) {
  static_assert(!IsNz, "the simulator lacks softmax in the NZ layout");
  sim::Routine call(SoftmaxOptions(rest...).of(src.simulated()), {2, 3, 2},
                    {"LogSoftMax", dst.site});
  call.write_like_main(dst.tensor,
                       simulate_softmax(call, sums.simulated(), maxima.simulated()).log10());
}

/// It is given the sums and the maxima.
template <class T, bool ReusesSource = false, bool IsBasicBlock = false, bool IsNz = false,
          SoftmaxConfig Config = SOFTMAX_DEFAULT_CFG, class U, class... Rest>
void SimpleSoftMax(const NonDeduced<TensorWithLine<T>>& dst, const LocalTensor<U>& sums,
                   const LocalTensor<U>& maxima, const LocalTensor<T>& src, const Rest&... rest) {
  static_assert(!IsNz, "the simulator lacks softmax in the NZ layout");
  sim::Routine call(SoftmaxOptions(rest...).of(src.simulated(), Config), {1, 2},
                    {"SimpleSoftMax", dst.site});
  const sim::Array weights = (call.read_main_floats() - call.read_blocks(maxima.simulated())).exp();
  call.write_like_main(dst.tensor, weights / call.read_blocks(sums.simulated()));
}

/// These read and write a value for each row.
inline sim::Array simulated_read_column(sim::Routine& call, const sim::Local& tensor,
                                        SoftmaxMode mode) {
  return mode == SoftmaxMode::SOFTMAX_NORMAL ? call.read_blocks(tensor) : call.read_column(tensor);
}
inline void simulated_write_column(sim::Routine& call, const sim::Local& tensor,
                                   const sim::Array& column, SoftmaxMode mode) {
  mode == SoftmaxMode::SOFTMAX_NORMAL ? call.write_blocks(tensor, column)
                                      : call.write(tensor, column);
}

/// Writes the weights, their sums and the maxima. Returns the factor for the earlier weights.
inline sim::Array simulate_flash(sim::Routine& call, const sim::Array& x,
                                 const sim::Array& earlier_maxima, const sim::Array& earlier_sums,
                                 const std::array<sim::Local, 3>& results, SoftmaxMode mode = {}) {
  const sim::Array row_maxima = x.maxima().larger(earlier_maxima);
  const sim::Array weights = (x - row_maxima).exp();
  sim::Array factor = (earlier_maxima - row_maxima).exp();
  call.write_like_main(results[0], weights);
  simulated_write_column(call, results[1], weights.sums() + factor * earlier_sums, mode);
  simulated_write_column(call, results[2], row_maxima, mode);
  return factor;
}

/// One step of FlashAttention-2. The weights are not divided by their sum, and `rescaling` gets
/// what the earlier steps' must be multiplied by.
template <class T, bool IsUpdate = false, bool ReusesSource = false, bool IsBasicBlock = false,
          bool IsNz = false, SoftmaxConfig Config = SOFTMAX_DEFAULT_CFG, class U,
          SoftmaxOption... Rest>
void SoftmaxFlashV2(const NonDeduced<TensorWithLine<T>>& dst, const LocalTensor<U>& sums,
                    const LocalTensor<U>& maxima, const LocalTensor<T>& src,
                    const LocalTensor<T>& rescaling, const LocalTensor<U>& earlierSums,
                    const LocalTensor<U>& earlierMaxima, const Rest&... rest) {
  static_assert(!IsNz, "the simulator lacks softmax in the NZ layout");
  sim::Routine call(SoftmaxOptions(rest...).of(src.simulated(), Config), {1, 1, 2},
                    {"SoftmaxFlashV2", dst.site});
  const sim::Array x = call.read_main_floats();
  const auto read = [&](const LocalTensor<U>& tensor) {
    return simulated_read_column(call, tensor.simulated(), Config.mode);
  };
  const sim::Array earlier = IsUpdate ? read(earlierMaxima) : x.maxima();
  const sim::Array earlier_sums = IsUpdate ? read(earlierSums) : 0;
  const sim::Array factor =
      simulate_flash(call, x, earlier, earlier_sums,
                     {dst.tensor, sums.simulated(), maxima.simulated()}, Config.mode);
  if (IsUpdate) simulated_write_column(call, rescaling.simulated(), factor, Config.mode);
}

/// The same, and an update also gives the maxima of this step's rows alone.
template <class T, bool IsUpdate = false, bool ReusesSource = false, bool IsBasicBlock = false,
          bool IsNz = false, SoftmaxConfig Config = SOFTMAX_DEFAULT_CFG, SoftmaxOption... Rest>
void SoftmaxFlashV2(const NonDeduced<TensorWithLine<T>>& dst, const LocalTensor<T>& ownMaxima,
                    const LocalTensor<T>& sums, const LocalTensor<T>& maxima,
                    const LocalTensor<T>& src, const LocalTensor<T>& rescaling,
                    const LocalTensor<T>& earlierSums, const LocalTensor<T>& earlierMaxima,
                    const Rest&... rest) {
  if (IsUpdate) {
    sim::Routine call(SoftmaxOptions(rest...).of(src.simulated(), Config), {0},
                      {"SoftmaxFlashV2", dst.site});
    simulated_write_column(call, ownMaxima.simulated(), call.read_main_floats().maxima(),
                           Config.mode);
  }
  SoftmaxFlashV2<T, IsUpdate, ReusesSource, IsBasicBlock, IsNz, Config>(
      dst, sums, maxima, src, rescaling, earlierSums, earlierMaxima, rest...);
}

template <class... Rest>
constexpr tiling::SoftMaxTiling SoftMaxFlashV2TilingFunc(const SoftMaxShapeInfo& shape,
                                                         uint32_t /*typeSize*/, uint32_t sumSize,
                                                         uint32_t /*scratchBytes*/,
                                                         bool /*isUpdate*/ = false,
                                                         Rest... /*flags*/) {
  return tiling::simulated_softmax_tiling(shape.srcM, shape.srcK, sumSize);
}

template <class... Rest>
constexpr tiling::SoftMaxTiling SoftMaxFlashV2TilingFuncImpl(uint32_t rows, uint32_t columns,
                                                             Rest... rest) {
  return SoftMaxFlashV2TilingFunc({rows, columns, rows, columns}, rest...);
}

struct SoftMaxParams {
  uint32_t srcM = 0;
  uint32_t srcK = 0;
  uint32_t oriSrcM = 0;
  uint32_t oriSrcK = 0;
  uint32_t loopCnt = 1;
  uint32_t splitMeanCnt = 8;
  float alpha = 0.9375;
};

/// Returns the eight means that SoftmaxFlashV3 takes of each row. As in the library, each takes 64
/// of the first 512 elements, and then 8 of every further 64.
inline sim::Array simulated_part_means(const sim::Array& x, int64_t parts) {
  return {x.rows(), parts, [&](int64_t row, int64_t part) {
            const sim::Array members(1, x.columns() / parts, [&](int64_t /*row*/, int64_t i) {
              return x(row, i < 64 ? 64 * part + i : i / 8 * 64 + 8 * part + i % 8);
            });
            return members.means()(0, 0);
          }};
}

/// As SoftmaxFlashV2, for scores that were shifted by alpha times their mean to keep them in half's
/// range. The last argument is a SoftMaxParams.
template <class T, class U, bool IsUpdate = false, bool ReusesSource = false, class... Rest>
void SoftmaxFlashV3(const NonDeduced<TensorWithLine<T>>& dst, const LocalTensor<U>& means,
                    const LocalTensor<U>& sums, const LocalTensor<U>& maxima,
                    const LocalTensor<T>& src, const LocalTensor<T>& rescaling,
                    const LocalTensor<U>& earlierMeans, const LocalTensor<U>& earlierSums,
                    const LocalTensor<U>& earlierMaxima, const Rest&... rest) {
  const SoftMaxParams& sizes = simulated_last(rest...);
  const sim::Instruction at{"SoftmaxFlashV3", dst.site};
  sim::require(sizes.splitMeanCnt == 8 && sizes.srcK >= 512 && sizes.srcK % 64 == 0,
               "out of range: it needs 8 parts, and rows of at least 512 in multiples of 64", at);
  sim::Routine call({src.simulated(), sizes.srcM, sizes.srcK, sizes.srcK}, {5, 1, 3}, at);
  const double gain = sizes.alpha / (1.0 - sizes.alpha);
  const sim::Array shifted = call.read_main_floats();
  const sim::Array parts = simulated_part_means(shifted, sizes.splitMeanCnt);
  const sim::Array own_mean = parts.means();
  const sim::Array part_of_each(shifted.rows(), sizes.srcK, [&](int64_t row, int64_t column) {
    return parts(row, column * sizes.splitMeanCnt / sizes.srcK);
  });
  const sim::Array old_mean = IsUpdate ? call.read_blocks(earlierMeans.simulated()) : own_mean;
  const sim::Array mean = (own_mean + old_mean * (sizes.loopCnt - 1.0)) / sizes.loopCnt;
  const sim::Array x = shifted + (part_of_each - mean) * gain;
  const sim::Array earlier =
      IsUpdate ? call.read_blocks(earlierMaxima.simulated()) + (old_mean - mean) * gain
               : x.maxima();
  const sim::Array earlier_sums = IsUpdate ? call.read_blocks(earlierSums.simulated()) : 0;
  call.write_blocks(means.simulated(), mean);
  const sim::Array factor = simulate_flash(call, x, earlier, earlier_sums,
                                           {dst.tensor, sums.simulated(), maxima.simulated()});
  if (IsUpdate) call.write_blocks(rescaling.simulated(), factor);
}

/// Fills each row whose maximum has the bits `from` with `to`. Returns whether there is one.
template <class T, class U, bool IsNz = false, uint8_t IsDense = 0>
bool AdjustSoftMaxRes(const LocalTensor<T>& result, const LocalTensor<U>& maxima, uint32_t from,
                      NonDeduced<T> to, const SoftMaxShapeInfo& shape,
                      sim::Site site = sim::Site()) {
  static_assert(!IsNz, "the simulator lacks softmax in the NZ layout");
  sim::Routine call({result.simulated(), shape.srcM, shape.srcK, shape.srcK}, {1},
                    {"AdjustSoftMaxRes", site});
  const sim::Array row_maxima =
      IsDense != 0 ? call.read_column(maxima.simulated()) : call.read_blocks(maxima.simulated());
  const double sought = sim::decode(sim::type_of<U>(), &from);
  const sim::Array is_found(row_maxima.rows(), 1, [&](int64_t row, int64_t /*column*/) {
    return sim::Array::Element{row_maxima(row, 0).value == sought ? 1.0 : 0.0,
                               row_maxima(row, 0).is_written};
  });
  call.write(result.simulated(), is_found.choose(static_cast<double>(to), call.read_main_floats()));
  return is_found.transposed().maxima()(0, 0).value > 0;
}

/// With `isFront` among the rest, it gives only each row's sum of grad times src.
template <class T, bool ReusesSource = false, class... Rest>
void SoftmaxGrad(const NonDeduced<TensorWithLine<T>>& dst, const LocalTensor<T>& grad,
                 const LocalTensor<T>& src, const Rest&... rest) {
  const SoftmaxOptions options(rest...);
  sim::Routine call(options.of(src.simulated()), {options.is_front ? 1 : 3, 0, 1},
                    {"SoftmaxGrad", dst.site});
  const sim::Array y = call.read_main_floats();
  const sim::Array dy = call.read_like_main(grad.simulated());
  const sim::Array sums = (dy * y).sums();
  options.is_front ? call.write_blocks(dst.tensor, sums)
                   : call.write_like_main(dst.tensor, (dy - sums) * y);
}

template <class T, bool IsBasicBlock = false, class... Rest>
void SoftmaxGradFront(const NonDeduced<TensorWithLine<T>>& dst, const LocalTensor<T>& grad,
                      const LocalTensor<T>& src, const Rest&... rest) {
  SoftmaxGrad<T>(dst, grad, src, rest..., true);
}

WAVETILE_SIM_BRACED(SoftMax, SoftMaxShapeInfo,
                    (class T, bool ReusesSource = false, bool IsBasicBlock = false,
                     SoftmaxConfig Config = SOFTMAX_DEFAULT_CFG),
                    (T, ReusesSource, IsBasicBlock, Config),
                    (SimulatedResult<T> dst, SimulatedOperand<T> src), (dst, src),
                    (const tiling::SoftMaxTiling& plan, ), (plan, ))
WAVETILE_SIM_BRACED(SoftMax, SoftMaxShapeInfo,
                    (class T, bool ReusesSource = false, bool IsBasicBlock = false,
                     bool IsNz = false, SoftmaxConfig Config = SOFTMAX_DEFAULT_CFG, class U),
                    (T, ReusesSource, IsBasicBlock, IsNz, Config, U),
                    (SimulatedResult<T> dst, SimulatedOperand<U> sums, SimulatedOperand<U> maxima,
                     SimulatedOperand<T> src),
                    (dst, sums, maxima, src), (const tiling::SoftMaxTiling& plan, ), (plan, ))
WAVETILE_SIM_BRACED(LogSoftMax, SoftMaxShapeInfo,
                    (class T, bool ReusesSource = false, bool IsNz = false),
                    (T, ReusesSource, IsNz),
                    (SimulatedResult<T> dst, SimulatedOperand<T> sums, SimulatedOperand<T> maxima,
                     SimulatedOperand<T> src),
                    (dst, sums, maxima, src), (const tiling::LogSoftMaxTiling& plan, ), (plan, ))
WAVETILE_SIM_BRACED(SimpleSoftMax, SoftMaxShapeInfo,
                    (class T, bool ReusesSource = false, bool IsBasicBlock = false,
                     bool IsNz = false, SoftmaxConfig Config = SOFTMAX_DEFAULT_CFG, class U),
                    (T, ReusesSource, IsBasicBlock, IsNz, Config, U),
                    (SimulatedResult<T> dst, SimulatedOperand<U> sums, SimulatedOperand<U> maxima,
                     SimulatedOperand<T> src),
                    (dst, sums, maxima, src), (const tiling::SoftMaxTiling& plan, ), (plan, ))
WAVETILE_SIM_BRACED(SoftmaxFlashV2, SoftMaxShapeInfo,
                    (class T, bool IsUpdate = false, bool ReusesSource = false,
                     bool IsBasicBlock = false, bool IsNz = false,
                     SoftmaxConfig Config = SOFTMAX_DEFAULT_CFG, class U),
                    (T, IsUpdate, ReusesSource, IsBasicBlock, IsNz, Config, U),
                    (SimulatedResult<T> dst, SimulatedOperand<U> sums, SimulatedOperand<U> maxima,
                     SimulatedOperand<T> src, SimulatedOperand<T> rescaling,
                     SimulatedOperand<U> earlierSums, SimulatedOperand<U> earlierMaxima),
                    (dst, sums, maxima, src, rescaling, earlierSums, earlierMaxima),
                    (const tiling::SoftMaxTiling& plan, ), (plan, ))
WAVETILE_SIM_BRACED(SoftmaxFlashV3, SoftMaxParams,
                    (class T, class U, bool IsUpdate = false, bool ReusesSource = false),
                    (T, U, IsUpdate, ReusesSource),
                    (SimulatedResult<T> dst, SimulatedOperand<U> means, SimulatedOperand<U> sums,
                     SimulatedOperand<U> maxima, SimulatedOperand<T> src,
                     SimulatedOperand<T> rescaling, SimulatedOperand<U> earlierMeans,
                     SimulatedOperand<U> earlierSums, SimulatedOperand<U> earlierMaxima),
                    (dst, means, sums, maxima, src, rescaling, earlierMeans, earlierSums,
                     earlierMaxima),
                    (const tiling::SoftMaxTiling& plan, ), (plan, ))
WAVETILE_SIM_BRACED(SoftmaxGrad, SoftMaxShapeInfo, (class T, bool ReusesSource = false),
                    (T, ReusesSource),
                    (SimulatedResult<T> dst, SimulatedOperand<T> grad, SimulatedOperand<T> src),
                    (dst, grad, src), (const tiling::SoftMaxTiling& plan, bool isFront, ),
                    (plan, isFront, ))
WAVETILE_SIM_BRACED(SoftmaxGradFront, SoftMaxShapeInfo, (class T, bool IsBasicBlock = false),
                    (T, IsBasicBlock),
                    (SimulatedResult<T> dst, SimulatedOperand<T> grad, SimulatedOperand<T> src),
                    (dst, grad, src), (const tiling::SoftMaxTiling& plan, ), (plan, ))

}  // namespace simulated
}  // namespace AscendC
