// Softmax along the rows of a matrix. A row's sum and maximum each fill a 32-byte block.
#pragma once

#include "ascendc/kernel/maths.h"
#include "kernel_tiling/kernel_tiling.h"

namespace AscendC {
inline namespace simulated {

/// The matrix as it lies, and the part of it that holds values. All 0 means as the tiling says.
struct SoftMaxShapeInfo {
  uint32_t srcM = 0;
  uint32_t srcK = 0;
  uint32_t oriSrcM = 0;
  uint32_t oriSrcK = 0;
};

/// What follows a call's source: perhaps scratch, the tiling, and perhaps more.
struct SoftmaxEnding {
  template <class... Arguments>
  explicit SoftmaxEnding(const Arguments&... arguments) {
    (take(arguments), ...);
  }

  void take(const LocalTensor<uint8_t>& /*scratch*/) {}
  void take(const tiling::SoftMaxTiling& tiling) {
    shape = {tiling.srcM, tiling.srcK, tiling.srcM, tiling.srcK};
  }
  void take(const SoftMaxShapeInfo& given) { shape = given.srcM > 0 ? given : shape; }
  void take(bool isFront) { is_front = isFront; }

  sim::Matrix of(const sim::Local& src) const {
    return {src, shape.srcM, shape.oriSrcK, shape.srcK};
  }

  SoftMaxShapeInfo shape;
  bool is_front = false;
};

template <class T>
concept EndsSoftmax = requires(SoftmaxEnding ending, T argument) {
  ending.take(argument);
};

template <class T, bool ReusesSource = false, bool IsBasicBlock = false, EndsSoftmax... Rest>
void SoftMax(const Exactly<Placed<T>>& dst, const LocalTensor<T>& src, const Rest&... rest) {
  sim::softmax(dst.tensor, SoftmaxEnding(rest...).of(src.simulated()), nullptr,
               {"SoftMax", dst.site});
}

// SoftMax gives the sums and the maxima, and SimpleSoftMax takes them.
#define WAVETILE_SIM_SOFTMAX(Name, are_given)                                                 \
  template <class T, bool ReusesSource = false, bool IsBasicBlock = false, bool IsNz = false, \
            class U, class... Rest>                                                           \
  void Name(const Exactly<Placed<T>>& dst, const LocalTensor<U>& sums,                        \
            const LocalTensor<U>& maxima, const LocalTensor<T>& src, const Rest&... rest) {   \
    static_assert(!IsNz, "the simulator lacks the NZ layout");                                \
    const sim::RowStatistics rows{sums.simulated(), maxima.simulated(), are_given};           \
    sim::softmax(dst.tensor, SoftmaxEnding(rest...).of(src.simulated()), &rows,               \
                 {#Name, dst.site});                                                          \
  }
WAVETILE_SIM_SOFTMAX(SoftMax, false)
WAVETILE_SIM_SOFTMAX(SimpleSoftMax, true)
#undef WAVETILE_SIM_SOFTMAX

/// With `isFront` among the rest, it gives only each row's sum of grad times src.
template <class T, bool ReusesSource = false, class... Rest>
void SoftmaxGrad(const Exactly<Placed<T>>& dst, const LocalTensor<T>& grad,
                 const LocalTensor<T>& src, const Rest&... rest) {
  const SoftmaxEnding ending(rest...);
  sim::softmax_gradient(dst.tensor, grad.simulated(), ending.of(src.simulated()), ending.is_front,
                        {"SoftmaxGrad", dst.site});
}

template <class T, bool IsBasicBlock = false, class... Rest>
void SoftmaxGradFront(const Exactly<Placed<T>>& dst, const LocalTensor<T>& grad,
                      const LocalTensor<T>& src, const Rest&... rest) {
  SoftmaxGrad<T>(dst, grad, src, rest..., true);
}

}  // namespace simulated
}  // namespace AscendC
