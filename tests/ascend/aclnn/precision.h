// Holds results to our contract. Where Exp, Ln, Sqrt and Div are inexact, the results are exported
// instead, and judge_by_vendor.py holds them to the vendor's standards.
#pragma once

#include <fstream>

#include "tensor.h"

namespace wavetile::test {

/// It is open if the program was run with `--export-results FILE`.
inline std::ofstream exported_results;

inline bool uses_vendor_precision() { return exported_results.is_open(); }

struct Exact {
  double value;
  double contract_bound;
};

void expect_close(const Tensor& actual, const std::vector<Exact>& expected);

}  // namespace wavetile::test
