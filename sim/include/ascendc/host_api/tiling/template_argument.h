// Tiling keys as template arguments. The host packs a key, and a kernel's build unpacks it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "graph/types.h"
#include "wavetile/sim/operands.h"
#include "wavetile/sim/simulator.h"

namespace wavetile::sim {

/// A field of a key holds its argument's index in a list. Without a list, it holds the argument.
struct KeyField {
  /// The list is given as a number of inclusive ranges, and then single values.
  struct List {
    std::uint64_t ranges = 0;
    std::array<std::uint64_t, 256> given{};
    std::uint64_t count = 0;
  };

  /// `numbers` starts with how many ranges there are, unless `kind` is ASCENDC_TPL_UI_LIST.
  static constexpr KeyField of_list(unsigned bits, int kind,
                                    std::initializer_list<std::uint64_t> numbers) {
    const std::size_t skipped = kind == 1 ? 0 : 1;
    KeyField field{bits, {kind == 1 ? 0 : *numbers.begin(), {}, numbers.size() - skipped}};
    std::copy(numbers.begin() + skipped, numbers.end(), field.list.given.begin());
    return field;
  }

  /// Returns UINT64_MAX beyond the list's end.
  constexpr std::uint64_t argument_at(std::uint64_t place) const {
    if (list.count == 0) return place;
    for (std::uint64_t range = 0; range < list.ranges; ++range) {
      const std::uint64_t first = list.given[2 * range];
      const std::uint64_t length = list.given[2 * range + 1] - first + 1;
      if (place < length) return first + place;
      place -= length;
    }
    return 2 * list.ranges + place < list.count ? list.given[2 * list.ranges + place] : UINT64_MAX;
  }

  constexpr KeyField named(const char* given) const { return {bits, list, given}; }

  unsigned bits;
  List list{};
  const char* name = "";
};

/// Packs the fields from bit 0 up. Throws Fault for a value that was not declared, or a list too
/// long for its bits.
std::uint64_t pack_tiling_key(std::span<const KeyField> fields,
                              std::initializer_list<std::uint64_t> arguments);

template <class... Arguments>
std::uint64_t pack_arguments(std::span<const KeyField> fields, const Arguments&... arguments) {
  return pack_tiling_key(fields, {static_cast<std::uint64_t>(arguments)...});
}

constexpr std::uint64_t unpack_argument(std::span<const KeyField> fields, std::size_t index,
                                        std::uint64_t key) {
  for (const KeyField& earlier : fields.first(index)) key >>= earlier.bits;
  return fields[index].argument_at(key & ((std::uint64_t{1} << fields[index].bits) - 1));
}

/// Whether the argument `name` in `key` is one of `numbers`, which are as for `KeyField::of_list`.
constexpr bool selects(std::span<const KeyField> fields, std::uint64_t key, std::string_view name,
                       int kind, std::initializer_list<std::uint64_t> numbers) {
  std::size_t index = 0;
  while (index < fields.size() && name != fields[index].name) ++index;
  if (index == fields.size()) return true;
  const std::uint64_t argument = unpack_argument(fields, index, key);
  const std::uint64_t* number = numbers.begin();
  for (std::uint64_t ranges = kind == 1 ? 0 : *number++; ranges > 0; --ranges, number += 2) {
    if (number[0] <= argument && argument <= number[1]) return true;
  }
  return std::find(number, numbers.end(), argument) != numbers.end();
}

constexpr bool has(std::initializer_list<bool> answers, bool wanted) {
  return std::find(answers.begin(), answers.end(), wanted) != answers.end();
}

/// Throws Fault, as a launch fails on the device.
inline int refuse_key(std::uint64_t key, Site selection) {
  const std::string message = std::string(selection.file) + ":" + std::to_string(selection.line) +
                              ": ASCENDC_TPL_SEL does not select the tiling key " +
                              std::to_string(key) + ", so no kernel is compiled for it";
  throw Fault(std::vector{Finding{"tiling-key", selection.file, selection.line, message}});
}

}  // namespace wavetile::sim

