#pragma once

#include <cstring>

#include "ascendc/kernel/tensor.h"
#include "wavetile/sim/cube_requests.h"

namespace AscendC {
inline namespace simulated {

/// Lengths and gaps count 32-byte data blocks.
struct DataCopyParams {
  constexpr DataCopyParams() = default;
  constexpr DataCopyParams(sim::Field count, sim::Field length, sim::Field srcGapIn = 0,
                           sim::Field dstGapIn = 0)
      : blockCount(count), blockLen(length), srcStride(srcGapIn), dstStride(dstGapIn) {}

  sim::Field blockCount = 1;
  sim::Field blockLen = 0;
  union {
    sim::Field srcStride = 0;
    sim::Field srcGap;
  };
  union {
    sim::Field dstStride = 0;
    sim::Field dstGap;
  };

  /// A copy of one block uses no gap, so there one that wraps is harmless.
  sim::CopyShape simulated(const sim::Instruction& at, uint64_t unit = ONE_BLK_SIZE) const {
    const auto held = [&](int64_t value, const char* field) {
      return static_cast<uint64_t>(sim::narrowed(value, 16, field, at));
    };
    const uint64_t blocks = held(blockCount, "blockCount");
    return {blocks, held(blockLen, "blockLen") * unit,
            blocks > 1 ? held(srcStride, "srcStride") * unit : 0,
            blocks > 1 ? held(dstStride, "dstStride") * unit : 0};
  }
};

/// The length counts bytes. A gap counts bytes in GM, but 32-byte data blocks in UB.
struct DataCopyExtParams {
  sim::Field blockCount = 1;
  uint32_t blockLen = 0;
  uint32_t srcStride = 0;
  uint32_t dstStride = 0;
  uint32_t rsv = 0;

  sim::CopyShape simulated(const sim::Instruction& at) const {
    return {static_cast<uint64_t>(sim::narrowed(blockCount, 16, "blockCount", at)), blockLen,
            srcStride, dstStride};
  }
};

template <class T>
struct DataCopyPadExtParams {
  bool isPad = false;
  sim::Field leftPadding = 0;
  sim::Field rightPadding = 0;
  T paddingValue{};
};

/// The older form. It goes with a DataCopyParams, whose fields then count as DataCopyExtParams' do.
struct DataCopyPadParams {
  bool isPad = false;
  sim::Field leftPadding = 0;
  sim::Field rightPadding = 0;
  uint64_t paddingValue = 0;
};

/// As on the device, a count that does not fill its last 32 bytes is rounded down.
template <class T>
constexpr sim::CopyShape simulated_whole_blocks(uint32_t count) {
  return sim::CopyShape::of_count(simulated_bytes<T>(count));
}

template <class T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, uint32_t count,
              sim::Site site = sim::Site()) {
  sim::request::DataCopyFromGm{
      dst.simulated(), src.simulated(), simulated_whole_blocks<T>(count), {}, {"DataCopy", site}}
      .execute();
}

template <class T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count,
              sim::Site site = sim::Site()) {
  sim::request::DataCopyToGm{
      dst.simulated(), src.simulated(), simulated_whole_blocks<T>(count), {"DataCopy", site}}
      .execute();
}

template <class T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyParams& params,
              sim::Site site = sim::Site()) {
  const sim::Instruction at{"DataCopy", site};
  sim::request::DataCopyFromGm{dst.simulated(), src.simulated(), params.simulated(at), {}, at}
      .execute();
}

template <class T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params,
              sim::Site site = sim::Site()) {
  const sim::Instruction at{"DataCopy", site};
  sim::request::DataCopyToGm{dst.simulated(), src.simulated(), params.simulated(at), at}.execute();
}

/// The tensors' memories choose the instruction.
inline void simulate_local_copy(const sim::Local& dst, const sim::Local& src,
                                const sim::CopyShape& shape, const sim::Instruction& at) {
  if (src.memory != sim::Memory::ub)
    return sim::request::DataCopyFromL1{dst, src, shape, at}.execute();
  if (dst.memory != sim::Memory::ub)
    return sim::request::DataCopyUbToL1{dst, src, shape, at}.execute();
  sim::require(dst.type == src.type, "unsupported type: a copy within UB cannot change the type",
               at);
  sim::request::DataCopyUbToUb{dst, src, shape, at}.execute();
}

/// A copy to `dst` counts its length, and its gap there, in so many data blocks.
inline uint64_t simulated_blocks_at_once(const sim::Local& dst) {
  return dst.memory == sim::Memory::bias_table       ? 2
         : dst.memory == sim::Memory::fixpipe_buffer ? 4
                                                     : 1;
}

template <class T>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count,
              sim::Site site = sim::Site()) {
  sim::CopyShape shape = simulated_whole_blocks<T>(count);
  shape.block_bytes -= shape.block_bytes % (32 * simulated_blocks_at_once(dst.simulated()));
  simulate_local_copy(dst.simulated(), src.simulated(), shape, {"DataCopy", site});
}

template <class T, class U>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const DataCopyParams& params,
              sim::Site site = sim::Site()) {
  const sim::Instruction at{"DataCopy", site};
  const uint64_t blocks = simulated_blocks_at_once(dst.simulated());
  sim::CopyShape shape = params.simulated(at);
  shape.block_bytes *= blocks;
  shape.dst_gap *= blocks;
  simulate_local_copy(dst.simulated(), src.simulated(), shape, at);
}

