#include "runtime/host_memory.h"

#include <mutex>
#include <utility>

#include "checks/unwritten_memory.h"
#include "machine/supervisor.h"

namespace wavetile::sim {
namespace {

/// Unwritten padding that a copy has brought to the host.
struct CopiedPadding {
  std::uintptr_t end;
  std::string origin;
};

struct Pinned {
  std::uintptr_t end;
};

struct HostMemory {
  /// Any code may reach `before_host_access`, so no other mutex is taken while this one is held.
  std::recursive_mutex mutex;
  std::map<std::uintptr_t, Pinned> pinned;
  std::map<std::uintptr_t, CopiedPadding> padding;
  RangeSet watched;
};

HostMemory& host() {
  static auto* const only = new HostMemory;  // Never freed, since destructors may still use it.
  return *only;
}

/// Returns the range that holds `address` with its start, or null.
template <class Range>
const auto* range_at(const std::map<std::uintptr_t, Range>& ranges, std::uintptr_t address) {
  const auto next = ranges.upper_bound(address);
  return next != ranges.begin() && address < std::prev(next)->second.end ? &*std::prev(next)
                                                                         : nullptr;
}

/// Returns an empty string unless that is padding, all of which is still as the copy left it.
std::string origin_of_padding_at(std::uintptr_t address) {
  const auto* found = range_at(host().padding, address);
  if (found == nullptr) return "";
  const auto& [begin, padding] = *found;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return is_poison(reinterpret_cast<const std::uint8_t*>(begin), padding.end - begin)
             ? padding.origin
             : "";
}

/// Calls `visit(offset, count)` for each run of unwritten bytes.
template <class Visit>
void for_each_unwritten_run(const Bytes& bytes, std::uint64_t count, const Visit& visit) {
  for (std::uint64_t end = 0, begin = 0;
       (begin = end + (bytes + end).first_unwritten(count - end)) < count;) {
    for (end = begin; end < count && bytes.written[end] != Bytes::all_bits;) ++end;
    visit(begin, end - begin);
  }
}

std::string message_of(const HostCall& call, const std::string& reason) {
  return text(call.description(), ": ", reason);
}

}  // namespace

void* allocate_pinned(std::uint64_t size) {
  auto* const memory = new std::byte[size]();
  const std::lock_guard lock(host().mutex);
  const auto begin = reinterpret_cast<std::uintptr_t>(memory);
  host().pinned.emplace(begin, Pinned{begin + size});
  return memory;
}

bool free_pinned(void* pointer, const HostCall& call) {
  std::unique_lock lock(host().mutex);
  const auto freed = host().pinned.extract(reinterpret_cast<std::uintptr_t>(pointer));
  lock.unlock();
  if (freed.empty()) return false;
  const std::unique_ptr<std::byte[]> memory(static_cast<std::byte*>(pointer));
  Footprint all;
  all.written.add(freed.key(), freed.mapped().end);
  require_no_pending_task(call, all);
  return true;
}

bool is_pinned(const void* pointer) {
  const std::lock_guard lock(host().mutex);
  return range_at(host().pinned, reinterpret_cast<std::uintptr_t>(pointer)) != nullptr;
}

void watch_on_host(const void* pointer, std::uint64_t count) {
  if (supervisor == nullptr) return;
  const std::lock_guard lock(host().mutex);
  const auto begin = reinterpret_cast<std::uintptr_t>(pointer);
  host().watched.add(begin, begin + count);
  watched_begin = std::min(watched_begin.load(), begin);
  watched_end = std::max(watched_end.load(), begin + count);
}

void copy_to_host(void* to, std::uintptr_t from, std::uint64_t count, const HostCall& call) {
  const Bytes source = device_bytes(from, count);
  const auto begin = reinterpret_cast<std::uintptr_t>(to);
  {
    const std::lock_guard lock(host().mutex);
    host().padding.erase(host().padding.lower_bound(begin),
                         host().padding.lower_bound(begin + count));
  }
  if (source.all_written(count) || settings().allows_unwritten) {
    std::memcpy(to, source.values, count);
    return;
  }
  const std::shared_ptr<Allocation> allocation = find_allocation(from, count);
  std::vector<std::pair<std::uint64_t, std::uint64_t>> unwritten_runs;
  for_each_unwritten_run(source, count, [&](std::uint64_t offset, std::uint64_t bytes) {
    unwritten_runs.emplace_back(offset, bytes);
  });
  const auto left_out = std::ranges::find_if(unwritten_runs, [&](const auto& run) {
    const Omission* omission = allocation->omission_at(from + run.first);
    return omission != nullptr && omission->kind != Omission::Kind::padding;
  });
  const bool looks_like_padding =
      !enforces(settings(), Rule::written_padding) && source.lacks_only_padding(count);
  const bool has_left_out = looks_like_padding && left_out != unwritten_runs.end();
  const std::uint64_t blamed = has_left_out ? left_out->first : unwritten_runs.front().first;
  const std::string message =
      message_of(call, "the source includes device memory that was never written: " +
                           checks::UnwrittenMemory::describe_gm(*allocation, from + blamed));
  looks_like_padding && !has_left_out
      ? warn(finding_at(name_of(Check::never_written), call.site(), message))
      : report_on_host(Check::never_written, call.site(), message);
  std::memcpy(to, source.values, count);

  // What the device has there is anyone's guess, so the host must not find a plausible zero.
  poison_unwritten({static_cast<std::uint8_t*>(to), source.written}, count, settings());
  if (supervisor == nullptr) return;
  for (const auto& [offset, bytes] : unwritten_runs) {
    const CopiedPadding padding{begin + offset + bytes,
                                checks::UnwrittenMemory::describe_gm(*allocation, from + offset)};
    watch_on_host(static_cast<std::uint8_t*>(to) + offset, bytes);
    const std::lock_guard lock(host().mutex);
    host().padding.emplace(begin + offset, padding);
  }
}

void before_host_access(std::uintptr_t address, std::uint64_t count, bool is_store,
                        const void* caller) {
  // The standard library's inline code may be the author's build of it, which calls this again.
  thread_local bool is_checking = false;
  if (std::exchange(is_checking, true)) return;
  std::unique_lock lock(host().mutex);
  const bool is_watched = host().watched.first_within(address, address + count).has_value();
  const std::string padding = is_watched && !is_store ? origin_of_padding_at(address) : "";
  lock.unlock();
  if (is_watched) {
    const HostCall access{is_store ? "the host's store" : "the host's load", caller};
    Footprint footprint;
    (is_store ? footprint.written : footprint.read).add(address, address + count);
    require_no_pending_task(access, footprint);
    if (!padding.empty())
      report_on_host(Check::never_written, access.site(),
                     message_of(access, "the value was never written: it is a copy of " + padding));
  }
  is_checking = false;
}

}  // namespace wavetile::sim
