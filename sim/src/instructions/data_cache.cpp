#include "instructions/data_cache.h"

#include "checks/all_checks.h"
#include "timing/recorder.h"

namespace wavetile::sim {
namespace {

void record_line(Core& core, std::uintptr_t address, std::uint64_t size, bool is_write) {
  if (core.recorder)
    core.recorder->add_transfer(core.recorder->transfer({address}, {0, 1, size}, is_write));
}

/// Takes in what was stored through a pointer, as if it had been there when the line was loaded.
void take_direct_stores(const DataCacheLine& line, const Bytes& in_gm) {
  for (std::uint64_t byte = 0; line.stored_directly.any() && byte < line.size; ++byte) {
    if (line.stored_directly[byte])
      *line.bytes.at(byte).values = *line.as_loaded.at(byte).values = in_gm.values[byte];
  }
}

void write_back(Core& core, std::uintptr_t address, const DataCacheLine& line) {
  if (!line.dirtied_at || core.grid.is_probe) return;
  const Issued by = core.issue_scalar_access(*line.dirtied_at);
  const Bytes in_gm = core.access(Global{address}, 0, line.size, Access::write, by);
  take_direct_stores(line, in_gm);
  notify(core, event::CacheLineWrittenBack{line, in_gm, by.at});
  in_gm.assign(line.bytes.at(0), line.size);
  record_line(core, address, line.size, true);
  const auto [first, last] = core.grid.dirty_lines.equal_range(address);
  core.grid.dirty_lines.erase(std::find_if(
      first, last, [&](const auto& dirty) { return dirty.second.core == core.index; }));
}

}  // namespace

DataCacheLine& load_line(Core& core, const Global& element, std::uint64_t count,
                         const Instruction& at) {
  const auto allocation = core.locate(element, 0, count, at);
  const std::uintptr_t address = line_of(element.address);
  const auto cached = core.data_cache.find(address);
  if (cached != core.data_cache.end()) return cached->second;
  const std::uint64_t size = std::min(data_cache_line_bytes, allocation->end() - address);
  DataCacheLine& line = core.data_cache.emplace(address, DataCacheLine{size}).first->second;
  line.bytes.at(0).assign(allocation->at(address), size);
  line.as_loaded.at(0).assign(allocation->at(address), size);
  record_line(core, address, size, false);
  return line;
}

Bytes load_through_cache(Core& core, const Global& element, std::uint64_t count,
                         const Instruction& at) {
  const std::uint64_t offset = element.address % data_cache_line_bytes;
  const Bytes in_gm = core.access(element, 0, count, Access::read, core.issue_scalar_access(at));
  const DataCacheLine& line = load_line(core, element, count, at);
  take_direct_stores(line, {in_gm.values - offset, in_gm.written - offset});
  notify(core, event::CacheLineRead{line, line_of(element.address), offset, count, in_gm, at});
  return line.bytes.at(offset);
}

void store_through_cache(Core& core, const Global& element, const void* value, std::uint64_t count,
                         const Instruction& at) {
  core.issue_scalar_access(at);
  DataCacheLine& line = load_line(core, element, count, at);
  const std::uint64_t offset = element.address % data_cache_line_bytes;
  if (value != nullptr && line.stored_directly.any())
    take_direct_stores(line, device_bytes(line_of(element.address), line.size));
  const Bytes cached = line.bytes.at(offset);
  value != nullptr ? cached.assign(value, count) : cached.mark(count, true);
  for (std::uint64_t byte = offset; byte < offset + count; ++byte)
    line.stored_directly[byte] = value == nullptr;
  if (!line.dirtied_at)
    core.grid.dirty_lines.emplace(line_of(element.address), Grid::DirtyLine{core.index, at});
  line.dirtied_at = at;
  core.grid.footprint.written.add(element.address, element.address + count);
}

void request::DataCacheCleanAndInvalid::execute() const {
  Core& core = check_request(*this);
  if (element == nullptr) {
    for (const auto& [address, line] : core.data_cache) write_back(core, address, line);
    core.data_cache.clear();
    return;
  }
  if (core.enforces(Rule::flush_address)) core.locate(*element, 0, size_of(element->type), at);
  const auto line = core.data_cache.extract(line_of(element->address));
  if (!line.empty()) write_back(core, line.key(), line.mapped());
}

}  // namespace wavetile::sim
