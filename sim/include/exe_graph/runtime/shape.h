// A tensor as an operator's host functions see it.
#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>

#include "graph/types.h"

namespace gert {
inline namespace simulated {

class Shape {
 public:
  static constexpr size_t kMaxDimNum = 25;
  static constexpr int64_t kInvalidDimValue = INT64_MIN;

  Shape() = default;
  Shape(std::initializer_list<int64_t> dims) {
    for (const int64_t size : dims) AppendDim(size);
  }

  size_t GetDimNum() const { return rank_; }
  bool IsScalar() const { return rank_ == 0; }
  /// As in CANN, an axis beyond the rank is no error.
  int64_t GetDim(size_t axis) const { return axis < kMaxDimNum ? dims_[axis] : kInvalidDimValue; }
  const int64_t& operator[](size_t axis) const { return dims_.at(axis); }
  int64_t& operator[](size_t axis) { return dims_.at(axis); }
  void SetDim(size_t axis, int64_t size) {
    dims_.at(axis) = size;
    rank_ = std::max(rank_, axis + 1);
  }
  void SetDimNum(size_t rank) { rank_ = std::min(rank, kMaxDimNum); }
  void SetScalar() { rank_ = 0; }
  Shape& AppendDim(int64_t size) {
    if (rank_ < kMaxDimNum) dims_[rank_++] = size;
    return *this;
  }
  int64_t GetShapeSize() const {
    int64_t count = 1;
    for (size_t axis = 0; axis < rank_; ++axis) count *= dims_[axis];
    return count;
  }
  bool operator==(const Shape& other) const {
    return rank_ == other.rank_ &&
           std::equal(dims_.data(), dims_.data() + rank_, other.dims_.data());
  }

 private:
  size_t rank_ = 0;
  std::array<int64_t, kMaxDimNum> dims_{};
};

struct Stride : Shape {
  int64_t GetStride(size_t axis) const { return GetDim(axis); }
};

/// A tensor's layout is always the one that it was given in, so its two shapes are the same.
struct StorageShape {
  const Shape& GetStorageShape() const { return shape; }
  const Shape& GetOriginShape() const { return shape; }
  Shape& MutableStorageShape() { return shape; }
  Shape& MutableOriginShape() { return shape; }
  bool operator==(const StorageShape& other) const { return shape == other.shape; }

  Shape shape;
};

struct CompileTimeTensorDesc : StorageShape {
  ge::DataType GetDataType() const { return type; }
  const CompileTimeTensorDesc& GetFormat() const { return *this; }
  ge::Format GetStorageFormat() const { return format; }
  ge::Format GetOriginFormat() const { return format; }

  ge::DataType type = ge::DT_UNDEFINED;
  ge::Format format = ge::FORMAT_ND;
};
using StorageFormat = CompileTimeTensorDesc;

enum TensorPlacement : uint8_t { kOnDeviceHbm, kOnHost, kFollowing };
struct TensorPlacementUtils {
  static bool IsOnHost(TensorPlacement placement) { return placement != kOnDeviceHbm; }
  static bool IsOnDevice(TensorPlacement placement) { return placement == kOnDeviceHbm; }
};

struct TensorInfo : CompileTimeTensorDesc {
  TensorInfo(const Shape& sizes = {}, ge::DataType elements = ge::DT_UNDEFINED,
             ge::Format layout = ge::FORMAT_ND) {
    shape = sizes;
    type = elements;
    format = layout;
  }

  const StorageShape& GetShape() const { return *this; }
  int64_t GetShapeSize() const { return shape.GetShapeSize(); }
  size_t GetSize() const {
    return static_cast<size_t>(GetShapeSize() * ge::GetSizeByDataType(type));
  }

  TensorPlacement GetPlacement() const { return values != nullptr ? kOnHost : kOnDeviceHbm; }
  /// Null, unless the operator declares that it depends on this input's values.
  const void* GetAddr() const { return values; }
  template <class T>
  const T* GetData() const {
    return static_cast<const T*>(values);
  }

  const void* values = nullptr;
};
using Tensor = TensorInfo;

}  // namespace simulated
}  // namespace gert
