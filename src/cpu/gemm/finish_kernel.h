// Takes complete sums to C: activates them, and rounds them to its type.
#pragma once

#include "cpu/gemm/jobs.h"
#include "cpu/simd/activation.h"
#include "cpu/simd/storage.h"

namespace wavetile::cpu::WAVETILE_ISA {

/// A branch that is always predicted costs less than a copy of each activation for each type.
template <class Extent>
WAVETILE_INLINE void store_as(DType dtype, void* data, Index offset, Floats values, Extent extent) {
  if (dtype == DType::float32) {
    store<Float32>(static_cast<float*>(data) + offset, values, extent);
  } else if (dtype == DType::bfloat16) {
    store<BFloat16>(static_cast<std::uint16_t*>(data) + offset, values, extent);
  } else {
    store<Float16>(static_cast<std::uint16_t*>(data) + offset, values, extent);
  }
}

template <bool HasSlopes, class Activate>
[[gnu::flatten, gnu::noinline]] void finish_with(const FinishJob job, const Activate activate) {
  for (Index row = 0; row < job.rows; ++row) {
    const auto compute = [&](Index i, auto extent) {
      return activate(load<Float32>(job.sums + row * job.sums_pitch + i, extent));
    };
    const auto write = [&](Index i, const Tangent& tangent, auto extent) {
      const Index offset = row * job.pitch + i;
      store_as(job.dtype, job.result, offset, tangent.value, extent);
      if constexpr (HasSlopes) store_as(job.dtype, job.slopes, offset, tangent.slope, extent);
    };
    const Index done =
        map_whole_vectors(0, job.columns, compute,
                          [&](Index i, const Tangent& tangent) { write(i, tangent, Whole{}); });
    if (const Part rest{job.columns - done}; rest.count > 0) write(done, compute(done, rest), rest);
  }
}

inline void finish(const FinishJob& job) {
  with_activation(job.activation, job.alpha, [&](const auto& activate) {
    job.slopes != nullptr ? finish_with<true>(job, activate) : finish_with<false>(job, activate);
  });
}

}  // namespace wavetile::cpu::WAVETILE_ISA
