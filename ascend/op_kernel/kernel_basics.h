// What every kernel uses. Device code has no standard library.
//
// The kernels are built with the compiler's auto-sync off, so they order all their own work:
// - Queues order the copies with the vector unit.
// - `VectorBarrier` separates vector instructions of which one writes what the other uses. A
//   function of several instructions ends with one, unless a queue takes its result. One that only
//   wraps an instruction leaves that to its caller.
// - `Synchronise` orders GetValue and SetValue with the other pipes.
#pragma once

#include "kernel_operator.h"

namespace wavetile_ops {

using FloatTile = AscendC::LocalTensor<float>;
using ByteTile = AscendC::LocalTensor<uint8_t>;
using OffsetTile = AscendC::LocalTensor<uint32_t>;
using InQueue = AscendC::TQue<AscendC::TPosition::VECIN, 1>;
using OutQueue = AscendC::TQue<AscendC::TPosition::VECOUT, 1>;

constexpr uint32_t FLOAT_BYTES = sizeof(float);
// Vector operands start on a block, and one repeat of an instruction covers eight blocks.
constexpr uint32_t BLOCK_BYTES = 32;
constexpr uint32_t BLOCK_FLOATS = 8;
constexpr uint32_t REPEAT_FLOATS = 64;

template <typename T>
__aicore__ inline T Smaller(T a, T b) {
  return a < b ? a : b;
}

template <typename T>
__aicore__ inline T DivideUp(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <typename T>
__aicore__ inline T RoundUp(T value, T multiple) {
  return DivideUp(value, multiple) * multiple;
}

/// Later vector instructions wait until the earlier ones have finished.
__aicore__ inline void VectorBarrier() { AscendC::PipeBarrier<PIPE_V>(); }

/// The event's second pipe waits for all that its first has been given. The flag is cleared at
/// once, so its id need not be reserved.
template <AscendC::HardEvent EVENT>
__aicore__ inline void Synchronise() {
  const AscendC::TEventID id = GetTPipePtr()->FetchEventID(EVENT);
  AscendC::SetFlag<EVENT>(id);
  AscendC::WaitFlag<EVENT>(id);
}

/// A new UB buffer, which lasts until the pipe is reset.
template <typename T>
__aicore__ inline AscendC::LocalTensor<T> Reserve(AscendC::TPipe& pipe, uint32_t count) {
  AscendC::TBuf<AscendC::TPosition::VECCALC> buffer;
  pipe.InitBuffer(buffer, static_cast<uint32_t>(count * sizeof(T)));
  return buffer.Get<T>();
}

/// A new table of byte offsets for Gather, which picks `count` floats that are `stride` floats
/// apart.
__aicore__ inline OffsetTile ReserveOffsets(AscendC::TPipe& pipe, uint32_t count, uint32_t stride) {
  const AscendC::LocalTensor<int32_t> offsets = Reserve<int32_t>(pipe, count);
  AscendC::CreateVecIndex(offsets, 0, count);
  VectorBarrier();
  AscendC::Muls(offsets, offsets, static_cast<int32_t>(stride * FLOAT_BYTES),
                static_cast<int32_t>(count));
  VectorBarrier();
  return offsets.ReinterpretCast<uint32_t>();
}

/// Part of a matrix, in elements. In UB, each row starts on a block.
struct Window {
  uint32_t rows;
  uint32_t columns;
  int64_t gmPitch;
  uint32_t ubPitch;
};

/// Both copies touch exactly the window's elements in GM.
template <typename T>
__aicore__ inline AscendC::DataCopyExtParams CopyParams(const Window& window, bool inward) {
  constexpr uint32_t size = sizeof(T);
  const auto gmGap =
      static_cast<uint32_t>(window.rows > 1 ? (window.gmPitch - window.columns) * size : 0);
  const uint32_t ubGap =
      window.rows > 1 ? (window.ubPitch - window.columns) * size / BLOCK_BYTES : 0;
  return {static_cast<uint16_t>(window.rows), window.columns * size, inward ? gmGap : ubGap,
          inward ? ubGap : gmGap, 0};
}

template <typename T>
__aicore__ inline void Load(const AscendC::LocalTensor<T>& ub, const AscendC::GlobalTensor<T>& gm,
                            const Window& window) {
  AscendC::DataCopyPad(ub, gm, CopyParams<T>(window, true), AscendC::DataCopyPadExtParams<T>());
}

template <typename T>
__aicore__ inline void Store(const AscendC::GlobalTensor<T>& gm, const AscendC::LocalTensor<T>& ub,
                             const Window& window) {
  AscendC::DataCopyPad(gm, ub, CopyParams<T>(window, false));
}

__aicore__ inline Window OneRow(uint32_t columns) { return {1, columns, 0, 0}; }

/// The tensor from element `offset` of a kernel argument on.
template <typename T>
__aicore__ inline AscendC::GlobalTensor<T> GlobalAt(GM_ADDR address, int64_t offset = 0) {
  AscendC::GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address) + offset);
  return tensor;
}

/// EnQue and then DeQue, which synchronises the queue's two pipes: what follows sees what was
/// written to `tile`.
template <typename Queue, typename T>
__aicore__ inline void EnQueDeQue(Queue& queue, AscendC::LocalTensor<T>& tile) {
  queue.EnQue(tile);
  tile = queue.template DeQue<T>();
}

}  // namespace wavetile_ops