inline void simulated_require_ub(const sim::Local& tensor, const sim::Instruction& at) {
  sim::require(tensor.memory == sim::Memory::ub, "position: it copies only between GM and UB", at);
}

/// The gaps of `shape` count as those of DataCopyExtParams do.
template <class T, class Pad>
void simulate_padded_copy(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                          sim::CopyShape shape, const Pad& pad, const sim::Instruction& at) {
  const auto held = [&](int64_t value, const char* field) {
    return static_cast<uint64_t>(sim::narrowed(value, 8, field, at));
  };
  sim::Padding padding{pad.isPad, held(pad.leftPadding, "leftPadding"),
                       held(pad.rightPadding, "rightPadding")};
  std::memcpy(&padding.value, &pad.paddingValue, sizeof(T));
  shape.dst_gap *= ONE_BLK_SIZE;
  simulated_require_ub(dst.simulated(), at);
  sim::request::DataCopyFromGm{dst.simulated(), src.simulated(), shape, padding, at}.execute();
}

template <class T>
void simulate_padded_copy(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                          sim::CopyShape shape, const sim::Instruction& at) {
  shape.src_gap *= ONE_BLK_SIZE;
  simulated_require_ub(src.simulated(), at);
  sim::request::DataCopyToGm{dst.simulated(), src.simulated(), shape, at}.execute();
}

template <class T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyExtParams& params, const DataCopyPadExtParams<T>& pad,
                 sim::Site site = sim::Site()) {
  const sim::Instruction at{"DataCopyPad", site};
  simulate_padded_copy(dst, src, params.simulated(at), pad, at);
}

template <class T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyExtParams& params, sim::Site site = sim::Site()) {
  const sim::Instruction at{"DataCopyPad", site};
  simulate_padded_copy(dst, src, params.simulated(at), at);
}

// The older forms deduce `Params`, so that a list in braces chooses the newer ones.
template <class T, class Params, class = std::enable_if_t<std::is_same_v<Params, DataCopyParams>>>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Params& params,
                 const DataCopyPadParams& pad, sim::Site site = sim::Site()) {
  const sim::Instruction at{"DataCopyPad", site};
  simulate_padded_copy(dst, src, params.simulated(at, 1), pad, at);
}

/// If the padding has the older type, a list in braces before it means the older form too.
template <class T, class Pad, class = std::enable_if_t<std::is_same_v<Pad, DataCopyPadParams>>>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const sim::Field (&list)[4],
                 const Pad& pad, sim::Site site = sim::Site()) {
  DataCopyPad(dst, src, DataCopyParams{list[0], list[1], list[2], list[3]}, pad, site);
}

template <class T, class Params, class = std::enable_if_t<std::is_same_v<Params, DataCopyParams>>>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const Params& params,
                 sim::Site site = sim::Site()) {
  const sim::Instruction at{"DataCopyPad", site};
  simulate_padded_copy(dst, src, params.simulated(at, 1), at);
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
#define WAVETILE_SIM_ATOMIC(Name, atomic)                                              \
  template <class T>                                                                   \
  void SetAtomic##Name(sim::Site site = sim::Site()) {                                 \
    SetAtomicType<T>();                                                                \
    sim::request::SetAtomic{sim::Atomic::atomic, {"SetAtomic" #Name, site}}.execute(); \
  }
WAVETILE_SIM_ATOMIC(Add, add)
WAVETILE_SIM_ATOMIC(Max, max)
WAVETILE_SIM_ATOMIC(Min, min)
#undef WAVETILE_SIM_ATOMIC
inline void SetAtomicNone(sim::Site site = sim::Site()) {
  sim::request::SetAtomic{sim::Atomic::none, {"SetAtomicNone", site}}.execute();
}
inline void DisableDmaAtomic(sim::Site site = sim::Site()) { SetAtomicNone(site); }

// Three names for filling GM with one value. They differ only in the UB that they copy from.
inline constexpr uint64_t simulated_fill_bytes = uint64_t{MAX_REPEAT_TIMES} * ONE_REPEAT_BYTE_SIZE;
template <class T>
void Fill(const GlobalTensor<T>& dst, uint64_t count, std::type_identity_t<T> value,
          sim::Site site = sim::Site()) {
  sim::request::Fill{dst.simulated(), &value, count, simulated_fill_bytes, {"Fill", site}}
      .execute();
}
template <class T>
void InitGlobalMemory(const GlobalTensor<T>& dst, uint64_t count, std::type_identity_t<T> value,
                      sim::Site site = sim::Site()) {
  sim::request::Fill{
      dst.simulated(), &value, count, simulated_fill_bytes, {"InitGlobalMemory", site}}
      .execute();
}
template <class T>
void InitOutput(const GlobalTensor<T>& dst, uint32_t count, std::type_identity_t<T> value = {},
                sim::Site site = sim::Site()) {
  sim::request::Fill{
      dst.simulated(), &value, count, simulated_fill_bytes / DEFAULT_BLK_NUM, {"InitOutput", site}}
      .execute();
}

}  // namespace simulated
}  // namespace AscendC
