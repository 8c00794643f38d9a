// The vector unit's requests. An instruction is a series of repeats of 256 bytes, each in 8 blocks.
#pragma once

#include <array>
#include <span>

#include "wavetile/sim/instructions.h"

namespace wavetile::sim {

enum class Arithmetic : std::uint8_t {
  add,
  sub,
  mul,
  div,
  max,
  min,
  leaky_relu,
  exp,
  ln,
  sqrt,
  abs
};
enum class Comparison : std::uint8_t { less, greater, equal, at_most, at_least, unequal };

/// An operand. The strides are start to start, in 32-byte units.
struct Strided {
  Local tensor;
  std::int64_t block_stride = 1;
  std::int64_t repeat_stride = 8;
};

/// The elements that an instruction covers.
struct Extent {
  enum class Form : std::uint8_t { count, first_lanes, lane_bits };

  static Extent of(std::int64_t count) { return {Form::count, count, {}}; }
  static Extent of(std::uint64_t lanes, std::int64_t repeats) {
    return {Form::first_lanes, repeats, {lanes, 0}};
  }
  static Extent of(const std::uint64_t* bits, std::int64_t repeats) {
    return {Form::lane_bits, repeats, {bits[0], bits[1]}};
  }

  Form form;
  std::int64_t number;  ///< Of elements for a count, and otherwise of repeats.
  std::array<std::uint64_t, 2> mask;
};

/// One or two tensors. `scalar`, if not null, is one element that stands for the second.
struct Sources {
  std::span<const Strided> tensors;
  const void* scalar = nullptr;
};

void compute(Arithmetic arithmetic, const Strided& destination, const Sources& sources,
             const Extent& extent, const Instruction& at);
void cast(const Local& destination, const Local& source, Rounding rounding, std::int64_t count,
          const Instruction& at);
void count_up(const Local& destination, const void* first, std::int64_t count,
              const Instruction& at);

/// `bits` has one for each element, low bit first.
void compare(Comparison comparison, const Local& bits, const Sources& sources, std::int64_t count,
             const Instruction& at);
void select(const Local& destination, const Local& bits, const Sources& sources, std::int64_t count,
            const Instruction& at);

/// A result for each repeat, `result_stride` results apart. `with_index` makes each a pair.
void reduce_repeats(Arithmetic arithmetic, const Local& destination, std::int64_t result_stride,
                    bool with_index, const Strided& source, const Extent& extent,
                    const Instruction& at);
/// A result for each block. `result_stride` counts eight results.
void reduce_blocks(Arithmetic arithmetic, const Local& destination, std::int64_t result_stride,
                   const Strided& source, const Extent& extent, const Instruction& at);
void reduce(Arithmetic arithmetic, const Local& destination, bool with_index, const Strided& source,
            const Local& scratch, const Extent& extent, const Instruction& at);

void duplicate(const Strided& destination, const void* scalar, const Extent& extent,
               const Instruction& at);
/// Each repeat spreads 8 elements over 8 blocks.
void spread(const Strided& destination, const Local& source, std::int64_t repeats,
            const Instruction& at);
/// Makes a matrix of a row, or else of a column.
void broadcast(const Local& destination, const Local& source, std::int64_t rows,
               std::int64_t columns, bool repeats_a_row, const Instruction& at);
void copy_within(const Local& destination, const Local& source, const CopyShape& shape,
                 const Instruction& at);
void gather(const Local& destination, const Local& source, const Local& byte_offsets,
            std::uint64_t base, std::int64_t count, const Instruction& at);

}  // namespace wavetile::sim
