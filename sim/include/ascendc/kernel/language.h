// The keywords, macros and scalar types that the vendor's compiler provides.
#pragma once

#include <cassert>
#include <cstdint>
#include <type_traits>

#include "wavetile/sim/instructions.h"

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the vendor's names.
#define __aicore__
#define __global__
#define __gm__
#define __ubuf__
#define __vector__
#define __cube__
#define __mix__(cube_cores, vector_cores)
#define __kfc_workspace__
#define ASSERT(condition)                                                        \
  ::wavetile::sim::require(static_cast<bool>(condition), #condition " is false", \
                           {"ASSERT", ::wavetile::sim::Site()})
#define ASCENDC_ASSERT(condition, ...) ASSERT(condition)
#define TILING_KEY_IS(key) (::wavetile::sim::tiling_key() == (key))
#define GM_ADDR uint8_t*
#define KERNEL_TASK_TYPE_DEFAULT(type) \
  ::wavetile::sim::declare_kernel_type(static_cast<::wavetile::sim::KernelType>(type))
#define REGISTER_TILING_DEFAULT(Struct) using SimulatedTiling [[maybe_unused]] = Struct
// Its struct is that one, or else the one that REGISTER_TILING_DATA_CLASS names.
#define GET_TILING_DATA(name, address) \
  using namespace ::optiling;          \
  GET_TILING_DATA_WITH_STRUCT(SimulatedTiling, name, address)
#define GET_TILING_DATA_WITH_STRUCT(Struct, name, address)  \
  Struct name;                                              \
  ::wavetile::sim::read_tiling(address, &name, sizeof name, \
                               {"GET_TILING_DATA", ::wavetile::sim::Site()})
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)

namespace optiling {}

// A real CANN may be in the same program, so no symbol here has the vendor's linkage name.
inline namespace simulated_cann {

/// As sim::KernelType.
enum KernelMetaType : uint8_t {
  KERNEL_TYPE_AIV_ONLY,
  KERNEL_TYPE_MIX_AIV_1_0,
  KERNEL_TYPE_MIX_AIC_1_2,
  KERNEL_TYPE_AIC_ONLY
};

inline uint8_t* GetSysWorkSpacePtr() { return wavetile::sim::system_workspace(); }

/// A variable that the compiler fills in for each core.
template <uint32_t (*Read)()>
struct CoreRegister {
  operator int64_t() const { return Read(); }
};
inline constexpr CoreRegister<wavetile::sim::block_index> block_idx;
inline constexpr CoreRegister<wavetile::sim::block_count> block_num;

struct half {
  half() = default;
  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  half(Number value) {
    wavetile::sim::encode(wavetile::sim::Type::half, static_cast<double>(value),
                          wavetile::sim::Rounding::nearest_even, &bits);
  }
  operator float() const {
    return static_cast<float>(wavetile::sim::decode(wavetile::sim::Type::half, &bits));
  }
  half& operator+=(half other) { return *this = *this + other; }
  half& operator-=(half other) { return *this = *this - other; }
  half& operator*=(half other) { return *this = *this * other; }
  half& operator/=(half other) { return *this = *this / other; }
  uint16_t bits = 0;
};

/// Storage only: A2 has no scalar conversions for it.
struct bfloat16_t {
  uint16_t bits = 0;
};

}  // namespace simulated_cann

namespace wavetile::sim {

template <class T>
constexpr Type type_of() {
  if constexpr (std::is_same_v<T, float>)
    return Type::float32;
  else if constexpr (std::is_same_v<T, half>)
    return Type::half;
  else if constexpr (std::is_same_v<T, bfloat16_t>)
    return Type::bfloat16;
  else if constexpr (std::is_same_v<T, int8_t>)
    return Type::int8;
  else if constexpr (std::is_same_v<T, uint8_t>)
    return Type::uint8;
  else if constexpr (std::is_same_v<T, int16_t>)
    return Type::int16;
  else if constexpr (std::is_same_v<T, uint16_t>)
    return Type::uint16;
  else if constexpr (std::is_same_v<T, int32_t>)
    return Type::int32;
  else if constexpr (std::is_same_v<T, uint32_t>)
    return Type::uint32;
  else {
    static_assert(std::is_same_v<T, int64_t>, "not an element type of Atlas A2");
    return Type::int64;
  }
}

}  // namespace wavetile::sim

namespace AscendC {
inline namespace simulated {

namespace sim = ::wavetile::sim;

template <class T, class U>
using IsSameType = std::is_same<T, U>;

inline int64_t GetBlockIdx() { return sim::block_index(); }
inline int64_t GetBlockNum() { return sim::block_count(); }
inline int64_t GetTaskRation() { return sim::cores_per_block(); }
inline int64_t GetSubBlockIdx() { return GetBlockIdx() % GetTaskRation(); }
/// The simulator keeps the system's part of the workspace elsewhere.
inline uint8_t* GetUserWorkspace(uint8_t* workspace) {
  sim::declare_workspace(workspace);
  return workspace;
}
inline void SetSysWorkspace(uint8_t* /*workspace*/) {}
inline void InitSocState() {}

inline float ToFloat(bfloat16_t value) {
  return static_cast<float>(sim::decode(sim::Type::bfloat16, &value));
}

template <class T, class U>
constexpr auto DivCeil(T value, U divisor) {
  return (value + divisor - 1) / divisor;
}
constexpr uint32_t Ceil(uint32_t value, uint32_t divisor) { return DivCeil(value, divisor); }
constexpr uint32_t AlignUp(uint32_t value, uint32_t multiple) {
  return DivCeil(value, multiple) * multiple;
}

}  // namespace simulated
}  // namespace AscendC
