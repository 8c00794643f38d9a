// DumpTensor. It only looks, so it orders no pipes and takes no modelled time.
#include <cstdio>

#include "machine/core.h"
#include "machine/numbers.h"

namespace wavetile::sim {
namespace {

void print(const Bytes& elements, Type type, std::uint32_t label, std::uint32_t count) {
  std::string line = text("core ", Core::current().index, ", DumpTensor ", label, ", ", type, ':');
  for (std::uint32_t i = 0; i < count; ++i) {
    const Bytes element = elements + i * size_of(type);
    line += element.all_written(size_of(type))
                ? text(' ', std::setprecision(10), decode(type, element.values))
                : " ?";
  }
  std::puts(line.c_str());
}

}  // namespace

void dump(const Local& tensor, std::uint32_t label, std::uint32_t count, const Instruction& at) {
  require(count * size_of(tensor.type) <= tensor.size, "out of bounds: the tensor is shorter", at);
  print(Core::current().unified_buffer.at(tensor.offset), tensor.type, label, count);
}

void dump(const Global& tensor, std::uint32_t label, std::uint32_t count, const Instruction& at) {
  const auto allocation = Core::current().locate(tensor, 0, count * size_of(tensor.type), at);
  print(allocation->at(tensor.address), tensor.type, label, count);
}

}  // namespace wavetile::sim
