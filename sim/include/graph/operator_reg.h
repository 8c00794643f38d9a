// An operator's prototype for graphs. It repeats the definition, so nothing here reads it.
#pragma once

#include "graph/operator.h"

namespace wavetile::sim {

struct Prototype {
  constexpr Prototype ignored() const { return *this; }
};

}  // namespace wavetile::sim

#define REG_OP(Op) \
  [[maybe_unused]] constexpr auto simulated_prototype_##Op = ::wavetile::sim::Prototype()
#define INPUT(...) ignored()
#define OPTIONAL_INPUT(...) ignored()
#define DYNAMIC_INPUT(...) ignored()
#define OUTPUT(...) ignored()
#define DYNAMIC_OUTPUT(...) ignored()
#define ATTR(...) ignored()
#define REQUIRED_ATTR(...) ignored()
#define OP_END_FACTORY_REG(Op) ignored();
