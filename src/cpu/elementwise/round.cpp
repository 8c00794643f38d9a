#include "cpu/elementwise/round.h"

#include <algorithm>

#include "core/host_access.h"
#include "cpu/dispatch.h"

namespace wavetile::cpu {

void write_rounded(std::span<const float> values, const TensorView& view, Index offset) {
  constexpr Index piece = 512;  // A small part of the first-level cache.
  const MapKernel narrow = kernels().elementwise.narrow[kernel_index(view.dtype())];
  const Index bytes = size_of(view.dtype());
  const Index stride = view.stride(-1);
  float staged[piece];
  for (Index i = 0; i < std::ssize(values); i += piece) {
    const Index count = std::min(piece, std::ssize(values) - i);
    void* const target = offset_by(view.data(), (offset + i * stride) * bytes);
    narrow(values.data() + i, nullptr, stride == 1 ? target : staged, count, false);
    if (stride != 1) copy_strided(staged, 1, target, stride, count, bytes);
  }
}

}  // namespace wavetile::cpu
