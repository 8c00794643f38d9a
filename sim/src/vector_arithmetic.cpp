// Element-wise arithmetic and casts.
#include <cmath>

#include "repeats.h"

namespace wavetile::sim {
namespace {

using Values = std::span<double>;

/// The result replaces `x`.
void evaluate(Arithmetic arithmetic, Values x, Values y) {
  const auto each = [&](auto function) { std::ranges::transform(x, y, x.begin(), function); };
  switch (arithmetic) {
    case Arithmetic::add: return each(std::plus());
    case Arithmetic::sub: return each(std::minus());
    case Arithmetic::mul: return each(std::multiplies());
    case Arithmetic::div: return each(std::divides());
    case Arithmetic::max:
      return each([](double a, double b) { return std::isnan(b) ? b : std::max(a, b); });
    case Arithmetic::min:
      return each([](double a, double b) { return std::isnan(b) ? b : std::min(a, b); });
    case Arithmetic::leaky_relu:
      return each([](double a, double slope) { return a < 0 ? a * slope : a; });
    case Arithmetic::exp: return each([](double a, double) { return std::exp(a); });
    case Arithmetic::ln: return each([](double a, double) { return std::log(a); });
    case Arithmetic::sqrt: return each([](double a, double) { return std::sqrt(a); });
    case Arithmetic::abs: return each([](double a, double) { return std::abs(a); });
  }
}

/// Integer arithmetic wraps.
void evaluate_wrapping(Arithmetic arithmetic, Type type, Values x, Values y) {
  if (arithmetic != Arithmetic::mul) evaluate(arithmetic, x, y);
  for (std::size_t i = 0; i < x.size(); ++i) {
    // A product of two int32 can outgrow a double's significand.
    const auto factor = static_cast<std::int64_t>(arithmetic == Arithmetic::mul ? y[i] : 1);
    const std::int64_t exact = static_cast<std::int64_t>(x[i]) * factor;
    x[i] =
        type == Type::int16 ? static_cast<std::int16_t>(exact) : static_cast<std::int32_t>(exact);
  }
}

void make_inexact(Values x, Type type, int ulps) {
  for (double& value : x) {
    if (value == 0 || !std::isfinite(value)) continue;
    value = std::copysign(std::max(0.0, std::abs(value) + ulps * spacing(type, value)), value);
  }
}

bool has_cast(Type from, Type to, Rounding rounding) {
  using enum Type;
  const bool plain = rounding == Rounding::none;
  const bool directed = !plain && rounding != Rounding::odd;
  switch (from) {
    case float32:
      return to == half || (directed && is_among(to, {bfloat16, int16, int32, float32}));
    case half:
      return (plain && is_among(to, {float32, int8, uint8})) ||
             (directed && is_among(to, {int8, uint8, int16, int32}));
    case bfloat16: return (plain && to == float32) || (directed && to == int32);
    case int8:
    case uint8: return plain && to == half;
    case int16: return (plain && is_among(to, {float32, half})) || (directed && to == half);
    case int32: return (plain && is_among(to, {float32, int16})) || (directed && to == float32);
    default: return false;
  }
}

/// Writes what `function(x, y)` leaves in `x`, repeat by repeat.
template <class Function>
void map(const Strided& destination, const Sources& sources, const Extent& extent,
         Rounding rounding, Access second_kind, const costs::Vector& cost, const Instruction& at,
         const Function& function) {
  const Type from = sources.tensors[0].tensor.type;
  const Type to = destination.tensor.type;
  Register first(from);
  Register second(from);
  Register result(to);
  std::array<double, max_lanes> x;
  std::array<double, max_lanes> y;
  for (Repeats repeat(extent, std::max(size_of(from), size_of(to)), cost, at); repeat.next();) {
    const std::size_t lanes = repeat.lanes();
    repeat.read(sources, first, second, second_kind);
    decode(from, first.lane(0).values, {x.data(), lanes});
    if (sources.tensors.size() > 1 || repeat.index() == 0)
      decode(from, second.lane(0).values, {y.data(), lanes});
    function(Values(x.data(), lanes), Values(y.data(), lanes));
    encode(to, {x.data(), lanes}, rounding, result.lane(0).values);
    const bool all_written = first.is_written(0, lanes) && second.is_written(0, lanes);
    result.lane(0).mark(lanes * size_of(to), all_written);
    for (std::size_t i = 0; i < lanes && !all_written; ++i) {
      result.lane(i).mark(size_of(to), first.is_written(i, 1) && second.is_written(i, 1));
    }
    repeat.write(destination, result);
  }
}

}  // namespace

void compute(Arithmetic arithmetic, const Strided& destination, const Sources& sources,
             const Extent& extent, const Instruction& at) {
  using enum Arithmetic;
  const Type type = destination.tensor.type;
  const bool is_simple = is_among(arithmetic, {add, sub, mul, max, min});
  const bool is_integer = is_simple && is_among(type, {Type::int16, Type::int32});
  if (!is_integer) require_type(type, {Type::float32, Type::half}, at);
  const bool accumulates =
      is_simple && sources.tensors.size() == 2 &&
      sources.tensors[1].tensor.offset == destination.tensor.offset &&
      (destination.repeat_stride == 0 || sources.tensors[1].repeat_stride == 0);
  const bool is_transcendental = is_among(arithmetic, {exp, ln, sqrt, div});
  const int ulps = is_transcendental ? Core::current().grid.settings.inexact_ulps : 0;
  const costs::Vector slow =
      type == Type::half ? costs::transcendental_half : costs::transcendental_float;
  map(destination, sources, extent, Rounding::nearest_even,
      accumulates ? Access::accumulate : Access::read, is_transcendental ? slow : costs::simple, at,
      [&](Values x, Values y) {
        if (is_integer) return evaluate_wrapping(arithmetic, type, x, y);
        evaluate(arithmetic, x, y);
        if (ulps != 0) make_inexact(x, type, ulps);
      });
}

void cast(const Local& destination, const Local& source, Rounding rounding, std::int64_t count,
          const Instruction& at) {
  if (!has_cast(source.type, destination.type, rounding)) {
    constexpr const char* modes[] = {"NONE", "RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD"};
    Core::current().fault(at, "unsupported cast: Atlas A2 cannot convert ", source.type, " to ",
                          destination.type, " with CAST_", modes[static_cast<int>(rounding)]);
  }
  const Strided sources[] = {{source}};
  map({destination}, {sources}, Extent::of(count), rounding, Access::read, costs::cast, at,
      [&](Values x, Values) {
        if (source.type != destination.type) return;
        for (double& value : x) value = round_to_whole(value, rounding);
      });
}

void count_up(const Local& destination, const void* first, std::int64_t count,
              const Instruction& at) {
  const Type type = destination.type;
  require_type(type, {Type::float32, Type::half, Type::int16, Type::int32}, at);
  Register result(type);
  double value = decode(type, first);
  for (Repeats repeat(Extent::of(count), size_of(type), costs::simple, at); repeat.next();) {
    for (std::size_t i = 0; i < repeat.lanes(); ++i)
      encode(type, value++, Rounding::nearest_even, result.lane(i).values);
    repeat.write({destination}, result);
  }
}

}  // namespace wavetile::sim
