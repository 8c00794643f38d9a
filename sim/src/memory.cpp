#include "memory.h"

#include <sys/mman.h>

#include <map>
#include <mutex>

#include "text.h"
#include "wavetile/sim/simulator.h"

namespace wavetile::sim {
namespace {

// Reserved after each allocation, so that an overrun does not land in a neighbour.
constexpr std::uint64_t gap_bytes = std::uint64_t{1} << 20U;

std::mutex allocations_mutex;

std::map<std::uintptr_t, std::shared_ptr<Allocation>>& allocations() {
  static std::map<std::uintptr_t, std::shared_ptr<Allocation>> by_address;
  return by_address;
}

const std::shared_ptr<Allocation>* holder_of(std::uintptr_t address, std::uint64_t count) {
  const auto after = allocations().upper_bound(address);
  if (after == allocations().begin()) return nullptr;
  const std::shared_ptr<Allocation>& candidate = std::prev(after)->second;
  return address < candidate->end() && count <= candidate->end() - address ? &candidate : nullptr;
}

}  // namespace

Allocation::Allocation(std::uint64_t size)
    : storage_(size),
      pages_(mmap(nullptr, size + gap_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
  if (pages_ == MAP_FAILED) throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr)
}

Allocation::~Allocation() { munmap(pages_, storage_.size() + gap_bytes); }

void* allocate_device_memory(std::uint64_t size) {
  const auto allocation = std::make_shared<Allocation>(size);
  const std::lock_guard lock(allocations_mutex);
  allocations().emplace(allocation->begin(), allocation);
  return allocation->pointer();
}

bool free_device_memory(const void* pointer) {
  const std::lock_guard lock(allocations_mutex);
  return allocations().erase(reinterpret_cast<std::uintptr_t>(pointer)) > 0;
}

std::shared_ptr<Allocation> find_allocation(std::uintptr_t address, std::uint64_t count) {
  const std::lock_guard lock(allocations_mutex);
  const std::shared_ptr<Allocation>* holder = holder_of(address, count);
  return holder != nullptr ? *holder : nullptr;
}

Bytes device_bytes(std::uintptr_t address, std::uint64_t count) {
  const std::shared_ptr<Allocation> allocation = find_allocation(address, count);
  if (!allocation) throw Fault(text(count, " bytes lie outside every device allocation"));
  return allocation->at(address);
}

bool is_device_address(std::uintptr_t address) noexcept { return holder_of(address, 1) != nullptr; }

}  // namespace wavetile::sim
