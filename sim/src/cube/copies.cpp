// The cube core's copies and fills that know nothing of fractals.
#include "cube/messages.h"
#include "cube/operands.h"
#include "timing/costs.h"

namespace wavetile::sim {

void request::DataCopyNd2Nz::execute() const {
  if (sends_to_cube_core([&] { execute(); }, at) || !runs_on_cube_core(at)) return;
  Core& core = check_request(*this);
  report_operand(core, dst, "dst", {Memory::l1}, at);
  if (const auto* local = std::get_if<Local>(&src))
    report_operand(core, *local, "a local src", {Memory::ub}, at);
  if (matrices == 0 || rows == 0 || columns == 0) return;
  const Issued by = core.issue(Pipe::mte2, at);
  const std::uint64_t size = size_of(dst.type);
  const std::uint64_t row_bytes = to_unsigned(columns) * size;
  const std::uint64_t strips = round_up_to_blocks(row_bytes) / data_block_bytes;
  // Rows that follow each other are one access, which is much quicker to check.
  const std::uint64_t rows_at_once = dst_row_stride == 1 ? to_unsigned(rows) : 1;
  std::vector<Bytes> from(to_unsigned(rows));
  for (std::int64_t matrix = 0; matrix < matrices; ++matrix) {
    const Rows source{to_unsigned(matrix * src_matrix_stride) * size, from.size(), row_bytes,
                      to_unsigned(src_row_stride) * size};
    for (std::uint64_t row = 0; row < from.size(); ++row)
      from[row] = read(core, src, source.offset + row * source.pitch, row_bytes, by);
    for (std::uint64_t strip = 0; strip < strips; ++strip) {
      const std::uint64_t taken = std::min(data_block_bytes, row_bytes - strip * data_block_bytes);
      for (std::uint64_t first = 0; first < from.size(); first += rows_at_once) {
        const std::uint64_t block =
            strip * to_unsigned(dst_strip_stride) + first * to_unsigned(dst_row_stride);
        const Bytes to = core.access(
            dst, to_unsigned(matrix * dst_matrix_stride) * size + block * data_block_bytes,
            rows_at_once * data_block_bytes, Access::write, by);
        for (std::uint64_t row = 0; row < rows_at_once; ++row) {
          constexpr std::array<std::uint8_t, data_block_bytes> zeros{};
          if (taken < data_block_bytes)
            (to + row * data_block_bytes).assign(zeros.data(), zeros.size());
          (to + row * data_block_bytes).assign(from[first + row] + strip * data_block_bytes, taken);
        }
      }
    }
    record_transfer(core, src, source, false);
  }
}

void request::DataCopyUbToL1::execute() const {
  if (sends_to_cube_core([&] { execute(); }, at)) return;
  Core& core = check_request(*this);
  if (core.served == nullptr) {
    require(core.is_cube(),
            "deadlock: UB reaches L1 through the cube core that serves a Matmul, and there is none",
            at);
    return;
  }
  report_operand(core, dst, "dst", {Memory::l1}, at);
  report_operand(core, src, "src", {Memory::ub}, at);
  const Issued by = core.issue(Pipe::mte2, at);
  const std::uint64_t bytes = shape.block_bytes;
  for (std::uint64_t block = 0; block < shape.blocks; ++block) {
    const Bytes from = core.access(src, block * (bytes + shape.src_gap), bytes, Access::read, by);
    core.access(dst, block * (bytes + shape.dst_gap), bytes, Access::write, by).assign(from, bytes);
  }
}

void request::DataCopyFromL1::execute() const {
  if (!runs_on_cube_core(at)) return;
  Core& core = check_request(*this);
  report_operand(core, dst, "dst", {Memory::bias_table, Memory::fixpipe_buffer}, at);
  report_operand(core, src, "src", {Memory::l1}, at);
  if (shape.blocks == 0 || shape.block_bytes == 0) return;
  const Issued by = core.issue(dst.memory == Memory::bias_table ? Pipe::mte1 : Pipe::fixpipe, at);
  const std::uint64_t from_size = size_of(src.type);
  const std::uint64_t to_size = size_of(dst.type);
  const std::uint64_t count = shape.block_bytes / from_size;
  for (std::uint64_t block = 0; block < shape.blocks; ++block) {
    const Bytes from = core.access(src, block * (count * from_size + shape.src_gap),
                                   count * from_size, Access::read, by);
    const Bytes to = core.access(dst, block * (count * to_size + shape.dst_gap), count * to_size,
                                 Access::write, by);
    if (from_size == to_size) to.assign(from, count * to_size);
    for (std::uint64_t i = 0; from_size != to_size && i < count; ++i) {
      encode(dst.type, decode(src.type, from.values + i * from_size), Rounding::none,
             to.values + i * to_size);
      (to + i * to_size).mark(to_size, (from + i * from_size).all_written(from_size));
    }
  }
  // The vendor's samples go straight on to the store that uses the codes.
  if (by.pipe == Pipe::fixpipe) core.clocks.barrier(Pipe::fixpipe);
  record_cycles(core, costs::load_from_l1(dst.memory, shape.blocks * shape.block_bytes));
}

void request::FillCubeMemory::execute() const {
  if (!runs_on_cube_core(at)) return;
  Core& core = check_request(*this);
  report_operand(core, dst, "dst", {Memory::l1, Memory::l0a, Memory::l0b}, at);
  if (repeats == 0 || blocks == 0) return;
  const bool is_l1 = dst.memory == Memory::l1;
  const Issued by = core.issue(is_l1 ? Pipe::mte2 : Pipe::mte1, at);
  const std::uint64_t unit = is_l1 ? data_block_bytes : fractal_bytes;
  const std::uint64_t bytes = to_unsigned(blocks) * unit;
  const std::uint64_t size = size_of(dst.type);
  for (std::int64_t repeat = 0; repeat < repeats; ++repeat) {
    const Bytes to =
        core.access(dst, to_unsigned(repeat * (blocks + gap)) * unit, bytes, Access::write, by);
    for (std::uint64_t byte = 0; byte < bytes; byte += size) (to + byte).assign(value, size);
  }
  record_cycles(core,
                static_cast<double>(to_unsigned(repeats) * bytes) / costs::fill_bytes_per_cycle);
}

}  // namespace wavetile::sim
