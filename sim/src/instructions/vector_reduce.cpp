// Sums, maxima and minima. A sum is a tree within a repeat, and runs on from one repeat to the
// next.
#include <bit>

#include "instructions/reduced.h"

namespace wavetile::sim {
namespace {

/// Of `width` lanes from `first` on, which is a power of two.
Reduced reduce_lanes(Reduction reduction, Register& elements, std::size_t first, std::size_t width,
                     const Repeats& repeat) {
  std::array<Reduced, max_lanes> level;
  for (std::uint32_t i = 0; i < width; ++i) {
    level[i] = repeat.is_on(first + i) ? element_at(elements.lane(first + i), elements.type, i)
                                       : identity_of(reduction);
  }
  while ((width /= 2) > 0) {
    for (std::size_t i = 0; i < width; ++i)
      level[i] = combine(reduction, elements.type, level[2 * i], level[2 * i + 1]);
  }
  return level[0];
}

/// It also keeps the core's result over all the repeats.
Reduced reduce_repeat(Reduction reduction, const Strided& source, Repeats& repeat) {
  const Type type = source.tensor.type;
  Register elements(type);
  repeat.read(source, elements);
  repeat.forget_readings();  // The result comes only after the whole repeat.
  const Reduced part = reduce_lanes(reduction, elements, 0, std::bit_ceil(repeat.lanes()), repeat);
  Reduced placed = part;
  placed.lane += static_cast<std::uint32_t>(repeat.index() * repeat.lanes_per_repeat());
  Reduced& total = repeat.core.registers.reduced;
  total = combine(reduction, type, repeat.index() == 0 ? identity_of(reduction) : total, placed);
  return part;
}

void store(const Reduced& result, Report report, const Local& destination, std::uint64_t place,
           Repeats& repeat, const Instruction& at) {
  const std::size_t size = size_of(destination.type);
  const std::size_t lone_bytes = report == Report::value ? size : sizeof result.lane;
  const std::size_t bytes = report <= Report::index_and_value ? 2 * size : lone_bytes;
  if (destination.offset % bytes != 0)
    repeat.core.fault(at, "misaligned: dst must start on a multiple of ", bytes, " bytes");
  const Bytes to = repeat.write_bytes(destination, place * bytes, bytes);
  if (report != Report::index)
    put(result, destination.type, to + (report == Report::index_and_value ? size : 0));
  if (report != Report::value) {
    std::memcpy(to.values + (report == Report::value_and_index ? size : 0), &result.lane,
                report == Report::index ? bytes : size);
  }
  to.mark(bytes, result.is_written);
}

}  // namespace

void reduce_repeats(Reduction reduction, const Local& destination, std::int64_t result_stride,
                    Report report, const Strided& source, const Extent& extent,
                    const Instruction& at) {
  require_type(destination.type, {Type::float32, Type::half}, at);
  require(result_stride >= 0, "out of range: a stride is negative", at);
  for (Repeats repeat(extent, size_of(destination.type), costs::reduce, at); repeat.next();) {
    store(reduce_repeat(reduction, source, repeat), report, destination,
          repeat.index() * static_cast<std::uint64_t>(result_stride), repeat, at);
  }
}

void reduce_groups(Reduction reduction, bool by_blocks, const Local& destination,
                   std::int64_t result_stride, const Strided& source, const Extent& extent,
                   const Instruction& at) {
  require_type(destination.type, {Type::float32, Type::half}, at);
  require(result_stride >= 0, "out of range: a stride is negative", at);
  const std::size_t size = size_of(destination.type);
  require(destination.offset % (by_blocks ? blocks_per_repeat * size : unit_bytes) == 0,
          by_blocks ? "misaligned: dst must start on a multiple of 8 results"
                    : "misaligned: dst must start on a multiple of 32 bytes",
          at);
  const std::size_t width = by_blocks ? unit_bytes / size : 2;
  for (Repeats repeat(extent, size, costs::simple, at); repeat.next();) {
    Register elements(destination.type);
    repeat.read(source, elements);
    repeat.forget_readings();
    const std::uint64_t first = repeat.index() * static_cast<std::uint64_t>(result_stride) *
                                (repeat.lanes_per_repeat() / width);
    for (std::size_t group = 0; group * width < repeat.lanes(); ++group) {
      store(reduce_lanes(reduction, elements, group * width, width, repeat), Report::value,
            destination, first + group, repeat, at);
    }
  }
}

void reduce(Reduction reduction, const Local& destination, Report report, const Strided& source,
            const Local& scratch, const Extent& extent, const Instruction& at) {
  const Type type = destination.type;
  require_type(type, {Type::float32, Type::half}, at);
  require(extent.number > 0, "out of range: there is nothing to reduce", at);
  Repeats repeat(extent, size_of(type), costs::reduce, at);
  while (repeat.next()) reduce_repeat(reduction, source, repeat);

  repeat.core.require_unit_alignment(scratch, at);
  // The manual asks for room for an index beside each repeat's result, which a sum does not use.
  const bool is_sparing = reduction == Reduction::sum && !repeat.core.grid.settings.is_pedantic;
  const std::uint64_t scratch_bytes =
      is_sparing ? repeat.index() * size_of(type) : whole_units(2 * repeat.index() * size_of(type));
  repeat.write_bytes(scratch, 0, scratch_bytes).mark(scratch_bytes, false);
  store(repeat.core.registers.reduced, report, destination, 0, repeat, at);
}

double last_reduction(std::uint32_t* index, const Instruction& at) {
  order(Pipe::vector, Pipe::scalar);
  Core& core = Core::current();
  const Reduced& result = core.registers.reduced;
  if (!result.is_written)
    core.complain(Check::never_written, at, "the result depends on memory that was never written");
  if (index != nullptr) *index = result.lane;
  return result.value;
}

}  // namespace wavetile::sim
