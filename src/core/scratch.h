#pragma once

#include <limits>
#include <memory_resource>
#include <new>
#include <numeric>

#include "core/arithmetic.h"
#include "wavetile/context.h"

namespace wavetile {

inline std::pmr::memory_resource* allocator_of(const Context& context) {
  return context.allocator != nullptr ? context.allocator : std::pmr::new_delete_resource();
}

/// Uninitialised host memory from the context's allocator: `slots` arrays of `count` elements,
/// usually one for each worker. Each starts on its own cache line.
template <class T>
class Scratch {
 public:
  Scratch(Index count, int slots, const Context& context)
      : allocator_(allocator_of(context)),
        pitch_(round_up(count, cache_line_bytes / std::gcd(cache_line_bytes, element_bytes))) {
    if (pitch_ > std::numeric_limits<Index>::max() / element_bytes / slots) throw std::bad_alloc();
    bytes_ = static_cast<std::size_t>(pitch_ * slots * element_bytes);
    if (bytes_ > 0) data_ = static_cast<T*>(allocator_->allocate(bytes_, cache_line_bytes));
  }
  ~Scratch() {
    if (bytes_ > 0) allocator_->deallocate(data_, bytes_, cache_line_bytes);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  T* slot(int index = 0) const { return data_ + index * pitch_; }

 private:
  static constexpr Index element_bytes = sizeof(T);

  std::pmr::memory_resource* allocator_;
  Index pitch_;
  std::size_t bytes_ = 0;
  T* data_ = nullptr;
};

}  // namespace wavetile
