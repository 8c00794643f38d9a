// Transpose and TransDataTo5HD.
#include "checks/all_checks.h"
#include "instructions/bulk_instruction.h"
#include "instructions/kernel_type.h"

namespace wavetile::sim {

void request::Transpose::execute() const {
  if (!runs_on_vector_core(at)) return;
  Core& core = check_request(*this);
  const std::uint64_t size = size_of(src.type);
  const auto height = static_cast<std::uint64_t>(rows);
  const auto width = static_cast<std::uint64_t>(columns);
  const std::uint64_t bytes = static_cast<std::uint64_t>(count) * height * width * size;
  BulkInstruction instruction(core, bytes, costs::transpose, at);
  const Storage from = instruction.read(src, 0, bytes);
  const Bytes to = instruction.write(dst, 0, bytes);
  for (std::uint64_t i = 0; i < bytes / size; ++i) {
    const std::uint64_t within = i % (height * width);
    (to + (i - within + within % width * height + within / width) * size)
        .assign(from.at(i * size), size);
  }
}

void request::TransDataTo5HD::execute() const {
  if (!runs_on_vector_core(at)) return;
  Core& core = check_request(*this);
  const std::uint64_t rows = src.blocks.size();
  const std::uint64_t size = size_of(src.blocks[0].type);
  const std::uint64_t block_bytes = size == 1 ? data_block_bytes / 2 : data_block_bytes;
  const std::uint64_t width = block_bytes / size;
  BulkInstruction instruction(core, static_cast<std::uint64_t>(repeats) * rows * data_block_bytes,
                              costs::transpose, at);
  for (std::int64_t repeat = 0; repeat < repeats; ++repeat) {
    // On the device, an instruction of a single repeat starts one stride beyond its addresses.
    const auto start = [&](const BlockList& list) {
      return static_cast<std::uint64_t>((repeats == 1 ? 1 : repeat) * list.repeat_stride) *
                 data_block_bytes +
             (size == 1 && list.is_high_half ? block_bytes : 0);
    };
    const Storage columns(rows * block_bytes);
    for (std::uint64_t row = 0; row < rows; ++row) {
      const Storage block = instruction.read(src.blocks[row], start(src), block_bytes);
      for (std::uint64_t column = 0; column < width; ++column)
        columns.at((column * rows + row) * size).assign(block.at(column * size), size);
    }
    for (std::uint64_t i = 0; i < rows; ++i) {
      instruction.write(dst.blocks[i], start(dst), block_bytes)
          .assign(columns.at(i * block_bytes), block_bytes);
    }
  }
}

}  // namespace wavetile::sim
