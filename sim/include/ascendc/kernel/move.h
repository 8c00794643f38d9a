// Vector instructions that move elements without reading their values.
#pragma once

#include "ascendc/kernel/vector.h"

namespace AscendC {
inline namespace simulated {

template <class T>
void Duplicate(const LocalTensor<T>& dst, const Exactly<T>& scalar, const int32_t& count,
               sim::Site site = sim::Site()) {
  sim::duplicate({dst.simulated()}, &scalar, sim::Extent::of(count), {"Duplicate", site});
}

template <class T, class Mask>
void Duplicate(const LocalTensor<T>& dst, const Exactly<T>& scalar, const Mask& mask,
               uint8_t repeatTime, uint16_t dstBlockStride, uint8_t dstRepeatStride,
               sim::Site site = sim::Site()) {
  sim::duplicate({dst.simulated(), dstBlockStride, dstRepeatStride}, &scalar,
                 simulated_extent(mask, repeatTime), {"Duplicate", site});
}

struct BrcbRepeatParams {
  uint16_t dstBlkStride = 1;
  uint16_t dstRepStride = 8;
};

template <class T>
void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t repeatTime,
          const BrcbRepeatParams& strides, sim::Site site = sim::Site()) {
  sim::spread({dst.simulated(), strides.dstBlkStride, strides.dstRepStride}, src.simulated(),
              repeatTime, {"Brcb", site});
}

/// The source has a size of 1 along `Axis`.
template <class T, int32_t Rank, int32_t Axis, bool ReusesSource = false>
void Broadcast(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* dstShape,
               const uint32_t* srcShape, sim::Site site = sim::Site()) {
  static_assert(Rank <= 2 && Axis >= 0 && Axis < Rank);
  const sim::Instruction at{"Broadcast", site};
  sim::require(srcShape[Axis] == 1 && (Rank == 1 || srcShape[1 - Axis] == dstShape[1 - Axis]),
               "out of range: srcShape must be dstShape with 1 along the axis", at);
  sim::broadcast(dst.simulated(), src.simulated(), Rank == 1 ? 1 : dstShape[0], dstShape[Rank - 1],
                 Axis + 1 < Rank, at);
}

template <class T, int32_t Rank, int32_t Axis, bool ReusesSource = false>
void Broadcast(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* dstShape,
               const uint32_t* srcShape, LocalTensor<uint8_t>& /*scratch*/,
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
               const uint32_t* srcShape, LocalTensor<uint8_t>& /*scratch*/,
               sim::Site site = sim::Site()) {
  Broadcast<T, Rank, Axis>(dst, src, dstShape, srcShape, site);
}

template <class T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
            const LocalTensor<uint32_t>& byteOffsets, uint32_t baseBytes, uint32_t count,
            sim::Site site = sim::Site()) {
  sim::gather(dst.simulated(), src.simulated(), byteOffsets.simulated(), baseBytes, count,
              {"Gather", site});
}

}  // namespace simulated
}  // namespace AscendC
