// "forbidden overlap": an instruction would overwrite a source before it has read it.
#pragma once

#include "checks/findings.h"
#include "machine/events.h"
#include "machine/formulas.h"

namespace wavetile::sim::checks {

class Overlap {
 public:
  static void on(const Core& core, const event::LocalConflict& conflict) {
    if (conflict.is_within_instruction && conflict.later.kind == Access::read &&
        conflict.later.by.pipe == Pipe::vector) {
      report(core, Check::overlap, conflict.later.by.at,
             "forbidden overlap: a repeat reads what an earlier repeat wrote");
    }
  }

  static void on(const Core& core, const event::RepeatWrites& repeat) {
    for (const RepeatRange& read : repeat.read) {
      if (may_write(repeat.written, read)) continue;
      report(core, Check::overlap, repeat.at, "forbidden overlap: dst must be apart from ",
             read.element_bytes == 0 ? "this instruction's sources"
                                     : "a source, or start with it and be no wider");
    }
  }

  static void on(const Core& core, const request::MathsRoutine& routine) {
    const Form form = row_of(routine.operation).form;
    const bool may_be_in_place =
        form == Form::IN_PLACE || (is_among(form, {Form::TOLERANT, Form::LIMITED}) &&
                                   !core.enforces(Rule::routine_not_in_place));
    const auto bytes = static_cast<std::uint64_t>(routine.count) * size_of(routine.dst.type);
    const Local* scratch = routine.details.scratch;
    for (const Strided& src : routine.sources.tensors) {
      if (!may_be_in_place) require_apart(core, routine.dst, bytes, src.tensor, bytes, routine.at);
      if (scratch != nullptr)
        require_apart(core, *scratch, scratch->size, src.tensor, bytes, routine.at);
    }
    if (scratch != nullptr)
      require_apart(core, routine.dst, bytes, *scratch, scratch->size, routine.at);
  }

  static void on(const Core& core, const request::Transpose& transpose) {
    const auto& [dst, src, count, rows, columns, at] = transpose;
    if (rows == fractal_side && columns == fractal_side) return;
    const auto bytes = static_cast<std::uint64_t>(count * rows * columns) * size_of(src.type);
    require_apart(core, dst, bytes, src, bytes, at);
  }

  static void on(const Core& core, const request::MrgSort& merge) {
    const MrgSortCounts& lengths = merge.lengths;
    for (std::size_t list = 0; list < lengths.size() && merge.repeats > 0; ++list) {
      if (lengths[list] == 0) continue;
      require_apart(core, merge.dst, bytes_of_records(lengths), merge.lists[list],
                    lengths[list] * sort_record_bytes, merge.at);
    }
  }

 private:
  static bool may_write(const RepeatRange& written, const RepeatRange& read) {
    const bool are_apart = read.end <= written.begin || written.end <= read.begin;
    const bool is_in_place = read.operand_start == written.operand_start &&
                             read.block_stride == written.block_stride &&
                             read.element_bytes >= written.element_bytes;
    // Widening a source that ends where dst ends overwrites only lanes that have been read.
    const bool widens_from_the_end =
        read.element_bytes > 0 && read.element_bytes < written.element_bytes &&
        read.block_stride == 1 && written.block_stride == 1 && written.end <= read.end;
    return are_apart || is_in_place || widens_from_the_end;
  }

  /// For an instruction that cannot even run in place.
  static void require_apart(const Core& core, const Local& first, std::uint64_t first_bytes,
                            const Local& second, std::uint64_t second_bytes,
                            const Instruction& at) {
    if (first.offset < second.offset + second_bytes && second.offset < first.offset + first_bytes)
      report(core, Check::overlap, at, "forbidden overlap: its tensors must all be apart");
  }
};

}  // namespace wavetile::sim::checks
