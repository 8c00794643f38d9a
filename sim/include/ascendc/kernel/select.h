// Comparisons, and choosing by their bits.
#pragma once

#include "ascendc/kernel/vector.h"

namespace AscendC {
inline namespace simulated {

enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };  // As sim::Comparison.
enum class SELMODE : uint8_t { VSEL_TENSOR_SCALAR_MODE = 1, VSEL_TENSOR_TENSOR_MODE };

template <class T>
void Compare(const LocalTensor<uint8_t>& dst, const LocalTensor<T>& src0,
             const LocalTensor<T>& src1, CMPMODE mode, uint32_t count,
             sim::Site site = sim::Site()) {
  const sim::Strided sources[] = {{src0.simulated()}, {src1.simulated()}};
  sim::compare(static_cast<sim::Comparison>(mode), dst.simulated(), {sources}, count,
               {"Compare", site});
}

template <class T>
void CompareScalar(const LocalTensor<uint8_t>& dst, const LocalTensor<T>& src0, T src1,
                   CMPMODE mode, uint32_t count, sim::Site site = sim::Site()) {
  const sim::Strided sources[] = {{src0.simulated()}};
  sim::compare(static_cast<sim::Comparison>(mode), dst.simulated(), {sources, &src1}, count,
               {"CompareScalar", site});
}

/// CompareScalar's newer name.
template <class T>
void Compares(const LocalTensor<uint8_t>& dst, const LocalTensor<T>& src0, T src1, CMPMODE mode,
              uint32_t count, sim::Site site = sim::Site()) {
  CompareScalar(dst, src0, src1, mode, count, site);
}

/// A bit of 1 picks `src0`.
template <class T>
void Select(const LocalTensor<T>& dst, const LocalTensor<uint8_t>& bits, const LocalTensor<T>& src0,
            const LocalTensor<T>& src1, SELMODE mode, uint32_t count,
            sim::Site site = sim::Site()) {
  sim::require(mode == SELMODE::VSEL_TENSOR_TENSOR_MODE,
               "out of range: two tensors need VSEL_TENSOR_TENSOR_MODE", {"Select", site});
  const sim::Strided sources[] = {{src0.simulated()}, {src1.simulated()}};
  sim::select(dst.simulated(), bits.simulated(), {sources}, count, {"Select", site});
}

template <class T>
void Select(const LocalTensor<T>& dst, const LocalTensor<uint8_t>& bits, const LocalTensor<T>& src0,
            T src1, SELMODE mode, uint32_t count, sim::Site site = sim::Site()) {
  sim::require(mode == SELMODE::VSEL_TENSOR_SCALAR_MODE,
               "out of range: a scalar needs VSEL_TENSOR_SCALAR_MODE", {"Select", site});
  const sim::Strided sources[] = {{src0.simulated()}};
  sim::select(dst.simulated(), bits.simulated(), {sources, &src1}, count, {"Select", site});
}

}  // namespace simulated
}  // namespace AscendC
