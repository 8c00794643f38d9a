#pragma once

#include <cstdint>
#include <string_view>

namespace wavetile {

/// An element type. int32 and int64 are for labels and lengths.
enum class DType : std::uint8_t { float32, float16, bfloat16, int16, int8, uint8, int32, int64 };

/// Bytes in one element.
constexpr std::int64_t size_of(DType dtype) {
  switch (dtype) {
    case DType::int8:
    case DType::uint8: return 1;
    case DType::float16:
    case DType::bfloat16:
    case DType::int16: return 2;
    case DType::float32:
    case DType::int32: return 4;
    case DType::int64: return 8;
  }
  return 0;
}

/// The type's name in NumPy and PyTorch.
constexpr std::string_view name_of(DType dtype) {
  switch (dtype) {
    case DType::float32: return "float32";
    case DType::float16: return "float16";
    case DType::bfloat16: return "bfloat16";
    case DType::int16: return "int16";
    case DType::int8: return "int8";
    case DType::uint8: return "uint8";
    case DType::int32: return "int32";
    case DType::int64: return "int64";
  }
  return "an unknown type";
}

}  // namespace wavetile
