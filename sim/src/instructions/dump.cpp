// DumpTensor. It only looks, so it orders no pipes and takes no modelled time.
#include <cstdio>

#include "checks/all_checks.h"

namespace wavetile::sim {
namespace {

void print(const Core& core, const Bytes& elements, Type type, std::uint32_t label,
           std::uint32_t count) {
  std::string line = text(core.grid.name_of(core.index), ", DumpTensor ", label, ", ", type, ':');
  for (std::uint32_t i = 0; i < count; ++i) {
    const Bytes element = elements + i * size_of(type);
    line += element.all_written(size_of(type))
                ? text(' ', std::setprecision(10), decode(type, element.values))
                : " ?";
  }
  if (may_print()) std::puts(line.c_str());
}

}  // namespace

void request::LocalDumpTensor::execute() const {
  const Core& core = check_request(*this);
  if (core.has(tensor.memory))
    print(core, core.local_bytes(local_address_of(tensor)), tensor.type, label, count);
}

void request::GlobalDumpTensor::execute() const {
  const Core& core = check_request(*this);
  const auto allocation = core.locate(tensor, 0, count * size_of(tensor.type), at);
  print(core, allocation->at(tensor.address), tensor.type, label, count);
}

}  // namespace wavetile::sim
