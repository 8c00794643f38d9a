// The rows of the instruction table, Cast and CreateVecIndex.
#include <cmath>

#include "checks/all_checks.h"
#include "instructions/kernel_type.h"
#include "instructions/pointers.h"
#include "instructions/repeats.h"
#include "machine/formulas.h"

namespace wavetile::sim {
namespace {

using Values = std::span<double>;

void make_inexact(Values x, Type type, int ulps) {
  for (double& value : x) {
    if (value == 0 || !std::isfinite(value)) continue;
    value = std::copysign(std::max(0.0, std::abs(value) + ulps * spacing(type, value)), value);
  }
}

/// Keeps only the low bits of `value` that `type` has.
double wrapped(std::int64_t value, Type type) {
  switch (type) {
    case Type::int16: return static_cast<std::int16_t>(value);
    case Type::uint16: return static_cast<std::uint16_t>(value);
    case Type::int32: return static_cast<std::int32_t>(value);
    case Type::uint32: return static_cast<std::uint32_t>(value);
    default: return static_cast<double>(value);  // The 8-bit results saturate instead.
  }
}

/// Evaluates a row's formula. The result replaces `x`.
void evaluate(const Core& core, Operation operation, Type from, Type to, Values x, Values y,
              Values z) {
  const TableRow& row = row_of(operation);
  if (float_types.has(from)) {
    row.on_floats(x, y, z);
    const int ulps = row.cost.is_inexact ? core.grid.settings.inexact_ulps : 0;
    if (ulps != 0) make_inexact(x, to, ulps);
    return;
  }
  // The manual says that a signed left shift keeps the sign bit.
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

costs::Vector cost_of(Operation operation, Type type) {
  const Cost& cost = row_of(operation).cost;
  return costs::of_steps(cost.simple_steps, cost.slow_steps, 0, type);
}

struct ElementwiseOptions {
  costs::Vector cost;
  Rounding rounding = Rounding::nearest_even;
  Access second_kind = Access::read;
  bool reads_destination = false;
  bool is_always_zero = false;     ///< Then the result is written, even if the sources are not.
  std::optional<Local> scratch{};  ///< It is left without values.
};

/// For each repeat, calls `function(x, y, z)` with the sources' values and the destination's, and
/// writes what it leaves in `x`. A result is unwritten if any of its three operands is.
template <class Function>
void run_elementwise(Core& core, const Strided& dst, const Sources& sources, const Extent& extent,
                     const ElementwiseOptions& options, const Instruction& at,
                     const Function& function) {
  const Type from = sources.tensors[0].tensor.type;
  const Type to = dst.tensor.type;
  load_scalar_operand(sources.scalar, from, at);
  VectorRegister first(from);
  VectorRegister second(from);
  VectorRegister earlier(to);
  VectorRegister result(to);
  std::array<double, max_lanes> x;
  std::array<double, max_lanes> y;
  std::array<double, max_lanes> z{};
  Repeats repeat(core, extent, std::max(size_of(from), size_of(to)), options.cost, at);
  while (repeat.next()) {
    const std::size_t lanes = repeat.lanes();
    repeat.read(sources, first, second, options.second_kind);
    decode(from, first.lane(0).values, {x.data(), lanes});
    // A scalar is decoded only for the first repeat.
    decode(from, second.lane(0).values,
           {y.data(), sources.tensors.size() > 1 || repeat.index() == 0 ? lanes : 0});
    if (options.reads_destination) {
      repeat.read(dst, earlier, Access::accumulate);
      decode(to, earlier.lane(0).values, {z.data(), lanes});
    }
    function(Values(x.data(), lanes), Values(y.data(), lanes), Values(z.data(), lanes));
    encode(to, {x.data(), lanes}, options.rounding, result.lane(0).values);
    const auto are_written = [&](std::size_t lane, std::size_t count) {
      return first.is_written(lane, count) && second.is_written(lane, count) &&
             earlier.is_written(lane, count);
    };
    const bool all_written = options.is_always_zero || are_written(0, lanes);
    result.lane(0).mark(lanes * size_of(to), all_written);
    for (std::size_t i = 0; i < lanes && !all_written; ++i)
      result.lane(i).mark(size_of(to), are_written(i, 1));
    repeat.write(dst, result);
  }
  if (const auto& scratch = options.scratch; scratch && scratch->size > 0)
    repeat.write_bytes(*scratch, 0, scratch->size).mark(scratch->size, false);
}

/// Kernels clear a fresh buffer of integers by x - x or by x * 0. With floats, that could be NaN.
bool is_always_zero(Operation operation, const Sources& sources) {
  const Strided& x = sources.tensors.front();
  const Strided& y = sources.tensors.back();
  if (float_types.has(x.tensor.type)) return false;
  if (operation == Operation::Muls) return decode(x.tensor.type, sources.scalar) == 0;
  return operation == Operation::Sub && x.tensor.offset == y.tensor.offset &&
         x.block_stride == y.block_stride && x.repeat_stride == y.repeat_stride;
}

/// Whether the library's routine keeps values in its scratch. The rest take it and do not use it.
bool uses_scratch(Operation operation, Type type) {
  using enum Operation;
  if (is_among(operation, {Log, Log2, Log10, Silu, Swish})) return false;
  return type == Type::half || !is_among(operation, {Ceil, Floor, Round, Trunc, Frac});
}

/// Casts between half and int4. Two of those share a byte, the first in its low bits.
void cast_int4(Core& core, const request::Cast& cast) {
  const bool packs = cast.dst.tensor.type == Type::int4;
  const Strided& packed = packs ? cast.dst : cast.src;
  VectorRegister halves(Type::half);
  for (Repeats repeat(core, cast.extent, size_of(Type::half), costs::cast, cast.at);
       repeat.next();) {
    notify(core, event::Int4Repeat{repeat.lanes(), cast.at});
    const std::uint64_t start = repeat.offset_in(packed, max_lanes / 2);
    if (packs) repeat.read(cast.src, halves);
    const Bytes bytes = packs ? repeat.write_bytes(packed.tensor, start, repeat.lanes() / 2)
                              : repeat.read_bytes(packed.tensor, start, repeat.lanes() / 2);
    for (std::size_t i = 0; i < repeat.lanes(); ++i) {
      const Bytes pair = bytes + i / 2;
      const unsigned shift = i % 2 * 4;
      if (packs) {
        const double value = decode(Type::half, halves.lane(i).values);
        const double whole = std::isnan(value) ? 0 : round_to_whole(value, cast.rounding);
        const unsigned nibble =
            static_cast<unsigned>(static_cast<int>(std::clamp(whole, -8.0, 7.0))) & 15U;
        *pair.values =
            static_cast<std::uint8_t>(shift == 0 ? nibble : *pair.values | nibble << shift);
        pair.mark(1, halves.is_written(i / 2 * 2, 2));
      } else {
        const int value = static_cast<int>((*pair.values >> shift & 15U) ^ 8U) - 8;
        encode(Type::half, value, cast.rounding, halves.lane(i).values);
        halves.lane(i).mark(size_of(Type::half), pair.all_written(1));
      }
    }
    if (!packs) repeat.write(cast.dst, halves);
  }
}

}  // namespace

void request::BasicInstruction::execute() const {
  if (!runs_on_vector_core(at)) return;
  Core& core = check_request(*this);
  const Form form = row_of(operation).form;
  const Type from = sources.tensors[0].tensor.type;
  ElementwiseOptions options{cost_of(operation, from)};
  options.is_always_zero = is_always_zero(operation, sources);
  options.reads_destination =
      is_among(form, {Form::BINARY_ACCUM, Form::MIXED_ACCUM, Form::SCALAR_ACCUM});
  if (form == Form::FOLDING && sources.tensors[1].tensor.offset == dst.tensor.offset &&
      (dst.repeat_stride == 0 || sources.tensors[1].repeat_stride == 0))
    options.second_kind = Access::accumulate;
  run_elementwise(core, dst, sources, extent, options, at, [&](Values x, Values y, Values z) {
    evaluate(core, operation, from, dst.tensor.type, x, y, z);
  });
}

void request::MathsRoutine::execute() const {
  if (!runs_on_vector_core(at)) return;
  Core& core = check_request(*this);
  const auto compute = [&](Values x, Values y, Values z) {
    std::ranges::fill(z, details.parameter);
    if (!details.scalar_comes_first) return evaluate(core, operation, dst.type, dst.type, x, y, z);
    // The operands change places, but the scalar must stay in `y` for the next repeat.
    std::array<double, max_lanes> elements;
    std::ranges::copy(x, elements.begin());
    std::ranges::copy(y, x.begin());
    evaluate(core, operation, dst.type, dst.type, x, {elements.data(), x.size()}, z);
  };
  ElementwiseOptions options{cost_of(operation, dst.type)};
  if (count > 0 && uses_scratch(operation, dst.type)) {
    Local& scratch = options.scratch.emplace(
        details.scratch != nullptr ? *details.scratch : core.spare_unified_buffer(at));
    // A routine may use more, but not less than one of its operands takes.
    scratch.size = std::min(scratch.size, static_cast<std::uint64_t>(count) * size_of(dst.type));
  }
  run_elementwise(core, {dst}, sources, apply_count(count), options, at, compute);
  core.library_barrier();
}

void request::Cast::execute() const {
  if (!runs_on_vector_core(at)) return;
  Core& core = check_request(*this);
  const Type from = src.tensor.type;
  const Type to = dst.tensor.type;
  if (from == Type::int4 || to == Type::int4) return cast_int4(core, *this);
  const bool dequantises = from == Type::int32 && to == Type::half;
  run_elementwise(core, dst, {{&src, 1}}, extent,
                  {costs::cast, dequantises ? Rounding::nearest_even : rounding}, at,
                  [&](Values x, Values /*y*/, Values /*z*/) {
                    if (dequantises) {
                      for (double& value : x) value *= *core.registers.deq_scale;
                    } else if (from == to) {  // From float to float, it rounds to a whole number.
                      for (double& value : x) value = round_to_whole(value, rounding);
                    }
                  });
}

void request::SetDeqScale::execute() const { check_request(*this).registers.deq_scale = scale; }

void request::CreateVecIndex::execute() const {
  if (!runs_on_vector_core(at)) return;
  Core& core = check_request(*this);
  const Type type = dst.tensor.type;
  VectorRegister result(type);
  double place = 0;
  // The library has the scalar unit write the first elements, and does not wait before that.
  if (!core.clocks.auto_sync && extent.number > 0) {
    core.access(dst.tensor, 0, size_of(type), Access::write, core.clocks.issue(Pipe::scalar, at));
    order_pipes(Pipe::scalar, Pipe::vector);
  }
  for (Repeats repeat(core, extent, size_of(type), costs::simple, at); repeat.next();) {
    for (std::size_t i = 0; i < repeat.lanes(); ++i)
      encode(type, first + step * place++, Rounding::nearest_even, result.lane(i).values);
    repeat.write(dst, result);
  }
  core.library_barrier();
}

}  // namespace wavetile::sim
