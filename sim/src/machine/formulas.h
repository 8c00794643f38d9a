// The instruction table, as the simulator reads it.
#pragma once

#include "machine/numbers.h"
#include "wavetile/sim/requests.h"

namespace wavetile::sim {

/// The operands that a row takes. sim/describe_api.py has each form in words.
enum class Form : std::uint8_t {
  UNARY,
  BINARY,
  FOLDING,       ///< Binary, and its second source may be what its earlier repeats wrote.
  BINARY_ACCUM,  ///< The forms with ACCUM also read the destination.
  MIXED_ACCUM,
  NARROWING,
  SCALAR,
  SHIFT,
  SCALAR_ACCUM,
  APART,  ///< It and those below are library routines. This one may not run in place.
  IN_PLACE,
  TOLERANT,  ///< The manual forbids running it in place, but it reads before it writes.
  SCALED,    ///< It takes a scalar too.
  LIMITED,   ///< The scalar is a limit, and it is TOLERANT.
  PAIR,
  GATED  ///< One source gates the other.
};

/// How many basic instructions a row takes. A slow one is as long as Exp.
struct Cost {
  int simple_steps;
  int slow_steps;
  bool is_inexact;  ///< Whether `Settings::inexact_ulps` applies.
};

struct TableRow {
  Form form;
  TypeSet types;
  Cost cost;
  /// The result replaces `x`. Each is null if the row has no type of its kind.
  void (*on_floats)(std::span<double> x, std::span<const double> y, std::span<const double> z);
  std::int64_t (*on_integers)(std::int64_t x, std::int64_t y);
};

const TableRow& row_of(Operation operation);

}  // namespace wavetile::sim
