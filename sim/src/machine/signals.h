// What cores tell each other through flags and barriers.
#pragma once

#include <deque>
#include <memory>

#include "machine/vector_clocks.h"

namespace wavetile::sim {

/// Cores with consecutive indices.
struct Cores {
  std::uint32_t end() const { return first + count; }
  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the implied 0 for a pointer.
  auto operator<=>(const Cores&) const = default;

  std::uint32_t first;
  std::uint32_t count;
};

/// It arrives once each of its senders has sent it.
struct Signal {
  CoreClocks clocks;  ///< What has finished by then.
  std::uint32_t senders = 0;
  std::uint32_t timed_as = 0;  ///< Its number in the timing model's program, or else 0.
};

/// Those that have arrived, and that no wait has taken. Their receivers share them.
using Signals = std::deque<std::shared_ptr<const Signal>>;

/// The signals of one flag that a group of cores sets together. Each core's nth set is part of the
/// group's nth signal.
struct FlagGroup {
  std::deque<Signal> incomplete;
  std::uint64_t completed = 0;
  std::map<std::uint32_t, std::uint64_t> sets_by_core;
};

}  // namespace wavetile::sim
