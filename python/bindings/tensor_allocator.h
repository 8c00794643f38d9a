#pragma once

#include <memory_resource>
#include <vector>

#include "gil.h"

namespace wavetile::python {

/// Scratch from PyTorch's allocator, on a tensor's GPU. That allocator reuses memory in the order
/// of the current stream, which is the one that the call runs on. It must be made and destroyed
/// with the GIL held, and the tensor must outlive it.
class TensorAllocator : public std::pmr::memory_resource {
 public:
  TensorAllocator(nb::handle model, std::size_t element_bytes)
      : model_(model), element_bytes_(element_bytes) {}

 private:
  /// PyTorch aligns to 512 bytes. Its own error for a lack of memory passes through.
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    const nb::gil_scoped_acquire gil;
    if (!gil.is_valid()) sleep_until_exit();
    const nb::object& block = blocks_.emplace_back(
        model_.attr("new_empty")((bytes + element_bytes_ - 1) / element_bytes_));
    // NOLINTNEXTLINE(performance-no-int-to-ptr): PyTorch gives addresses as integers.
    return reinterpret_cast<void*>(nb::cast<std::uintptr_t>(block.attr("data_ptr")()));
  }

  void do_deallocate(void* /*data*/, std::size_t /*bytes*/, std::size_t /*alignment*/) override {}
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  nb::handle model_;
  std::size_t element_bytes_;
  std::vector<nb::object> blocks_;
};

}  // namespace wavetile::python
