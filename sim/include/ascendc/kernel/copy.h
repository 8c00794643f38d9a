#pragma once

#include <cstring>

#include "ascendc/kernel/tensor.h"

namespace AscendC {
inline namespace simulated {

/// Lengths and gaps count 32-byte data blocks.
struct DataCopyParams {
  uint16_t blockCount = 1;
  uint16_t blockLen = 0;
  union {
    uint16_t srcStride = 0;
    uint16_t srcGap;
  };
  union {
    uint16_t dstStride = 0;
    uint16_t dstGap;
  };

  sim::CopyShape simulated() const {
    constexpr uint64_t bytes = ONE_BLK_SIZE;
    return {blockCount, blockLen * bytes, srcStride * bytes, dstStride * bytes};
  }
};

/// The length counts bytes. A gap counts bytes in GM, but 32-byte data blocks in UB.
struct DataCopyExtParams {
  uint16_t blockCount = 1;
  uint32_t blockLen = 0;
  uint32_t srcStride = 0;
  uint32_t dstStride = 0;
  uint32_t rsv = 0;
};

template <class T>
struct DataCopyPadExtParams {
  bool isPad = false;
  uint8_t leftPadding = 0;
  uint8_t rightPadding = 0;
  T paddingValue{};
};

/// The older form. It goes with a DataCopyParams, whose fields then count as DataCopyExtParams' do.
struct DataCopyPadParams {
  bool isPad = false;
  uint8_t leftPadding = 0;
  uint8_t rightPadding = 0;
  uint64_t paddingValue = 0;
};

/// As on the device, a count that does not fill its last 32 bytes is silently rounded down.
template <class T>
constexpr sim::CopyShape simulated_whole_blocks(uint32_t count) {
  return {1, simulated_bytes<T>(count) / ONE_BLK_SIZE * ONE_BLK_SIZE, 0, 0};
}

template <class T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, uint32_t count,
              sim::Site site = sim::Site()) {
  sim::request::DataCopyGmToUb{
      dst.simulated(), src.simulated(), simulated_whole_blocks<T>(count), {}, {"DataCopy", site}}
      .execute();
}

template <class T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count,
              sim::Site site = sim::Site()) {
  sim::request::DataCopyUbToGm{
      dst.simulated(), src.simulated(), simulated_whole_blocks<T>(count), {"DataCopy", site}}
      .execute();
}

template <class T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyParams& params,
              sim::Site site = sim::Site()) {
  sim::request::DataCopyGmToUb{
      dst.simulated(), src.simulated(), params.simulated(), {}, {"DataCopy", site}}
      .execute();
}

template <class T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params,
              sim::Site site = sim::Site()) {
  sim::request::DataCopyUbToGm{
      dst.simulated(), src.simulated(), params.simulated(), {"DataCopy", site}}
      .execute();
}

template <class T>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count,
              sim::Site site = sim::Site()) {
  sim::request::DataCopyUbToUb{
      dst.simulated(), src.simulated(), simulated_whole_blocks<T>(count), {"DataCopy", site}}
      .execute();
}

template <class T>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params,
              sim::Site site = sim::Site()) {
  sim::request::DataCopyUbToUb{
      dst.simulated(), src.simulated(), params.simulated(), {"DataCopy", site}}
      .execute();
}

template <class T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyExtParams& params, const DataCopyPadExtParams<T>& pad,
                 sim::Site site = sim::Site()) {
  sim::Padding padding{pad.isPad, pad.leftPadding, pad.rightPadding};
  std::memcpy(&padding.value, &pad.paddingValue, sizeof(T));
  sim::request::DataCopyGmToUb{dst.simulated(),
                               src.simulated(),
                               {params.blockCount, params.blockLen, params.srcStride,
                                uint64_t{params.dstStride} * ONE_BLK_SIZE},
                               padding,
                               {"DataCopyPad", site}}
      .execute();
}

template <class T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyExtParams& params, sim::Site site = sim::Site()) {
  sim::request::DataCopyUbToGm{dst.simulated(),
                               src.simulated(),
                               {params.blockCount, params.blockLen,
                                uint64_t{params.srcStride} * ONE_BLK_SIZE, params.dstStride},
                               {"DataCopyPad", site}}
      .execute();
}

// The older forms deduce `Params`, so that a list in braces chooses the newer ones.
template <class T, class Params, class = std::enable_if_t<std::is_same_v<Params, DataCopyParams>>>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Params& params,
                 const DataCopyPadParams& pad, sim::Site site = sim::Site()) {
  DataCopyPadExtParams<T> padding{pad.isPad, pad.leftPadding, pad.rightPadding};
  std::memcpy(static_cast<void*>(&padding.paddingValue), &pad.paddingValue, sizeof(T));
  DataCopyPad(dst, src, {params.blockCount, params.blockLen, params.srcStride, params.dstStride},
              padding, site);
}

/// If the padding has the older type, a list in braces before it means the older form too.
template <class T, class Pad, class = std::enable_if_t<std::is_same_v<Pad, DataCopyPadParams>>>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const uint16_t (&list)[4],
                 const Pad& pad, sim::Site site = sim::Site()) {
  DataCopyPad(dst, src, DataCopyParams{list[0], list[1], {list[2]}, {list[3]}}, pad, site);
}

template <class T, class Params, class = std::enable_if_t<std::is_same_v<Params, DataCopyParams>>>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const Params& params,
                 sim::Site site = sim::Site()) {
  DataCopyPad(dst, src, {params.blockCount, params.blockLen, params.srcStride, params.dstStride},
              site);
}

template <class T, TPosition = TPosition::VECIN>
void SetPadValue(T value) {
  sim::request::SetPadValue{&value, sim::type_of<T>()}.execute();
}

// Until it is switched off, each copy to GM is atomic.
template <class T>
void SetAtomicType() {
  sim::request::SetAtomicType{sim::type_of<T>()}.execute();
}
#define WAVETILE_SIM_ATOMIC(Name, atomic)                   \
  template <class T>                                        \
  void SetAtomic##Name() {                                  \
    SetAtomicType<T>();                                     \
    sim::request::SetAtomic{sim::Atomic::atomic}.execute(); \
  }
WAVETILE_SIM_ATOMIC(Add, add)
WAVETILE_SIM_ATOMIC(Max, max)
WAVETILE_SIM_ATOMIC(Min, min)
#undef WAVETILE_SIM_ATOMIC
inline void SetAtomicNone() { sim::request::SetAtomic{sim::Atomic::none}.execute(); }
inline void DisableDmaAtomic() { SetAtomicNone(); }

// Three names for filling GM with one value.
template <class T>
void Fill(const GlobalTensor<T>& dst, uint64_t count, std::type_identity_t<T> value,
          sim::Site site = sim::Site()) {
  sim::request::Fill{dst.simulated(), &value, count, {"Fill", site}}.execute();
}
template <class T>
void InitGlobalMemory(const GlobalTensor<T>& dst, uint64_t count, std::type_identity_t<T> value,
                      sim::Site site = sim::Site()) {
  sim::request::Fill{dst.simulated(), &value, count, {"InitGlobalMemory", site}}.execute();
}
template <class T>
void InitOutput(const GlobalTensor<T>& dst, uint32_t count, std::type_identity_t<T> value = {},
                sim::Site site = sim::Site()) {
  sim::request::Fill{dst.simulated(), &value, count, {"InitOutput", site}}.execute();
}

}  // namespace simulated
}  // namespace AscendC
