// What the joiner does to one row at a time, between its matrix products.
#pragma once

#include "cpu/joiner/jobs.h"
#include "cpu/simd/activation.h"
#include "cpu/simd/storage.h"

namespace wavetile::cpu::WAVETILE_ISA {

template <class Type, class Activate>
WAVETILE_INLINE void activate_hidden_with(const HiddenJob job, const Activate& activate) {
  const auto* encoder = static_cast<const typename Type::Element*>(job.encoder);
  const auto* predictor = static_cast<const typename Type::Element*>(job.predictor);
  const auto at = [&](Index i, auto extent) WAVETILE_INLINE_LAMBDA {
    return activate(load<Type>(encoder + i, extent) + load<Type>(predictor + i, extent),
                    Floats(job.alpha));
  };
  if (job.slopes == nullptr) {
    generate<Float32>(job.hidden, job.count, false,
                      [&](Index i, auto extent)
                          WAVETILE_INLINE_LAMBDA { return at(i, extent).value; });
    return;
  }
  const auto keep = [&](Index i, const ValueAndSlope& activated) {
    activated.value.store_aligned(job.hidden + i);
    activated.slope.store_aligned(job.slopes + i);
  };
  const Index done = map_full_vectors(0, job.count, at, keep);
  if (done < job.count) keep(done, at(done, Tail{job.count - done}));
}

template <class Type>
[[gnu::flatten]] void activate_hidden(const HiddenJob& job) {
  with_activation(job.activation,
                  [&](const auto& activate) { activate_hidden_with<Type>(job, activate); });
}

[[gnu::flatten]] inline void apply_dropout(const HiddenJob& job, transducer::RowMask mask) {
  using Bits = xsimd::batch<std::uint32_t, Arch>;
  float* const hidden = job.hidden;
  float* const slopes = job.slopes;
  for (Index i = 0, count = job.count; i < count; i += lanes) {
    const Bits draws = mask.draw(lane_numbers<Bits>() + static_cast<std::uint32_t>(i));
    const auto is_kept = bits_as<std::int32_t>(draws) > Ints(mask.highest_dropped);
    // It multiplies, as PyTorch does, so that a dropped NaN stays NaN.
    const Floats factors = xsimd::select(xsimd::batch_bool_cast<float>(is_kept),
                                         Floats(mask.kept_factor), Floats(0.0F));
    (Floats::load_aligned(hidden + i) * factors).store_aligned(hidden + i);
    if (slopes != nullptr) (Floats::load_aligned(slopes + i) * factors).store_aligned(slopes + i);
  }
}

[[gnu::flatten]] inline float dot_floats(const float* first, const float* second, Index count) {
  constexpr Index chains = 4;  // A multiply-add takes that many cycles, and its loads take one.
  Floats sums[chains] = {0.0F, 0.0F, 0.0F, 0.0F};
  const auto add = [&](Floats& sum, Index i, auto extent) WAVETILE_INLINE_LAMBDA {
    sum = xsimd::fma(load<Float32>(first + i, extent), load<Float32>(second + i, extent), sum);
  };
  Index done = 0;
  for (; done + chains * lanes <= count; done += chains * lanes) {
    WAVETILE_UNROLL
    for (Index chain = 0; chain < chains; ++chain)
      add(sums[chain], done + chain * lanes, FullVector{});
  }
  for_each_vector(done, count, [&](Index i, auto extent) { add(sums[0], i, extent); });
  return xsimd::reduce_add((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

template <class Combine>
WAVETILE_INLINE void combine_floats(const void* first, const void* second, void* output,
                                    Index count, bool stream, const Combine& combine) {
  generate<Float32>(static_cast<float*>(output), count, stream, [&](Index i, auto extent) {
    return combine(load<Float32>(static_cast<const float*>(first) + i, extent),
                   load<Float32>(static_cast<const float*>(second) + i, extent));
  });
}

[[gnu::flatten]] inline void add_floats(const void* first, const void* second, void* output,
                                        Index count, bool stream) {
  combine_floats(first, second, output, count, stream, [](Floats x, Floats y) { return x + y; });
}

[[gnu::flatten]] inline void multiply_floats(const void* first, const void* second, void* output,
                                             Index count, bool stream) {
  combine_floats(first, second, output, count, stream, [](Floats x, Floats y) { return x * y; });
}

}  // namespace wavetile::cpu::WAVETILE_ISA
