// What the vendor's library has for its own use, and operators call too.
#pragma once

#include "ascendc/kernel/copy.h"
#include "ascendc/kernel/fixpipe.h"
#include "ascendc/kernel/reduce.h"

// A hint to fetch the kernel's code, which the model does not time.
#define PRELOAD(length) ::AscendC::ICachePreLoad(length)

inline namespace simulated_cann {

enum pad_t : uint8_t { PAD_NONE };

constexpr int64_t clz(uint64_t value) { return AscendC::ScalarCountLeadingZero(value); }

/// The vendor's build generates this, to copy tiling data.
inline void copy_data_align64(uint8_t* dst, const uint8_t* src, int64_t bytes) {
  for (int64_t i = 0; i < bytes; ++i) dst[i] = src[i];
}

}  // namespace simulated_cann

namespace AscendC {
inline namespace simulated {

using fp8_e8m0_t = uint8_t;  // Only later chips compute with it.
inline constexpr int32_t HALF_FACTOR = 2;

/// As a parameter, it makes a function lose overload resolution to a kernel's own.
struct SimulatedUint16 {
  constexpr SimulatedUint16(uint16_t given) : value(given) {}
  uint16_t value;
};
/// As in the library, it works in 16 bits.
constexpr uint16_t CeilDiv(SimulatedUint16 dividend, SimulatedUint16 divisor) {
  return static_cast<uint16_t>(DivCeil(dividend.value, divisor.value));
}

constexpr uint16_t CeilAlign(SimulatedUint16 value, SimulatedUint16 multiple) {
  return static_cast<uint16_t>(CeilDiv(value, multiple) * multiple.value);
}
// The empty pack makes these lose to a kernel's own too.
template <class T, class... None>
constexpr T Ceil(T dividend, T divisor,
                 None... /*none*/) requires(std::is_integral_v<T> && sizeof...(None) == 0) {
  return static_cast<T>(DivCeil(dividend, divisor));
}
template <class T, class... None>
constexpr T CeilAlign(T value, T multiple, None... /*none*/) {
  return static_cast<T>(DivCeil(value, multiple) * multiple);
}

template <class T, class... None>
constexpr T Align(T value, T multiple, None... /*none*/) {
  return multiple == 0 ? 0 : static_cast<T>(DivCeil(value, multiple) * multiple);
}

template <class T, class Bits = uint64_t>
Bits GetScalarBitcodeValue(T value) {
  Bits bits{};
  std::memcpy(&bits, &value, std::min(sizeof bits, sizeof value));
  return bits;
}

/// Returns the rest of UB from `pointer` on.
template <class T>
LocalTensor<T> simulated_local_at(const T* pointer, const sim::Instruction& at) {
  return LocalTensor<T>(
      sim::tensor_at_pointer(reinterpret_cast<uintptr_t>(pointer), sim::type_of<T>(), at));
}
template <class T>
GlobalTensor<T> simulated_global_at(const T* pointer, sim::Site site) {
  GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(const_cast<T*>(pointer), site);
  return tensor;
}

// The copies, on pointers.
template <class T>
void DataCopyGM2UBImpl(T* dst, const T* src, const DataCopyParams& params,
                       sim::Site site = sim::Site()) {
  DataCopy(simulated_local_at(dst, {"DataCopy", site}), simulated_global_at(src, site), params,
           site);
}
template <class T>
void DataCopyUB2GMImpl(T* dst, const T* src, const DataCopyParams& params,
                       sim::Site site = sim::Site()) {
  DataCopy(simulated_global_at(dst, site), simulated_local_at(src, {"DataCopy", site}), params,
           site);
}
template <class T, class Params = DataCopyExtParams, class Pad = DataCopyPadExtParams<T>>
void DataCopyPadGm2UBImpl(T* dst, const T* src, const Params& params, const Pad& pad,
                          sim::Site site = sim::Site()) {
  DataCopyPad(simulated_local_at(dst, {"DataCopyPad", site}), simulated_global_at(src, site),
              params, pad, site);
}
template <class T, class Params = DataCopyExtParams>
void DataCopyPadUB2GMImpl(T* dst, const T* src, const Params& params,
                          sim::Site site = sim::Site()) {
  DataCopyPad(simulated_global_at(dst, site), simulated_local_at(src, {"DataCopyPad", site}),
              params, site);
}

enum class BlockMode : uint8_t { BLOCK_MODE_NORMAL, BLOCK_MODE_MATRIX, BLOCK_MODE_VECTOR };
enum class DeqScale : uint8_t { DEQ_NONE, DEQ, VDEQ, DEQ8, VDEQ8, DEQ16, VDEQ16 };
/// Options for a copy between L0C and UB, which only an older chip has.
struct DataCopyEnhancedParams {
  template <class... Options>
  explicit DataCopyEnhancedParams(Options... /*options*/) {}

  BlockMode blockMode = BlockMode::BLOCK_MODE_NORMAL;
};
template <class T, class U>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const DataCopyParams& params,
              const DataCopyEnhancedParams& /*options*/, sim::Site site = sim::Site()) {
  sim::require(std::is_same_v<T, U>, "out of range: on Atlas A2 this copy does not convert",
               {"DataCopy", site});
  DataCopy(dst, src.template ReinterpretCast<T>(), params, site);
}

// These take their mask from its register.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WAVETILE_SIM_ON_POINTERS(Name)                                                             \
  template <class T>                                                                               \
  void Name##IntrinsicsImpl(T* dst, const T* src, int32_t repeatTime, int32_t dstRepStride,        \
                            int32_t srcBlkStride, int32_t srcRepStride,                            \
                            sim::Site site = sim::Site()) {                                        \
    Name<T, false>(simulated_local_at(dst, {#Name, site}), simulated_local_at(src, {#Name, site}), \
                   repeatTime, MASK_PLACEHOLDER, dstRepStride, srcBlkStride, srcRepStride, site);  \
  }
// NOLINTEND(bugprone-macro-parentheses)
WAVETILE_SIM_ON_POINTERS(BlockReduceMax)
WAVETILE_SIM_ON_POINTERS(BlockReduceMin)
WAVETILE_SIM_ON_POINTERS(BlockReduceSum)
#undef WAVETILE_SIM_ON_POINTERS

/// SetFixpipeNz2ndFlag's three arguments, in 16 bits each.
inline void SetNdParaImpl(uint64_t packed) {
  SetFixpipeNz2ndFlag(static_cast<uint16_t>(packed), static_cast<uint16_t>(packed >> 16U),
                      static_cast<uint16_t>(packed >> 32U));
}

/// Tells the core where the flags between cores are. The simulator keeps its own.
inline void SetSyncBaseAddr(uint64_t /*address*/) {}

}  // namespace simulated
}  // namespace AscendC
