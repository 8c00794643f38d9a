// Simulated memory, where each byte also knows whether anything has written it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <vector>

namespace wavetile::sim {

/// A position in simulated memory. `written` has a bit for each bit of `values`.
struct Bytes {
  static constexpr std::uint8_t all_bits = 0xFF;

  std::uint8_t* values;
  std::uint8_t* written;

  Bytes operator+(std::uint64_t offset) const { return {values + offset, written + offset}; }

  bool all_written(std::uint64_t count) const {
    return count == 0 ||
           (*written == all_bits && std::memcmp(written, written + 1, count - 1) == 0);
  }
  /// Whether each 32-byte block starts with a value, so that the rest could be its padding.
  bool lacks_only_padding(std::uint64_t count) const {
    for (std::uint64_t byte = 0; byte < count; byte += 32) {
      if (written[byte] != all_bits) return false;
    }
    return true;
  }
  /// `count` if there is none.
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

/// Starts out unwritten. From calloc, so that the pages of a large one cost nothing until used.
class Storage {
 public:
  explicit Storage(std::uint64_t size)
      : size_(size), bytes_(static_cast<std::uint8_t*>(std::calloc(size, 2)), std::free) {
    if (!bytes_) throw std::bad_alloc();
  }

  std::uint64_t size() const { return size_; }
  Bytes at(std::uint64_t offset) { return Bytes{bytes_.get(), bytes_.get() + size_} + offset; }

 private:
  std::uint64_t size_;
  std::unique_ptr<std::uint8_t, void (*)(void*)> bytes_;
};

struct Settings;

/// The runtime's manual has aclrtMalloc round a size up to 32 bytes, and add 32 more.
std::uint64_t padding_after(std::uint64_t size, const Settings& settings);

/// Who may use a pointer to device memory. What they write through one is found afterwards.
enum class Reach : std::uint8_t { nobody, kernels, everyone };

/// A block of device memory.
class Allocation {
 public:
  /// It has `spare_bytes` more than were asked for.
  Allocation(std::uint64_t size, std::uint64_t spare_bytes, Reach reach);
  ~Allocation();
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  void* pointer() const { return pages_; }
  std::uintptr_t begin() const { return reinterpret_cast<std::uintptr_t>(pages_); }
  std::uintptr_t end() const { return begin() + storage_.size(); }
  std::uint64_t requested_bytes() const { return requested_bytes_; }
  /// Unlike an address, never used again.
  std::uint64_t serial() const { return serial_; }
  Bytes at(std::uintptr_t address) {
    const Bytes stored = storage_.at(address - begin());
    if (reach_ == Reach::nobody) return stored;
    return {static_cast<std::uint8_t*>(pages_) + (address - begin()), stored.written};
  }

  /// Marks as written what has been changed through a pointer, between those addresses.
  void find_direct_writes(std::uintptr_t from, std::uintptr_t to);
  void open_to_kernels(bool is_open);

 private:
  Storage storage_;
  void* pages_;
  std::uint64_t requested_bytes_;
  Reach reach_;
  std::uint64_t serial_;
};

/// While one exists, the simulator and its kernels can reach all device memory.
class OpenMemory {
 public:
  OpenMemory();
  ~OpenMemory();
  OpenMemory(const OpenMemory&) = delete;
  OpenMemory& operator=(const OpenMemory&) = delete;
};

/// Unless the settings are pedantic, it is padded as the device's allocator pads it, and kernels
/// may use pointers to it.
void* allocate_device_memory(std::uint64_t size);
/// Device memory that the host reads and writes directly.
void* allocate_shared_memory(std::uint64_t size);
/// Marks as written all that has been changed through pointers.
void find_direct_writes();
/// False if `pointer` is not the start of an allocation.
bool free_device_memory(const void* pointer);
/// Null unless one allocation holds all of the bytes.
std::shared_ptr<Allocation> find_allocation(std::uintptr_t address, std::uint64_t count);

/// As `find_allocation`, but throws Fault. The bytes last as long as the allocation.
Bytes device_bytes(std::uintptr_t address, std::uint64_t count);

/// Takes no lock, so that a signal handler may ask.
bool is_device_address(std::uintptr_t address) noexcept;

}  // namespace wavetile::sim
