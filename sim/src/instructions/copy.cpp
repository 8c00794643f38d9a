// DataCopy, DataCopyPad and Fill.
#include "checks/all_checks.h"
#include "cube/messages.h"
#include "instructions/bulk_instruction.h"
#include "instructions/kernel_type.h"
#include "instructions/repeats.h"

namespace wavetile::sim {
namespace {

/// The device skips such a copy.
bool is_empty(const CopyShape& shape) { return shape.blocks == 0 || shape.block_bytes == 0; }

void repeat_element(const Bytes& dst, std::uint64_t bytes, const Bytes& element,
                    std::uint64_t size) {
  for (std::uint64_t done = 0; done < bytes; done += size)
    (dst + done).assign(element, std::min(size, bytes - done));
}

void record_transfer(Core& core, const Global& tensor, const CopyShape& shape, std::uint64_t gap,
                     bool is_write) {
  if (!core.recorder) return;
  const Rows rows{0, shape.blocks, shape.block_bytes, shape.block_bytes + gap};
  core.recorder->add_transfer(core.recorder->transfer(tensor, rows, is_write));
}

/// Returns the bytes, unless some lie outside their memory. This is no access.
std::optional<Bytes> peek(const Core& /*core*/, const Global& tensor, std::uint64_t offset,
                          std::uint64_t count) {
  const std::shared_ptr<Allocation> allocation = find_allocation(tensor.address + offset, count);
  return allocation ? std::optional(allocation->at(tensor.address + offset)) : std::nullopt;
}
std::optional<Bytes> peek(const Core& core, const Local& tensor, std::uint64_t offset,
                          std::uint64_t count) {
  if (tensor.offset + offset + count > capacity_of(tensor.memory)) return std::nullopt;
  return core.local_bytes(local_address_of(tensor) + offset);
}

/// Omits the elements that a count has beyond its whole data blocks.
template <class Copy>
void omit_dropped(Core& core, const Copy& copy) {
  const std::uint64_t taken = copy.shape.block_bytes;
  const std::uint64_t dropped = copy.shape.dropped_bytes;
  if (dropped == 0) return;
  const std::uint64_t size = size_of(copy.dst.type);
  core.omit(copy.dst, taken, dropped,
            {Omission::Kind::rounded_count, copy.at, (taken + dropped) / size, taken / size},
            peek(core, copy.src, taken, dropped));
}

/// Omits the rest of the element, if a block that ends at `end` stops inside one.
template <class Copy>
void omit_split_element(Core& core, const Copy& copy, std::uint64_t end) {
  const std::uint64_t size = size_of(copy.dst.type);
  const std::uint64_t bytes = copy.shape.block_bytes;
  if (bytes % size != 0)
    core.omit(copy.dst, end, size - bytes % size, {Omission::Kind::split_element, copy.at, bytes});
}

/// A copy with GM runs on the kind of core that has its other memory.
bool runs_here(const Local& tensor, const Instruction& at) {
  return tensor.memory == Memory::ub ? runs_on_vector_core(at) : runs_on_cube_core(at);
}

}  // namespace

void request::DataCopyFromGm::execute() const {
  if (dst.memory == Memory::l1 && sends_to_cube_core([&] { execute(); }, at)) return;
  if (!runs_here(dst, at)) return;
  Core& core = check_request(*this);
  if (is_empty(shape)) return omit_dropped(core, *this);
  const std::uint64_t size = size_of(src.type);
  // If neither the copy nor SetPadValue gives a value, the padding is unwritten.
  std::array<std::uint8_t, sizeof padding.value> pad_bytes{};
  std::array<std::uint8_t, sizeof padding.value> pad_written{};
  const Bytes pad_value{pad_bytes.data(), pad_written.data()};
  if (const auto value = padding.has_value ? padding.value : core.registers.pad_value)
    pad_value.assign(&*value, size);

  const Issued by = core.issue(Pipe::mte2, at);
  const std::uint64_t left = padding.left * size;
  const std::uint64_t data_end = left + shape.block_bytes;
  const std::uint64_t padded = round_up_to_blocks(data_end + padding.right * size);
  for (std::uint64_t block = 0; block < shape.blocks; ++block) {
    const Bytes from = core.access(src, block * (shape.block_bytes + shape.src_gap),
                                   shape.block_bytes, Access::read, by);
    const Bytes to = core.access(dst, block * (padded + shape.dst_gap), padded, Access::write, by);
    // With no padding on either side, the device repeats the first element and ignores the value.
    const Bytes filler = padding.left + padding.right == 0 ? from : pad_value;
    repeat_element(to, left, filler, size);
    (to + left).assign(from, shape.block_bytes);
    repeat_element(to + data_end, padded - data_end, filler, size);
    omit_split_element(core, *this, block * (padded + shape.dst_gap) + data_end);
  }
  omit_dropped(core, *this);
  record_transfer(core, src, shape, shape.src_gap, false);
}

void request::DataCopyToGm::execute() const {
  if (!runs_here(src, at)) return;
  Core& core = check_request(*this);
  if (is_empty(shape)) return omit_dropped(core, *this);
  const Issued by = core.issue(Pipe::mte3, at);
  const Type atomic_type = core.registers.atomic_type.value_or(src.type);
  const std::uint64_t bytes = shape.block_bytes;
  for (std::uint64_t block = 0; block < shape.blocks; ++block) {
    const Bytes from = core.access(src, block * (round_up_to_blocks(bytes) + shape.src_gap), bytes,
                                   Access::read, by);
    const std::uint64_t offset = block * (bytes + shape.dst_gap);
    core.store(dst, offset, from, bytes, by, core.registers.atomic, atomic_type);
    notify(core, event::CopiedToGm{from, dst.address + offset, bytes, at});
    omit_split_element(core, *this, offset + bytes);
  }
  omit_dropped(core, *this);
  record_transfer(core, dst, shape, shape.dst_gap, true);
}

// The vector unit makes this copy, in words of 32 bits.
void request::DataCopyUbToUb::execute() const {
  if (!runs_on_vector_core(at)) return;
  Core& core = check_request(*this);
  const auto as_words = [&](Local tensor, std::uint64_t offset) {
    tensor = after_bytes(tensor, offset);
    tensor.type = Type::uint32;
    return Strided{tensor};
  };
  VectorRegister words(Type::uint32);
  const auto count = static_cast<std::int64_t>(shape.block_bytes / size_of(words.type));
  for (std::uint64_t block = 0; block < shape.blocks; ++block) {
    const costs::Vector cost{block == 0 ? costs::simple.start : 0, costs::simple.per_repeat};
    for (Repeats repeat(core, Extent::of(count), size_of(words.type), cost, at); repeat.next();) {
      repeat.read(as_words(src, block * (shape.block_bytes + shape.src_gap)), words);
      repeat.write(as_words(dst, block * (shape.block_bytes + shape.dst_gap)), words);
    }
  }
  omit_dropped(core, *this);
}

void request::Fill::execute() const {
  Core& core = check_request(*this);
  const std::uint64_t size = size_of(dst.type);
  if (count == 0) return;
  if (core.is_cube()) {
    if (!core.grid.is_mixed() && !core.grid.is_probe)
      core.omit(dst, 0, count * size, {Omission::Kind::fill_on_cube_core, at});
    return;
  }
  // Check the bounds first, so that a huge count faults before `values` is allocated.
  core.locate(dst, 0, count * size, at);
  const Storage values(count * size);
  for (std::uint64_t i = 0; i < count; ++i) values.at(i * size).assign(value, size);

  Local buffer = core.spare_unified_buffer(at);
  buffer.size = std::min(buffer.size, buffer_bytes);
  const Storage filled(buffer.size);
  for (std::uint64_t byte = 0; byte < buffer.size; byte += size)
    filled.at(byte).assign(value, size);
  BulkInstruction duplicate(core, buffer.size, costs::simple, at);
  // Filling it with what it holds already cannot harm a copy that is still reading it.
  if (!core.unified_buffer.at(buffer.offset).holds(filled.at(0), buffer.size))
    duplicate.write(buffer, 0, buffer.size).assign(filled.at(0), buffer.size);
  order_pipes(Pipe::vector, Pipe::mte3);

  const Issued by = core.issue(Pipe::mte3, at);
  core.access(buffer, 0, std::min(buffer.size, values.size()), Access::read, by);
  core.store(dst, 0, values.at(0), values.size(), by, core.registers.atomic,
             core.registers.atomic_type.value_or(dst.type));
  record_transfer(core, dst, {1, count * size, 0, 0}, 0, true);
  core.clocks.barrier(Pipe::mte3);
}

void request::SetAtomic::execute() const {
  Registers& registers = check_request(*this).registers;
  registers.atomic = atomic;
  registers.last_set.atomic = at;
  registers.inherited.atomic.reset();
}

void request::SetAtomicType::execute() const { check_request(*this).registers.atomic_type = type; }

void request::SetPadValue::execute() const {
  std::memcpy(&check_request(*this).registers.pad_value.emplace(0), value, size_of(type));
}

}  // namespace wavetile::sim
