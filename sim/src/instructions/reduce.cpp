// Sums, maxima and minima. A sum is added as a tree within a repeat, and in order from one repeat
// to the next.
#include <bit>

#include "checks/all_checks.h"
#include "instructions/kernel_type.h"
#include "instructions/repeats.h"
#include "wavetile/sim/routine.h"

namespace wavetile::sim {
namespace {

PartialResult identity_of(Reduction reduction) {
  if (reduction == Reduction::sum) return {0};
  return {reduction == Reduction::min ? HUGE_VAL : -HUGE_VAL};
}

/// A sum is rounded to `type`. Of two equal extremes, the left one is kept.
inline PartialResult combine(Reduction reduction, Type type, const PartialResult& left,
                             const PartialResult& right) {
  const bool is_better =
      reduction == Reduction::min ? right.value < left.value : right.value > left.value;
  PartialResult result = is_better || std::isnan(right.value) ? right : left;
  if (reduction == Reduction::sum) result.value = round_to(type, left.value + right.value);
  result.is_written = left.is_written && right.is_written;
  return result;
}

/// Reduces `width` lanes, starting at `first`. The width is a power of two.
PartialResult reduce_lanes(Reduction reduction, VectorRegister& elements, std::size_t first,
                           std::size_t width, const Repeats& repeat) {
  std::array<PartialResult, max_lanes> level;
  for (std::uint32_t i = 0; i < width; ++i) {
    level[i] = repeat.is_on(first + i)
                   ? PartialResult{decode(elements.type, elements.lane(first + i).values), i,
                                   elements.is_written(first + i, 1)}
                   : identity_of(reduction);
  }
  while ((width /= 2) > 0) {
    for (std::size_t i = 0; i < width; ++i)
      level[i] = combine(reduction, elements.type, level[2 * i], level[2 * i + 1]);
  }
  return level[0];
}

/// Returns one repeat's result, and adds it to the result over all repeats that the core keeps.
PartialResult reduce_repeat(Core& core, Reduction reduction, const Strided& src, Repeats& repeat) {
  const Type type = src.tensor.type;
  VectorRegister elements(type);
  repeat.read(src, elements);
  repeat.finish_reading();  // The result comes only after the whole repeat.
  const PartialResult result =
      reduce_lanes(reduction, elements, 0, std::bit_ceil(repeat.lanes()), repeat);
  PartialResult in_tensor = result;
  in_tensor.lane += static_cast<std::uint32_t>(repeat.index() * repeat.lanes_per_repeat());
  PartialResult& total = core.registers.acc_val;
  total = combine(reduction, type, repeat.index() == 0 ? identity_of(reduction) : total, in_tensor);
  return result;
}

/// Writes a result as the `place`th in `dst`.
void write_result(const Core& core, const PartialResult& result, ReduceOutput output,
                  const Local& dst, std::uint64_t place, Repeats& repeat, const Instruction& at) {
  const std::size_t size = size_of(dst.type);
  const std::size_t lone_bytes = output == ReduceOutput::value ? size : sizeof result.lane;
  const std::size_t bytes = output <= ReduceOutput::index_and_value ? 2 * size : lone_bytes;
  notify(core, event::ReduceResult{dst, bytes, at});
  const Bytes to = repeat.write_bytes(dst, place * bytes, bytes);
  if (output != ReduceOutput::index) {
    encode(dst.type, result.value, Rounding::nearest_even,
           to.values + (output == ReduceOutput::index_and_value ? size : 0));
  }
  if (output != ReduceOutput::value) {
    std::memcpy(to.values + (output == ReduceOutput::value_and_index ? size : 0), &result.lane,
                output == ReduceOutput::index ? bytes : size);
  }
  to.mark(bytes, result.is_written);
}

/// Executes a BlockReduce or a PairReduce, whose results are each of `width` neighbouring lanes.
template <class Request>
void reduce_groups(const Request& request, std::size_t width) {
  if (!runs_on_vector_core(request.at)) return;
  Core& core = check_request(request);
  const auto& [reduction, dst, dst_stride, src, extent, at] = request;
  for (Repeats repeat(core, extent, size_of(dst.type), costs::simple, at); repeat.next();) {
    VectorRegister elements(dst.type);
    repeat.read(src, elements);
    repeat.finish_reading();
    const std::uint64_t first = repeat.index() * static_cast<std::uint64_t>(dst_stride) *
                                (repeat.lanes_per_repeat() / width);
    for (std::size_t group = 0; group * width < repeat.lanes(); ++group) {
      write_result(core, reduce_lanes(reduction, elements, group * width, width, repeat),
                   ReduceOutput::value, dst, first + group, repeat, at);
    }
  }
}

/// The library reduces along rows with the reducing instructions, and down columns with Add or Max.
Routine::Passes passes_for(bool along_rows) {
  return along_rows ? Routine::Passes{0, 0, 1} : Routine::Passes{1};
}

/// Adds an element of a matrix to a total, which the library keeps in float.
void accumulate(Reduction reduction, PartialResult& total, const Array::Element& element) {
  total = combine(reduction, Type::float32, total, {element.value, 0, element.is_written});
}

}  // namespace

void request::WholeReduce::execute() const {
  if (!runs_on_vector_core(at)) return;
  Core& core = check_request(*this);
  for (Repeats repeat(core, extent, size_of(dst.type), costs::reduce, at); repeat.next();) {
    write_result(core, reduce_repeat(core, reduction, src, repeat), output, dst,
                 repeat.index() * static_cast<std::uint64_t>(dst_stride), repeat, at);
  }
}

void request::BlockReduce::execute() const {
  reduce_groups(*this, data_block_bytes / size_of(dst.type));
}

void request::PairReduce::execute() const { reduce_groups(*this, 2); }

void request::Reduce::execute() const {
  if (!runs_on_vector_core(at)) return;
  Core& core = check_request(*this);
  Extent all = extent;
  all.repeat_bits = 31;  // The library splits the repeats among several instructions.
  Repeats repeat(core, all, size_of(dst.type), costs::reduce, at);
  while (repeat.next()) reduce_repeat(core, reduction, src, repeat);

  // The library keeps each repeat's result in the scratch, and for an extreme also its index.
  notify(core, event::UbOperand{scratch, at});
  const std::uint64_t result_bytes = repeat.index() * size_of(dst.type);
  const bool has_indices = reduction != Reduction::sum || core.enforces(Rule::reduce_sum_scratch);
  const std::uint64_t bytes = has_indices ? round_up_to_blocks(2 * result_bytes) : result_bytes;
  repeat.write_bytes(scratch, 0, bytes).mark(bytes, false);
  write_result(core, core.registers.acc_val, output, dst, 0, repeat, at);
  // The library finishes on the scalar unit. With auto-sync, that order is there already.
  if (core.clocks.auto_sync || core.enforces(Rule::own_order_around_library_calls)) return;
  order_pipes(Pipe::vector, Pipe::scalar);
  order_pipes(Pipe::scalar, Pipe::vector);
  order_pipes(Pipe::scalar, Pipe::mte3);
}

void request::ReduceWithPattern::execute() const {
  if (!runs_on_vector_core(at)) return;
  check_request(*this);
  Routine call(src, passes_for(by_rows), at);
  const Array x = call.read_main_floats();
  const auto reduce_line = [&](std::int64_t /*row*/, std::int64_t line) {
    PartialResult total = identity_of(reduction);
    for (std::int64_t place = 0; place < (by_rows ? src.columns : src.rows); ++place)
      accumulate(reduction, total, by_rows ? x(line, place) : x(place, line));
    return Array::Element{total.value * scale, total.is_written};
  };
  call.write(dst, {1, by_rows ? src.rows : src.columns, reduce_line});
}

void request::CumSum::execute() const {
  if (!runs_on_vector_core(at)) return;
  check_request(*this);
  Routine call(src, passes_for(along_rows), at);
  const Array x = call.read_main_floats();
  std::vector totals(static_cast<std::size_t>(along_rows ? src.rows : src.columns),
                     identity_of(Reduction::sum));
  const auto running_sum = [&](std::int64_t row, std::int64_t column) {
    PartialResult& total = totals[static_cast<std::size_t>(along_rows ? row : column)];
    accumulate(Reduction::sum, total, x(row, column));
    return Array::Element{total.value, total.is_written};
  };
  call.write_like_main(dst, {src.rows, src.columns, running_sum});
}

double request::GetAccVal::execute() const {
  if (!runs_on_vector_core(at)) return 0;
  const Core& core = check_request(*this);
  order_pipes(Pipe::vector, Pipe::scalar);
  const PartialResult& result = core.registers.acc_val;
  notify(core, event::ValueUsed{result.is_written, "the result", at});
  if (index != nullptr) *index = result.lane;
  return result.value;
}

}  // namespace wavetile::sim
