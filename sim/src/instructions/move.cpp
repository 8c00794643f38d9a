// Vector instructions that move elements without reading their values.
#include "checks/all_checks.h"
#include "instructions/bulk_instruction.h"
#include "instructions/kernel_type.h"
#include "instructions/pointers.h"
#include "instructions/repeats.h"

namespace wavetile::sim {
namespace {

constexpr std::size_t offset_bytes = sizeof(std::uint32_t);

/// Returns this repeat's offsets. It has read them before it writes, so dst may cover them.
Bytes read_offsets(Repeats& repeat, const Local& offsets, std::size_t per_repeat,
                   std::size_t count) {
  const Bytes bytes =
      repeat.read_bytes(offsets, repeat.index() * per_repeat * offset_bytes, count * offset_bytes);
  repeat.finish_reading();
  return bytes;
}

/// Returns `base` plus one given offset, from which `count` bytes will be fetched.
std::uint64_t use_offset(const Core& core, const Bytes& given, std::uint64_t base,
                         std::size_t count, const Instruction& at) {
  notify(core, event::LocalValueUsed{given.all_written(offset_bytes), "an offset", at});
  const auto offset = static_cast<std::uint32_t>(
      base + static_cast<std::uint64_t>(decode(Type::uint32, given.values)));
  notify(core, event::GatherOffset{offset, count, at});
  return offset;
}

std::uint64_t stride_bytes(std::int64_t stride) {
  return static_cast<std::uint64_t>(stride) * data_block_bytes;
}

/// Returns a bit for each of a GatherMask's `lanes` elements in one repeat.
Storage read_pattern(BulkInstruction& instruction, const GatherMaskPattern& pattern,
                     std::uint64_t repeat, std::uint64_t lanes) {
  const std::uint64_t bytes = (lanes + 7) / 8;
  if (pattern.has_bits()) {
    return instruction.read(pattern.bits.tensor, repeat * stride_bytes(pattern.bits.repeat_stride),
                            bytes);
  }
  // From 1 to 7: the first or the second of each two elements, one of each four, and all.
  constexpr std::uint8_t built_in[] = {0, 0x55, 0xAA, 0x11, 0x22, 0x44, 0x88, 0xFF};
  Storage bits(bytes);
  for (std::uint64_t i = 0; i < bytes; ++i) bits.at(i).assign(&built_in[pattern.built_in], 1);
  return bits;
}

}  // namespace

void request::Duplicate::execute() const {
  if (!runs_on_vector_core(at)) return;
  Core& core = check_request(*this);
  load_scalar_operand(scalar, dst.tensor.type, at);
  Repeats repeat(core, extent, size_of(dst.tensor.type), costs::simple, at);
  VectorRegister result(dst.tensor.type);
  result.fill(scalar);
  while (repeat.next()) {
    repeat.write(dst, result);
    core.local_history.mark_last_as_fill();
  }
}

void request::Brcb::execute() const {
  if (!runs_on_vector_core(at)) return;
  Core& core = check_request(*this);
  const std::size_t size = size_of(src.type);
  VectorRegister result(src.type);
  for (Repeats repeat(core, Extent::of(repeat_bytes / size, repeats), size, costs::simple, at);
       repeat.next();) {
    const std::size_t bytes = blocks_per_repeat * size;
    const Bytes elements = repeat.read_bytes(src, repeat.index() * bytes, bytes);
    for (std::size_t i = 0; i < repeat.lanes(); ++i)
      result.lane(i).assign(elements + i * size / data_block_bytes * size, size);
    repeat.write(dst, result);
  }
}

void request::Broadcast::execute() const {
  if (!runs_on_vector_core(at)) return;
  Core& core = check_request(*this);
  const std::size_t size = size_of(src.type);
  const auto width = static_cast<std::uint64_t>(columns);
  VectorRegister result(src.type);
  for (Repeats repeat(core, Extent::of(rows * columns), std::max<std::size_t>(size, 2),
                      costs::simple, at);
       repeat.next();) {
    for (std::size_t i = 0; i < repeat.lanes(); ++i) {
      const std::uint64_t place = repeat.index() * repeat.lanes_per_repeat() + i;
      const std::uint64_t from = repeats_a_row ? place % width : place / width;
      result.lane(i).assign(repeat.read_bytes(src, from * size, size), size);
    }
    repeat.write({dst}, result);
  }
  core.library_barrier();
}

void request::Copy::execute() const {
  if (!runs_on_vector_core(at)) return;
  Core& core = check_request(*this);
  VectorRegister elements(src.tensor.type);
  for (Repeats repeat(core, extent, size_of(elements.type), costs::simple, at); repeat.next();) {
    repeat.read(src, elements);
    repeat.write(dst, elements);
  }
}

void request::Gather::execute() const {
  if (!runs_on_vector_core(at)) return;
  Core& core = check_request(*this);
  const std::size_t size = size_of(src.type);
  VectorRegister result(src.type);
  costs::Vector cost = costs::gather;
  cost.per_repeat *= static_cast<double>(offset_bytes) / static_cast<double>(size);
  for (Repeats repeat(core, extent, size, cost, at); repeat.next();) {
    const Bytes offsets =
        read_offsets(repeat, byte_offsets, repeat.lanes_per_repeat(), repeat.lanes());
    for (std::size_t i = 0; i < repeat.lanes(); ++i) {
      if (!repeat.is_on(i)) continue;
      const std::uint64_t offset = use_offset(core, offsets + i * offset_bytes, base, size, at);
      result.lane(i).assign(repeat.read_bytes(src, offset, size), size);
    }
    repeat.write(dst, result);
  }
}

void request::Gatherb::execute() const {
  if (!runs_on_vector_core(at)) return;
  Core& core = check_request(*this);
  const std::size_t size = size_of(src.type);
  VectorRegister result(src.type);
  for (Repeats repeat(core, Extent::of(repeat_bytes / size, repeats), size, costs::simple, at);
       repeat.next();) {
    const Bytes offsets = read_offsets(repeat, byte_offsets, blocks_per_repeat, blocks_per_repeat);
    for (std::size_t i = 0; i < blocks_per_repeat; ++i) {
      const std::uint64_t offset =
          use_offset(core, offsets + i * offset_bytes, 0, data_block_bytes, at);
      (result.lane(0) + i * data_block_bytes)
          .assign(repeat.read_bytes(src, offset, data_block_bytes), data_block_bytes);
    }
    repeat.write(dst, result);
  }
}

std::uint64_t request::GatherMask::execute() const {
  if (!runs_on_vector_core(at)) return 0;
  Core& core = check_request(*this);
  const std::uint64_t size = size_of(src.tensor.type);
  const auto repeat_count = static_cast<std::uint64_t>(repeats);
  const auto lanes = static_cast<std::uint64_t>(elements_per_repeat);
  const std::uint64_t bytes = lanes * size;
  BulkInstruction instruction(core, repeat_count * std::max<std::uint64_t>(bytes, repeat_bytes),
                              costs::simple, at);
  const Storage kept(repeat_count * bytes + 1);
  std::uint64_t count = 0;
  for (std::uint64_t repeat = 0; repeat < repeat_count && lanes > 0; ++repeat) {
    const Storage bits = read_pattern(instruction, pattern, repeat, lanes);
    for (std::uint64_t byte = 0; byte < bytes; byte += data_block_bytes) {
      const std::uint64_t block_bytes = std::min(data_block_bytes, bytes - byte);
      const std::uint64_t offset = repeat * stride_bytes(src.repeat_stride) +
                                   byte / data_block_bytes * stride_bytes(src.block_stride);
      const Storage block = instruction.read(src.tensor, offset, block_bytes);
      for (std::uint64_t within = 0; within < block_bytes; within += size) {
        const std::uint64_t lane = (byte + within) / size;
        const Bytes choice = bits.at(lane / 8);
        const unsigned bit = 1U << lane % 8;
        notify(core, event::LocalValueUsed{(*choice.written & bit) != 0, "the pattern", at});
        if ((*choice.values & bit) != 0) kept.at(count++ * size).assign(block.at(within), size);
      }
    }
  }
  instruction.write(dst, 0, count * size).assign(kept.at(0), count * size);
  return count;
}

}  // namespace wavetile::sim
