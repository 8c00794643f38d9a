// Runs the rows of the instruction table, and casts.
#include <cmath>

#include "instructions/formulas.h"
#include "instructions/repeats.h"

namespace wavetile::sim {
namespace {

using Values = std::span<double>;

void make_inexact(Values x, Type type, int ulps) {
  for (double& value : x) {
    if (value == 0 || !std::isfinite(value)) continue;
    value = std::copysign(std::max(0.0, std::abs(value) + ulps * spacing(type, value)), value);
  }
}

/// To what `type` keeps of a whole number's bits.
double wrapped(std::int64_t value, Type type) {
  switch (type) {
    case Type::int16: return static_cast<std::int16_t>(value);
    case Type::uint16: return static_cast<std::uint16_t>(value);
    case Type::int32: return static_cast<std::int32_t>(value);
    case Type::uint32: return static_cast<std::uint32_t>(value);
    default: return static_cast<double>(value);  // The 8-bit results saturate instead.
  }
}

/// The result replaces `x`.
void evaluate(Operation operation, Type from, Type to, Values x, Values y, Values z) {
  const Row& row = row_of(operation);
  if (float_types.has(from)) {
    row.on_floats(x, y, z);
    const int ulps = row.cost.is_inexact ? Core::current().grid.settings.inexact_ulps : 0;
    if (ulps != 0) make_inexact(x, to, ulps);
    return;
  }
  // The manual has a signed left shift keep the sign bit.
  const std::int64_t sign_bit = std::int64_t{1} << (8 * size_of(from) - 1);
  const bool keeps_sign =
      operation == Operation::ShiftLeft && is_among(from, {Type::int16, Type::int32});
  for (std::size_t i = 0; i < x.size(); ++i) {
    std::int64_t exact =
        row.on_integers(static_cast<std::int64_t>(x[i]), static_cast<std::int64_t>(y[i]));
    if (keeps_sign) exact = x[i] < 0 ? exact | sign_bit : exact & ~sign_bit;
    x[i] = wrapped(exact, to);
  }
}

bool has_cast(Type from, Type to, Rounding rounding) {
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

/// How `map` treats its operands.
struct Mapping {
  costs::Vector cost;
  Rounding rounding = Rounding::nearest_even;
  Access second_kind = Access::read;
  bool reads_destination = false;
};

/// Writes what `function(x, y, z)` leaves in `x`, repeat by repeat.
template <class Function>
void map(const Strided& destination, const Sources& sources, const Extent& extent,
         const Mapping& how, const Instruction& at, const Function& function) {
  const Type from = sources.tensors[0].tensor.type;
  const Type to = destination.tensor.type;
  Register first(from);
  Register second(from);
  Register earlier(to);
  Register result(to);
  std::array<double, max_lanes> x;
  std::array<double, max_lanes> y;
  std::array<double, max_lanes> z{};
  for (Repeats repeat(extent, std::max(size_of(from), size_of(to)), how.cost, at); repeat.next();) {
    const std::size_t lanes = repeat.lanes();
    repeat.read(sources, first, second, how.second_kind);
    decode(from, first.lane(0).values, {x.data(), lanes});
    decode(from, second.lane(0).values,
           {y.data(), sources.tensors.size() > 1 || repeat.index() == 0 ? lanes : 0});
    if (how.reads_destination) {
      repeat.read(destination, earlier, Access::accumulate);
      decode(to, earlier.lane(0).values, {z.data(), lanes});
    }
    function(Values(x.data(), lanes), Values(y.data(), lanes), Values(z.data(), lanes));
    encode(to, {x.data(), lanes}, how.rounding, result.lane(0).values);
    const auto are_written = [&](std::size_t lane, std::size_t count) {
      return first.is_written(lane, count) && second.is_written(lane, count) &&
             earlier.is_written(lane, count);
    };
    const bool all_written = are_written(0, lanes);
    result.lane(0).mark(lanes * size_of(to), all_written);
    for (std::size_t i = 0; i < lanes && !all_written; ++i)
      result.lane(i).mark(size_of(to), are_written(i, 1));
    repeat.write(destination, result);
  }
}

void require_result_type(Operation operation, Type from, Type to, const Instruction& at) {
  using enum Type;
  const Row& row = row_of(operation);
  require_type(from, row.types, at);
  bool is_allowed = from == to;
  if (row.form == Form::NARROWING) {
    is_allowed = from == float32 ? to == half
                                 : to == int8 || (operation == Operation::MulCast && to == uint8);
  } else if (is_among(row.form, {Form::MIXED_ONTO, Form::SCALAR_ONTO})) {
    is_allowed |= from == half && to == float32;
  }
  if (!is_allowed) {
    Core::current().fault(at, "unsupported type: Atlas A2 has no ", at.name, " from ", from, " to ",
                          to);
  }
}

/// Two elements share a byte, the first in its low half.
void cast_nibbles(const Strided& destination, const Strided& source, Rounding rounding,
                  const Extent& extent, const Instruction& at) {
  const bool packs = destination.tensor.type == Type::int4;
  const Strided& packed = packs ? destination : source;
  Register halves(Type::half);
  for (Repeats repeat(extent, size_of(Type::half), costs::cast, at); repeat.next();) {
    require(repeat.lanes() % 2 == 0, "out of range: int4b_t needs an even count", at);
    const std::uint64_t start = repeat.start_of(packed, max_lanes / 2);
    if (packs) repeat.read(source, halves);
    const Bytes bytes = packs ? repeat.write_bytes(packed.tensor, start, repeat.lanes() / 2)
                              : repeat.read_bytes(packed.tensor, start, repeat.lanes() / 2);
    for (std::size_t i = 0; i < repeat.lanes(); ++i) {
      const Bytes pair = bytes + i / 2;
      const unsigned shift = i % 2 * 4;
      if (packs) {
        const double value = decode(Type::half, halves.lane(i).values);
        const double whole = std::isnan(value) ? 0 : round_to_whole(value, rounding);
        const unsigned nibble =
            static_cast<unsigned>(static_cast<int>(std::clamp(whole, -8.0, 7.0))) & 15U;
        *pair.values =
            static_cast<std::uint8_t>(shift == 0 ? nibble : *pair.values | nibble << shift);
        pair.mark(1, halves.is_written(i / 2 * 2, 2));
      } else {
        const int value = static_cast<int>((*pair.values >> shift & 15U) ^ 8U) - 8;
        encode(Type::half, value, rounding, halves.lane(i).values);
        halves.lane(i).mark(size_of(Type::half), pair.all_written(1));
      }
    }
    if (!packs) repeat.write(destination, halves);
  }
}

}  // namespace

void compute(Operation operation, const Strided& destination, const Sources& sources,
             const Extent& extent, const Instruction& at) {
  const Row& row = row_of(operation);
  const Type from = sources.tensors[0].tensor.type;
  const Type to = destination.tensor.type;
  require_result_type(operation, from, to, at);
  if (row.form == Form::SHIFT) {
    const double places = decode(from, sources.scalar);
    require(0 <= places && places <= 8.0 * static_cast<double>(size_of(from)),
            "out of range: a shift must be from 0 to the element's bits", at);
  }
  Mapping how{row.cost.of(from)};
  how.reads_destination =
      is_among(row.form, {Form::BINARY_ONTO, Form::MIXED_ONTO, Form::SCALAR_ONTO});
  if (row.form == Form::FOLDING && sources.tensors[1].tensor.offset == destination.tensor.offset &&
      (destination.repeat_stride == 0 || sources.tensors[1].repeat_stride == 0))
    how.second_kind = Access::accumulate;
  map(destination, sources, extent, how, at,
      [&](Values x, Values y, Values z) { evaluate(operation, from, to, x, y, z); });
}

void run_routine(Operation operation, const Local& destination, const Sources& sources,
                 std::int64_t count, const RoutineDetails& details, const Instruction& at) {
  const Row& row = row_of(operation);
  const Type type = destination.type;
  require_type(type, row.types, at);
  const std::uint64_t bytes = static_cast<std::uint64_t>(count) * size_of(type);
  const bool may_be_in_place =
      row.form == Form::IN_PLACE || (is_among(row.form, {Form::TOLERANT, Form::LIMITED}) &&
                                     !Core::current().grid.settings.is_pedantic);
  for (const Strided& source : sources.tensors) {
    if (!may_be_in_place) require_apart(destination, bytes, source.tensor, bytes, at);
    if (details.scratch != nullptr)
      require_apart(*details.scratch, details.scratch->size, source.tensor, bytes, at);
  }
  if (details.scratch != nullptr)
    require_apart(destination, bytes, *details.scratch, details.scratch->size, at);
  map({destination}, sources, counted(count), {row.cost.of(type)}, at,
      [&](Values x, Values y, Values z) {
        // The routine's `y` is decoded once if it is a scalar, so it must stay as it is.
        std::array<double, max_lanes> first;
        if (details.scalar_comes_first) std::ranges::copy(x, first.begin());
        if (details.scalar_comes_first) std::ranges::copy(y, x.begin());
        std::ranges::fill(z, details.parameter);
        evaluate(operation, type, type, x,
                 details.scalar_comes_first ? Values(first.data(), x.size()) : y, z);
      });
}

void cast(const Strided& destination, const Strided& source, Rounding rounding,
          const Extent& extent, const Instruction& at) {
  const Type from = source.tensor.type;
  const Type to = destination.tensor.type;
  Core& core = Core::current();
  if (!has_cast(from, to, rounding)) {
    constexpr const char* modes[] = {"NONE", "RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD"};
    core.fault(at, "unsupported cast: Atlas A2 cannot convert ", from, " to ", to, " with CAST_",
               modes[static_cast<int>(rounding)]);
  }
  if (from == Type::int4 || to == Type::int4)
    return cast_nibbles(destination, source, rounding, extent, at);
  const bool dequantises = from == Type::int32 && to == Type::half;
  require(!dequantises || core.registers.dequantising_scale.has_value(),
          "unsupported cast: int32_t to half needs SetDeqScale first", at);
  map(destination, {{&source, 1}}, extent,
      {costs::cast, dequantises ? Rounding::nearest_even : rounding}, at,
      [&](Values x, Values, Values) {
        for (double& value : dequantises ? x : Values())
          value *= *core.registers.dequantising_scale;
        for (double& value : from == to ? x : Values()) value = round_to_whole(value, rounding);
      });
}

void set_dequantising_scale(double scale) { Core::current().registers.dequantising_scale = scale; }

void count_up(const Strided& destination, double first, double step, const Extent& extent,
              const Instruction& at) {
  const Type type = destination.tensor.type;
  require_type(type, {Type::float32, Type::half, Type::int16, Type::int32}, at);
  Register result(type);
  double place = 0;
  for (Repeats repeat(extent, size_of(type), costs::simple, at); repeat.next();) {
    for (std::size_t i = 0; i < repeat.lanes(); ++i)
      encode(type, first + step * place++, Rounding::nearest_even, result.lane(i).values);
    repeat.write(destination, result);
  }
}

}  // namespace wavetile::sim
