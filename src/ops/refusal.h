#pragma once

#include <array>
#include <span>
#include <string_view>

#include "core/message.h"
#include "wavetile/error.h"

namespace wavetile {

using DTypes = std::span<const DType>;

inline constexpr std::array float32_only{DType::float32};
inline constexpr std::array float_dtypes{DType::float32, DType::float16, DType::bfloat16};
inline constexpr std::array sigmoid_dtypes{DType::float32, DType::float16, DType::bfloat16,
                                           DType::int16,   DType::int8,    DType::uint8};
inline constexpr std::array int32_only{DType::int32};
inline constexpr std::array index_dtypes{DType::int32, DType::int64};

/// The types that a bias, or a product's result, may have.
inline DTypes float32_or(DType operands) {
  static constexpr DType choices[][2] = {
      {DType::float32}, {DType::float32, DType::float16}, {DType::float32, DType::bfloat16}};
  return {choices[static_cast<int>(operands)], operands == DType::float32 ? 1U : 2U};
}

/// A tensor holds and spans at most 2 to this power of elements. That is beyond any address space,
/// and small enough that sums of offsets in bytes cannot overflow.
inline constexpr int size_limit_bits = 56;

/// Throws ArgumentError in an operator's name.
struct Refusal {
  std::string_view operator_name;

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    throw ArgumentError(message(operator_name, ": ", parts...));
  }

  [[noreturn]] void fail_dtype(std::string_view name, std::string_view dtype,
                               DTypes allowed) const {
    fail(name, " has dtype ", dtype, "; it must be ", alternatives(allowed));
  }
};

}  // namespace wavetile
