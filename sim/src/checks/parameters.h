// "out of range": a count, mask, stride or padding that the instruction cannot take.
#pragma once

#include <bit>

#include "checks/findings.h"
#include "machine/events.h"
#include "machine/formulas.h"

namespace wavetile::sim::checks {

class Parameters {
 public:
  // These events come from every instruction that runs in repeats, such as Add or Brcb, and
  // from every library routine.

  static void on(const Core& core, const event::RepeatsStart& start) {
    const auto& [extent, lanes, at] = start;
    if (extent.is_count()) {
      if (extent.number < 0) fault(core, at, "out of range: the count is ", extent.number);
      return;
    }
    // The mask register has 128 bits, whatever the type of the instruction that next uses it.
    if (extent.form == Extent::Form::mask_register || !core.enforces(Rule::mask_lanes)) return;
    const std::uint64_t reach = lanes_up_to_the_last(extent);
    if (reach == 0 || reach > lanes)
      fault(core, at, "out of range: the mask must choose from 1 to ", lanes, " lanes");
  }

  static void on(const Core& core, const event::StridedOperand& strided) {
    const auto& [operand, is_destination, at] = strided;
    if (is_destination && operand.block_stride == 0)
      fault(core, at, "out of range: dstBlkStride is 0");
  }

  static void on(const Core& core, const event::ValueWraps& wrap) {
    const std::int64_t most = (std::int64_t{1} << wrap.bits) - 1;
    report(core, Check::out_of_range, wrap.at, "out of range: ", wrap.field, " is ", wrap.value,
           "; it must be from 0 to ", most, ", and the device would take it as ",
           wrap.value & most);
  }

  static void on(const Core& /*core*/, const event::MatrixOperand& operand) {
    const Matrix& matrix = operand.matrix;
    require(matrix.rows > 0 && 0 < matrix.columns && matrix.columns <= matrix.pitch,
            "out of range: a size is 0, or the rows overlap", operand.at);
  }

  // The rest are particular to an instruction.

  static void on(const Core& /*core*/, const event::Int4Repeat& repeat) {
    require(repeat.lanes % 2 == 0, "out of range: int4b_t needs an even count", repeat.at);
  }

  static void on(const Core& core, const request::DataCopyFromGm& copy) {
    require_shape(core, copy.shape, copy.dst.type, copy.at);
    if (copy.shape.blocks == 0 || copy.shape.block_bytes == 0) return;
    const std::uint64_t padding = std::max(copy.padding.left, copy.padding.right);
    if (padding * size_of(copy.src.type) > data_block_bytes) {
      fault(core, copy.at, "out of range: the padding on each side must be at most ",
            data_block_bytes, " bytes");
    }
  }
  static void on(const Core& core, const request::DataCopyToGm& copy) {
    require_shape(core, copy.shape, copy.src.type, copy.at);
  }

  static void on(const Core& core, const event::PlainPointerUsed& use) {
    require(!core.enforces(Rule::no_plain_pointers),
            "plain pointer: the pedantic rules want GM to be reached through a GlobalTensor",
            use.at);
  }

  static void on(const Core& core, const request::PipeBarrier& barrier) {
    if (barrier.pipe == Pipe::scalar && core.enforces(Rule::no_scalar_barrier))
      fault(core, barrier.at, "out of range: the scalar pipe has no barrier");
  }

  static void on(const Core& /*core*/, const request::BasicInstruction& basic) {
    if (row_of(basic.operation).form != Form::SHIFT) return;
    const Type type = basic.sources.tensors[0].tensor.type;
    const double places = decode(type, basic.sources.scalar);
    require(0 <= places && places <= 8.0 * static_cast<double>(size_of(type)),
            "out of range: a shift must be from 0 to the element's bits", basic.at);
  }

