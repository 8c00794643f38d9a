// What an operator's host functions are given. The members in snake case are the simulator's side.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "exe_graph/runtime/runtime_attrs.h"
#include "exe_graph/runtime/shape.h"
#include "platform/platform_infos_def.h"

namespace gert {
inline namespace simulated {

/// The tensors given for one parameter of the definition. A dynamic parameter may have any number.
struct AnchorInstanceInfo {
  size_t GetInstanceStart() const { return first; }
  size_t GetInstanceNum() const { return count; }

  size_t first;
  size_t count;
};

/// An absent tensor gives null. Calls named Optional, Required or Dynamic count the definition's
/// parameters, and the others count tensors.
struct Operands {
  using Tensors = std::vector<std::optional<TensorInfo>>;

  const char* GetNodeName() const { return name.c_str(); }
  const char* GetNodeType() const { return name.c_str(); }
  const RuntimeAttrs* GetAttrs() const { return &attributes; }
  const Operands* GetComputeNodeInfo() const { return this; }
  size_t GetInputsNum() const { return inputs.size(); }
  size_t GetOutputsNum() const { return outputs.size(); }
  size_t GetComputeNodeInputNum() const { return inputs.size(); }
  size_t GetComputeNodeOutputNum() const { return outputs.size(); }
  size_t GetIrInputsNum() const { return input_instances.size(); }
  const AnchorInstanceInfo* GetInputInstanceInfo(size_t i) const {
    return i < input_instances.size() ? &input_instances[i] : nullptr;
  }
  const AnchorInstanceInfo* GetOutputInstanceInfo(size_t i) const {
    return i < output_instances.size() ? &output_instances[i] : nullptr;
  }
  const AnchorInstanceInfo* GetIrInputInstanceInfo(size_t i) const {
    return GetInputInstanceInfo(i);
  }
  const AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t i) const {
    return GetOutputInstanceInfo(i);
  }

  const Tensor* GetInputTensor(size_t i) const { return find(inputs, i); }
  const Tensor* GetDynamicInputTensor(size_t i, size_t instance) const {
    if (input_instances.empty()) return instance == 0 ? find(inputs, i) : nullptr;
    const AnchorInstanceInfo* run = GetInputInstanceInfo(i);
    return run != nullptr && instance < run->count ? find(inputs, run->first + instance) : nullptr;
  }
  const Tensor* GetOptionalInputTensor(size_t i) const { return GetDynamicInputTensor(i, 0); }
  const Tensor* GetRequiredInputTensor(size_t i) const { return GetDynamicInputTensor(i, 0); }
  const CompileTimeTensorDesc* GetInputDesc(size_t i) const { return find(inputs, i); }
  const CompileTimeTensorDesc* GetOutputDesc(size_t i) const { return find(outputs, i); }
  const CompileTimeTensorDesc* GetDynamicInputDesc(size_t i, size_t instance) const {
    return GetDynamicInputTensor(i, instance);
  }
  const CompileTimeTensorDesc* GetOptionalInputDesc(size_t i) const {
    return GetDynamicInputDesc(i, 0);
  }
  const CompileTimeTensorDesc* GetRequiredInputDesc(size_t i) const {
    return GetDynamicInputDesc(i, 0);
  }

  static const TensorInfo* find(const Tensors& tensors, size_t i) {
    return i < tensors.size() && tensors[i] ? &*tensors[i] : nullptr;
  }

  Tensors inputs;
  Tensors outputs;
  RuntimeAttrs attributes{};
  /// If they are empty, each parameter has one place.
  std::vector<AnchorInstanceInfo> input_instances{};
  std::vector<AnchorInstanceInfo> output_instances{};
  std::string name{};
};
using ExtendedKernelContext = Operands;
using ComputeNodeInfo = Operands;

struct InferShapeContext : Operands {
  const Shape* GetInputShape(size_t i) const { return shape_of(GetInputDesc(i)); }
  const Shape* GetDynamicInputShape(size_t i, size_t instance) const {
    return shape_of(GetDynamicInputDesc(i, instance));
  }
  const Shape* GetOptionalInputShape(size_t i) const { return GetDynamicInputShape(i, 0); }
  const Shape* GetRequiredInputShape(size_t i) const { return GetDynamicInputShape(i, 0); }
  Shape* GetOutputShape(size_t i) {
    has_given_a_shape = true;
    return find(outputs, i) != nullptr ? &outputs[i]->shape : nullptr;
  }

  static const Shape* shape_of(const StorageShape* tensor) {
    return tensor != nullptr ? &tensor->shape : nullptr;
  }

  bool has_given_a_shape = false;
};

struct InferDataTypeContext : Operands {
  ge::DataType GetInputDataType(size_t i) const { return type_of(GetInputDesc(i)); }
  ge::DataType GetDynamicInputDataType(size_t i, size_t instance) const {
    return type_of(GetDynamicInputDesc(i, instance));
  }
  ge::DataType GetOptionalInputDataType(size_t i) const { return GetDynamicInputDataType(i, 0); }
  ge::DataType GetRequiredInputDataType(size_t i) const { return GetDynamicInputDataType(i, 0); }
  ge::DataType GetOutputDataType(size_t i) const { return type_of(GetOutputDesc(i)); }
  ge::graphStatus SetOutputDataType(size_t i, ge::DataType type) {
    if (find(outputs, i) == nullptr) return ge::GRAPH_FAILED;
    outputs[i]->type = type;
    return ge::GRAPH_SUCCESS;
  }

