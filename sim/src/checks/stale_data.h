// "stale data": GM and the data cache of a scalar unit disagree, and an instruction would see that.
#pragma once

#include "checks/findings.h"
#include "machine/events.h"

namespace wavetile::sim::checks {

class StaleData {
 public:
  static void on(const Core& core, const event::GmAccess& event) {
    const GmRecord& access = event.access;
    if (access.by.pipe == Pipe::scalar) return;
    const auto& dirty_lines = core.grid.dirty_lines;
    const auto dirty = dirty_lines.lower_bound(access.begin - access.begin % data_cache_line_bytes);
    if (dirty != dirty_lines.end() && dirty->first < access.end) {
      report(core, Check::stale_data, access.by.at,
             "stale data: copies bypass the data cache, where ",
             core.grid.name_of(dirty->second.core), " still holds this line from ",
             dirty->second.dirtied_at, "; call DataCacheCleanAndInvalid");
    }
  }

  static void on(const Core& core, const event::CacheLineRead& read) {
    const Bytes as_loaded = read.line.as_loaded.at(read.offset);
    if (std::memcmp(read.in_gm.values, as_loaded.values, read.count) != 0) {
      report(core, Check::stale_data, read.at,
             "stale data: GM has changed since this line was cached; call "
             "DataCacheCleanAndInvalid");
    }
    const auto [first, last] = core.grid.dirty_lines.equal_range(read.line_address);
    for (auto dirty = first; dirty != last; ++dirty) {
      if (dirty->second.core == core.index) continue;
      report(core, Check::stale_data, read.at,
             "stale data: ", core.grid.name_of(dirty->second.core),
             " has not written back this line since ", dirty->second.dirtied_at,
             "; call DataCacheCleanAndInvalid there");
    }
  }

  static void on(const Core& core, const event::CacheLineWrittenBack& write) {
    if (std::memcmp(write.in_gm.values, write.line.as_loaded.at(0).values, write.line.size) != 0) {
      report(core, Check::stale_data, write.at,
             "stale data: writing back its 64-byte line would undo a later write to that line");
    }
  }
};

}  // namespace wavetile::sim::checks
