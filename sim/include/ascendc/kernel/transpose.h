#pragma once

#include "ascendc/kernel/vector.h"

namespace AscendC {
inline namespace simulated {

/// Transposes a matrix of 16 by 16 elements.
template <class T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src, sim::Site site = sim::Site()) {
  const sim::Instruction at{"Transpose", site};
  sim::require(sizeof(T) == 2, "unsupported type: its elements must have 2 bytes", at);
  sim::request::Transpose{dst.simulated(), src.simulated(), 1, BLOCK_CUBE, BLOCK_CUBE, at}
      .execute();
}

enum class TransposeType : uint8_t {
  TRANSPOSE_ND2ND_B16,
  TRANSPOSE_NCHW2NHWC,
  TRANSPOSE_NHWC2NCHW,
  // For the routine in reshape.h.
  TRANSPOSE_NZ2ND_0213,
  TRANSPOSE_NZ2NZ_0213,
  TRANSPOSE_NZ2NZ_012_WITH_N,
  TRANSPOSE_NZ2ND_012_WITH_N,
  TRANSPOSE_NZ2ND_012_WITHOUT_N,
  TRANSPOSE_NZ2NZ_012_WITHOUT_N,
  TRANSPOSE_ND2ND_ONLY
};

struct TransposeParamsExt {
  uint16_t nSize = 0;
  uint16_t cSize = 0;
  uint16_t hSize = 0;
  uint16_t wSize = 0;
  TransposeType transposeType = TransposeType::TRANSPOSE_ND2ND_B16;
};

template <class T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
               const LocalTensor<uint8_t>& /*scratch*/, const TransposeParamsExt& params,
               sim::Site site = sim::Site()) {
  if (params.transposeType == TransposeType::TRANSPOSE_ND2ND_B16) return Transpose(dst, src, site);
  const sim::Instruction at{"Transpose", site};
  sim::require(params.transposeType <= TransposeType::TRANSPOSE_NHWC2NCHW,
               "out of range: this form takes only ND2ND_B16, NCHW2NHWC or NHWC2NCHW", at);
  int64_t rows = params.cSize;
  int64_t columns = int64_t{params.hSize} * params.wSize;
  sim::require(simulated_bytes<T>(static_cast<uint64_t>(columns)) % ONE_BLK_SIZE == 0,
               "misaligned: H times W must fill whole 32-byte blocks", at);
  if (params.transposeType == TransposeType::TRANSPOSE_NHWC2NCHW) std::swap(rows, columns);
  sim::request::Transpose{dst.simulated(), src.simulated(), params.nSize, rows, columns, at}
      .execute();
}

struct TransDataTo5HDParams {
  bool dstHighHalf = false;
  bool srcHighHalf = false;
  sim::Field repeatTimes = 1;
  sim::Field dstRepStride = 0;
  sim::Field srcRepStride = 0;
};

/// `block(list, i)` returns the `i`th of a list's sixteen data blocks.
template <class List, class Block>
void simulate_trans_data_to_5hd(const List& dst, const List& src,
                                const TransDataTo5HDParams& params, const sim::Instruction& at,
                                const Block& block) {
  sim::BlockList to{
      {}, sim::narrowed(params.dstRepStride, 16, "dstRepStride", at), params.dstHighHalf};
  sim::BlockList from{
      {}, sim::narrowed(params.srcRepStride, 16, "srcRepStride", at), params.srcHighHalf};
  for (uint32_t i = 0; i < to.blocks.size(); ++i) {
    to.blocks[i] = block(dst, i);
    from.blocks[i] = block(src, i);
  }
  sim::request::TransDataTo5HD{to, from, sim::narrowed(params.repeatTimes, 8, "repeatTimes", at),
                               at}
      .execute();
}

template <class T>
void TransDataTo5HD(const LocalTensor<T>* dstList, const LocalTensor<T>* srcList,
                    const TransDataTo5HDParams& params, sim::Site site = sim::Site()) {
  simulate_trans_data_to_5hd(
      dstList, srcList, params, {"TransDataTo5HD", site},
      [](const LocalTensor<T>* list, uint32_t i) { return list[i].simulated(); });
}

/// With addresses from GetPhyAddr.
template <class T>
void TransDataTo5HD(const uint64_t* dstList, const uint64_t* srcList,
                    const TransDataTo5HDParams& params, sim::Site site = sim::Site()) {
  const sim::Instruction at{"TransDataTo5HD", site};
  simulate_trans_data_to_5hd(dstList, srcList, params, at, [&](const uint64_t* list, uint32_t i) {
    return sim::tensor_at_pointer(list[i], sim::type_of<T>(), at);
  });
}

/// The library's internal name, which operators call with pointers.
template <class T>
void TransDataTo5HDImpl(T* const* dstList, T* const* srcList, const TransDataTo5HDParams& params,
                        sim::Site site = sim::Site()) {
  TransDataTo5HD<T>(reinterpret_cast<const uint64_t*>(dstList),
                    reinterpret_cast<const uint64_t*>(srcList), params, site);
}

template <class T>
void TransDataTo5HD(const LocalTensor<uint64_t>& dstList, const LocalTensor<uint64_t>& srcList,
                    const TransDataTo5HDParams& params, sim::Site site = sim::Site()) {
  TransDataTo5HD<T>(&dstList(0, site), &srcList(0, site), params, site);
}

}  // namespace simulated
}  // namespace AscendC
