#pragma once

#include <cstring>

#include "ascendc/kernel/tensor.h"
#include "wavetile/sim/vector_instructions.h"

namespace AscendC {
inline namespace simulated {

/// Lengths and gaps count 32-byte units.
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
    constexpr uint64_t unit = ONE_BLK_SIZE;
    return {blockCount, blockLen * unit, srcStride * unit, dstStride * unit};
  }
};

/// The length counts bytes. A gap counts bytes in GM, but 32-byte units in UB.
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
constexpr sim::CopyShape whole_units(uint32_t count) {
  return {1, simulated_bytes<T>(count) / ONE_BLK_SIZE * ONE_BLK_SIZE, 0, 0};
}

template <class T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, uint32_t count,
              sim::Site site = sim::Site()) {
  sim::copy_in(dst.simulated(), src.simulated(), whole_units<T>(count), {}, {"DataCopy", site});
}

template <class T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count,
              sim::Site site = sim::Site()) {
  sim::copy_out(dst.simulated(), src.simulated(), whole_units<T>(count), {"DataCopy", site});
}

template <class T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyParams& params,
              sim::Site site = sim::Site()) {
  sim::copy_in(dst.simulated(), src.simulated(), params.simulated(), {}, {"DataCopy", site});
}

template <class T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params,
              sim::Site site = sim::Site()) {
  sim::copy_out(dst.simulated(), src.simulated(), params.simulated(), {"DataCopy", site});
}

template <class T>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count,
              sim::Site site = sim::Site()) {
  sim::copy_within(dst.simulated(), src.simulated(), whole_units<T>(count), {"DataCopy", site});
}

template <class T>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params,
              sim::Site site = sim::Site()) {
  sim::copy_within(dst.simulated(), src.simulated(), params.simulated(), {"DataCopy", site});
}

template <class T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyExtParams& params, const DataCopyPadExtParams<T>& pad,
                 sim::Site site = sim::Site()) {
  sim::Padding padding{pad.isPad, pad.leftPadding, pad.rightPadding};
  std::memcpy(&padding.value, &pad.paddingValue, sizeof(T));
  sim::copy_in(dst.simulated(), src.simulated(),
               {params.blockCount, params.blockLen, params.srcStride,
                uint64_t{params.dstStride} * ONE_BLK_SIZE},
               padding, {"DataCopyPad", site});
}

template <class T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyExtParams& params, sim::Site site = sim::Site()) {
  sim::copy_out(dst.simulated(), src.simulated(),
                {params.blockCount, params.blockLen, uint64_t{params.srcStride} * ONE_BLK_SIZE,
                 params.dstStride},
                {"DataCopyPad", site});
}

// Templates, so that a list in braces means the newer form.
template <class T, class Params, class = std::enable_if_t<std::is_same_v<Params, DataCopyParams>>>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Params& params,
                 const DataCopyPadParams& pad, sim::Site site = sim::Site()) {
  DataCopyPadExtParams<T> padding{pad.isPad, pad.leftPadding, pad.rightPadding};
  std::memcpy(static_cast<void*>(&padding.paddingValue), &pad.paddingValue, sizeof(T));
  DataCopyPad(dst, src, {params.blockCount, params.blockLen, params.srcStride, params.dstStride},
              padding, site);
}

/// The older padding tells that a list before it is of the older form.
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
  sim::set_pad_value(&value, sim::type_of<T>());
}

// Until it is switched off, each copy to GM is atomic.
template <class T>
void SetAtomicType() {
  sim::set_atomic_type(sim::type_of<T>());
}
#define WAVETILE_SIM_ATOMIC(Name, atomic) \
  template <class T>                      \
  void SetAtomic##Name() {                \
    SetAtomicType<T>();                   \
    sim::set_atomic(sim::Atomic::atomic); \
  }
WAVETILE_SIM_ATOMIC(Add, add)
WAVETILE_SIM_ATOMIC(Max, max)
WAVETILE_SIM_ATOMIC(Min, min)
#undef WAVETILE_SIM_ATOMIC
inline void SetAtomicNone() { sim::set_atomic(sim::Atomic::none); }
inline void DisableDmaAtomic() { SetAtomicNone(); }

// Three names for filling GM with one value.
template <class T>
void Fill(const GlobalTensor<T>& dst, uint64_t count, std::type_identity_t<T> value,
          sim::Site site = sim::Site()) {
  sim::fill(dst.simulated(), &value, count, {"Fill", site});
}
template <class T>
void InitGlobalMemory(const GlobalTensor<T>& dst, uint64_t count, std::type_identity_t<T> value,
                      sim::Site site = sim::Site()) {
  sim::fill(dst.simulated(), &value, count, {"InitGlobalMemory", site});
}
template <class T>
void InitOutput(const GlobalTensor<T>& dst, uint32_t count, std::type_identity_t<T> value = {},
                sim::Site site = sim::Site()) {
  sim::fill(dst.simulated(), &value, count, {"InitOutput", site});
}

}  // namespace simulated
}  // namespace AscendC
