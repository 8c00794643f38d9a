// Runs small kernels, each once as it should be and once with a deliberate mistake.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "acl/acl.h"
#include "kernel_operator.h"
#include "wavetile/sim/simulator.h"

namespace wavetile::test {

using namespace AscendC;

class DeviceFloats {
 public:
  /// Leaves them unwritten.
  explicit DeviceFloats(std::size_t count);
  explicit DeviceFloats(const std::vector<float>& values);

  uint8_t* address() const { return static_cast<uint8_t*>(memory_.get()); }
  template <class T = float>
  GlobalTensor<T> tensor() const {
    GlobalTensor<T> all;
    all.SetGlobalBuffer(static_cast<T*>(memory_.get()));
    return all;
  }
  std::vector<float> values() const;

 private:
  std::size_t count_;
  std::unique_ptr<void, aclError (*)(void*)> memory_;
};

/// A new UB buffer.
template <class T = float>
LocalTensor<T> reserve(TPipe& pipe, uint32_t count) {
  TBuf<> buffer;
  pipe.InitBuffer(buffer, static_cast<uint32_t>(count * sizeof(T)));
  return buffer.Get<T>();
}

/// A new UB buffer that every pipe sees as written.
template <class T = float>
LocalTensor<T> filled(TPipe& pipe, uint32_t count, T value = T(1)) {
  const LocalTensor<T> tensor = reserve<T>(pipe, count);
  for (uint32_t i = 0; i < count; ++i) tensor.SetValue(i, value);
  return tensor;
}

using Floats = std::vector<float>;

template <class T>
Floats first(const LocalTensor<T>& tensor, uint32_t count) {
  Floats values;
  for (uint32_t i = 0; i < count; ++i) values.push_back(static_cast<float>(tensor.GetValue(i)));
  return values;
}

/// A new UB buffer with those values, padded with ones to at least 64 elements.
template <class T = float>
LocalTensor<T> tensor_of(TPipe& pipe, const Floats& values) {
  const LocalTensor<T> tensor =
      filled<T>(pipe, std::max(64U, static_cast<uint32_t>(values.size())));
  for (uint32_t i = 0; i < values.size(); ++i) tensor.SetValue(i, static_cast<T>(values[i]));
  return tensor;
}

/// A new UB buffer that holds 0, 1, 2 and so on.
template <class T = float>
LocalTensor<T> counting_up(TPipe& pipe, uint32_t count) {
  const LocalTensor<T> tensor = reserve<T>(pipe, count);
  for (uint32_t i = 0; i < count; ++i) tensor.SetValue(i, static_cast<T>(i));
  return tensor;
}

template <HardEvent Event>
void synchronise() {
  SetFlag<Event>(EVENT_ID0);
  WaitFlag<Event>(EVENT_ID0);
}

inline bool mentions(const std::string& fault, const std::string& words) {
  return fault.find(words) != std::string::npos;
}

class Simulator : public testing::Test {
 protected:
  static constexpr uint32_t gm_floats = 1024;

  struct Expected {
    std::string_view instruction;
    std::string_view reason;
    uint32_t blocks = 1;
    uint32_t core = 0;
    bool is_on_cube_core = false;
  };

  Simulator();
  ~Simulator() override { sim::settings() = earlier_settings_; }

  /// Called by a kernel, on the line before the one that the fault must name.
  void faults_next(sim::Site site = sim::Site()) { blamed_ = site; }
  /// `kernel(false)` must run cleanly, and `kernel(true)` must be stopped.
  void expect_fault(const Expected& expected, const std::function<void(bool broken)>& kernel);
  /// Returns the kernel's fault, or an empty string if it has none.
  std::string fault_of(uint32_t blocks, const std::function<void()>& kernel) const;
  /// Returns why the memory cannot be copied to the host, or an empty string if it can.
  static std::string refusal_to_copy(const DeviceFloats& memory, std::size_t count);
  void run(uint32_t blocks, const std::function<void()>& kernel) const;

  DeviceFloats input;  ///< 0, 1, 2 and so on.
  DeviceFloats output{std::vector<float>(gm_floats)};
  DeviceFloats unwritten{gm_floats};
  DeviceFloats workspace{sim::system_workspace_bytes / sizeof(float) + gm_floats};
  GlobalTensor<float> in = input.tensor();
  GlobalTensor<float> out = output.tensor();

 private:
  sim::Settings earlier_settings_ = sim::settings();
  sim::Site blamed_;
};

}  // namespace wavetile::test
