// Python's word for each enumerator. None stands for one that is called `none` and has no word.
#pragma once

#include <array>
#include <string_view>
#include <utility>

#include "wavetile/wavetile.h"

namespace wavetile::python {

template <class Enum, std::size_t Count>
using Words = std::array<std::pair<std::string_view, Enum>, Count>;

/// It is written in Python, and comes here only for the checks.
inline constexpr auto torch_backend = static_cast<Backend>(UINT8_MAX);

constexpr Words<Backend, 5> words_of(Backend /*type*/) {
  constexpr auto named = [](Backend each) { return std::pair(name_of(each), each); };
  return {named(Backend::cpu),
          named(Backend::ascend_sim),
          named(Backend::ascend),
          named(Backend::cuda),
          {"torch", torch_backend}};
}

constexpr Words<Rounding, 2> words_of(Rounding /*type*/) {
  return {{{"trunc", Rounding::trunc}, {"nearest", Rounding::nearest}}};
}

constexpr Words<Activation, 8> words_of(Activation /*type*/) {
  using enum Activation;
  return {{{"relu", relu},
           {"leaky_relu", leaky_relu},
           {"tanh", tanh},
           {"sigmoid", sigmoid},
           {"gelu", gelu},
           {"silu", silu},
           {"abs", abs},
           {"sinh", sinh}}};
}

constexpr Words<Reduction, 3> words_of(Reduction /*type*/) {
  return {{{"none", Reduction::none}, {"sum", Reduction::sum}, {"mean", Reduction::mean}}};
}

constexpr Words<JointActivation, 6> words_of(JointActivation /*type*/) {
  using enum JointActivation;
  return {{{"tanh", tanh},
           {"relu", relu},
           {"leaky_relu", leaky_relu},
           {"sigmoid", sigmoid},
           {"gelu", gelu},
           {"silu", silu}}};
}

}  // namespace wavetile::python
