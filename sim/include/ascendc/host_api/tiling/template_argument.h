// Tiling keys as template arguments, for flags and for lists of unsigned values.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

namespace wavetile::sim {

struct KeyField {
  unsigned bits;
  std::vector<std::uint64_t> values;
};

/// Packs the place of each argument in its field's list, from bit 0 up. Throws Fault for a value
/// that was not declared, or a list too long for its bits.
std::uint64_t pack_tiling_key(const std::vector<KeyField>& fields,
                              std::initializer_list<std::uint64_t> arguments);

}  // namespace wavetile::sim

#define ASCENDC_TPL_2_BW 2
#define ASCENDC_TPL_4_BW 4
#define ASCENDC_TPL_8_BW 8
#define ASCENDC_TPL_UINT_DECL(name, bits, ASCENDC_TPL_UI_LIST, ...) \
  ::wavetile::sim::KeyField {                                       \
    bits, { __VA_ARGS__ }                                           \
  }
#define ASCENDC_TPL_BOOL_DECL(name, ...) ASCENDC_TPL_UINT_DECL(name, 1, , 0, 1)
#define ASCENDC_TPL_ARGS_DECL(op, ...) \
  static const std::vector<::wavetile::sim::KeyField> simulated_key_fields { __VA_ARGS__ }
// The selection tells the vendor's build which kernels to compile. Here the caller of the kernel
// does.
#define ASCENDC_TPL_SEL(...) static_assert(true)
#define GET_TPL_TILING_KEY(...) \
  ::wavetile::sim::pack_tiling_key(simulated_key_fields, {__VA_ARGS__})
