// Copies between GM and UB.
#include "instructions/repeats.h"

namespace wavetile::sim {
namespace {

constexpr std::uint64_t max_blocks = 4095;
constexpr std::uint64_t max_block_bytes = (std::uint64_t{1} << 21U) - 1;

/// False for a copy of nothing, which the device skips.
bool check_shape(const Core& core, const Local& local, const CopyShape& shape,
                 const Instruction& at) {
  if (shape.blocks > max_blocks || shape.block_bytes > max_block_bytes) {
    core.fault(at, "out of range: ", shape.blocks, " blocks of ", shape.block_bytes,
               " bytes; the limits are ", max_blocks, " and ", max_block_bytes);
  }
  if (shape.block_bytes % size_of(local.type) != 0 && core.grid.settings.is_pedantic) {
    core.fault(at, "out of range: blockLen is ", shape.block_bytes,
               " bytes, which is not a whole number of ", local.type);
  }
  core.require_unit_alignment(local, at);
  return shape.blocks > 0 && shape.block_bytes > 0;
}

void repeat_element(const Bytes& destination, std::uint64_t bytes, const Bytes& element,
                    std::uint64_t size) {
  for (std::uint64_t done = 0; done < bytes; done += size)
    (destination + done).assign(element, std::min(size, bytes - done));
}

void record_transfer(Core& core, const Global& tensor, const CopyShape& shape, std::uint64_t gap,
                     bool is_write) {
  if (!core.recorder) return;
  const Rows rows{0, shape.blocks, shape.block_bytes, shape.block_bytes + gap};
  core.recorder->add_transfer(core.recorder->transfer(tensor, rows, is_write));
}

/// Combines each element with the one that is there.
void store_atomically(const Bytes& to, const Bytes& from, std::uint64_t bytes,
                      const Core::Merging& merging, const Instruction& at) {
  using enum Type;
  const auto [atomic, type] = merging;
  require_type(type, {float32, half, bfloat16, int8, int16, int32}, {"atomic copy", at.site});
  const std::uint64_t size = size_of(type);
  for (std::uint64_t i = 0; i + size <= bytes; i += size) {
    const double old = decode(type, to.values + i);
    const double given = decode(type, from.values + i);
    const double extreme = atomic == Atomic::max ? std::max(old, given) : std::min(old, given);
    encode(type, atomic == Atomic::add ? old + given : extreme, Rounding::nearest_even,
           to.values + i);
    (to + i).mark(size, (to + i).all_written(size) && (from + i).all_written(size));
  }
}

/// Cores that each work out one result race, but cannot get it wrong.
Access kind_of_store(const Core& core, const Global& tensor, std::uint64_t offset,
                     const void* values, std::uint64_t count, const Instruction& at) {
  if (core.grid.settings.is_pedantic) return Access::write;
  const Bytes now = core.locate(tensor, offset, count, at)->at(tensor.address + offset);
  return now.all_written(count) && std::memcmp(now.values, values, count) == 0 ? Access::rewrite
                                                                               : Access::write;
}

/// How many of these bytes someone could take for results. The allocator's padding is not.
std::uint64_t result_bytes(const Core& core, std::uintptr_t address, std::uint64_t count) {
  if (core.grid.in_workspace(address) || core.grid.settings.allows_unwritten) return 0;
  const std::shared_ptr<Allocation> allocation = find_allocation(address, 1);
  const std::uintptr_t end = allocation->begin() + allocation->requested_bytes();
  return address < end ? std::min(count, end - address) : 0;
}

}  // namespace

void Core::store(const Global& tensor, std::uint64_t offset, const Bytes& from, std::uint64_t count,
                 const Merging& merging, const Issued& by) {
  if (merging.atomic == Atomic::none) {
    const Access kind = kind_of_store(*this, tensor, offset, from.values, count, by.at);
    return access(tensor, offset, count, kind, by).assign(from, count);
  }
  const Bytes to = access(tensor, offset, count, Access::accumulate, by);
  if (!to.all_written(count) &&
      !to.all_written(result_bytes(*this, tensor.address + offset, count)))
    complain(Check::never_written, by.at, "it is atomic, and meets GM that was never written");
  store_atomically(to, from, count, merging, by.at);
}

void copy_in(const Local& destination, const Global& source, const CopyShape& shape,
             const Padding& padding, const Instruction& at) {
  Core& core = Core::current();
  if (!check_shape(core, destination, shape, at)) return;
  const std::uint64_t size = size_of(source.type);
  if (std::max(padding.left, padding.right) * size > unit_bytes) {
    core.fault(at, "out of range: the padding on each side must be at most ", unit_bytes, " bytes");
  }
  std::array<std::uint8_t, sizeof padding.value> pad_bytes{};
  std::array<std::uint8_t, sizeof padding.value> pad_written{};
  const Bytes pad_value{pad_bytes.data(), pad_written.data()};
  if (const auto value = padding.has_value ? padding.value : core.registers.pad_value)
    pad_value.assign(&*value, size);

  const Issued by = core.issue(Pipe::mte2, at);
  const std::uint64_t left = padding.left * size;
  const std::uint64_t data_end = left + shape.block_bytes;
  const std::uint64_t padded = whole_units(data_end + padding.right * size);
  for (std::uint64_t block = 0; block < shape.blocks; ++block) {
    const Bytes from = core.access(source, block * (shape.block_bytes + shape.source_gap),
                                   shape.block_bytes, Access::read, by);
    const Bytes to = core.access(destination, block * (padded + shape.destination_gap), padded,
                                 Access::write, by);
    // With no padding on either side, the device repeats the first element and ignores the value.
    const Bytes filler = padding.left + padding.right == 0 ? from : pad_value;
    repeat_element(to, left, filler, size);
    (to + left).assign(from, shape.block_bytes);
    repeat_element(to + data_end, padded - data_end, filler, size);
  }
  record_transfer(core, source, shape, shape.source_gap, false);
}

void copy_out(const Global& destination, const Local& source, const CopyShape& shape,
              const Instruction& at) {
  Core& core = Core::current();
  if (!check_shape(core, source, shape, at)) return;
  const Issued by = core.issue(Pipe::mte3, at);
  const Core::Merging merging{core.registers.atomic,
                              core.registers.atomic_type.value_or(source.type)};
  const std::uint64_t bytes = shape.block_bytes;
  for (std::uint64_t block = 0; block < shape.blocks; ++block) {
    const Bytes from = core.access(source, block * (whole_units(bytes) + shape.source_gap), bytes,
                                   Access::read, by);
    const std::uint64_t offset = block * (bytes + shape.destination_gap);
    core.store(destination, offset, from, bytes, merging, by);
    if (!from.all_written(bytes) &&
        !from.all_written(result_bytes(core, destination.address + offset, bytes)))
      core.complain_of_unwritten(at, "the result",
                                 "; if that is only padding, leave it out with DataCopyPad",
                                 from.lacks_only_padding(bytes));
  }
  record_transfer(core, destination, shape, shape.destination_gap, true);
}

void fill(const Global& destination, const void* value, std::uint64_t count,
          const Instruction& at) {
  Core& core = Core::current();
  // The library does nothing on a cube core.
  if (count == 0 || core.grid.type == KernelType::cube_only) return;
  const std::uint64_t size = size_of(destination.type);
  core.locate(destination, 0, count * size, at);
  Storage values(count * size);
  for (std::uint64_t i = 0; i < count; ++i) values.at(i * size).assign(value, size);
  core.ordering.drain(Pipe::mte3);
  core.store(destination, 0, values.at(0), values.size(), {}, core.issue(Pipe::mte3, at));
  record_transfer(core, destination, {1, count * size, 0, 0}, 0, true);
  // Its buffer is free again when it returns.
  order(Pipe::mte3, Pipe::scalar);
}

void set_atomic(Atomic atomic) { Core::current().registers.atomic = atomic; }
void set_atomic_type(Type type) { Core::current().registers.atomic_type = type; }

void set_pad_value(const void* value, Type type) {
  std::memcpy(&Core::current().registers.pad_value.emplace(0), value, size_of(type));
}

}  // namespace wavetile::sim
