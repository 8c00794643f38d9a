#pragma once

#include "cpu/joiner/joiner.h"
#include "cpu/transducer/upper_bounds.h"

namespace wavetile::cpu {

/// Computes the few logits that bound each cell, as CellScorer's `bound` does.
void set_bounds(const Joiner& joiner, UpperBounds& bounds);

}  // namespace wavetile::cpu
