#include "machine/memory.h"

#include <sys/mman.h>

#include <atomic>
#include <map>
#include <mutex>

#include "machine/pedantic.h"
#include "machine/supervisor.h"
#include "machine/text.h"
#include "wavetile/sim/simulator.h"

namespace wavetile::sim {
namespace {

// Reserved on each side of an allocation, so that an overrun does not land in a neighbour.
constexpr std::uint64_t guard_bytes = std::uint64_t{1} << 20U;

// Memory that a pointer can reach is filled with this, which is NaN in each float type. A word that
// differs from it has been written.
constexpr std::uint64_t untouched = 0xFFA5'7FC3'FF96'7FE1;
constexpr std::uint64_t word_bytes = sizeof untouched;

std::uint8_t poison_for(const std::uint8_t* value) {
  return static_cast<std::uint8_t>(untouched >>
                                   reinterpret_cast<std::uintptr_t>(value) % word_bytes * 8);
}

/// Returns pages that nothing may touch yet, between their guards.
void* reserve_pages(std::uint64_t size) {
  void* const all =
      mmap(nullptr, size + 2 * guard_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (all == MAP_FAILED) throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr)
  return static_cast<std::uint8_t*>(all) + guard_bytes;
}

void release_pages(void* pages, std::uint64_t size) {
  munmap(static_cast<std::uint8_t*>(pages) - guard_bytes, size + 2 * guard_bytes);
}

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

void poison_unwritten(const Bytes& bytes, std::uint64_t count, const Settings& settings) {
  if (settings.allows_unwritten || settings.allowed[static_cast<std::size_t>(Check::never_written)])
    return;
  for (std::uint64_t i = 0; i < count; ++i) {
    if (bytes.written[i] == 0) bytes.values[i] = poison_for(bytes.values + i);
  }
}

bool is_poison(const std::uint8_t* values, std::uint64_t count) {
  return std::all_of(values, values + count,
                     [](const std::uint8_t& value) { return value == poison_for(&value); });
}

std::uint64_t padding_after(std::uint64_t size, const Settings& settings) {
  if (enforces(settings, Rule::allocation_size)) return 0;
  return round_up_to_blocks(size) - size + data_block_bytes;
}

Allocation::Allocation(std::uint64_t size, std::uint64_t spare_bytes, PointerUsers pointer_users)
    : storage_(size + spare_bytes),
      pages_(reserve_pages(storage_.size())),
      requested_bytes_(size),
      pointer_users_(pointer_users),
      serial_(allocations_made++) {
  if (pointer_users == PointerUsers::nobody) return;
  if (mprotect(pages_, storage_.size(), PROT_READ | PROT_WRITE) != 0) {
    release_pages(pages_, storage_.size());
    throw std::bad_alloc();
  }
  std::fill_n(static_cast<std::uint64_t*>(pages_), (storage_.size() + word_bytes - 1) / word_bytes,
              untouched);
}

Allocation::~Allocation() { release_pages(pages_, storage_.size()); }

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

std::string Allocation::description() const {
  if (!name.empty()) return name;
  if (supervisor == nullptr || allocated_by == nullptr) return "the allocation";
  return text("the allocation from ",
              Instruction{"aclrtMalloc", supervisor->site_of(allocated_by)});
}

void Allocation::note_omission(std::uintptr_t from, std::uintptr_t to, const Omission& omission) {
  omissions_.erase(omissions_.lower_bound(from), omissions_.lower_bound(to));
  omissions_.emplace(from, std::pair(to, omission));
}

const Omission* Allocation::omission_at(std::uintptr_t address) const {
  const auto next = omissions_.upper_bound(address);
  if (next == omissions_.begin()) return nullptr;
  const auto& [end, omission] = std::prev(next)->second;
  return address < end ? &omission : nullptr;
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
  // With a supervisor, the rule is checked at each access, and not by a crash.
  const bool is_closed = enforces(settings(), Rule::no_plain_pointers) && supervisor == nullptr;
  return add_allocation(size, spare_bytes_after(size),
                        is_closed ? PointerUsers::nobody : PointerUsers::kernels);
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

std::shared_ptr<Allocation> find_allocation_near(std::uintptr_t address) {
  const std::lock_guard lock(allocations_mutex);
  const auto after = allocations().upper_bound(address + guard_bytes);
  if (after == allocations().begin()) return nullptr;
  const std::shared_ptr<Allocation>& candidate = std::prev(after)->second;
  return address < candidate->end() + guard_bytes ? candidate : nullptr;
}

Bytes device_bytes(std::uintptr_t address, std::uint64_t count) {
  const std::shared_ptr<Allocation> allocation = find_allocation(address, count);
  if (allocation) return allocation->at(address);
  std::string reason = text(count, " bytes lie outside every device allocation");
  if (const auto near = find_allocation(address, 1)) {
    reason += text("; they reach byte ", address - near->begin() + count, " of ",
                   near->description(), ", which has ", near->requested_bytes());
  }
  throw Fault(reason);
}

bool is_device_address(std::uintptr_t address) noexcept { return holder_of(address, 1) != nullptr; }

}  // namespace wavetile::sim
