#include "core/host_access.h"

#include <cstring>
#include <utility>

#include "core/strided_loop.h"

namespace wavetile {
namespace {

template <Index Bytes>
void copy_elements(const void* source, Index source_stride, void* destination,
                   Index destination_stride, Index count) {
  for (Index i = 0; i < count; ++i) {
    std::memcpy(offset_by(destination, i * destination_stride * Bytes),
                offset_by(source, i * source_stride * Bytes), Bytes);
  }
}

}  // namespace

void copy_strided(const void* source, Index source_stride, void* destination,
                  Index destination_stride, Index count, Index element_bytes) {
  if (source_stride == 1 && destination_stride == 1) {
    std::memcpy(destination, source, static_cast<std::size_t>(count * element_bytes));
  } else if (element_bytes == 4) {
    copy_elements<4>(source, source_stride, destination, destination_stride, count);
  } else if (element_bytes == 2) {
    copy_elements<2>(source, source_stride, destination, destination_stride, count);
  } else {
    copy_elements<1>(source, source_stride, destination, destination_stride, count);
  }
}

void copy_view(const ConstTensorView& source, const TensorView& destination) {
  const StridedLoop loop(std::array<ConstTensorView, 2>{destination, source}, source.rank());
  const Index bytes = size_of(source.dtype());
  loop.for_each_run(0, loop.size(), [&](const StridedLoop::Offsets& offsets, Index length) {
    copy_strided(offset_by(source.data(), offsets[1] * bytes), loop.run_strides()[1],
                 offset_by(destination.data(), offsets[0] * bytes), loop.run_strides()[0], length,
                 bytes);
  });
}

std::vector<std::int32_t> narrow_indices(const ConstTensorView& view) {
  std::vector<std::int32_t> narrow;
  narrow.reserve(static_cast<std::size_t>(view.element_count()));
  for (Index b = 0; b < view.size(0); ++b) {
    for (Index u = 0; u < (view.rank() == 2 ? view.size(1) : 1); ++u) {
      const Index value = index_at(view, b, u);
      narrow.push_back(std::in_range<std::int32_t>(value) ? static_cast<std::int32_t>(value) : -1);
    }
  }
  return narrow;
}

}  // namespace wavetile
