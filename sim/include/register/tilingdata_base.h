// The older style of tiling data. The vendor's build makes a host class and a kernel struct from
// one definition. Here one struct serves as both, so a kernel's source must see that definition.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <stdexcept>

namespace wavetile::sim {

template <class Data>
void save_tiling(const Data& data, void* buffer, std::size_t capacity) {
  if (capacity < sizeof data) throw std::length_error("SaveToBuffer: the buffer is too small");
  std::memcpy(buffer, &data, sizeof data);
}

}  // namespace wavetile::sim

// NOLINTBEGIN(bugprone-macro-parentheses)
#define BEGIN_TILING_DATA_DEF(Name)                               \
  struct Name {                                                   \
    std::size_t GetDataSize() const { return sizeof *this; }      \
    void SaveToBuffer(void* buffer, std::size_t capacity) const { \
      ::wavetile::sim::save_tiling(*this, buffer, capacity);      \
    }
#define TILING_DATA_FIELD_DEF(Type, name)       \
  void set_##name(Type value) { name = value; } \
  Type get_##name() const { return name; }      \
  Type name{};
#define TILING_DATA_FIELD_DEF_ARR(Type, length, name)                        \
  void set_##name(const Type* values) { std::copy_n(values, length, name); } \
  Type* get_##name() { return name; }                                        \
  Type name[length]{};
#define TILING_DATA_FIELD_DEF_STRUCT(Type, name) Type name{};
#define END_TILING_DATA_DEF \
  }                         \
  ;
#define REGISTER_TILING_DATA_CLASS(Operator, Name) \
  inline namespace simulated_##Operator {          \
    using SimulatedTiling = Name;                  \
  }
// NOLINTEND(bugprone-macro-parentheses)
