// The host's names for element types and layouts.
#pragma once

#include <cstdint>
#include <string>

// NAME(name, code, bytes). The codes are CANN's. Some are types that Atlas A2 lacks, which
// operators name for other chips.
// clang-format off
#define WAVETILE_SIM_DATA_TYPES(NAME)                                             \
  NAME(FLOAT, 0, 4) NAME(FLOAT16, 1, 2) NAME(INT8, 2, 1)                          \
  NAME(INT32, 3, 4) NAME(UINT8, 4, 1) NAME(INT16, 6, 2)                           \
  NAME(UINT16, 7, 2) NAME(UINT32, 8, 4) NAME(INT64, 9, 8)                         \
  NAME(UINT64, 10, 8) NAME(DOUBLE, 11, 8) NAME(BOOL, 12, 1)                       \
  NAME(STRING, 13, -1) NAME(COMPLEX64, 16, 8) NAME(COMPLEX128, 17, 16)            \
  NAME(QINT8, 18, 1) NAME(QINT16, 19, 2) NAME(QINT32, 20, 4)                      \
  NAME(QUINT8, 21, 1) NAME(QUINT16, 22, 2) NAME(BF16, 27, 2)                      \
  NAME(UNDEFINED, 28, -1) NAME(INT4, 29, 1004) NAME(UINT1, 30, 1001)              \
  NAME(COMPLEX32, 33, 4) NAME(HIFLOAT8, 34, 1) NAME(FLOAT8_E5M2, 35, 1)           \
  NAME(FLOAT8_E4M3FN, 36, 1) NAME(FLOAT8_E8M0, 37, 1) NAME(FLOAT4_E2M1, 40, 1004) \
  NAME(FLOAT4_E1M2, 41, 1004) NAME(DUAL_SUB_INT8, 14, 1)                          \
  NAME(DUAL_SUB_UINT8, 15, 1) NAME(RESOURCE, 23, 8) NAME(STRING_REF, 24, -1)      \
  NAME(DUAL, 25, 5) NAME(VARIANT, 26, 8) NAME(INT2, 31, 1002)                     \
  NAME(UINT2, 32, 1002) NAME(FLOAT6_E3M2, 38, 1006) NAME(FLOAT6_E2M3, 39, 1006)   \
  NAME(MAX, 43, -1)
#define WAVETILE_SIM_FORMATS(NAME)                                                \
  NAME(NCHW, 0) NAME(NHWC, 1) NAME(ND, 2) NAME(NC1HWC0, 3) NAME(FRACTAL_Z, 4)     \
  NAME(NC1HWC0_C04, 12) NAME(FRACTAL_Z_C04, 13) NAME(HWCN, 16)                    \
  NAME(C1HWNCoC0, 25) NAME(NDHWC, 27) NAME(FRACTAL_NZ, 29) NAME(NCDHW, 30)        \
  NAME(DHWCN, 31) NAME(NDC1HWC0, 32) NAME(FRACTAL_Z_3D, 33) NAME(NC, 35)          \
  NAME(RESERVED, 40) NAME(ALL, 41) NAME(NULL, 42) NAME(NCL, 47)                   \
  NAME(FRACTAL_NZ_C0_16, 50) NAME(FRACTAL_NZ_C0_32, 51) NAME(FRACTAL_NZ_C0_2, 52) \
  NAME(FRACTAL_NZ_C0_4, 53) NAME(FRACTAL_NZ_C0_8, 54) NAME(MAX, 255)
// clang-format on

namespace ge {
inline namespace simulated {

using graphStatus = uint32_t;
using char_t = char;
using float32_t = float;
inline constexpr graphStatus GRAPH_SUCCESS = 0;
inline constexpr graphStatus GRAPH_FAILED = 0xFFFFFFFF;
inline constexpr graphStatus GRAPH_PARAM_INVALID = 50331649;
inline constexpr graphStatus GRAPH_PARAM_OUT_OF_RANGE = 50331644;
inline constexpr graphStatus GRAPH_NULL_PTR = 50331538;
inline constexpr graphStatus SUCCESS = GRAPH_SUCCESS;
inline constexpr graphStatus FAILED = GRAPH_FAILED;
inline constexpr int64_t UNKNOWN_DIM = -1;
inline constexpr int64_t UNKNOWN_DIM_NUM = -2;

#define WAVETILE_SIM_ENUMERATOR(name, code, bytes) DT_##name = (code),
enum DataType : int32_t { WAVETILE_SIM_DATA_TYPES(WAVETILE_SIM_ENUMERATOR) };
#undef WAVETILE_SIM_ENUMERATOR
#define WAVETILE_SIM_ENUMERATOR(name, code) FORMAT_##name = (code),
enum Format : int32_t { WAVETILE_SIM_FORMATS(WAVETILE_SIM_ENUMERATOR) };
#undef WAVETILE_SIM_ENUMERATOR

inline constexpr int kDataTypeSizeBitOffset = 1000;
/// Returns the bytes. For a type of less than a byte it is 1000 plus the bits, and if unknown -1.
int GetSizeByDataType(DataType type);
inline int64_t GetSizeInBytes(int64_t count, DataType type) {
  const int size = GetSizeByDataType(type);
  return size > kDataTypeSizeBitOffset ? (count * (size - kDataTypeSizeBitOffset) + 7) / 8
                                       : count * size;
}
constexpr int32_t GetPrimaryFormat(int32_t format) { return format & 0xFF; }

const char* GetFormatName(Format format);

struct AscendString {
  AscendString(const char* characters = "") : text(characters) {}
  const char* GetString() const { return text.c_str(); }
  std::string text;
};

struct TypeUtils {
  static AscendString DataTypeToAscendString(DataType type) {
    return DataTypeToSerialString(type).c_str();
  }
  static AscendString FormatToAscendString(Format format) {
    return FormatToSerialString(format).c_str();
  }
  static bool GetDataTypeLength(DataType type, uint32_t& bytes) {
    if (GetSizeByDataType(type) < 0) return false;
    bytes = static_cast<uint32_t>(GetSizeByDataType(type));
    return true;
  }
  static std::string DataTypeToSerialString(DataType type);
  static std::string FormatToSerialString(Format format);
};

}  // namespace simulated
}  // namespace ge