  static void on(const Core& core, const request::Compare& compare) {
    if (compare.extent.form != Extent::Form::count || !core.enforces(Rule::compare_count)) return;
    const auto lanes =
        static_cast<std::int64_t>(repeat_bytes / size_of(compare.sources.tensors[0].tensor.type));
    if (compare.extent.number % lanes != 0) {
      fault(core, compare.at, "out of range: the count is ", compare.extent.number,
            "; it must be a multiple of ", lanes);
    }
  }

  static void on(const Core& core, const request::WholeReduce& reduce) {
    require_stride(core, reduce.dst_stride, reduce.at);
  }
  static void on(const Core& core, const request::BlockReduce& reduce) {
    require_stride(core, reduce.dst_stride, reduce.at);
  }
  static void on(const Core& core, const request::PairReduce& reduce) {
    require_stride(core, reduce.dst_stride, reduce.at);
  }
  static void on(const Core& /*core*/, const request::Reduce& reduce) {
    require(reduce.extent.number > 0, "out of range: there is nothing to reduce", reduce.at);
  }

  static void on(const Core& /*core*/, const request::Broadcast& broadcast) {
    require(broadcast.rows > 0 && broadcast.columns > 0, "out of range: a size of the result is 0",
            broadcast.at);
  }
  static void on(const Core& /*core*/, const request::GatherMask& gather) {
    const GatherMaskPattern& pattern = gather.pattern;
    require(pattern.has_bits() || (1 <= pattern.built_in && pattern.built_in <= 7),
            "out of range: the pattern must be from 1 to 7", gather.at);
    require_counts({gather.repeats, gather.elements_per_repeat}, gather.at);
  }
  static void on(const Core& /*core*/, const request::Transpose& transpose) {
    require_counts({transpose.count, transpose.rows, transpose.columns}, transpose.at);
  }
  static void on(const Core& /*core*/, const request::TransDataTo5HD& transpose) {
    require_counts({transpose.repeats}, transpose.at);
  }

  static void on(const Core& /*core*/, const request::Sort& sort) {
    require_counts({sort.count}, sort.at);
  }
  static void on(const Core& /*core*/, const request::MrgSort& merge) {
    require_counts({merge.repeats}, merge.at);
  }
  static void on(const Core& /*core*/, const request::Extract& extract) {
    require_counts({extract.count}, extract.at);
  }

 private:
  // The widths of the instructions' fields: 12 and 21 bits.
  static constexpr std::uint64_t max_blocks = 4095;
  static constexpr std::uint64_t max_block_bytes = (std::uint64_t{1} << 21U) - 1;

  /// Returns one more than the highest lane that a mask chooses, or 0 if it chooses none.
  static std::uint64_t lanes_up_to_the_last(const Extent& extent) {
    const auto [low, high] = extent.mask;
    if (extent.form == Extent::Form::first_lanes) return low;
    return static_cast<std::uint64_t>(high != 0 ? 128 - std::countl_zero(high)
                                                : 64 - std::countl_zero(low));
  }

  static void require_stride(const Core& core, std::int64_t stride, const Instruction& at) {
    if (stride < 0) fault(core, at, "out of range: a stride is negative");
  }

  static void require_counts(std::initializer_list<std::int64_t> counts, const Instruction& at) {
    require(std::min(counts) >= 0, "out of range: a count is negative", at);
  }

  static void require_shape(const Core& core, const CopyShape& shape, Type type,
                            const Instruction& at) {
    if (shape.blocks > max_blocks || shape.block_bytes > max_block_bytes) {
      fault(core, at, "out of range: ", shape.blocks, " blocks of ", shape.block_bytes,
            " bytes; the limits are ", max_blocks, " and ", max_block_bytes);
    }
    if (shape.block_bytes % size_of(type) != 0 && core.enforces(Rule::whole_elements)) {
      fault(core, at, "out of range: blockLen is ", shape.block_bytes,
            " bytes, which is not a whole number of ", type);
    }
  }
};

}  // namespace wavetile::sim::checks
