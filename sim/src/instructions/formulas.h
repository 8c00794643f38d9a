// The instruction table, as the simulator reads it.
#pragma once

#include "instructions/repeats.h"

namespace wavetile::sim {

inline constexpr Types float_types{Type::float32, Type::half};

/// As the table spells them.
enum class Form : std::uint8_t {
  UNARY,
  BINARY,
  FOLDING,  ///< Binary, and its second source may be what its earlier repeats wrote.
  BINARY_ONTO,
  MIXED_ONTO,
  NARROWING,
  SCALAR,
  SHIFT,
  SCALAR_ONTO,
  APART,
  IN_PLACE,
  TOLERANT,  ///< The manual forbids it in place, but it reads its source only before it writes.
  SCALED,
  LIMITED,
  PAIR,
  GATED
};

/// In basic instructions.
struct Cost {
  costs::Vector of(Type type) const;

  int simple_steps;
  int slow_steps;
  bool is_inexact;  ///< Whether `Settings::inexact_ulps` applies.
};

struct Row {
  Form form;
  Types types;
  Cost cost;
  /// The result replaces `x`. Each is null if the row has no such type.
  void (*on_floats)(std::span<double> x, std::span<const double> y, std::span<const double> z);
  std::int64_t (*on_integers)(std::int64_t x, std::int64_t y);
};

const Row& row_of(Operation operation);

}  // namespace wavetile::sim