  static ge::DataType type_of(const CompileTimeTensorDesc* tensor) {
    return tensor != nullptr ? tensor->type : ge::DT_UNDEFINED;
  }
};

template <class T>
struct Range {
  T* GetMin() const { return least; }
  T* GetMax() const { return most; }

  T* least;
  T* most;
};

/// Only a graph with unknown sizes has ranges, so an operator's function for them is never called.
struct InferShapeRangeContext : Operands {
  const Range<Shape>* GetInputShapeRange(size_t i) const;
  const Range<Shape>* GetOptionalInputShapeRange(size_t i) const;
  const Range<Shape>* GetRequiredInputShapeRange(size_t i) const;
  const Range<Tensor>* GetInputTensorRange(size_t i) const;
  Range<Shape>* GetOutputShapeRange(size_t i);
};

/// For what an operator works out once from the chip, and then has at each tiling.
struct TilingParseContext : Operands {
  explicit TilingParseContext(const Operands& operands) : Operands(operands) {}

  fe::PlatFormInfos* GetPlatformInfo() const { return &soc; }
  template <class T>
  T* GetCompiledInfo() const {
    return static_cast<T*>(compile_info.get());
  }
  static const char* GetCompiledJson() { return "{}"; }

  mutable fe::PlatFormInfos soc = wavetile::sim::settings().soc;
  std::shared_ptr<void> compile_info;
};

struct RawTilingData {
  static constexpr size_t capacity = 2048;

  void* GetData() { return bytes.data(); }
  const void* GetData() const { return bytes.data(); }
  size_t GetCapacity() const { return bytes.size(); }
  size_t GetDataSize() const { return size; }
  void SetDataSize(size_t used) { size = used; }
  template <class T>
  ge::graphStatus Append(const T& value) {
    if (size + sizeof value > bytes.size()) return ge::GRAPH_FAILED;
    std::memcpy(bytes.data() + size, &value, sizeof value);
    size += sizeof value;
    return ge::GRAPH_SUCCESS;
  }

  std::vector<std::byte> bytes{capacity};
  size_t size = 0;
};
using TilingData = RawTilingData;

struct TilingContext : TilingParseContext {
  explicit TilingContext(const Operands& operands) : TilingParseContext(operands) {}

  const StorageShape* GetInputShape(size_t i) const { return GetInputDesc(i); }
  const StorageShape* GetDynamicInputShape(size_t i, size_t instance) const {
    return GetDynamicInputDesc(i, instance);
  }
  const StorageShape* GetOptionalInputShape(size_t i) const { return GetDynamicInputDesc(i, 0); }
  const StorageShape* GetRequiredInputShape(size_t i) const { return GetDynamicInputDesc(i, 0); }
  const StorageShape* GetOutputShape(size_t i) const { return GetOutputDesc(i); }
  template <class T = void>
  const T* GetCompileInfo() const {
    return GetCompiledInfo<T>();
  }
  /// Every tensor is contiguous here, so none has strides.
  static bool InputIsView(size_t /*i*/) { return false; }
  static const Stride* GetInputStride(size_t /*i*/) { return nullptr; }
  static int32_t GetDeterministic() { return 0; }
  static int32_t GetDeterministicLevel() { return 0; }

  /// Returns null if a T does not fit.
  template <class T>
  T* GetTilingData() {
    if (sizeof(T) > raw_tiling_data.GetCapacity()) return nullptr;
    raw_tiling_data.SetDataSize(sizeof(T));
    return static_cast<T*>(raw_tiling_data.GetData());
  }
  RawTilingData* GetRawTilingData() const { return &raw_tiling_data; }
  uint32_t GetBlockDim() const { return blocks; }
  ge::graphStatus SetBlockDim(uint32_t count) { return set(blocks, count); }
  ge::graphStatus SetSimdNumBlocks(uint32_t count) { return set(blocks, count); }
  uint64_t GetTilingKey() const { return tiling_key; }
  ge::graphStatus SetTilingKey(uint64_t key) { return set(tiling_key, key); }
  /// 1 starts the blocks only when all of them can run, as SyncAll needs.
  ge::graphStatus SetScheduleMode(uint32_t mode) { return set(schedule_mode, mode); }
  /// Has the outputs that declare an InitValue filled with it.
  static ge::graphStatus SetNeedAtomic(bool /*isNeeded*/) { return ge::GRAPH_SUCCESS; }
  static ge::graphStatus SetLocalMemorySize(uint32_t /*bytes*/) { return ge::GRAPH_SUCCESS; }
  size_t* GetWorkspaceSizes(size_t count) const { return count == 1 ? &workspace_bytes : nullptr; }
  static size_t GetWorkspaceNum() { return 1; }

  template <class T>
  const T& tiling_as() const {
    return *reinterpret_cast<const T*>(raw_tiling_data.bytes.data());
  }
  template <class T>
  static ge::graphStatus set(T& member, T value) {
    member = value;
    return ge::GRAPH_SUCCESS;
  }

  mutable RawTilingData raw_tiling_data;
  uint32_t blocks = 0;
  uint32_t schedule_mode = 0;
  uint64_t tiling_key = 0;
  mutable size_t workspace_bytes = 0;
};

}  // namespace simulated
}  // namespace gert
