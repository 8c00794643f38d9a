// What the cube core's instructions share in reaching their operands.
#pragma once

#include "checks/all_checks.h"
#include "instructions/kernel_type.h"
#include "timing/recorder.h"

namespace wavetile::sim {

constexpr std::uint64_t to_unsigned(std::int64_t count) {
  return static_cast<std::uint64_t>(count);
}

inline void report_operand(const Core& core, const Local& tensor, const char* name,
                           std::initializer_list<Memory> memories, const Instruction& at) {
  constexpr std::uint64_t alignments[memory_count] = {
      data_block_bytes, data_block_bytes, fractal_bytes, fractal_bytes, 64, 64, 128};
  notify(core, event::CubeOperand{tensor, name, memories, alignments[index_of(tensor.memory)], at});
}

/// The cube writes whole fractals of sums, though Fixpipe may start at any row.
inline void report_sums(const Core& core, const Local& sums, const char* name,
                        const Instruction& at) {
  notify(core, event::CubeOperand{sums, name, {Memory::l0c}, fractal_of_sums_bytes, at});
}

inline Bytes read(Core& core, const Tensor& tensor, std::uint64_t offset, std::uint64_t count,
                  const Issued& by) {
  return std::visit(
      [&](const auto& either) { return core.access(either, offset, count, Access::read, by); },
      tensor);
}

inline void record_cycles(const Core& core, double cycles) {
  if (core.recorder) core.recorder->add_cycles(cycles);
}

/// Records nothing for a tensor that is not in GM.
inline void record_transfer(const Core& core, const Tensor& tensor, const Rows& rows,
                            bool is_write) {
  const auto* global = std::get_if<Global>(&tensor);
  if (core.recorder && global != nullptr)
    core.recorder->add_transfer(core.recorder->transfer(*global, rows, is_write));
}

/// Starts an Mmad on M or a Fixpipe on FIX. With a `unit_flag` of 2 or 3, it waits for its turn on
/// the parts of L0C that `strips` give, and with 3 it then hands them to the other pipe.
Issued issue_under_unit_flag(Core& core, Pipe pipe, int unit_flag, std::span<const Rows> strips,
                             const Instruction& at);

}  // namespace wavetile::sim
