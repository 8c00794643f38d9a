// The vector unit's requests. An instruction is a series of repeats of 256 bytes, each in 8 blocks.
#pragma once

#include <array>
#include <span>

#include "wavetile/sim/instruction_table.h"
#include "wavetile/sim/instructions.h"

namespace wavetile::sim {

/// A row of the table.
enum class Operation : std::uint8_t {
#define WAVETILE_SIM_NAME(Name, ...) Name,
  WAVETILE_SIM_BASIC_TABLE(WAVETILE_SIM_NAME) WAVETILE_SIM_MATHS_TABLE(WAVETILE_SIM_NAME)
#undef WAVETILE_SIM_NAME
};
enum class Reduction : std::uint8_t { sum, max, min };
enum class Comparison : std::uint8_t { less, greater, equal, at_most, at_least, unequal };
/// Where Select finds each repeat's bits.
enum class Choice : std::uint8_t { same_bits, next_bits };

/// An operand. The strides are start to start, in 32-byte units.
struct Strided {
  Local tensor;
  std::int64_t block_stride = 1;
  std::int64_t repeat_stride = 8;
};

/// The elements that an instruction covers.
struct Extent {
  /// A plain count has dense operands, whatever their strides say.
  enum class Form : std::uint8_t { count, strided_count, first_lanes, lane_bits, mask_register };

  static Extent of(std::int64_t count) { return {Form::count, count, {}}; }
  static Extent of(std::uint64_t lanes, std::int64_t repeats) {
    return {Form::first_lanes, repeats, {lanes, 0}};
  }
  static Extent of(const std::uint64_t* bits, std::int64_t repeats) {
    return {Form::lane_bits, repeats, {bits[0], bits[1]}};
  }

  bool is_count() const { return form <= Form::strided_count; }

  Form form;
  std::int64_t number;  ///< Of elements for a count, and otherwise of repeats.
  std::array<std::uint64_t, 2> mask;
};

/// The core has one mask register. It holds a bit for each lane, or in counter mode a count.
void set_mask_mode(bool counts);
void set_mask(const Extent& mask);
/// What an instruction covers that was given this mask, and either `sets` the register to it or
/// ignores it.
Extent masked(const Extent& mask, bool sets);
/// The same for one that was given a count, which leaves every lane on.
Extent counted(std::int64_t count, bool sets = true);

/// One or two tensors. `scalar`, if not null, is one element that stands for the second.
struct Sources {
  std::span<const Strided> tensors;
  const void* scalar = nullptr;
};

void compute(Operation operation, const Strided& destination, const Sources& sources,
             const Extent& extent, const Instruction& at);

/// What a routine of the library takes besides its operands.
struct RoutineDetails {
  const Local* scratch = nullptr;  ///< Without it, the routine takes what the TPipe has left.
  bool scalar_comes_first = false;
  double parameter = 0;  ///< It stands for the formula's `z`.
};
void run_routine(Operation operation, const Local& destination, const Sources& sources,
                 std::int64_t count, const RoutineDetails& details, const Instruction& at);

void cast(const Strided& destination, const Strided& source, Rounding rounding,
          const Extent& extent, const Instruction& at);
/// What a cast from int32 to half multiplies by.
void set_dequantising_scale(double scale);
/// `first`, `first + step` and so on.
void count_up(const Strided& destination, double first, double step, const Extent& extent,
              const Instruction& at);

/// `bits` gets one for each element, low bit first. If it is null, the core's own 128 bits do.
void compare(Comparison comparison, const Local* bits, const Sources& sources, const Extent& extent,
             const Instruction& at);
void select(const Strided& destination, const Local* bits, Choice choice, const Sources& sources,
            const Extent& extent, const Instruction& at);
void store_comparison(const Local& destination, const Instruction& at);
void load_comparison(const Local& source, const Instruction& at);

/// What a reduction to an extreme gives.
enum class Report : std::uint8_t { value_and_index, index_and_value, value, index };

/// A result for each repeat, `result_stride` results apart.
void reduce_repeats(Reduction reduction, const Local& destination, std::int64_t result_stride,
                    Report report, const Strided& source, const Extent& extent,
                    const Instruction& at);
/// A result for each block, or else for each pair. `result_stride` counts a repeat's results.
void reduce_groups(Reduction reduction, bool by_blocks, const Local& destination,
                   std::int64_t result_stride, const Strided& source, const Extent& extent,
                   const Instruction& at);
void reduce(Reduction reduction, const Local& destination, Report report, const Strided& source,
            const Local& scratch, const Extent& extent, const Instruction& at);
/// Of all that the last reduction covered.
double last_reduction(std::uint32_t* index, const Instruction& at);

/// A matrix in UB whose rows are `pitch` elements apart.
struct Matrix {
  Local tensor;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t pitch;
};
/// A result for each row, or else for each column, times `scale`.
void reduce_matrix(Reduction reduction, const Local& destination, const Matrix& source,
                   bool by_rows, double scale, const Instruction& at);
/// Running sums along each row, or else down each column.
void sum_cumulatively(const Local& destination, const Matrix& source, bool along_rows,
                      const Instruction& at);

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
void copy_lanes(const Strided& destination, const Strided& source, const Extent& extent,
                const Instruction& at);
void gather(const Strided& destination, const Local& source, const Local& byte_offsets,
            std::uint64_t base, const Extent& extent, const Instruction& at);
/// Each repeat fetches 8 blocks.
void gather_blocks(const Strided& destination, const Local& source, const Local& byte_offsets,
                   std::int64_t repeats, const Instruction& at);

/// Which elements `compact` keeps: those whose bit is set in `bits`, if that has a tensor, and else
/// in one of the device's seven patterns.
struct Sieve {
  Strided bits;
  int pattern = 0;
};
/// From each of `rows` runs of `columns` elements. Returns how many it kept.
std::uint64_t compact(const Local& destination, const Strided& source, const Sieve& sieve,
                      std::int64_t rows, std::int64_t columns, const Instruction& at);

/// Sixteen blocks, which move on by `repeat_stride` units with each repeat.
struct BlockList {
  std::array<Local, 16> blocks;
  std::int64_t repeat_stride = 0;
  bool is_high_half = false;  ///< Elements of one byte use only half of each block.
};
/// Takes the source's blocks as the rows of a matrix, and writes its columns one after another.
void transpose_blocks(const BlockList& destination, const BlockList& source, std::int64_t repeats,
                      const Instruction& at);
/// `count` matrices, each dense. They may be transposed in place only if they are 16 by 16.
void transpose(const Local& destination, const Local& source, std::int64_t count, std::int64_t rows,
               std::int64_t columns, const Instruction& at);

// Sorting works on records of 8 bytes, a score and an index, from the highest score down.

/// Sorts each run of `run` scores by itself.
void sort_runs(const Local& destination, const Local& scores, const Local& indices,
               std::int64_t count, std::int64_t run, const Instruction& at);
/// Returns how many it took from each list.
std::array<std::uint32_t, 4> merge(const Local& destination, const std::array<Local, 4>& lists,
                                   const std::array<std::uint32_t, 4>& lengths,
                                   bool stops_at_first_end, std::int64_t repeats,
                                   const Instruction& at);
std::array<std::uint32_t, 4> last_merge();
void split_records(const Local& scores, const Local& indices, const Local& records,
                   std::int64_t count, const Instruction& at);

}  // namespace wavetile::sim
