// Comparisons, and choosing by their bits.
#pragma once

#include "ascendc/kernel/vector.h"

namespace AscendC {
inline namespace simulated {

/// In the order of sim::Comparison.
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };

template <class T, class U, bool SetsMask = true, class Mask>
void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
             CMPMODE mode, const Mask& mask, int64_t repeatTime, const BinaryRepeatParams& strides,
             sim::Site site = sim::Site()) {
  sim::request::Compare{static_cast<sim::Comparison>(mode),
                        &dst.simulated(),
                        {strides.of_sources(src0.simulated(), src1.simulated())},
                        simulated_extent<SetsMask>(mask, repeatTime),
                        {"Compare", site}}
      .execute();
}

template <class T, class U>
void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
             CMPMODE mode, uint32_t count, sim::Site site = sim::Site()) {
  sim::request::Compare{static_cast<sim::Comparison>(mode),
                        &dst.simulated(),
                        {BinaryRepeatParams().of_sources(src0.simulated(), src1.simulated())},
                        sim::Extent::of(count),
                        {"Compare", site}}
      .execute();
}

/// Compares one repeat, into the CmpMask register.
template <class T, bool SetsMask = true, class Mask>
void Compare(const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE mode, const Mask& mask,
             const BinaryRepeatParams& strides, sim::Site site = sim::Site()) {
  sim::request::Compare{static_cast<sim::Comparison>(mode),
                        nullptr,
                        {strides.of_sources(src0.simulated(), src1.simulated())},
                        simulated_extent<SetsMask>(mask, 1),
                        {"Compare", site}}
      .execute();
}

template <class T>
void GetCmpMask(const LocalTensor<T>& dst, sim::Site site = sim::Site()) {
  sim::request::GetCmpMask{dst.simulated(), {"GetCmpMask", site}}.execute();
}
template <class T>
void SetCmpMask(const LocalTensor<T>& src, sim::Site site = sim::Site()) {
  sim::request::SetCmpMask{src.simulated(), {"SetCmpMask", site}}.execute();
}

#define WAVETILE_SIM_COMPARE_SCALAR(Name)                                                         \
  template <class T, class U>                                                                     \
  void Name(const LocalTensor<U>& dst, const LocalTensor<T>& src0, NonDeduced<T> src1,            \
            CMPMODE mode, uint32_t count, sim::Site site = sim::Site()) {                         \
    const sim::Strided sources[] = {{src0.simulated()}};                                          \
    sim::request::Compare{static_cast<sim::Comparison>(mode),                                     \
                          &dst.simulated(),                                                       \
                          {sources, &src1},                                                       \
                          sim::Extent::of(count),                                                 \
                          {#Name, site}}                                                          \
        .execute();                                                                               \
  }                                                                                               \
  template <class T, class U, bool SetsMask = true, class Mask>                                   \
  void Name(const LocalTensor<U>& dst, const LocalTensor<T>& src0, NonDeduced<T> src1,            \
            CMPMODE mode, const Mask& mask, int64_t repeatTime, const UnaryRepeatParams& strides, \
            sim::Site site = sim::Site()) {                                                       \
    const sim::Strided sources[] = {strides.of_src(src0.simulated())};                            \
    sim::request::Compare{static_cast<sim::Comparison>(mode),                                     \
                          &dst.simulated(),                                                       \
                          {sources, &src1},                                                       \
                          simulated_extent<SetsMask>(mask, repeatTime),                           \
                          {#Name, site}}                                                          \
        .execute();                                                                               \
  }
WAVETILE_SIM_COMPARE_SCALAR(CompareScalar)
WAVETILE_SIM_COMPARE_SCALAR(Compares)  // Its newer name.
#undef WAVETILE_SIM_COMPARE_SCALAR

/// A bit of 1 picks `src0`. The other source is a tensor or a scalar.
template <class T, class Other>
void simulate_select(const LocalTensor<T>& dst, const sim::Local* bits, const LocalTensor<T>& src0,
                     const Other& src1, SELMODE mode, const sim::Extent& extent,
                     const BinaryRepeatParams& strides, sim::Site site) {
  const sim::Instruction at{"Select", site};
  const bool repeats_share_bits = mode == SELMODE::VSEL_CMPMASK_SPR;
  if constexpr (std::is_same_v<Other, LocalTensor<T>>) {
    sim::require(mode != SELMODE::VSEL_TENSOR_SCALAR_MODE,
                 "out of range: two tensors need VSEL_TENSOR_TENSOR_MODE", at);
    sim::request::Select{strides.of_dst(dst.simulated()),
                         bits,
                         repeats_share_bits,
                         {strides.of_sources(src0.simulated(), src1.simulated())},
                         extent,
                         at}
        .execute();
  } else {
    sim::require(mode == SELMODE::VSEL_TENSOR_SCALAR_MODE,
                 "out of range: a scalar needs VSEL_TENSOR_SCALAR_MODE", at);
    const sim::Strided sources[] = {strides.of_src(src0.simulated())};
    const auto scalar = static_cast<T>(src1);
    sim::request::Select{
        strides.of_dst(dst.simulated()), bits, repeats_share_bits, {sources, &scalar}, extent, at}
        .execute();
  }
}

template <class T, class U, class Other>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0,
            const Other& src1, SELMODE mode, uint32_t count, sim::Site site = sim::Site()) {
  simulate_select(dst, &bits.simulated(), src0, src1, mode, sim::apply_count(count), {}, site);
}

template <class T, class U, bool SetsMask = true, class Other, class Mask>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0,
            const Other& src1, SELMODE mode, const Mask& mask, int64_t repeatTime,
            const BinaryRepeatParams& strides, sim::Site site = sim::Site()) {
  simulate_select(dst, &bits.simulated(), src0, src1, mode,
                  simulated_extent<SetsMask>(mask, repeatTime), strides, site);
}

/// Selects by the CmpMask register, in the lanes that the mask register chooses.
template <class T, SELMODE Mode>
void Select(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
            int64_t repeatTime, const BinaryRepeatParams& strides, sim::Site site = sim::Site()) {
  static_assert(Mode == SELMODE::VSEL_CMPMASK_SPR, "the simulator lacks this form of Select");
  simulate_select(dst, nullptr, src0, src1, Mode, simulated_extent<false>(0, repeatTime), strides,
                  site);
}

}  // namespace simulated
}  // namespace AscendC
