// Which addresses a launch or a copy has used.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>

namespace wavetile::sim {

/// A set of addresses, kept as ranges that do not touch.
class RangeSet {
 public:
  void add(std::uintptr_t begin, std::uintptr_t end) {
    auto next = ranges_.upper_bound(begin);
    const bool joins = next != ranges_.begin() && std::prev(next)->second.end >= begin;
    Range& range =
        (joins ? std::prev(next) : ranges_.emplace_hint(next, begin, Range{end}))->second;
    for (; next != ranges_.end() && next->first <= end; next = ranges_.erase(next))
      end = std::max(end, next->second.end);
    range.end = std::max(range.end, end);
  }

  /// Removes the ranges that start from `begin` to `end`.
  void forget(std::uintptr_t begin, std::uintptr_t end) {
    ranges_.erase(ranges_.lower_bound(begin), ranges_.lower_bound(end));
  }

  /// Returns the first address from `begin` on that is not in the set.
  std::uintptr_t first_outside(std::uintptr_t begin) const {
    const auto next = ranges_.upper_bound(begin);
    return next == ranges_.begin() ? begin : std::max(begin, std::prev(next)->second.end);
  }

  /// Returns the first address from `begin` to `end` that is in the set.
  std::optional<std::uintptr_t> first_within(std::uintptr_t begin, std::uintptr_t end) const {
    if (first_outside(begin) > begin) return begin;
    const auto next = ranges_.upper_bound(begin);
    return next != ranges_.end() && next->first < end ? std::optional(next->first) : std::nullopt;
  }

  /// Calls `visit(begin, end)` for each range of addresses that are in this set and not in `other`.
  template <class Visit>
  void for_each_outside(const RangeSet& other, const Visit& visit) const {
    for (const auto& [first, range] : ranges_) {
      for (std::uintptr_t begin = other.first_outside(first); begin < range.end;) {
        const std::uintptr_t end = other.first_within(begin, range.end).value_or(range.end);
        visit(begin, end);
        begin = other.first_outside(end);
      }
    }
  }

  std::optional<std::uintptr_t> first_shared_with(const RangeSet& other) const {
    for (const auto& [begin, range] : ranges_) {
      if (const auto shared = other.first_within(begin, range.end)) return shared;
    }
    return std::nullopt;
  }

 private:
  struct Range {
    std::uintptr_t end;
  };

  std::map<std::uintptr_t, Range> ranges_;  ///< By their first address.
};

struct Footprint {
  void add_read(std::uintptr_t begin, std::uintptr_t end) {
    if (written.first_outside(begin) < end) read.add(begin, end);
  }

  void forget(std::uintptr_t begin, std::uintptr_t end) {
    written.forget(begin, end);
    read.forget(begin, end);
  }

  /// Returns an address that both use, where the order of the two would matter.
  std::optional<std::uintptr_t> first_conflict_with(const Footprint& other) const {
    const auto one_way = [](const Footprint& writer, const Footprint& user) {
      std::optional<std::uintptr_t> first = writer.written.first_shared_with(user.read);
      writer.written.for_each_outside(writer.added, [&](std::uintptr_t begin, std::uintptr_t end) {
        if (!first) first = user.written.first_within(begin, end);
      });
      return first;
    };
    const std::optional<std::uintptr_t> first = one_way(*this, other);
    return first ? first : one_way(other, *this);
  }

  RangeSet written;
  RangeSet read;   ///< Only where that saw values from before.
  RangeSet added;  ///< The part of `written` that was added to those values, atomically.
};

}  // namespace wavetile::sim
