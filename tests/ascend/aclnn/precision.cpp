#include "precision.h"

#include <cmath>

namespace wavetile::test {
namespace {

/// The limits of the CANN ecosystem's standard of July 2026, and AscendOpTest's default.
struct Standards {
  double relative;
  double absolute;
  double cap;
  double op_test;  ///< Both the tolerance, and the share of the elements that may miss it.
};
constexpr double ecosystem_misses = 0.01;
constexpr double cap_ulps = 32;

Standards standards_for(DType dtype) {
  if (dtype == DType::float16) return {0x1p-9, 0x1p-9, 0.1, 1e-3};
  if (dtype == DType::bfloat16) return {0x1p-6, 0x1p-6, 1, 4e-3};
  return {0x1p-10, 0x1p-16, 0.01, 1e-4};
}

double error_of(double actual, double exact) {
  const bool same = actual == exact || (std::isnan(actual) && std::isnan(exact));
  return same ? 0 : std::abs(actual - exact);
}

void expect_vendor_precision(const Tensor& actual, const std::vector<Exact>& expected) {
  const DType dtype = actual.view().dtype();
  const Standards limits = standards_for(dtype);
  double outside_ecosystem = 0;
  double outside_op_test = 0;
  for (Index i = 0; i < actual.size(); ++i) {
    const double size = std::abs(expected[i].value);
    const double error = error_of(actual[i], expected[i].value);
    if (error == 0) continue;
    ASSERT_TRUE(std::isfinite(error)) << "at " << i;
    ASSERT_LE(error, std::max(limits.cap, cap_ulps * ulp(size, dtype))) << "at " << i;
    if (error > limits.absolute + limits.relative * size) ++outside_ecosystem;
    if (error > limits.op_test * (size < 1 ? 1 : std::max(size, std::abs(actual[i]))))
      ++outside_op_test;
  }
  EXPECT_LE(outside_ecosystem, ecosystem_misses * static_cast<double>(actual.size()));
  EXPECT_LE(outside_op_test, limits.op_test * static_cast<double>(actual.size()));
}

}  // namespace

void expect_close(const Tensor& actual, const std::vector<Exact>& expected) {
  ASSERT_EQ(actual.size(), std::ssize(expected));
  if (uses_vendor_precision) return expect_vendor_precision(actual, expected);
  for (Index i = 0; i < actual.size(); ++i) {
    const auto [exact, bound] = expected[i];
    ASSERT_LE(error_of(actual[i], exact), std::isfinite(exact) ? bound : 0)
        << actual[i] << " for " << exact << " at " << i;
  }
}

}  // namespace wavetile::test