inline namespace simulated_cann {
#define WAVETILE_SIM_ENUMERATOR(name, code, bytes) C_DT_##name = (code),
enum C_DataType : uint8_t { WAVETILE_SIM_DATA_TYPES(WAVETILE_SIM_ENUMERATOR) };
#undef WAVETILE_SIM_ENUMERATOR
#define WAVETILE_SIM_ENUMERATOR(name, code) C_FORMAT_##name = (code),
enum C_Format : uint8_t { WAVETILE_SIM_FORMATS(WAVETILE_SIM_ENUMERATOR) };
#undef WAVETILE_SIM_ENUMERATOR
}  // namespace simulated_cann

#define ASCENDC_TPL_1_BW 1
#define ASCENDC_TPL_2_BW 2
#define ASCENDC_TPL_4_BW 4
#define ASCENDC_TPL_8_BW 8
#define ASCENDC_TPL_UI_RANGE 0
#define ASCENDC_TPL_UI_LIST 1
#define ASCENDC_TPL_UI_MIX 2
#define ASCENDC_TPL_AIV_ONLY 0
#define ASCENDC_TPL_AIC_ONLY 1
#define ASCENDC_TPL_MIX_AIV_1_0 4
#define ASCENDC_TPL_MIX_AIC_1_0 5
#define ASCENDC_TPL_MIX_AIC_1_1 6
#define ASCENDC_TPL_MIX_AIC_1_2 7
#define ASCENDC_TPL_AICORE 8
#define ASCENDC_TPL_VECTORCORE 9
#define ASCENDC_TPL_MIX_AICORE 10
#define ASCENDC_TPL_MIX_VECTOR_CORE 11
#define ASCENDC_TPL_UINT_DECL(name, bits, kind, ...) \
  ::wavetile::sim::KeyField::of_list(bits, kind, {__VA_ARGS__}).named(#name)
#define ASCENDC_TPL_BOOL_DECL(name, ...) ::wavetile::sim::KeyField{1}.named(#name)
#define ASCENDC_TPL_DTYPE_DECL(name, ...) ::wavetile::sim::KeyField{8}.named(#name)
#define ASCENDC_TPL_DATATYPE_DECL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_FORMAT_DECL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_KERNEL_TYPE_DECL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_ARGS_DECL(op, ...) \
  [[maybe_unused]] static constexpr ::wavetile::sim::KeyField simulated_key_fields[]{__VA_ARGS__};
// The selection tells the vendor's build which kernels to compile. Only a kernel's build reads it.
#ifdef __CCE_AICORE__
#define ASCENDC_TPL_SEL(...)                                                                \
  static inline ::wavetile::sim::Site simulated_selection_site() {                          \
    return ::wavetile::sim::Site();                                                         \
  }                                                                                         \
  static constexpr bool simulated_selection([[maybe_unused]] std::uint64_t simulated_key) { \
    return ::wavetile::sim::has({__VA_ARGS__}, true);                                       \
  }
#else
#define ASCENDC_TPL_SEL(...) static_assert(true);
#endif
#define ASCENDC_TPL_ARGS_SEL(...) !::wavetile::sim::has({__VA_ARGS__}, false)
#define ASCENDC_TPL_UINT_SEL(name, kind, ...) \
  ::wavetile::sim::selects(simulated_key_fields, simulated_key, #name, kind, {__VA_ARGS__})
#define ASCENDC_TPL_BOOL_SEL(name, ...) \
  ::wavetile::sim::selects(simulated_key_fields, simulated_key, #name, 1, {__VA_ARGS__})
#define ASCENDC_TPL_DTYPE_SEL ASCENDC_TPL_BOOL_SEL
#define ASCENDC_TPL_DATATYPE_SEL ASCENDC_TPL_BOOL_SEL
#define ASCENDC_TPL_FORMAT_SEL ASCENDC_TPL_BOOL_SEL
#define ASCENDC_TPL_SHARED_KERNEL_TYPE_SEL ASCENDC_TPL_BOOL_SEL
// These say how a kernel is built, and not for which keys.
#define ASCENDC_TPL_KERNEL_TYPE_SEL(...) true
#define ASCENDC_TPL_DETERMINISTIC_SEL(...) true
#define ASCENDC_TPL_TILING_STRUCT_SEL(...) true
#define GET_TPL_TILING_KEY(...) ::wavetile::sim::pack_arguments(simulated_key_fields, __VA_ARGS__)
#define ASCENDC_TPL_SEL_PARAM(context, ...) (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__))
