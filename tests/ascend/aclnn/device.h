// This folder uses only acl and aclnn calls, as a program for an NPU would.
#pragma once

#include "acl_support.h"
#include "tensor.h"

namespace wavetile::test {

inline constexpr aclnnStatus null_parameter = 161001;
inline constexpr aclnnStatus invalid_parameter = 161002;
inline constexpr aclnnStatus tiling_failed = 561002;

/// Whether `status` reports shapes or attributes that do not match. The simulator gives the first
/// code, as the vendor documents, but CANN's generated code leaves the check to tiling.
inline bool is_mismatch(aclnnStatus status) {
  return status == invalid_parameter || status == tiling_failed;
}

using ascend::check;

/// Holds device 0 open.
class Device {
 public:
  Device();
  ~Device();
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
};

/// A copy on the device of a row-major or column-major tensor.
class OnDevice {
 public:
  explicit OnDevice(const Tensor& host);
  /// A view of such a copy.
  OnDevice(const Tensor& host, const Dims& shape, const Dims& strides, Index offset);

  operator aclTensor*() const { return tensor_.get(); }
  /// Copies the whole of the memory back to the host's tensor, and returns that.
  const Tensor& fetch() const;

 private:
  Tensor host_;
  std::size_t bytes_;
  ascend::OwnedMemory memory_;
  ascend::OwnedTensor tensor_;
};

/// An aclnn call between its two phases.
class Call {
 public:
  using Run = aclnnStatus (*)(void*, uint64_t, aclOpExecutor*, aclrtStream);

  template <class Prepare, class... Arguments>
  Call(Prepare prepare, Run second_phase, const Arguments&... arguments) : run_(second_phase) {
    status = prepare(arguments..., &workspace_bytes, &executor_);
  }

  /// Launches it this many times, and waits.
  void run(int launches = 1) const;

  aclnnStatus status;  ///< What the first phase returned.
  uint64_t workspace_bytes = 0;

 private:
  Run run_;
  aclOpExecutor* executor_ = nullptr;
};

}  // namespace wavetile::test
