// What all the operators share on the host: describing tensors, and checking their shapes.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace wavetile_ops {

using Types = std::vector<ge::DataType>;

constexpr size_t MAX_RANK = 8;
// From the timing model, which is fitted to the built-in Add and Mul.
constexpr int64_t LAUNCH_CYCLES_PER_CORE = 230;

constexpr int64_t CeilDiv(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

inline Types FloatTypes() { return {ge::DT_FLOAT16, ge::DT_FLOAT, ge::DT_BF16}; }

/// The type list of a tensor that has one type, whichever of FloatTypes the others have.
inline Types SameForAllTypes(ge::DataType type) { return {type, type, type}; }

/// An ND tensor of any of `types`, which pair up by position with the other tensors'.
inline ops::OpParamDef& Describe(ops::OpParamDef& tensor, const Types& types,
                                 ops::Option option = ops::REQUIRED) {
  return tensor.ParamType(option).DataType(types).Format(
      std::vector<ge::Format>(types.size(), ge::FORMAT_ND));
}

inline void AddAtlasA2AndA3(ops::OpAICoreDef& core) {
  core.AddConfig("ascend910b");
  core.AddConfig("ascend910_93");
}

inline bool HasUnknownRank(const gert::Shape& shape) {
  return shape.GetDimNum() == 1 && shape.GetDim(0) == ge::UNKNOWN_DIM_NUM;
}

/// If `size` is unknown, sets it to `other`. Returns false if both are known and they differ.
inline bool MergeSize(int64_t& size, int64_t other) {
  if (size == ge::UNKNOWN_DIM) size = other;
  return other == ge::UNKNOWN_DIM || other == size;
}

/// As MergeSize, for whole shapes.
inline bool MergeShape(gert::Shape& shape, const gert::Shape& other) {
  if (HasUnknownRank(shape)) shape = other;
  if (HasUnknownRank(other)) return true;
  if (shape.GetDimNum() != other.GetDimNum()) return false;
  for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) {
    int64_t size = shape.GetDim(axis);
    if (!MergeSize(size, other.GetDim(axis))) return false;
    shape.SetDim(axis, size);
  }
  return true;
}

inline ge::graphStatus InferSameType(gert::InferDataTypeContext* context) {
  return context->SetOutputDataType(0, context->GetInputDataType(0));
}

/// A tensor as tiling sees it. Tiling needs every size, so one that is unknown makes it invalid.
struct Operand {
  Operand(const gert::StorageShape* storage, const gert::CompileTimeTensorDesc* description)
      : isPresent(storage != nullptr && description != nullptr) {
    if (!isPresent) return;
    shape = storage->GetStorageShape();
    type = description->GetDataType();
  }

  bool IsValid(ge::DataType expected) const {
    for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) {
      if (shape.GetDim(axis) < 0) return false;
    }
    return isPresent && type == expected && shape.GetDimNum() <= MAX_RANK &&
           shape.GetShapeSize() >= 0;
  }
  bool Is(ge::DataType expectedType, const gert::Shape& expectedShape) const {
    return IsValid(expectedType) && shape == expectedShape;
  }

  bool HasOneOf(const Types& types) const {
    return std::find(types.begin(), types.end(), type) != types.end();
  }

  bool isPresent;
  gert::Shape shape;
  ge::DataType type = ge::DT_UNDEFINED;
};

inline Operand InputOf(const gert::TilingContext& context, size_t index) {
  return {context.GetInputShape(index), context.GetInputDesc(index)};
}

inline Operand OptionalInputOf(const gert::TilingContext& context, size_t index) {
  return {context.GetOptionalInputShape(index), context.GetOptionalInputDesc(index)};
}

inline Operand OutputOf(const gert::TilingContext& context, size_t index) {
  return {context.GetOutputShape(index), context.GetOutputDesc(index)};
}

/// The first argument of every tiling key: the code of the first input's type.
inline uint64_t TypeKey(const gert::TilingContext& context) {
  return static_cast<uint64_t>(InputOf(context, 0).type);
}

/// Copies an attribute. Returns false if it is missing.
template <typename T>
bool ReadAttribute(const T* attribute, T& value) {
  if (attribute != nullptr) value = *attribute;
  return attribute != nullptr;
}

inline int64_t BytesOf(const platform_ascendc::PlatformAscendC& platform,
                       platform_ascendc::CoreMemType memory) {
  uint64_t bytes = 0;
  platform.GetCoreMemSize(memory, bytes);
  return static_cast<int64_t>(bytes);
}

/// The number of cores that finishes soonest, where `cycles` is one core's time for all the work.
/// Each core adds a fixed cost to the launch, so the best number is the square root of `cycles`
/// over that cost.
inline int64_t BestCoreCount(const platform_ascendc::PlatformAscendC& platform, int64_t cycles) {
  const auto cores = static_cast<int64_t>(std::sqrt(cycles / LAUNCH_CYCLES_PER_CORE));
  return std::min<int64_t>(platform.GetCoreNumAiv(), std::max<int64_t>(cores, 1));
}

inline bool SetWorkspace(gert::TilingContext& context, int64_t bytes) {
  size_t* sizes = context.GetWorkspaceSizes(1);
  if (sizes != nullptr) sizes[0] = static_cast<size_t>(bytes);
  return sizes != nullptr;
}

}  // namespace wavetile_ops
