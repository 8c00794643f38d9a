#include "cpu/probes.h"

#include "core/parallel.h"
#include "cpu/dispatch.h"
#include "cpu/elementwise/map.h"
#include "wavetile/runtime.h"

namespace wavetile::cpu {

void probe_map(const float* first, const float* second, std::span<float> output) {
  constexpr Index elements_per_thread = 16384;  // As for the cheapest float kernel.
  const Dims shape{output.size()};
  const ConstTensorView second_view(second, DType::float32, shape);
  run_elementwise({kernels().probe_map, Subnormals::keep, elements_per_thread},
                  {first, DType::float32, shape}, second != nullptr ? &second_view : nullptr,
                  {output.data(), DType::float32, shape}, {});
}

void probe_read(std::span<const float> values) {
  const auto read = kernels().probe_read;
  const Index count = std::ssize(values);
  const int threads = get_num_threads();
  // A thread reads the same part in every call, so it finds whatever its cache has kept.
  parallel_for(threads, threads, Subnormals::keep, [&](Index part, int) {
    const Index first = count * part / threads;
    read(values.data() + first, count * (part + 1) / threads - first);
  });
}

void probe_multiply_add(Index count, DType dtype) {
  const auto multiply_add = kernels().gemm.by_type[kernel_index(dtype)].probe;
  const int threads = get_num_threads();
  parallel_for(threads, threads, Subnormals::keep,
               [&](Index, int) { multiply_add(ceil_div(count, threads)); });
}

}  // namespace wavetile::cpu
