// Python's word for each enumerator. None stands for one that is called `none` and has no word.
#pragma once

#include <array>
#include <string_view>
#include <utility>

#include "wavetile/wavetile.h"

namespace wavetile::python {

template <class Enum>
struct Named {
  std::string_view name;
  Enum value;
};

template <class Enum, std::size_t Count>
using Words = std::array<Named<Enum>, Count>;

/// It is written in Python, and comes here only for the checks.
inline constexpr auto torch_backend = static_cast<Backend>(UINT8_MAX);

constexpr Words<Backend, 5> words_of(Backend /*type*/) {
  constexpr auto named = [](Backend each) { return Named<Backend>{name_of(each), each}; };
  return {named(Backend::cpu),
          named(Backend::ascend_sim),
          named(Backend::ascend),
          named(Backend::cuda),
          {"torch", torch_backend}};
}

constexpr Words<Rounding, 2> words_of(Rounding /*type*/) {
  return {{{"trunc", Rounding::trunc}, {"nearest", Rounding::nearest}}};
}

constexpr Words<Reduction, 3> words_of(Reduction /*type*/) {
  return {{{"none", Reduction::none}, {"sum", Reduction::sum}, {"mean", Reduction::mean}}};
}

}  // namespace wavetile::python
