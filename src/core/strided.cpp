#include "core/strided.h"

#include <cstring>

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

}  // namespace wavetile
