// What an operator's host functions are given. As on a device, they see no tensor's values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <variant>
#include <vector>

#include "wavetile/sim/simulator.h"

namespace ge {
inline namespace simulated {

using graphStatus = uint32_t;
inline constexpr graphStatus GRAPH_SUCCESS = 0;
inline constexpr graphStatus GRAPH_FAILED = 0xFFFFFFFF;
inline constexpr int64_t UNKNOWN_DIM = -1;
inline constexpr int64_t UNKNOWN_DIM_NUM = -2;

enum DataType : int32_t {
  DT_FLOAT = 0,
  DT_FLOAT16 = 1,
  DT_INT8 = 2,
  DT_INT32 = 3,
  DT_UINT8 = 4,
  DT_INT16 = 6,
  DT_INT64 = 9,
  DT_BF16 = 27,
  DT_UNDEFINED = 28,
};
enum Format : int32_t { FORMAT_ND = 2 };

/// In bytes, or -1 for a type not listed above.
int GetSizeByDataType(DataType type);

}  // namespace simulated
}  // namespace ge

namespace gert {
inline namespace simulated {

class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<int64_t> dims) : dims_(dims) {}

  size_t GetDimNum() const { return dims_.size(); }
  int64_t GetDim(size_t axis) const { return dims_.at(axis); }
  void SetDim(size_t axis, int64_t size) { dims_.at(axis) = size; }
  void SetDimNum(size_t rank) { dims_.resize(rank); }
  void AppendDim(int64_t size) { dims_.push_back(size); }
  int64_t GetShapeSize() const {
    int64_t count = 1;
    for (const int64_t size : dims_) count *= size;
    return count;
  }
  bool operator==(const Shape&) const = default;

 private:
  std::vector<int64_t> dims_;
};

/// Serves as both the shape and the description of a tensor.
struct TensorInfo {
  const Shape& GetStorageShape() const { return shape; }
  const Shape& GetOriginShape() const { return shape; }
  ge::DataType GetDataType() const { return type; }

  Shape shape;
  ge::DataType type = ge::DT_UNDEFINED;
};
using StorageShape = TensorInfo;
using CompileTimeTensorDesc = TensorInfo;

using Attribute = std::variant<int64_t, float, bool>;

/// An attribute of another type, like an index out of range, gives null.
struct RuntimeAttrs {
  const int64_t* GetInt(size_t i) const { return find<int64_t>(i); }
  const float* GetFloat(size_t i) const { return find<float>(i); }
  const bool* GetBool(size_t i) const { return find<bool>(i); }

  template <class T>
  const T* find(size_t i) const {
    return i < values.size() ? std::get_if<T>(&values[i]) : nullptr;
  }
  std::vector<Attribute> values;
};

/// The members in snake case are the simulator's side. An absent tensor gives null.
struct Operands {
  using Tensors = std::vector<std::optional<TensorInfo>>;

  const RuntimeAttrs* GetAttrs() const { return &attributes; }

  static const TensorInfo* find(const Tensors& tensors, size_t i) {
    return i < tensors.size() && tensors[i] ? &*tensors[i] : nullptr;
  }

  Tensors inputs;
  Tensors outputs;
  RuntimeAttrs attributes{};
};

struct InferShapeContext : Operands {
  const Shape* GetInputShape(size_t i) const {
    return find(inputs, i) != nullptr ? &inputs[i]->shape : nullptr;
  }
  const Shape* GetOptionalInputShape(size_t i) const { return GetInputShape(i); }
  Shape* GetOutputShape(size_t i) {
    return find(outputs, i) != nullptr ? &outputs[i]->shape : nullptr;
  }
};

struct InferDataTypeContext : Operands {
  ge::DataType GetInputDataType(size_t i) const {
    return find(inputs, i) != nullptr ? inputs[i]->type : ge::DT_UNDEFINED;
  }
  ge::graphStatus SetOutputDataType(size_t i, ge::DataType type) {
    if (find(outputs, i) == nullptr) return ge::GRAPH_FAILED;
    outputs[i]->type = type;
    return ge::GRAPH_SUCCESS;
  }
};

struct RawTilingData {
  static constexpr size_t capacity = 2048;

  void* GetData() { return bytes.data(); }
  size_t GetCapacity() const { return bytes.size(); }
  size_t GetDataSize() const { return size; }
  void SetDataSize(size_t used) { size = used; }

  std::vector<std::byte> bytes{capacity};
  size_t size = 0;
};

struct TilingContext : Operands {
  explicit TilingContext(const Operands& operands) : Operands(operands) {}

  const StorageShape* GetInputShape(size_t i) const { return find(inputs, i); }
  const StorageShape* GetOptionalInputShape(size_t i) const { return find(inputs, i); }
  const CompileTimeTensorDesc* GetOptionalInputDesc(size_t i) const { return find(inputs, i); }
  const StorageShape* GetOutputShape(size_t i) const { return find(outputs, i); }
  const CompileTimeTensorDesc* GetInputDesc(size_t i) const { return find(inputs, i); }
  const CompileTimeTensorDesc* GetOutputDesc(size_t i) const { return find(outputs, i); }
  const wavetile::sim::Soc* GetPlatformInfo() const { return &soc; }

  template <class T>
  T* GetTilingData() {
    static_assert(sizeof(T) <= RawTilingData::capacity);
    raw_tiling_data.SetDataSize(sizeof(T));
    return static_cast<T*>(raw_tiling_data.GetData());
  }
  RawTilingData* GetRawTilingData() { return &raw_tiling_data; }
  ge::graphStatus SetBlockDim(uint32_t count) {
    blocks = count;
    return ge::GRAPH_SUCCESS;
  }
  ge::graphStatus SetTilingKey(uint64_t key) {
    tiling_key = key;
    return ge::GRAPH_SUCCESS;
  }
  /// 1 starts the blocks only when all of them can run, as SyncAll needs.
  ge::graphStatus SetScheduleMode(uint32_t mode) {
    schedule_mode = mode;
    return ge::GRAPH_SUCCESS;
  }
  size_t* GetWorkspaceSizes(size_t count) { return count == 1 ? &workspace_bytes : nullptr; }

  template <class T>
  const T& tiling_as() const {
    return *reinterpret_cast<const T*>(raw_tiling_data.bytes.data());
  }

  wavetile::sim::Soc soc = wavetile::sim::settings().soc;
  RawTilingData raw_tiling_data;
  uint32_t blocks = 0;
  uint32_t schedule_mode = 0;
  uint64_t tiling_key = 0;
  size_t workspace_bytes = 0;
};

}  // namespace simulated
}  // namespace gert
