#include "wavetile/sim/routine.h"

#include "checks/all_checks.h"
#include "instructions/bulk_instruction.h"
#include "instructions/kernel_type.h"

namespace wavetile::sim {
namespace {

std::uint64_t offset_of(const Matrix& matrix, std::int64_t row, std::int64_t column) {
  return static_cast<std::uint64_t>(row * matrix.pitch + column) * size_of(matrix.tensor.type);
}

/// Up to the end of the last row's elements.
std::uint64_t bytes_of(const Matrix& matrix) {
  return offset_of(matrix, matrix.rows - 1, matrix.columns);
}

}  // namespace

Routine::Routine(const Matrix& main, const Passes& passes, const Instruction& at)
    : main_(main), at_(at) {
  if (!runs_on_vector_core(at)) return;
  Core& core = Core::current();
  notify(core, event::MatrixOperand{main, at});
  instruction_ = std::make_unique<BulkInstruction>(
      core, bytes_of(main),
      costs::of_steps(passes.simple, passes.slow, passes.reducing, main.tensor.type), at);
}

// The library ends a routine with a barrier.
Routine::~Routine() { Core::current().clocks.barrier(Pipe::vector); }

Array Routine::read(const Matrix& matrix) {
  if (!instruction_) return {matrix.rows, matrix.columns, Array(0)};
  notify(Core::current(), event::MatrixOperand{matrix, at_});
  const Type type = matrix.tensor.type;
  const Storage bytes = instruction_->read(matrix.tensor, 0, bytes_of(matrix));
  return {matrix.rows, matrix.columns, [&](std::int64_t row, std::int64_t column) {
            const Bytes element = bytes.at(offset_of(matrix, row, column));
            return Array::Element{decode(type, element.values), element.all_written(size_of(type))};
          }};
}

Array Routine::read_main_floats() {
  if (instruction_) notify(Core::current(), event::MatrixArithmetic{main_, at_});
  return read(main_);
}

Array Routine::read_like_main(const Local& tensor) {
  return read({tensor, main_.rows, main_.columns, main_.pitch});
}

Array Routine::read_blocks(const Local& tensor) {
  return read({tensor, main_.rows, 1, elements_per_block(tensor.type)});
}

void Routine::write(const Local& tensor, const Array& values, std::int64_t pitch) {
  write_matrix({tensor, values.rows(), values.columns(), pitch}, values, false);
}

void Routine::write_rows(const Local& tensor, const Array& values, std::int64_t pitch) {
  write_matrix({tensor, values.rows(), values.columns(), pitch}, values, true);
}

void Routine::write_matrix(const Matrix& matrix, const Array& values, bool keeps_gaps) {
  if (!instruction_) return;
  const Local& tensor = matrix.tensor;
  notify(Core::current(), event::MatrixOperand{matrix, at_});
  const std::uint64_t bytes = offset_of(matrix, matrix.rows, 0);
  const Bytes results = instruction_->write(tensor, 0, bytes);
  if (!keeps_gaps) results.mark(bytes, false);
  for (std::int64_t row = 0; row < matrix.rows; ++row) {
    for (std::int64_t column = 0; column < matrix.columns; ++column) {
      const auto [value, is_written] = values(row, column);
      const Bytes element = results + offset_of(matrix, row, column);
      encode(tensor.type, value, Rounding::nearest_even, element.values);
      element.mark(size_of(tensor.type), is_written);
    }
  }
}

void Routine::write_blocks(const Local& tensor, const Array& column) {
  write(tensor, {column.rows(), elements_per_block(tensor.type), column});
}

}  // namespace wavetile::sim
