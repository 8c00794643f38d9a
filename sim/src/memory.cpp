#include "memory.h"

#include <sys/mman.h>

#include <atomic>
#include <map>
#include <mutex>

#include "text.h"
#include "wavetile/sim/simulator.h"

namespace wavetile::sim {
namespace {

// Reserved after each allocation, so that an overrun does not land in a neighbour.
constexpr std::uint64_t gap_bytes = std::uint64_t{1} << 20U;

// Shared memory starts as this, which is NaN in each float type. What differs has been written.
constexpr std::uint64_t untouched = 0xFFA5'7FC3'FF96'7FE1;
constexpr std::uint64_t word_bytes = sizeof untouched;

std::atomic<std::uint64_t> allocations_made = 0;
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

void* add_allocation(std::uint64_t size, bool is_shared) {
  const auto allocation = std::make_shared<Allocation>(size, is_shared);
  const std::lock_guard lock(allocations_mutex);
  allocations().emplace(allocation->begin(), allocation);
  return allocation->pointer();
}

}  // namespace

Allocation::Allocation(std::uint64_t size, bool is_shared)
    : storage_(size),
      pages_(mmap(nullptr, size + gap_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
      is_shared_(is_shared),
      serial_(allocations_made++) {
  if (pages_ == MAP_FAILED) throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr)
  if (!is_shared) return;
  if (mprotect(pages_, size, PROT_READ | PROT_WRITE) != 0) {
    munmap(pages_, size + gap_bytes);
    throw std::bad_alloc();
  }
  std::fill_n(static_cast<std::uint64_t*>(pages_), (size + word_bytes - 1) / word_bytes, untouched);
}

Allocation::~Allocation() { munmap(pages_, storage_.size() + gap_bytes); }

void Allocation::find_host_writes() {
  for (std::uintptr_t word = begin(); is_shared_ && word < end(); word += word_bytes) {
    const Bytes bytes = at(word);
    if (std::memcmp(bytes.values, &untouched, word_bytes) != 0)
      bytes.mark(std::min(word_bytes, end() - word), true);
  }
}

void* allocate_device_memory(std::uint64_t size) { return add_allocation(size, false); }
void* allocate_shared_memory(std::uint64_t size) { return add_allocation(size, true); }

void find_host_writes() {
  const std::lock_guard lock(allocations_mutex);
  for (const auto& [address, allocation] : allocations()) allocation->find_host_writes();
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
