// How a back end with memory of its own works on tensors that are on the host.
#pragma once

#include <vector>

#include "core/arithmetic.h"
#include "wavetile/context.h"
#include "wavetile/tensor_view.h"

namespace wavetile {

/// A device's memory, for the length of one call.
class DeviceMemory {
 public:
  virtual ~DeviceMemory() = default;

  /// `bytes` is at least 1. The memory lasts as long as this object.
  virtual void* allocate_bytes(Index bytes) = 0;
  virtual void upload(void* destination, const void* source, Index bytes) = 0;
  /// Waits for the work that is already queued.
  virtual void download(void* destination, const void* source, Index bytes) = 0;
};

/// Copies a call's host tensors to the device, and its results back. Other tensors pass through.
class Staging {
 public:
  enum class Layout : std::uint8_t {
    contiguous,
    /// A copy keeps its strides and alignment, so that it takes the path it would on the device.
    as_on_host,
  };

  /// `host_scratch` allocates the host buffers that strided tensors are gathered into.
  Staging(DeviceMemory& memory, Layout layout, const Context& host_scratch = {})
      : memory_(memory), layout_(layout), host_scratch_(host_scratch) {}

  /// Each of these returns the view that the kernels should use.
  ConstTensorView input(const ConstTensorView& view);
  /// If the output is also an input, call `input` first. The two then share one copy.
  TensorView output(const TensorView& view) { return output_over(view, view); }
  /// An output that overwrites the device's copy of `input`, which has the same shape and type.
  TensorView output_over(const TensorView& view, const ConstTensorView& input);

  /// Copies the outputs back, and writes nothing between their elements.
  void finish() const;

 private:
  /// Room on the device for a tensor.
  struct Copy {
    TensorView view;
    Index bytes_below;  ///< From the lowest element to the one at index zero.
    Index bytes;

    /// Whether the copy has the host tensor's bytes in the same order, so that one memcpy moves it.
    bool has_same_bytes_as(const ConstTensorView& host) const;
    /// The same layout over other memory, which starts at the lowest element.
    TensorView view_over(std::byte* lowest) const;
  };

  Copy allocate_for(const ConstTensorView& host);

  DeviceMemory& memory_;
  Layout layout_;
  Context host_scratch_;
  std::vector<std::pair<ConstTensorView, Copy>> inputs_;
  std::vector<std::pair<TensorView, Copy>> outputs_;
};

}  // namespace wavetile
