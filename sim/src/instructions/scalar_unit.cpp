// The scalar unit's reads and writes. GetValue and SetValue reach GM through the core's data cache.
#include "checks/all_checks.h"
#include "instructions/data_cache.h"
#include "instructions/kernel_type.h"
#include "machine/supervisor.h"

namespace wavetile::sim {
namespace {

/// A cube core skips an access to UB.
bool reaches(const Local& element, const Instruction& at) {
  require(element.memory == Memory::ub, "position: the scalar unit reaches no memory but UB and GM",
          at);
  return runs_on_vector_core(at);
}

}  // namespace

void request::LocalGetValue::execute() const {
  if (!reaches(element, at)) return;
  Core& core = check_request(*this);
  const std::uint64_t size = size_of(element.type);
  const Bytes source = core.access(element, 0, size, Access::read, core.issue_scalar_access(at));
  notify(core, event::LocalValueUsed{source.all_written(size), "the value", at});
  std::memcpy(value, source.values, size);
}

void request::LocalSetValue::execute() const {
  if (!reaches(element, at)) return;
  Core& core = check_request(*this);
  const std::uint64_t size = size_of(element.type);
  core.access(element, 0, size, Access::write, core.issue_scalar_access(at)).assign(value, size);
}

void request::GlobalGetValue::execute() const {
  const std::uint64_t size = size_of(element.type);
  Core& core = check_request(*this);
  const Bytes cached = load_through_cache(core, element, size, at);
  notify(core, event::GmValueUsed{cached, element.address, size, "the value", at});
  std::memcpy(value, cached.values, size);
}

void request::GlobalSetValue::execute() const {
  store_through_cache(check_request(*this), element, value, size_of(element.type), at);
}

void* request::GetPhyAddr::execute() const {
  const Core& core = check_request(*this);
  const std::uint64_t capacity = capacity_of(tensor.memory);
  const std::uint64_t begin = std::min(tensor.offset, capacity);
  const Bytes rest = core.local_bytes(local_address_of(tensor.memory)) + begin;
  if (supervisor == nullptr && tensor.memory == Memory::ub)
    rest.mark(std::min(bytes, capacity - begin), true);
  return rest.values;
}

Local tensor_at_pointer(std::uint64_t pointer, Type type, const Instruction& at, Memory memory) {
  Core& core = Core::current();
  const std::uint64_t offset =
      pointer - reinterpret_cast<std::uintptr_t>(core.local_bytes(local_address_of(memory)).values);
  notify(core, event::LocalPointer{memory, offset, at});
  return core.rest_of(memory, offset, type);
}

void* request::LocalElement::execute() const {
  Core& core = check_request(*this);
  if (runs_on_vector_core(at))
    core.access(element, 0, size_of(element.type), Access::read, core.issue_scalar_access(at));
  return GetPhyAddr{element, size_of(element.type)}.execute();
}

void* request::GlobalElement::execute() const {
  Core& core = check_request(*this);
  core.issue_scalar_access(at);
  const std::uint64_t size = size_of(element.type);
  const Bytes memory = core.locate(element, 0, size, at)->at(element.address);
  if (supervisor != nullptr) {
    load_line(core, element, size, at);
  } else {
    memory.mark(size, true);
  }
  return memory.values;
}

void request::GetTilingData::execute() const {
  const Core& core = check_request(*this);
  const Global source{reinterpret_cast<std::uintptr_t>(address)};
  const Bytes stored = core.locate(source, 0, bytes, at)->at(source.address);
  notify(core, event::GmValueUsed{stored, source.address, bytes, "the value", at});
  core.grid.footprint.add_read(source.address, source.address + bytes);
  std::memcpy(tiling, stored.values, bytes);
}

}  // namespace wavetile::sim
