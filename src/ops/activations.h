// The list of activations. Their names in Python and in the command, the checks of matmul and the
// joiner, and the messages of those checks all come from it.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "wavetile/activation.h"

namespace wavetile {

struct NamedActivation {
  std::string_view name;
  Activation value;
  bool is_for_joiner;  ///< matmul takes them all.
};

/// In the order of the messages. Both operators also take `Activation::none`, Python's None.
inline constexpr auto matmul_activations = std::to_array<NamedActivation>({
    {"relu", Activation::relu, true},
    {"leaky_relu", Activation::leaky_relu, true},
    {"tanh", Activation::tanh, true},
    {"sigmoid", Activation::sigmoid, true},
    {"gelu", Activation::gelu, true},
    {"silu", Activation::silu, true},
    {"abs", Activation::abs, false},
    {"sinh", Activation::sinh, false},
});

inline constexpr auto joiner_activations = [] {
  constexpr auto is_for_joiner = [](const NamedActivation& each) { return each.is_for_joiner; };
  std::array<NamedActivation,
             std::count_if(matmul_activations.begin(), matmul_activations.end(), is_for_joiner)>
      chosen{};
  std::copy_if(matmul_activations.begin(), matmul_activations.end(), chosen.begin(), is_for_joiner);
  return chosen;
}();

using ActivationList = std::span<const NamedActivation>;

}  // namespace wavetile
