#pragma once

#include <algorithm>
#include <memory_resource>

namespace wavetile::test {

/// Counts what is outstanding, and fails once a given number of allocations is used up.
class RationedMemory : public std::pmr::memory_resource {
 public:
  explicit RationedMemory(int allocations,
                          memory_resource* upstream = std::pmr::new_delete_resource())
      : allocations_left_(allocations), upstream_(upstream) {}

  std::size_t outstanding = 0;
  std::size_t peak = 0;

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    if (allocations_left_-- == 0) throw std::bad_alloc();
    peak = std::max(peak, outstanding += bytes);
    return upstream_->allocate(bytes, alignment);
  }
  void do_deallocate(void* address, std::size_t bytes, std::size_t alignment) override {
    outstanding -= bytes;
    upstream_->deallocate(address, bytes, alignment);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  int allocations_left_;
  memory_resource* upstream_;
};

}  // namespace wavetile::test
