// The host helpers of CANN's operator library.
#pragma once

#include <cmath>
#include <limits>

#include "log/log.h"
#include "op_common/integers.h"
#include "tiling/platform/platform_ascendc.h"

namespace Ops::Base {
inline namespace simulated {

inline uint32_t GetAivCoreNum(const gert::TilingParseContext* context) {
  return context->soc.vector_cores;
}
inline uint32_t GetAicCoreNum(const gert::TilingParseContext* context) {
  return context->soc.cube_cores;
}
inline uint32_t GetUbSize(const gert::TilingParseContext* /*context*/) {
  return wavetile::sim::unified_buffer_bytes;
}
inline uint32_t GetCacheLineSize(const gert::TilingParseContext* /*context*/) { return 256; }
inline uint32_t GetWorkspaceSize(const gert::TilingParseContext* /*context*/) {
  return wavetile::sim::system_workspace_bytes;
}
/// Regbase is a later generation of chips than Atlas A2 and A3.
inline bool IsRegbaseSocVersion(const gert::TilingParseContext* /*context*/) { return false; }

template <class T>
bool IsFloatEqual(T x, T y) {
  return x == y || std::abs(x - y) <= std::numeric_limits<T>::epsilon();
}

const gert::Shape& EnsureNotScalar(const gert::Shape& shape);
inline void SetUnknownRank(gert::Shape& shape) { shape = {ge::UNKNOWN_DIM_NUM}; }
inline bool IsUnknownRank(const gert::Shape& shape) {
  return shape == gert::Shape{ge::UNKNOWN_DIM_NUM};
}
void SetUnknownShape(int64_t rank, gert::Shape& shape);
bool IsUnknownShape(const gert::Shape& shape);
template <class Rank, class Axis>
bool CheckAxisBounds(Rank rank, Axis axis) {
  const auto place = static_cast<int64_t>(axis);
  return place == 0 || (-static_cast<int64_t>(rank) <= place && place < static_cast<int64_t>(rank));
}

/// As NumPy broadcasts. Returns false if the shapes do not go together.
bool BroadcastShape(const std::vector<const gert::Shape*>& shapes, gert::Shape* result);
inline bool BroadcastShape(const gert::Shape* first, const gert::Shape* second,
                           gert::Shape* result) {
  return BroadcastShape({first, second}, result);
}
ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputs);
inline ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context) {
  return InferShape4Broadcast(context, 2);
}
/// Every output gets the first input's shape.
ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context);

/// The values of an input of 32- or 64-bit integers, as sizes. Returns false if it has none.
bool GetConstIntToShape(const gert::Operands* context, int64_t input, gert::Shape& values);
template <class T>
void GetValueToShape(const gert::Tensor* tensor, gert::Shape& values) {
  values.SetScalar();
  for (int64_t i = 0; i < tensor->GetShapeSize(); ++i) values.AppendDim(tensor->GetData<T>()[i]);
}
template <class T>
bool GetConstInt(const gert::Operands* context, int64_t input, T& value) {
  gert::Shape values;
  if (!GetConstIntToShape(context, input, values) || values.IsScalar()) return false;
  value = static_cast<T>(values[0]);
  return true;
}

/// The shape that is left when those axes are reduced. Fails for one that `shape` lacks.
ge::graphStatus reduce_axes(const gert::Shape& shape, const std::vector<int64_t>& axes,
                            bool keeps_them, gert::Shape& result);
template <class T>
ge::graphStatus ReduceDimsWithKeepDims(const gert::Shape* shape, const T* axes, int32_t count,
                                       gert::Shape* result) {
  return reduce_axes(*shape, {axes, axes + count}, true, *result);
}
template <class T>
ge::graphStatus ReduceDimsWithoutKeepDims(const gert::Shape* shape, const T* axes, int32_t count,
                                          gert::Shape* result) {
  return reduce_axes(*shape, {axes, axes + count}, false, *result);
}

/// The second input has the axes, and the first attribute says whether they are kept.
ge::graphStatus InferShape4Reduce(gert::InferShapeContext* context);

struct CompileInfoCommon {
  uint32_t aivNum;
  uint32_t aicNum;
  uint64_t ubSize;
  uint64_t l1Size;
  uint64_t l0aSize;
  uint64_t l0bSize;
  uint64_t l0cSize;
  uint64_t l2CacheSize;
  int64_t coreNum;
  int32_t socVersion;
};

struct AiCoreParams {
  uint64_t ubSize = 0;
  uint64_t numBlocks = 0;
  uint64_t aicNum = 0;
  uint64_t l1Size = 0;
  uint64_t l0aSize = 0;
  uint64_t l0bSize = 0;
  uint64_t l0cSize = 0;
};

/// One of several ways to tile an operator, in steps.
class TilingBaseClass {
 public:
  explicit TilingBaseClass(gert::TilingContext* context) : context_(context) {}
  virtual ~TilingBaseClass() = default;

  /// GRAPH_PARAM_INVALID asks for the next way to be tried.
  ge::graphStatus DoTiling();
  virtual void Reset(gert::TilingContext* context) { context_ = context; }

 protected:
  virtual ge::graphStatus GetShapeAttrsInfo() = 0;
  virtual ge::graphStatus GetPlatformInfo() = 0;
  virtual bool IsCapable() = 0;
  virtual ge::graphStatus DoOpTiling() = 0;
  virtual ge::graphStatus DoLibApiTiling() = 0;
  virtual ge::graphStatus GetWorkspaceSize() = 0;
  virtual ge::graphStatus PostTiling() = 0;
  virtual uint64_t GetTilingKey() const = 0;
  virtual void DumpTilingInfo() {}

  gert::TilingContext* context_;
  uint32_t numBlocks_ = 0;
  uint64_t workspaceSize_ = 0;
  uint64_t tilingKey_ = 0;
  AiCoreParams aicoreParams_;
};

}  // namespace simulated
}  // namespace Ops::Base
