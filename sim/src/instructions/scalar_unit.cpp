// GetValue and SetValue, which reach GM through the core's data cache.
#include "machine/core.h"
#include "machine/numbers.h"
#include "timing/costs.h"

namespace wavetile::sim {
namespace {

std::uintptr_t line_of(const Global& element) {
  return element.address - element.address % data_cache_line_bytes;
}

void record_line(Core& core, std::uintptr_t address, std::uint64_t size, bool is_write) {
  if (core.recorder)
    core.recorder->add_transfer(core.recorder->transfer({address}, {0, 1, size}, is_write));
}

CacheLine& load_line(Core& core, const Global& element, const Instruction& at) {
  const auto allocation = core.locate(element, 0, size_of(element.type), at);
  const std::uintptr_t address = line_of(element);
  const std::uint64_t size = std::min(data_cache_line_bytes, allocation->end() - address);
  const auto [place, is_new] = core.data_cache.try_emplace(address, CacheLine{size});
  if (is_new) {
    place->second.bytes.at(0).assign(allocation->at(address), size);
    place->second.as_loaded.at(0).assign(allocation->at(address), size);
    record_line(core, address, size, false);
  }
  return place->second;
}

void write_back(Core& core, std::uintptr_t address, CacheLine& line) {
  if (!line.dirtied_at) return;
  const Issued by = core.issue_scalar_access(*line.dirtied_at);
  const Bytes memory = core.access(Global{address}, 0, line.size, Access::write, by);
  if (std::memcmp(memory.values, line.as_loaded.at(0).values, line.size) != 0) {
    core.complain(
        Check::stale_data, by.at,
        "stale data: writing back its 64-byte line would undo a later write to that line");
  }
  memory.assign(line.bytes.at(0), line.size);
  record_line(core, address, line.size, true);
  const auto [first, last] = core.grid.dirty_lines.equal_range(address);
  core.grid.dirty_lines.erase(std::find_if(
      first, last, [&](const auto& dirty) { return dirty.second.first == core.index; }));
}

void read_written(const Core& core, const Bytes& source, void* value, std::uint64_t size,
                  const Instruction& at) {
  if (!source.all_written(size))
    core.complain(Check::never_written, at, "the value depends on memory that was never written");
  std::memcpy(value, source.values, size);
}

}  // namespace

void get_value(const Local& element, void* value, const Instruction& at) {
  Core& core = Core::current();
  const std::uint64_t size = size_of(element.type);
  const Issued by = core.issue_scalar_access(at);
  const Bytes source = core.access(element, 0, size, Access::read, by);
  if (!source.all_written(size)) core.complain_of_unwritten(at, "the value");
  std::memcpy(value, source.values, size);
}

void set_value(const Local& element, const void* value, const Instruction& at) {
  Core& core = Core::current();
  const std::uint64_t size = size_of(element.type);
  core.access(element, 0, size, Access::write, core.issue_scalar_access(at)).assign(value, size);
}

void get_value(const Global& element, void* value, const Instruction& at) {
  Core& core = Core::current();
  const std::uint64_t size = size_of(element.type);
  const std::uint64_t offset = element.address - line_of(element);
  const Bytes memory = core.access(element, 0, size, Access::read, core.issue_scalar_access(at));
  CacheLine& line = load_line(core, element, at);
  if (std::memcmp(memory.values, line.as_loaded.at(offset).values, size) != 0) {
    core.complain(
        Check::stale_data, at,
        "stale data: GM has changed since this line was cached; call DataCacheCleanAndInvalid");
  }
  const auto [first, last] = core.grid.dirty_lines.equal_range(line_of(element));
  for (auto dirty = first; dirty != last; ++dirty) {
    if (dirty->second.first == core.index) continue;
    core.complain(Check::stale_data, at, "stale data: core ", dirty->second.first,
                  " has not written back this line since ", dirty->second.second,
                  "; call DataCacheCleanAndInvalid there");
  }
  read_written(core, line.bytes.at(offset), value, size, at);
}

void set_value(const Global& element, const void* value, const Instruction& at) {
  Core& core = Core::current();
  core.issue_scalar_access(at);
  CacheLine& line = load_line(core, element, at);
  line.bytes.at(element.address - line_of(element)).assign(value, size_of(element.type));
  if (!line.dirtied_at) core.grid.dirty_lines.emplace(line_of(element), std::pair(core.index, at));
  line.dirtied_at = at;
}

void* expose(const Local& tensor, std::uint64_t bytes) {
  Storage& all = Core::current().unified_buffer;
  const std::uint64_t begin = std::min(tensor.offset, all.size());
  all.at(begin).mark(std::min(bytes, all.size() - begin), true);
  return all.at(begin).values;
}

Local at_address(std::uint64_t pointer, Type type, const Instruction& at) {
  Core& core = Core::current();
  const std::uint64_t offset =
      pointer - reinterpret_cast<std::uintptr_t>(core.unified_buffer.at(0).values);
  require(offset < core.unified_buffer.size(), "out of bounds: an address is not in UB", at);
  return core.part_of_unified_buffer(offset, type);
}

void* refer_to(const Local& element, const Instruction& at) {
  Core& core = Core::current();
  core.access(element, 0, size_of(element.type), Access::read, core.issue_scalar_access(at));
  return expose(element, size_of(element.type));
}

void* refer_to(const Global& element, const Instruction& at) {
  Core& core = Core::current();
  core.issue_scalar_access(at);
  const Bytes memory = core.locate(element, 0, size_of(element.type), at)->at(element.address);
  memory.mark(size_of(element.type), true);
  return memory.values;
}

void flush_data_cache(const Global* element, const Instruction& at) {
  Core& core = Core::current();
  constexpr int most_flushes_in_a_row = 1000000;  // Far more than a kernel has use for.
  require(++core.registers.flushes_in_a_row < most_flushes_in_a_row,
          "deadlock: it polls GM for another core, and cores take turns here only at a wait; poll "
          "with ReadGmByPassDCache",
          at);
  if (element == nullptr) {
    for (auto& [address, line] : core.data_cache) write_back(core, address, line);
    core.data_cache.clear();
    return;
  }
  if (core.grid.settings.is_pedantic) core.locate(*element, 0, size_of(element->type), at);
  auto line = core.data_cache.extract(line_of(*element));
  if (!line.empty()) write_back(core, line.key(), line.mapped());
}

void read_tiling(const void* address, void* tiling, std::uint64_t bytes, const Instruction& at) {
  const Core& core = Core::current();
  const Global source{reinterpret_cast<std::uintptr_t>(address)};
  read_written(core, core.locate(source, 0, bytes, at)->at(source.address), tiling, bytes, at);
}

}  // namespace wavetile::sim
