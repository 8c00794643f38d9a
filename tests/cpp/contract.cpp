// Runs each Contract test on each back end.
#include "tensor.h"

namespace wavetile::test {
namespace {

std::string test_suffix(const testing::TestParamInfo<Backend>& backend) {
  std::string name(name_of(backend.param));
  std::erase(name, '-');
  return name;
}

/// A run for an instruction set that the processor lacks would only repeat a narrower one.
class RequireInstructionSet : public testing::Environment {
  void SetUp() override {
    const char* cap = std::getenv("WAVETILE_MAX_ISA");
    if (cap != nullptr && info().instruction_set != cap) {
      std::puts("this processor lacks the instruction set");
      GTEST_SKIP();
    }
  }
};

[[maybe_unused]] const auto* const environment =
    testing::AddGlobalTestEnvironment(new RequireInstructionSet);

}  // namespace

INSTANTIATE_TEST_SUITE_P(, Contract, testing::ValuesIn(wavetile::info().backends), test_suffix);

}  // namespace wavetile::test
