// "unsupported type" and "unsupported cast": Atlas A2 has no such instruction for these elements.
#pragma once

#include "checks/findings.h"
#include "machine/events.h"
#include "machine/formulas.h"

namespace wavetile::sim::checks {

class ElementTypes {
 public:
  static void on(const Core& core, const request::BasicInstruction& basic) {
    const Type from = basic.sources.tensors[0].tensor.type;
    const Type to = basic.dst.tensor.type;
    require_type(core, from, row_of(basic.operation).types, basic.at);
    if (!has_result_type(basic.operation, from, to)) {
      fault(core, basic.at, "unsupported type: Atlas A2 has no ", basic.at.name, " from ", from,
            " to ", to);
    }
  }
  static void on(const Core& core, const request::MathsRoutine& routine) {
    require_type(core, routine.dst.type, row_of(routine.operation).types, routine.at);
  }
  static void on(const Core& core, const event::MatrixArithmetic& routine) {
    require_type(core, routine.matrix.tensor.type, float_types, routine.at);
  }
  static void on(const Core& core, const request::CreateVecIndex& create) {
    require_type(core, create.dst.tensor.type, float_types | TypeSet{Type::int16, Type::int32},
                 create.at);
  }

  static void on(const Core& core, const request::Cast& cast) {
    const Type from = cast.src.tensor.type;
    const Type to = cast.dst.tensor.type;
    if (!has_cast(from, to, cast.rounding)) {
      constexpr const char* modes[] = {"NONE", "RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD"};
      fault(core, cast.at, "unsupported cast: Atlas A2 cannot convert ", from, " to ", to,
            " with CAST_", modes[static_cast<int>(cast.rounding)]);
    }
    require(from != Type::int32 || to != Type::half || core.registers.deq_scale.has_value(),
            "unsupported cast: int32_t to half needs SetDeqScale first", cast.at);
  }

  static void on(const Core& core, const request::Compare& compare) {
    const Type type = compare.sources.tensors[0].tensor.type;
    if (type != Type::int32 || compare.comparison != Comparison::equal)
      require_type(core, type, float_types, compare.at);
  }
  static void on(const Core& core, const request::Select& select) {
    require_type(core, select.dst.tensor.type, float_types, select.at);
  }

  static void on(const Core& core, const request::WholeReduce& reduce) {
    require_type(core, reduce.dst.type, float_types, reduce.at);
  }
  static void on(const Core& core, const request::BlockReduce& reduce) {
    require_type(core, reduce.dst.type, float_types, reduce.at);
  }
  static void on(const Core& core, const request::PairReduce& reduce) {
    require_type(core, reduce.dst.type, float_types, reduce.at);
  }
  static void on(const Core& core, const request::Reduce& reduce) {
    require_type(core, reduce.dst.type, float_types, reduce.at);
  }

  static void on(const Core& core, const request::Duplicate& duplicate) {
    require_type(core, duplicate.dst.tensor.type, movable_types, duplicate.at);
  }
  static void on(const Core& core, const request::Brcb& brcb) {
    require_type(core, brcb.src.type, movable_types, brcb.at);
  }
  static void on(const Core& core, const request::Copy& copy) {
    require_type(core, copy.src.tensor.type, movable_types, copy.at);
  }
  static void on(const Core& core, const request::Gather& gather) {
    require_type(core, gather.src.type, movable_types, gather.at);
  }
  static void on(const Core& core, const request::Gatherb& gather) {
    require_type(core, gather.src.type, movable_types, gather.at);
  }
  static void on(const Core& core, const request::GatherMask& gather) {
    require_type(core, gather.src.tensor.type, movable_types, gather.at);
  }
  static void on(const Core& /*core*/, const request::TransDataTo5HD& transpose) {
    require(size_of(transpose.src.blocks[0].type) <= 4,
            "unsupported type: its elements must have at most 4 bytes", transpose.at);
  }

  static void on(const Core& core, const request::Sort& sort) {
    require_type(core, sort.scores.type, float_types, sort.at);
  }
  static void on(const Core& core, const request::MrgSort& merge) {
    require_type(core, merge.dst.type, float_types, merge.at);
  }

  static void on(const Core& core, const event::AtomicStore& store) {
    using enum Type;
    require_type(core, store.type, {float32, half, bfloat16, int8, int16, int32},
                 {"atomic copy", store.at.site});
  }

 private:
  /// An instruction that only moves elements takes any type of 16 or 32 bits.
  static constexpr TypeSet movable_types{Type::float32, Type::half,  Type::bfloat16, Type::int16,
                                         Type::uint16,  Type::int32, Type::uint32};

  static void require_type(const Core& core, Type type, TypeSet allowed, const Instruction& at) {
    if (!allowed.has(type))
      fault(core, at, "unsupported type: Atlas A2 has no ", at.name, " for ", type);
  }

  static bool has_result_type(Operation operation, Type from, Type to) {
    using enum Type;
    const Form form = row_of(operation).form;
    if (form == Form::NARROWING) {
      return from == float32 ? to == half
                             : to == int8 || (operation == Operation::MulCast && to == uint8);
    }
    return from == to || (is_among(form, {Form::MIXED_ACCUM, Form::SCALAR_ACCUM}) && from == half &&
                          to == float32);
  }

  static bool has_cast(Type from, Type to, Rounding rounding) {
    using enum Type;
    const bool plain = rounding == Rounding::none;
    const bool directed = !plain && rounding != Rounding::odd;
    switch (from) {
      case float32:
        return to == half || (directed && is_among(to, {bfloat16, int16, int32, int64, float32}));
      case half:
        return (plain && is_among(to, {float32, int8, uint8, int4})) ||
               (directed && is_among(to, {int8, uint8, int4, int16, int32}));
      case bfloat16: return (plain && to == float32) || (directed && to == int32);
      case int4:
      case int8:
      case uint8: return plain && to == half;
      case int16: return (plain && is_among(to, {float32, half})) || (directed && to == half);
      case int32:
        return to == half || (plain && is_among(to, {float32, int16, int64})) ||
               (directed && to == float32);
      case int64: return (plain && to == int32) || (directed && to == float32);
      default: return false;
    }
  }
};

}  // namespace wavetile::sim::checks
