#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "wavetile/device.h"
#include "wavetile/dtype.h"

namespace wavetile {

inline constexpr int max_rank = 8;

/// A shape, or strides: `{rows, columns}`, a vector, or `{}` for rank 0.
/// Growing one past `max_rank` throws ArgumentError.
class Dims {
 public:
  Dims() = default;

  template <std::integral... Ints>
  Dims(Ints... values) {
    (push_back(static_cast<std::int64_t>(values)), ...);
  }

  template <std::convertible_to<std::span<const std::int64_t>> Range>
  Dims(const Range& values) {
    for (const std::int64_t value : values) push_back(value);
  }

  void push_back(std::int64_t value) {
    if (size_ == max_rank) refuse_rank();
    values_[static_cast<std::size_t>(size_++)] = value;
  }

  int size() const { return size_; }
  const std::int64_t* begin() const { return values_.data(); }
  const std::int64_t* end() const { return begin() + size_; }
  std::int64_t operator[](int axis) const { return values_[static_cast<std::size_t>(axis)]; }
  std::int64_t& operator[](int axis) { return values_[static_cast<std::size_t>(axis)]; }
  bool operator==(const Dims&) const = default;

 private:
  [[noreturn]] static void refuse_rank();

  std::array<std::int64_t, max_rank> values_{};
  int size_ = 0;
};

/// The strides of a row-major tensor without gaps.
Dims contiguous_strides(const Dims& shape);

/// A typed, strided window on memory that someone else owns. `data` is the element at index zero
/// on every axis. Strides count elements, and may be negative or, in an input, zero.
template <class Void>
class BasicTensorView {
 public:
  BasicTensorView(Void* data, DType dtype, const Dims& shape)
      : BasicTensorView(data, dtype, shape, contiguous_strides(shape)) {}

  BasicTensorView(Void* data, DType dtype, const Dims& shape, const Dims& strides,
                  Device device = {})
      : data_(data), dtype_(dtype), device_(device), shape_(shape), strides_(strides) {}

  /// A writable view converts to a read-only one.
  template <class Other, class = std::enable_if_t<std::is_convertible_v<Other*, Void*>>>
  BasicTensorView(const BasicTensorView<Other>& other)
      : BasicTensorView(other.data(), other.dtype(), other.shape(), other.strides(),
                        other.device()) {}

  /// The same view, said to be on `device`. Nothing is moved.
  BasicTensorView on(Device device) const { return {data_, dtype_, shape_, strides_, device}; }

  Void* data() const { return data_; }
  DType dtype() const { return dtype_; }
  Device device() const { return device_; }
  int rank() const { return shape_.size(); }
  const Dims& shape() const { return shape_; }
  const Dims& strides() const { return strides_; }

  /// A negative axis counts from the end.
  std::int64_t size(int axis) const { return shape_[axis < 0 ? axis + rank() : axis]; }
  std::int64_t stride(int axis) const { return strides_[axis < 0 ? axis + rank() : axis]; }

  std::int64_t element_count() const {
    std::uint64_t count = 1;  // Unsigned, since huge axes may come before an empty one.
    for (const std::int64_t extent : shape_) count *= static_cast<std::uint64_t>(extent);
    return static_cast<std::int64_t>(count);
  }

 private:
  Void* data_;
  DType dtype_;
  Device device_;
  Dims shape_;
  Dims strides_;
};

using TensorView = BasicTensorView<void>;
using ConstTensorView = BasicTensorView<const void>;

}  // namespace wavetile
