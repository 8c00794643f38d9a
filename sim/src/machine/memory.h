// Simulated memory, where each byte also knows whether anything has written it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "machine/omission.h"
#include "machine/sizes.h"

namespace wavetile::sim {

/// A position in simulated memory. `written` is shadow memory: it has a bit for each bit of
/// `values`, which is set once that bit has been written.
struct Bytes {
  static constexpr std::uint8_t all_bits = 0xFF;

  std::uint8_t* values;
  std::uint8_t* written;

  Bytes operator+(std::uint64_t offset) const { return {values + offset, written + offset}; }

  bool all_written(std::uint64_t count) const {
    return count == 0 ||
           (*written == all_bits && std::memcmp(written, written + 1, count - 1) == 0);
  }
  /// Whether the bytes are written, and equal those of `other`.
  bool holds(const Bytes& other, std::uint64_t count) const {
    return all_written(count) && std::memcmp(values, other.values, count) == 0;
  }
  /// Whether each data block starts with a written byte, so that the rest could be its padding.
  bool lacks_only_padding(std::uint64_t count) const {
    for (std::uint64_t byte = 0; byte < count; byte += data_block_bytes) {
      if (written[byte] != all_bits) return false;
    }
    return true;
  }
  /// Returns `count` if all the bytes are written.
  std::uint64_t first_unwritten(std::uint64_t count) const {
    return static_cast<std::uint64_t>(
        std::find_if(written, written + count, [](std::uint8_t bits) { return bits != all_bits; }) -
        written);
  }
  void mark(std::uint64_t count, bool is_written) const {
    std::memset(written, is_written ? all_bits : 0, count);
  }
  void assign(const void* source, std::uint64_t count) const {
    std::memcpy(values, source, count);
    mark(count, true);
  }
  void assign(const Bytes& source, std::uint64_t count) const {
    std::memmove(values, source.values, count);
    std::memmove(written, source.written, count);
  }
};

/// Owns bytes and their shadow, which start out unwritten. They come from calloc, so that the pages
/// of a large one cost nothing until they are used.
class Storage {
 public:
  explicit Storage(std::uint64_t size, std::uint64_t alignment = 1)
      : size_(size),
        bytes_(static_cast<std::uint8_t*>(std::calloc(size + alignment / 2, 2)), std::free),
        first_(bytes_.get() + -reinterpret_cast<std::uintptr_t>(bytes_.get()) % alignment) {
    if (!bytes_) throw std::bad_alloc();
  }

  std::uint64_t size() const { return size_; }
  Bytes at(std::uint64_t offset) const { return Bytes{first_, first_ + size_} + offset; }

 private:
  std::uint64_t size_;
  std::unique_ptr<std::uint8_t, void (*)(void*)> bytes_;
  std::uint8_t* first_;
};

struct Settings;

/// Makes the unwritten bytes NaN in each float type, for whatever reads them unchecked. Where the
/// settings allow such bytes, they keep their values, as they do on the device.
void poison_unwritten(const Bytes& bytes, std::uint64_t count, const Settings& settings);
bool is_poison(const std::uint8_t* values, std::uint64_t count);

/// Returns how many bytes a kernel may use beyond an allocation of `size`.
std::uint64_t padding_after(std::uint64_t size, const Settings& settings);

/// Who may dereference a plain pointer to device memory. The simulator finds a direct write that it
/// has not seen happen afterwards, with `find_direct_writes`.
enum class PointerUsers : std::uint8_t { nobody, kernels, everyone };

/// A block of device memory.
class Allocation {
 public:
  /// It gets `spare_bytes` more than the `size` that was asked for.
  Allocation(std::uint64_t size, std::uint64_t spare_bytes, PointerUsers pointer_users);
  ~Allocation();
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  void* pointer() const { return pages_; }
  std::uintptr_t begin() const { return reinterpret_cast<std::uintptr_t>(pages_); }
  std::uintptr_t end() const { return begin() + storage_.size(); }
  std::uint64_t requested_bytes() const { return requested_bytes_; }
  /// Identifies the allocation. Unlike its address, this is never used for another.
  std::uint64_t serial() const { return serial_; }
  Bytes at(std::uintptr_t address) {
    const Bytes stored = storage_.at(address - begin());
    if (pointer_users_ == PointerUsers::nobody) return stored;
    return {static_cast<std::uint8_t*>(pages_) + (address - begin()), stored.written};
  }

  /// Marks as written what has been changed through a pointer, between those addresses.
  void find_direct_writes(std::uintptr_t from, std::uintptr_t to);
  void open_to_kernels(bool is_open);
  bool is_shared_with_host() const { return pointer_users_ == PointerUsers::everyone; }

  /// Returns what a message calls it.
  std::string description() const;

  /// Notes why the bytes between those addresses are unwritten, if they are.
  void note_omission(std::uintptr_t from, std::uintptr_t to, const Omission& omission);
  /// Returns null if nothing has been noted for that byte.
  const Omission* omission_at(std::uintptr_t address) const;
  bool has_omissions() const { return !omissions_.empty(); }

  std::string name;                    ///< An operator's buffers have one.
  const void* allocated_by = nullptr;  ///< Where the call of aclrtMalloc returned to.

 private:
  /// By their first address, each with its end.
  std::map<std::uintptr_t, std::pair<std::uintptr_t, Omission>> omissions_;
  Storage storage_;
  void* pages_;
  std::uint64_t requested_bytes_;
  PointerUsers pointer_users_;
  std::uint64_t serial_;
};

/// While one exists, the pages that only kernels may dereference are readable and writable.
class OpenMemory {
 public:
  OpenMemory();
  ~OpenMemory();
  OpenMemory(const OpenMemory&) = delete;
  OpenMemory& operator=(const OpenMemory&) = delete;
};

/// Unless the settings are pedantic, the memory is padded as the device's allocator pads it, and
/// kernels may use pointers to it.
void* allocate_device_memory(std::uint64_t size);
/// Device memory that the host reads and writes directly.
void* allocate_shared_memory(std::uint64_t size);
/// Marks as written all that has been changed through pointers.
void find_direct_writes();
/// Returns false if `pointer` is not the start of an allocation.
bool free_device_memory(const void* pointer);
/// Returns null unless one allocation holds all of the bytes.
std::shared_ptr<Allocation> find_allocation(std::uintptr_t address, std::uint64_t count);

/// Returns the allocation that the address is in, or has run off either end of. That may be null.
std::shared_ptr<Allocation> find_allocation_near(std::uintptr_t address);

/// As `find_allocation`, but throws Fault. The bytes last as long as the allocation.
Bytes device_bytes(std::uintptr_t address, std::uint64_t count);

/// Takes no lock, so that a signal handler may ask.
bool is_device_address(std::uintptr_t address) noexcept;

}  // namespace wavetile::sim
