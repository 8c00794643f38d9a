#include "precision.h"

#include <cmath>

namespace wavetile::test {
namespace {

double error_of(double actual, double exact) {
  const bool same = actual == exact || (std::isnan(actual) && std::isnan(exact));
  return same ? 0 : std::abs(actual - exact);
}

/// A line with the test, the dtype and the count, and then a pair of doubles for each element: the
/// actual value and the exact one.
void export_result(const Tensor& actual, const std::vector<Exact>& expected) {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  exported_results << test.test_suite_name() << '.' << test.name() << ' '
                   << name_of(actual.view().dtype()) << ' ' << actual.size() << '\n';
  for (Index i = 0; i < actual.size(); ++i) {
    const double pair[] = {actual[i], expected[i].value};
    exported_results.write(reinterpret_cast<const char*>(pair), sizeof pair);
  }
  ASSERT_TRUE(exported_results.flush());
}

}  // namespace

void expect_close(const Tensor& actual, const std::vector<Exact>& expected) {
  ASSERT_EQ(actual.size(), std::ssize(expected));
  if (uses_vendor_precision()) return export_result(actual, expected);
  for (Index i = 0; i < actual.size(); ++i) {
    const auto [exact, bound] = expected[i];
    ASSERT_LE(error_of(actual[i], exact), std::isfinite(exact) ? bound : 0)
        << actual[i] << " for " << exact << " at " << i;
  }
}

}  // namespace wavetile::test
