#include "machine/memory.h"

#include <sys/mman.h>

#include <atomic>
#include <map>
#include <mutex>

#include "machine/pedantic.h"
#include "machine/text.h"
#include "wavetile/sim/simulator.h"

namespace wavetile::sim {
namespace {

// Reserved after each allocation, so that an overrun does not land in a neighbour.
constexpr std::uint64_t gap_bytes = std::uint64_t{1} << 20U;

// Memory that a pointer can reach is filled with this, which is NaN in each float type. A word that
// differs from it has been written.
constexpr std::uint64_t untouched = 0xFFA5'7FC3'FF96'7FE1;
constexpr std::uint64_t word_bytes = sizeof untouched;

std::atomic<std::uint64_t> allocations_made = 0;
std::mutex allocations_mutex;
int openings = 0;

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

/// When out-of-bounds accesses are allowed, each allocation gets this much room for them.
constexpr std::uint64_t overrun_bytes = std::uint64_t{64} << 10U;

std::uint64_t spare_bytes_after(std::uint64_t size) {
  if (size > UINT64_MAX / 2) return 0;
  const bool may_overrun = settings().allowed[static_cast<std::size_t>(Check::out_of_bounds)];
  return padding_after(size, settings()) + (may_overrun ? overrun_bytes : 0);
}

void* add_allocation(std::uint64_t size, std::uint64_t spare_bytes, PointerUsers pointer_users) {
  const auto allocation = std::make_shared<Allocation>(size, spare_bytes, pointer_users);
  const std::lock_guard lock(allocations_mutex);
  allocation->open_to_kernels(openings > 0);
  allocations().emplace(allocation->begin(), allocation);
  return allocation->pointer();
}

}  // namespace

std::uint64_t padding_after(std::uint64_t size, const Settings& settings) {
  if (enforces(settings, Rule::allocation_size)) return 0;
  return round_up_to_blocks(size) - size + data_block_bytes;
}

Allocation::Allocation(std::uint64_t size, std::uint64_t spare_bytes, PointerUsers pointer_users)
    : storage_(size + spare_bytes),
      pages_(mmap(nullptr, storage_.size() + gap_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
                  0)),
      requested_bytes_(size),
      pointer_users_(pointer_users),
      serial_(allocations_made++) {
  if (pages_ == MAP_FAILED) throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr)
  if (pointer_users == PointerUsers::nobody) return;
  if (mprotect(pages_, storage_.size(), PROT_READ | PROT_WRITE) != 0) {
    munmap(pages_, storage_.size() + gap_bytes);
    throw std::bad_alloc();
  }
  std::fill_n(static_cast<std::uint64_t*>(pages_), (storage_.size() + word_bytes - 1) / word_bytes,
              untouched);
}

Allocation::~Allocation() { munmap(pages_, storage_.size() + gap_bytes); }

void Allocation::find_direct_writes(std::uintptr_t from, std::uintptr_t to) {
  if (pointer_users_ == PointerUsers::nobody || at(from).all_written(to - from)) return;
  for (std::uintptr_t word = from / word_bytes * word_bytes; word < to; word += word_bytes) {
    const Bytes bytes = at(word);
    const std::uint64_t count = std::min(word_bytes, end() - word);
    // A copy that writes part of a word changes it too. Such a word keeps its shadow, unless the
    // host may have written the rest.
    const bool is_unmarked = pointer_users_ == PointerUsers::everyone ||
                             std::all_of(bytes.written, bytes.written + count, std::logical_not());
    if (is_unmarked && std::memcmp(bytes.values, &untouched, word_bytes) != 0)
      bytes.mark(count, true);
  }
}

void Allocation::open_to_kernels(bool is_open) {
  if (pointer_users_ == PointerUsers::kernels)
    mprotect(pages_, storage_.size(), is_open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

OpenMemory::OpenMemory() {
  const std::lock_guard lock(allocations_mutex);
  if (openings++ > 0) return;
  for (const auto& [address, allocation] : allocations()) allocation->open_to_kernels(true);
}

OpenMemory::~OpenMemory() {
  const std::lock_guard lock(allocations_mutex);
  if (--openings > 0) return;
  for (const auto& [address, allocation] : allocations()) allocation->open_to_kernels(false);
}

void* allocate_device_memory(std::uint64_t size) {
  return add_allocation(
      size, spare_bytes_after(size),
      enforces(settings(), Rule::no_plain_pointers) ? PointerUsers::nobody : PointerUsers::kernels);
}

void* allocate_shared_memory(std::uint64_t size) {
  return add_allocation(size, spare_bytes_after(size), PointerUsers::everyone);
}

void find_direct_writes() {
  const std::lock_guard lock(allocations_mutex);
  for (const auto& [address, allocation] : allocations())
    allocation->find_direct_writes(allocation->begin(), allocation->end());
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
