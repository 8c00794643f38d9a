#include "machine/numbers.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace wavetile::sim {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

struct FloatFormat {
  int fraction_bits;
  int min_exponent;
  double largest;
};

constexpr FloatFormat format_of(Type type) {
  if (type == Type::half) return {10, -14, 65504};
  return type == Type::float32 ? FloatFormat{23, -126, 0x1.fffffep127}
                               : FloatFormat{7, -126, 0x1.fep127};
}

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52U);
}

int exponent_of(double value) {
  return static_cast<int>(std::bit_cast<std::uint64_t>(value) >> 52U & 0x7FFU) - 1023;
}

float round_to_float(Type type, double value, Rounding rounding) {
  if (!std::isfinite(value)) return static_cast<float>(value);
  const double step = spacing(type, value);
  const double rounded = round_to_whole(value / step, rounding) * step;
  const double largest = format_of(type).largest;
  if (std::abs(rounded) <= largest) return static_cast<float>(rounded);
  // As in IEEE 754, a mode that does not round away from zero stops at the largest finite value.
  const bool stays_finite = rounding == Rounding::trunc || rounding == Rounding::odd ||
                            rounding == (value > 0 ? Rounding::floor : Rounding::ceil);
  if (stays_finite) return static_cast<float>(std::copysign(largest, value));
  return static_cast<float>(std::copysign(infinity, value));
}

/// Encodes a value that half holds exactly.
std::uint16_t half_bits(float value) {
  const unsigned sign = std::signbit(value) ? 0x8000 : 0;
  if (!std::isfinite(value))
    return static_cast<std::uint16_t>(sign | (std::isnan(value) ? 0x7E00 : 0x7C00));
  // A normal number's implicit leading bit is part of `steps`, and carries into the exponent.
  const double step = spacing(Type::half, value);
  const auto steps = static_cast<int>(std::abs(value) / step);
  return static_cast<std::uint16_t>(sign |
                                    static_cast<unsigned>((exponent_of(step) + 24) * 1024 + steps));
}

double half_value(unsigned bits) {
  const auto exponent = static_cast<int>(bits >> 10U & 31U);
  const unsigned fraction = bits & 1023U;
  double magnitude =
      (fraction + (exponent > 0 ? 1024 : 0)) * power_of_two(std::max(exponent, 1) - 25);
  if (exponent == 31)
    magnitude = fraction == 0 ? infinity : std::numeric_limits<double>::quiet_NaN();
  return (bits & 0x8000U) != 0 ? -magnitude : magnitude;
}

template <class T>
T read(const void* element) {
  T value;
  std::memcpy(&value, element, sizeof value);
  return value;
}

template <class T>
void write(void* element, T value) {
  std::memcpy(element, &value, sizeof value);
}

template <class T>
void write_saturated(void* element, double value, Rounding rounding) {
  using Limits = std::numeric_limits<T>;
  const double whole = std::isnan(value) ? 0 : round_to_whole(value, rounding);
  const double raised = std::max(whole, static_cast<double>(Limits::min()));
  write<T>(element,
           raised < static_cast<double>(Limits::max()) ? static_cast<T>(raised) : Limits::max());
}

}  // namespace

double round_to_whole(double value, Rounding rounding) {
  switch (rounding) {
    case Rounding::floor: return std::floor(value);
    case Rounding::ceil: return std::ceil(value);
    case Rounding::nearest_away: return std::round(value);
    case Rounding::trunc: return std::trunc(value);
    case Rounding::odd: {
      const double whole = std::trunc(value);
      return whole == value || std::fmod(whole, 2) != 0 ? whole : whole + std::copysign(1, value);
    }
    default: return std::nearbyint(value);
  }
}

double spacing(Type type, double value) {
  const FloatFormat format = format_of(type);
  return power_of_two(std::max(exponent_of(value), format.min_exponent) - format.fraction_bits);
}

double decode(Type type, const void* element) {
  switch (type) {
    case Type::float32: return read<float>(element);
    case Type::half: return half_value(read<std::uint16_t>(element));
    case Type::bfloat16:
      return std::bit_cast<float>(std::uint32_t{read<std::uint16_t>(element)} << 16U);
    case Type::int4:
    case Type::int8: return read<std::int8_t>(element);
    case Type::uint8: return read<std::uint8_t>(element);
    case Type::int16: return read<std::int16_t>(element);
    case Type::uint16: return read<std::uint16_t>(element);
    case Type::int32: return read<std::int32_t>(element);
    case Type::uint32: return read<std::uint32_t>(element);
    case Type::uint64: return static_cast<double>(read<std::uint64_t>(element));
    case Type::int64: break;
  }
  return static_cast<double>(read<std::int64_t>(element));
}

void encode(Type type, double value, Rounding rounding, void* element) {
  switch (type) {
    case Type::float32:
      return write(element, rounding <= Rounding::nearest_even
                                ? static_cast<float>(value)
                                : round_to_float(type, value, rounding));
    case Type::half: return write(element, half_bits(round_to_float(type, value, rounding)));
    case Type::bfloat16: {
      const auto bits = std::bit_cast<std::uint32_t>(round_to_float(type, value, rounding));
      return write(element, static_cast<std::uint16_t>(bits >> 16U));
    }
    case Type::int4:
    case Type::int8: return write_saturated<std::int8_t>(element, value, rounding);
    case Type::uint8: return write_saturated<std::uint8_t>(element, value, rounding);
    case Type::int16: return write_saturated<std::int16_t>(element, value, rounding);
    case Type::uint16: return write_saturated<std::uint16_t>(element, value, rounding);
    case Type::int32: return write_saturated<std::int32_t>(element, value, rounding);
    case Type::uint32: return write_saturated<std::uint32_t>(element, value, rounding);
    case Type::uint64: return write_saturated<std::uint64_t>(element, value, rounding);
    case Type::int64: return write_saturated<std::int64_t>(element, value, rounding);
  }
}

// Most elements are float, so those two loops are left simple enough to vectorise.
void decode(Type type, const std::uint8_t* elements, std::span<double> values) {
  if (type == Type::float32) {
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = read<float>(elements + i * sizeof(float));
    return;
  }
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = decode(type, elements + i * size_of(type));
}

void encode(Type type, std::span<const double> values, Rounding rounding, std::uint8_t* elements) {
  if (type == Type::float32 && rounding <= Rounding::nearest_even) {
    for (std::size_t i = 0; i < values.size(); ++i)
      write(elements + i * sizeof(float), static_cast<float>(values[i]));
    return;
  }
  for (std::size_t i = 0; i < values.size(); ++i)
    encode(type, values[i], rounding, elements + i * size_of(type));
}

}  // namespace wavetile::sim
