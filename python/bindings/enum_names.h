// Python's name for each enumerator. The activations' are in ops/activations.h.
#pragma once

#include <array>
#include <string_view>

#include "wavetile/wavetile.h"

namespace wavetile::python {

template <class Enum>
struct Named {
  std::string_view name;
  Enum value;
};

template <class Enum, std::size_t Count>
using Names = std::array<Named<Enum>, Count>;

constexpr Names<Rounding, 2> names_of(Rounding /*type*/) {
  return {{{"trunc", Rounding::trunc}, {"nearest", Rounding::nearest}}};
}

constexpr Names<Reduction, 3> names_of(Reduction /*type*/) {
  return {{{"none", Reduction::none}, {"sum", Reduction::sum}, {"mean", Reduction::mean}}};
}

}  // namespace wavetile::python
