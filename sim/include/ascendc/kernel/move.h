// Vector instructions that move elements without reading their values.
#pragma once

#include "ascendc/kernel/vector.h"

namespace AscendC {
inline namespace simulated {

template <class T>
void Duplicate(const LocalTensor<T>& dst, const NonDeduced<T>& scalar, const int32_t& count,
               sim::Site site = sim::Site()) {
  sim::request::Duplicate{{dst.simulated()}, &scalar, sim::apply_count(count), {"Duplicate", site}}
      .execute();
}

template <class T, bool SetsMask = true, class Mask>
void Duplicate(const LocalTensor<T>& dst, const NonDeduced<T>& scalar, const Mask& mask,
               int64_t repeatTime, int64_t dstBlockStride, int64_t dstRepeatStride,
               sim::Site site = sim::Site()) {
  sim::request::Duplicate{{dst.simulated(), dstBlockStride, dstRepeatStride, 16, 8},
                          &scalar,
                          simulated_extent<SetsMask>(mask, repeatTime),
                          {"Duplicate", site}}
      .execute();
}

struct BrcbRepeatParams {
  sim::Field dstBlkStride = 1;
  sim::Field dstRepStride = 8;
};

template <class T>
void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, int64_t repeatTime,
          const BrcbRepeatParams& strides, sim::Site site = sim::Site()) {
  sim::request::Brcb{{dst.simulated(), strides.dstBlkStride, strides.dstRepStride},
                     src.simulated(),
                     repeatTime,
                     {"Brcb", site}}
      .execute();
}

/// The source has a size of 1 along `Axis`.
template <class T, int32_t Rank, int32_t Axis, bool ReusesSource = false>
void Broadcast(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* dstShape,
               const uint32_t* srcShape, sim::Site site = sim::Site()) {
  static_assert(Rank <= 2 && Axis >= 0 && Axis < Rank);
  const sim::Instruction at{"Broadcast", site};
  sim::require(srcShape[Axis] == 1 && (Rank == 1 || srcShape[1 - Axis] == dstShape[1 - Axis]),
               "out of range: srcShape must be dstShape with 1 along the axis", at);
  sim::request::Broadcast{dst.simulated(),    src.simulated(), Rank == 1 ? 1 : dstShape[0],
                          dstShape[Rank - 1], Axis + 1 < Rank, at}
      .execute();
}

template <class T, int32_t Rank, int32_t Axis, bool ReusesSource = false>
void Broadcast(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* dstShape,
               const uint32_t* srcShape, const LocalTensor<uint8_t>& /*scratch*/,
               sim::Site site = sim::Site()) {
  Broadcast<T, Rank, Axis>(dst, src, dstShape, srcShape, site);
}

/// Broadcast's older name.
template <class T, int32_t Rank, int32_t Axis, bool ReusesSource = false>
void BroadCast(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* dstShape,
               const uint32_t* srcShape, sim::Site site = sim::Site()) {
  Broadcast<T, Rank, Axis>(dst, src, dstShape, srcShape, site);
}

template <class T, int32_t Rank, int32_t Axis, bool ReusesSource = false>
void BroadCast(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* dstShape,
               const uint32_t* srcShape, const LocalTensor<uint8_t>& /*scratch*/,
               sim::Site site = sim::Site()) {
  Broadcast<T, Rank, Axis>(dst, src, dstShape, srcShape, site);
}

template <class T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
            const LocalTensor<uint32_t>& byteOffsets, uint32_t baseBytes, uint32_t count,
            sim::Site site = sim::Site()) {
  sim::request::Gather{{dst.simulated()}, src.simulated(),         byteOffsets.simulated(),
                       baseBytes,         sim::apply_count(count), {"Gather", site}}
      .execute();
}

template <class T, class Mask>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
            const LocalTensor<uint32_t>& byteOffsets, uint32_t baseBytes, const Mask& mask,
            int64_t repeatTime, int64_t dstRepStride, sim::Site site = sim::Site()) {
  sim::request::Gather{
      {dst.simulated(), 1, dstRepStride}, src.simulated(), byteOffsets.simulated(), baseBytes,
      simulated_extent(mask, repeatTime), {"Gather", site}}
      .execute();
}

struct GatherRepeatParams {
  sim::Field dstBlkStride = 1;
  sim::Field dstRepStride = 8;
};

template <class T>
void Gatherb(const LocalTensor<T>& dst, const LocalTensor<T>& src,
             const LocalTensor<uint32_t>& byteOffsets, int64_t repeatTime,
             const GatherRepeatParams& strides, sim::Site site = sim::Site()) {
  sim::request::Gatherb{{dst.simulated(), strides.dstBlkStride, strides.dstRepStride, 8, 16},
                        src.simulated(),
                        byteOffsets.simulated(),
                        repeatTime,
                        {"Gatherb", site}}
      .execute();
}

struct CopyRepeatParams {
  sim::Field dstStride = 1;
  sim::Field srcStride = 1;
  sim::Field dstRepeatSize = 8;
  sim::Field srcRepeatSize = 8;
};

template <class T, bool SetsMask = true, class Mask>
void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, const Mask& mask,
          int64_t repeatTime, const CopyRepeatParams& strides, sim::Site site = sim::Site()) {
  sim::request::Copy{{dst.simulated(), strides.dstStride, strides.dstRepeatSize, 16, 12},
                     {src.simulated(), strides.srcStride, strides.srcRepeatSize, 16, 12},
                     simulated_extent<SetsMask>(mask, repeatTime),
                     {"Copy", site}}
      .execute();
}

struct GatherMaskParams {
  sim::Field src0BlockStride = 1;
  sim::Field repeatTimes = 0;
  sim::Field src0RepeatStride = 8;
  sim::Field src1RepeatStride = 8;
};

inline uint64_t simulate_gather_mask(const sim::Local& dst, const sim::Local& src,
                                     sim::GatherMaskPattern pattern, bool is_counter_mode,
                                     uint32_t mask, const GatherMaskParams& params,
                                     sim::Site site) {
  const auto lanes = static_cast<int64_t>(ONE_REPEAT_BYTE_SIZE / sim::size_of(src.type));
  SetMaskNorm();
  const sim::Instruction at{"GatherMask", site};
  const int64_t repeats = sim::narrowed(params.repeatTimes, 16, "repeatTimes", at);
  sim::Strided source{src, sim::narrowed(params.src0BlockStride, 8, "src0BlockStride", at)};
  if (repeats > 1) {
    source.repeat_stride = sim::narrowed(params.src0RepeatStride, 16, "src0RepeatStride", at);
    pattern.bits.repeat_stride =
        sim::narrowed(pattern.bits.repeat_stride, 8, "src1RepeatStride", at);
  }
  return sim::request::GatherMask{dst, source, pattern, repeats, is_counter_mode ? mask : lanes, at}
      .execute();
}

/// `kept` gets the number of elements that were written to `dst`.
template <class T, class U>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<U>& bits,
                bool reduceMode, uint32_t mask, const GatherMaskParams& params, uint64_t& kept,
                sim::Site site = sim::Site()) {
  kept = simulate_gather_mask(dst.simulated(), src.simulated(),
                              {{bits.simulated(), 1, params.src1RepeatStride}}, reduceMode, mask,
                              params, site);
}

template <class T>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t pattern,
                bool reduceMode, uint32_t mask, const GatherMaskParams& params, uint64_t& kept,
                sim::Site site = sim::Site()) {
  kept = simulate_gather_mask(dst.simulated(), src.simulated(), {{}, pattern}, reduceMode, mask,
                              params, site);
}

}  // namespace simulated
}  // namespace AscendC
