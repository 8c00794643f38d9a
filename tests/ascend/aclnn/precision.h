// Holds results to our contract or, where Exp, Ln, Sqrt and Div are inexact, to the vendor's
// standards.
#pragma once

#include "tensor.h"

namespace wavetile::test {

inline bool uses_vendor_precision = false;

struct Exact {
  double value;
  double contract_bound;
};

void expect_close(const Tensor& actual, const std::vector<Exact>& expected);

}  // namespace wavetile::test
