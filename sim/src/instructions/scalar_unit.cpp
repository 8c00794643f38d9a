// The scalar unit's reads and writes. GetValue and SetValue reach GM through the core's data cache.
#include "checks/all_checks.h"
#include "timing/recorder.h"

namespace wavetile::sim {
namespace {

std::uintptr_t line_of(const Global& element) {
  return element.address - element.address % data_cache_line_bytes;
}

void record_line(Core& core, std::uintptr_t address, std::uint64_t size, bool is_write) {
  if (core.recorder)
    core.recorder->add_transfer(core.recorder->transfer({address}, {0, 1, size}, is_write));
}

DataCacheLine& load_line(Core& core, const Global& element, const Instruction& at) {
  const auto allocation = core.locate(element, 0, size_of(element.type), at);
  const std::uintptr_t address = line_of(element);
  const std::uint64_t size = std::min(data_cache_line_bytes, allocation->end() - address);
  const auto [place, is_new] = core.data_cache.try_emplace(address, DataCacheLine{size});
  if (is_new) {
    place->second.bytes.at(0).assign(allocation->at(address), size);
    place->second.as_loaded.at(0).assign(allocation->at(address), size);
    record_line(core, address, size, false);
  }
  return place->second;
}

void write_back(Core& core, std::uintptr_t address, const DataCacheLine& line) {
  if (!line.dirtied_at) return;
  const Issued by = core.issue_scalar_access(*line.dirtied_at);
  const Bytes in_gm = core.access(Global{address}, 0, line.size, Access::write, by);
  notify(core, event::CacheLineWrittenBack{line, in_gm, by.at});
  in_gm.assign(line.bytes.at(0), line.size);
  record_line(core, address, line.size, true);
  const auto [first, last] = core.grid.dirty_lines.equal_range(address);
  core.grid.dirty_lines.erase(std::find_if(
      first, last, [&](const auto& dirty) { return dirty.second.core == core.index; }));
}

void use_value(const Core& core, const Bytes& source, void* value, std::uint64_t size,
               const Instruction& at) {
  notify(core, event::ValueUsed{source.all_written(size), "the value", at});
  std::memcpy(value, source.values, size);
}

}  // namespace

void request::LocalGetValue::execute() const {
  Core& core = check_request(*this);
  const std::uint64_t size = size_of(element.type);
  const Bytes source = core.access(element, 0, size, Access::read, core.issue_scalar_access(at));
  notify(core, event::UbValueUsed{source.all_written(size), "the value", at});
  std::memcpy(value, source.values, size);
}

void request::LocalSetValue::execute() const {
  Core& core = check_request(*this);
  const std::uint64_t size = size_of(element.type);
  core.access(element, 0, size, Access::write, core.issue_scalar_access(at)).assign(value, size);
}

void request::GlobalGetValue::execute() const {
  Core& core = check_request(*this);
  const std::uint64_t size = size_of(element.type);
  const std::uint64_t offset = element.address - line_of(element);
  const Bytes in_gm = core.access(element, 0, size, Access::read, core.issue_scalar_access(at));
  const DataCacheLine& line = load_line(core, element, at);
  notify(core, event::CacheLineRead{line, line_of(element), offset, size, in_gm, at});
  use_value(core, line.bytes.at(offset), value, size, at);
}

void request::GlobalSetValue::execute() const {
  Core& core = check_request(*this);
  core.issue_scalar_access(at);
  DataCacheLine& line = load_line(core, element, at);
  line.bytes.at(element.address - line_of(element)).assign(value, size_of(element.type));
  if (!line.dirtied_at)
    core.grid.dirty_lines.emplace(line_of(element), Grid::DirtyLine{core.index, at});
  line.dirtied_at = at;
}

void* request::GetPhyAddr::execute() const {
  const Storage& all = check_request(*this).unified_buffer;
  const std::uint64_t begin = std::min(tensor.offset, all.size());
  all.at(begin).mark(std::min(bytes, all.size() - begin), true);
  return all.at(begin).values;
}

Local tensor_at_pointer(std::uint64_t pointer, Type type, const Instruction& at) {
  Core& core = Core::current();
  const std::uint64_t offset =
      pointer - reinterpret_cast<std::uintptr_t>(core.unified_buffer.at(0).values);
  notify(core, event::UbPointer{offset, at});
  return core.rest_of_unified_buffer(offset, type);
}

void* request::LocalElement::execute() const {
  Core& core = check_request(*this);
  core.access(element, 0, size_of(element.type), Access::read, core.issue_scalar_access(at));
  return GetPhyAddr{element, size_of(element.type)}.execute();
}

void* request::GlobalElement::execute() const {
  Core& core = check_request(*this);
  core.issue_scalar_access(at);
  const Bytes memory = core.locate(element, 0, size_of(element.type), at)->at(element.address);
  memory.mark(size_of(element.type), true);
  return memory.values;
}

void request::DataCacheCleanAndInvalid::execute() const {
  Core& core = check_request(*this);
  if (element == nullptr) {
    for (const auto& [address, line] : core.data_cache) write_back(core, address, line);
    core.data_cache.clear();
    return;
  }
  if (core.enforces(Rule::flush_address)) core.locate(*element, 0, size_of(element->type), at);
  const auto line = core.data_cache.extract(line_of(*element));
  if (!line.empty()) write_back(core, line.key(), line.mapped());
}

void request::GetTilingData::execute() const {
  const Core& core = check_request(*this);
  const Global source{reinterpret_cast<std::uintptr_t>(address)};
  use_value(core, core.locate(source, 0, bytes, at)->at(source.address), tiling, bytes, at);
}

}  // namespace wavetile::sim
