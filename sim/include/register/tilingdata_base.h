// The older style of tiling data. The vendor's build makes a host class and a kernel struct from
// one definition. Here one struct serves as both, so a kernel's source must see that definition.
// `wavetile sim` instead has the host list its fields, and writes the kernel's struct from those.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace wavetile::sim {

inline void save_tiling(const void* data, std::size_t bytes, void* buffer, std::size_t capacity) {
  if (capacity < bytes) throw std::length_error("SaveToBuffer: the buffer is too small");
  std::memcpy(buffer, data, bytes);
}

/// The struct on which SetDataPtr was last called. Whatever is set in it also goes to `buffer`.
struct MirroredTiling {
  void update(const void* changed) const {
    const auto distance = reinterpret_cast<uintptr_t>(changed) - reinterpret_cast<uintptr_t>(data);
    if (distance < bytes) std::memcpy(buffer, data, bytes);
  }

  const void* data = nullptr;
  std::size_t bytes = 0;
  void* buffer = nullptr;
};
inline MirroredTiling mirrored_tiling;

struct TilingField {
  const char* owner;
  std::string type;
  const char* name;
  std::size_t length;  ///< 0 unless it is an array.
  const char* source_file;
};
std::vector<TilingField>& tiling_fields();
/// Maps `Operator`, or `Operator_key` for one tiling key, to the name of its tiling struct.
std::map<std::string, std::string>& tiling_classes();

/// Returns a type's name as a kernel can spell it. The host may have used an alias of its own.
template <class T>
std::string type_name(const char* as_written) {
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>)
    return (std::is_signed_v<T> ? "int" : "uint") + std::to_string(8 * sizeof(T)) + "_t";
  return as_written;
}

}  // namespace wavetile::sim

namespace optiling {
inline namespace simulated {

/// In CANN this is every tiling class's base. Here a struct converts to one that refers to it.
struct TilingDef {
  static TilingDef& of(const void* data, std::size_t bytes) {
    static std::map<const void*, TilingDef> by_address;
    return by_address[data] = {data, bytes};
  }

  std::size_t GetDataSize() const { return bytes; }
  void SaveToBuffer(void* buffer, std::size_t capacity) const {
    ::wavetile::sim::save_tiling(data, bytes, buffer, capacity);
  }

  const void* data;
  std::size_t bytes;
};

}  // namespace simulated
}  // namespace optiling

#ifdef WAVETILE_SIM_LISTS_TILING_DATA
#define WAVETILE_SIM_LIST(name, action) \
  static inline const bool simulated_##name = ((action), true);
#define WAVETILE_SIM_MIRROR ::wavetile::sim::mirrored_tiling.update(this);
#define WAVETILE_SIM_HOST_MEMBERS                                                             \
  operator ::optiling::TilingDef&() { return ::optiling::TilingDef::of(this, sizeof *this); } \
  void SetDataPtr(void* buffer) { ::wavetile::sim::mirrored_tiling = {this, sizeof *this, buffer}; }
#else
#define WAVETILE_SIM_LIST(name, action)
#define WAVETILE_SIM_MIRROR
#define WAVETILE_SIM_HOST_MEMBERS
#endif
#define WAVETILE_SIM_LIST_FIELD(Type, name, length)                                              \
  WAVETILE_SIM_LIST(name, ::wavetile::sim::tiling_fields().push_back(                            \
                              {simulated_struct, ::wavetile::sim::type_name<Type>(#Type), #name, \
                               length, __FILE__}))

// NOLINTBEGIN(bugprone-macro-parentheses)
#define BEGIN_TILING_DATA_DEF(Name)                                              \
  struct Name {                                                                  \
    static constexpr const char* simulated_struct = #Name;                       \
                                                                                 \
    WAVETILE_SIM_HOST_MEMBERS                                                    \
    std::size_t GetDataSize() const { WAVETILE_SIM_MIRROR return sizeof *this; } \
    void SaveToBuffer(void* buffer, std::size_t capacity) const {                \
      ::wavetile::sim::save_tiling(this, sizeof *this, buffer, capacity);        \
    }
#define TILING_DATA_FIELD_DEF(Type, name)  \
  void set_##name(Type value) {            \
    this->name = value;                    \
    WAVETILE_SIM_MIRROR                    \
  }                                        \
  Type get_##name() const { return name; } \
  Type name{};                             \
  WAVETILE_SIM_LIST_FIELD(Type, name, 0)
#define TILING_DATA_FIELD_DEF_ARR(Type, length, name) \
  void set_##name(const Type* values) {               \
    std::copy_n(values, length, this->name);          \
    WAVETILE_SIM_MIRROR                               \
  }                                                   \
  Type* get_##name() { return name; }                 \
  Type name[length]{};                                \
  WAVETILE_SIM_LIST_FIELD(Type, name, length)
#define TILING_DATA_FIELD_DEF_STRUCT(Type, name) \
  Type name{};                                   \
  WAVETILE_SIM_LIST_FIELD(Type, name, 0)
#define END_TILING_DATA_DEF \
  }                         \
  ;
#define REGISTER_TILING_DATA_CLASS(Operator, Name)                                           \
  inline namespace simulated_##Operator {                                                    \
    using SimulatedTiling = Name;                                                            \
    WAVETILE_SIM_LIST(listed,                                                                \
                      ::wavetile::sim::tiling_classes()[#Operator] = Name::simulated_struct) \
  }
// NOLINTEND(bugprone-macro-parentheses)
