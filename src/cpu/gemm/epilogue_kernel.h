// The GEMM epilogue: applies the activation to the accumulators, and rounds them to C's type.
#pragma once

#include "cpu/gemm/jobs.h"
#include "cpu/simd/activation.h"
#include "cpu/simd/storage.h"

namespace wavetile::cpu::WAVETILE_ISA {

/// Chooses the type at run time. That branch is always predicted, and costs less than compiling
/// each activation for each type.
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
[[gnu::flatten]] void epilogue(const EpilogueJob& given) {
  // A local copy, so that no store can alias it. Copied whole, it would be one wide load, which
  // waits for the caller's narrow stores to reach the cache.
  const EpilogueJob job{given.accumulators, given.accumulator_pitch,
                        given.rows,         given.columns,
                        given.alpha,        given.dtype,
                        given.result,       given.slopes,
                        given.pitch};
  const Floats alpha(job.alpha);
  for (Index row = 0; row < job.rows; ++row) {
    const auto compute = [&](Index i, auto extent) WAVETILE_INLINE_LAMBDA {
      return Activate()(load<Float32>(job.accumulators + row * job.accumulator_pitch + i, extent),
                        alpha);
    };
    const auto write = [&](Index i, const ValueAndSlope& activated, auto extent) {
      const Index offset = row * job.pitch + i;
      store_as(job.dtype, job.result, offset, activated.value, extent);
      if constexpr (HasSlopes) store_as(job.dtype, job.slopes, offset, activated.slope, extent);
    };
    const Index done = map_full_vectors(
        0, job.columns, compute,
        [&](Index i, const ValueAndSlope& activated) { write(i, activated, FullVector{}); });
    if (const Tail rest{job.columns - done}; rest.count > 0) write(done, compute(done, rest), rest);
  }
}

inline EpilogueKernel choose_epilogue(Activation activation, bool has_slopes) {
  const auto kernel_of = [&]<class Activate>(Activate) {
    return has_slopes ? epilogue<true, Activate> : epilogue<false, Activate>;
  };
  if (activation == Activation::gelu)
    return kernel_of([](Floats x, Floats) WAVETILE_INLINE_LAMBDA { return gelu_by_table(x); });
  EpilogueKernel chosen = nullptr;
  with_activation(activation, [&](auto activate) { chosen = kernel_of(activate); });
  return chosen;
}

}  // namespace wavetile::cpu::WAVETILE_ISA
