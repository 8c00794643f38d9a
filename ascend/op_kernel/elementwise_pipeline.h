// CopyIn, Compute and CopyOut over one core's share of an element-wise operator.
#pragma once

#include "elementwise_buffers.h"
#include "kernel_basics.h"

namespace wavetile_ops {

/// `Math` has the number of `INPUTS`, whether the output is `IN_PLACE`, `Prepare(scratch, count)`,
/// and `Compute(result, inputs, scratch, count)` on floats, which may overwrite its inputs; the
/// result may be the first of them. Both end with a barrier if they issue anything. `TO_INTEGER` is
/// the last cast of an integer result.
template <typename T, typename Math, AscendC::RoundMode TO_INTEGER = AscendC::RoundMode::CAST_TRUNC>
class ElementwisePipeline {
 public:
  /// `tileLength` elements fill a multiple of 512 bytes.
  __aicore__ inline void Init(AscendC::TPipe& pipe, GM_ADDR const* inputs, GM_ADDR output,
                              int64_t offset, int64_t length, uint32_t tileLength) {
    length_ = length;
    tileLength_ = tileLength;
    const auto tileBytes = static_cast<uint32_t>(tileLength * sizeof(T));
    const auto floatBytes = static_cast<uint32_t>(tileLength * sizeof(float));
    for (uint32_t i = 0; i < INPUTS; ++i) {
      Attach(inputGm_[i], inputs[i], offset);
      // Inputs are read only once, so they bypass L2, where they would evict results and force
      // their write-back.
      if (!Math::IN_PLACE) inputGm_[i].SetL2CacheHint(AscendC::CacheMode::CACHE_MODE_DISABLE);
      pipe.InitBuffer(inputQueues_[i], QUEUE_BUFFERS, tileBytes);
      if constexpr (!IS_FLOAT) pipe.InitBuffer(widened_[i], floatBytes);
    }
    Attach(outputGm_, output, offset);
    pipe.InitBuffer(outputQueue_, QUEUE_BUFFERS, tileBytes);
    if constexpr (VIA_HALF) halves_ = Reserve<half>(pipe, tileLength);
    constexpr uint32_t shift = BANK_SHIFT_BYTES / FLOAT_BYTES;
    scratch_ = Reserve<float>(pipe, shift + tileLength)[shift];
    Math::Prepare(scratch_, static_cast<int32_t>(tileLength));
  }

  __aicore__ inline void Process() {
    for (int64_t done = 0; done < length_; done += tileLength_) {
      const int64_t left = length_ - done;
      const auto count = static_cast<uint32_t>(left < tileLength_ ? left : tileLength_);
      CopyIn(static_cast<uint64_t>(done), count);
      Compute(count);
      CopyOut(static_cast<uint64_t>(done), count);
    }
  }

 private:
  static constexpr uint32_t INPUTS = Math::INPUTS;
  static constexpr bool IS_FLOAT = AscendC::IsSameType<T, float>::value;
  // A2 converts 8-bit types only to and from half.
  static constexpr bool VIA_HALF = sizeof(T) == 1;

  __aicore__ inline void Attach(AscendC::GlobalTensor<T>& tensor, GM_ADDR address, int64_t offset) {
    tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address) + offset,
                           static_cast<uint64_t>(length_));
  }

  __aicore__ inline void CopyIn(uint64_t start, uint32_t count) {
    for (uint32_t i = 0; i < INPUTS; ++i) {
      const AscendC::LocalTensor<T> tile = inputQueues_[i].template AllocTensor<T>();
      AscendC::DataCopyPad(tile, inputGm_[i][start], CopyParams<T>(OneRow(count), true),
                           AscendC::DataCopyPadExtParams<T>());
      inputQueues_[i].EnQue(tile);
    }
  }

  __aicore__ inline void Compute(uint32_t count) {
    AscendC::LocalTensor<T> tiles[INPUTS];
    FloatTile floats[INPUTS];
    for (uint32_t i = 0; i < INPUTS; ++i) {
      tiles[i] = inputQueues_[i].template DeQue<T>();
      floats[i] = Widen(i, tiles[i], count);
    }
    const AscendC::LocalTensor<T> result = outputQueue_.template AllocTensor<T>();
    if constexpr (IS_FLOAT) {
      Math::Compute(result, floats, scratch_, static_cast<int32_t>(count));
    } else {
      Math::Compute(floats[0], floats, scratch_, static_cast<int32_t>(count));
      Narrow(result, floats[0], count);
    }
    outputQueue_.EnQue(result);
    for (uint32_t i = 0; i < INPUTS; ++i) inputQueues_[i].FreeTensor(tiles[i]);
  }

  __aicore__ inline void CopyOut(uint64_t start, uint32_t count) {
    AscendC::LocalTensor<T> tile = outputQueue_.template DeQue<T>();
    AscendC::DataCopyPad(outputGm_[start], tile, CopyParams<T>(OneRow(count), false));
    outputQueue_.FreeTensor(tile);
  }

  __aicore__ inline FloatTile Widen(uint32_t input, const AscendC::LocalTensor<T>& tile,
                                    uint32_t count) {
    if constexpr (IS_FLOAT) {
      return tile;
    } else {
      const FloatTile floats = widened_[input].template Get<float>();
      if constexpr (VIA_HALF) {
        AscendC::Cast(halves_, tile, AscendC::RoundMode::CAST_NONE, count);
        VectorBarrier();
        AscendC::Cast(floats, halves_, AscendC::RoundMode::CAST_NONE, count);
      } else {
        AscendC::Cast(floats, tile, AscendC::RoundMode::CAST_NONE, count);
      }
      VectorBarrier();
      return floats;
    }
  }

  __aicore__ inline void Narrow(const AscendC::LocalTensor<T>& tile, const FloatTile& floats,
                                uint32_t count) {
    if constexpr (VIA_HALF) {
      AscendC::Cast(halves_, floats, AscendC::RoundMode::CAST_RINT, count);
      VectorBarrier();
      AscendC::Cast(tile, halves_, TO_INTEGER, count);
    } else {
      constexpr bool isInteger = AscendC::IsSameType<T, int16_t>::value;
      AscendC::Cast(tile, floats, isInteger ? TO_INTEGER : AscendC::RoundMode::CAST_RINT, count);
    }
    VectorBarrier();  // The next tile is widened into the same buffers.
  }

  AscendC::GlobalTensor<T> inputGm_[INPUTS];
  AscendC::GlobalTensor<T> outputGm_;
  InQueue inputQueues_[INPUTS];
  OutQueue outputQueue_;
  AscendC::TBuf<AscendC::TPosition::VECCALC> widened_[INPUTS];
  FloatTile scratch_;
  AscendC::LocalTensor<half> halves_;  ///< For 8-bit types only.
  int64_t length_ = 0;
  int64_t tileLength_ = 0;
};

}  // namespace wavetile_ops
