#include "rig.h"

#include <numeric>

namespace wavetile::test {
namespace {

void* allocate_floats(std::size_t count) {
  void* memory = nullptr;
  EXPECT_EQ(aclrtMalloc(&memory, count * sizeof(float), ACL_MEM_MALLOC_HUGE_FIRST), ACL_SUCCESS);
  return memory;
}

std::vector<float> counting(std::size_t count) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), 0.0F);
  return values;
}

}  // namespace

DeviceFloats::DeviceFloats(std::size_t count)
    : count_(count), memory_(allocate_floats(count), aclrtFree) {}

DeviceFloats::DeviceFloats(const std::vector<float>& values) : DeviceFloats(values.size()) {
  const std::size_t bytes = count_ * sizeof(float);
  EXPECT_EQ(aclrtMemcpy(address(), bytes, values.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE),
            ACL_SUCCESS);
}

std::vector<float> DeviceFloats::values() const {
  std::vector<float> all(count_);
  const std::size_t bytes = count_ * sizeof(float);
  EXPECT_EQ(aclrtMemcpy(all.data(), bytes, address(), bytes, ACL_MEMCPY_DEVICE_TO_HOST),
            ACL_SUCCESS)
      << aclGetRecentErrMsg();
  return all;
}

Simulator::Simulator() : input(counting(gm_floats)) {
  sim::settings() = {sim::find_soc("Ascend910B1")};
}

void Simulator::run(uint32_t blocks, const std::function<void()>& kernel) const {
  sim::launch(blocks, kernel,
              {workspace.address(), sim::system_workspace_bytes + gm_floats * sizeof(float)});
}

std::string Simulator::fault_of(uint32_t blocks, const std::function<void()>& kernel) const {
  try {
    run(blocks, kernel);
  } catch (const sim::Fault& fault) {
    return fault.what();
  }
  return "";
}

std::string Simulator::refusal_to_copy(const DeviceFloats& memory, std::size_t count) {
  std::vector<float> values(count);
  const std::size_t bytes = count * sizeof(float);
  const aclError status =
      aclrtMemcpy(values.data(), bytes, memory.address(), bytes, ACL_MEMCPY_DEVICE_TO_HOST);
  return status == ACL_SUCCESS ? "" : aclGetRecentErrMsg();
}

void Simulator::expect_fault(const Expected& expected, const std::function<void(bool)>& kernel) {
  EXPECT_NO_THROW(run(expected.blocks, [&] { kernel(false); }));
  try {
    run(expected.blocks, [&] { kernel(true); });
    ADD_FAILURE() << "the broken kernel ran; expected " << expected.reason;
  } catch (const sim::Fault& fault) {
    const std::string place =
        (testing::Message() << (expected.is_on_cube_core ? "cube core " : "core ") << expected.core
                            << ", " << expected.instruction << " at " << blamed_.file << ':'
                            << blamed_.line + 1 << ": ")
            .GetString();
    const std::string_view message = fault.what();
    EXPECT_EQ(message.substr(0, place.size()), place) << message;
    EXPECT_NE(message.find(expected.reason), std::string_view::npos) << message;
  }
}

}  // namespace wavetile::test
