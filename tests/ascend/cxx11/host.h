// As much of CANN's host API as ascend/op_host uses, declared in C++11. Nothing is linked to it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <vector>

enum C_DataType { C_DT_FLOAT, C_DT_FLOAT16, C_DT_BF16, C_DT_INT8, C_DT_UINT8, C_DT_INT16 };

namespace ge {

enum DataType {
  DT_FLOAT,
  DT_FLOAT16,
  DT_BF16,
  DT_INT8,
  DT_UINT8,
  DT_INT16,
  DT_INT32,
  DT_UNDEFINED
};
enum Format { FORMAT_ND };
using graphStatus = uint32_t;
constexpr graphStatus GRAPH_SUCCESS = 0;
constexpr graphStatus GRAPH_FAILED = 1;
constexpr int64_t UNKNOWN_DIM = -1;
constexpr int64_t UNKNOWN_DIM_NUM = -2;
int GetSizeByDataType(DataType);

}  // namespace ge

namespace gert {

struct Shape {
  Shape();
  Shape(std::initializer_list<int64_t>);
  size_t GetDimNum() const;
  int64_t GetDim(size_t) const;
  void SetDim(size_t, int64_t);
  int64_t GetShapeSize() const;
  bool operator==(const Shape&) const;
};

struct StorageShape {
  const Shape& GetStorageShape() const;
};

struct CompileTimeTensorDesc {
  ge::DataType GetDataType() const;
};

struct RuntimeAttrs {
  const int64_t* GetInt(size_t) const;
  const float* GetFloat(size_t) const;
  const bool* GetBool(size_t) const;
};

struct InferShapeContext {
  const RuntimeAttrs* GetAttrs() const;
  const Shape* GetInputShape(size_t) const;
  const Shape* GetOptionalInputShape(size_t) const;
  Shape* GetOutputShape(size_t);
};

struct InferDataTypeContext {
  ge::DataType GetInputDataType(size_t) const;
  ge::graphStatus SetOutputDataType(size_t, ge::DataType);
};

struct TilingContext {
  const RuntimeAttrs* GetAttrs() const;
  void* GetPlatformInfo() const;
  const StorageShape* GetInputShape(size_t) const;
  const StorageShape* GetOptionalInputShape(size_t) const;
  const StorageShape* GetOutputShape(size_t) const;
  const CompileTimeTensorDesc* GetInputDesc(size_t) const;
  const CompileTimeTensorDesc* GetOptionalInputDesc(size_t) const;
  const CompileTimeTensorDesc* GetOutputDesc(size_t) const;
  template <class T>
  T* GetTilingData();
  size_t* GetWorkspaceSizes(size_t);
  ge::graphStatus SetBlockDim(uint32_t);
  ge::graphStatus SetScheduleMode(uint32_t);
  ge::graphStatus SetTilingKey(uint64_t);
};

}  // namespace gert

namespace ops {

enum Option { OPTIONAL, REQUIRED };

struct OpParamDef {
  OpParamDef& ParamType(Option);
  OpParamDef& DataType(std::vector<ge::DataType>);
  OpParamDef& Format(std::vector<ge::Format>);
  OpParamDef& AutoContiguous();
};

struct OpAttrDef {
  OpAttrDef& AttrType(Option);
  OpAttrDef& Int(int64_t);
  OpAttrDef& Float(float);
  OpAttrDef& Bool(bool);
};

struct OpAICoreDef {
  OpAICoreDef& SetTiling(ge::graphStatus (*)(gert::TilingContext*));
  void AddConfig(const char*);
};

struct OpDef {
  explicit OpDef(const char*);
  OpParamDef& Input(const char*);
  OpParamDef& Output(const char*);
  OpAttrDef& Attr(const char*);
  OpAICoreDef& AICore();
  OpDef& SetInferShape(ge::graphStatus (*)(gert::InferShapeContext*));
  OpDef& SetInferDataType(ge::graphStatus (*)(gert::InferDataTypeContext*));
};

}  // namespace ops

#define OP_ADD(Op) static const Op added##Op(#Op)

namespace platform_ascendc {

enum class CoreMemType { L0_A, L0_B, L0_C, L1, UB };

struct PlatformAscendC {
  explicit PlatformAscendC(void*);
  uint32_t GetCoreNumAic() const;
  uint32_t GetCoreNumAiv() const;
  uint32_t GetLibApiWorkSpaceSize() const;
  void GetCoreMemSize(CoreMemType, uint64_t&) const;
};

}  // namespace platform_ascendc

namespace AscendC {
namespace tiling {

struct TCubeTiling {
  int32_t M, N, singleCoreM, singleCoreN, baseM, baseN, baseK;
  int32_t stepM, stepN, stepKa, stepKb, depthA1, depthB1, iterateOrder;
};

}  // namespace tiling
}  // namespace AscendC

namespace matmul_tiling {

enum class TPosition { GM, VECIN };
enum class CubeFormat { ND };
enum class DataType { DT_FLOAT, DT_FLOAT16, DT_BF16 };
enum class MatrixTraverse { FIRSTM };

struct MultiCoreMatmulTiling {
  explicit MultiCoreMatmulTiling(const platform_ascendc::PlatformAscendC&);
  void SetDim(int32_t);
  void SetAType(TPosition, CubeFormat, DataType, bool);
  void SetBType(TPosition, CubeFormat, DataType, bool);
  void SetCType(TPosition, CubeFormat, DataType);
  void SetBiasType(TPosition, CubeFormat, DataType);
  void EnableBias(bool);
  void SetOrgShape(int32_t, int32_t, int32_t);
  void SetShape(int32_t, int32_t, int32_t);
  void SetSingleShape(int32_t, int32_t, int32_t);
  void SetFixSplit(int32_t, int32_t, int32_t);
  void SetTraverse(MatrixTraverse);
  void SetBufferSpace(int32_t, int32_t, int32_t);
  int64_t GetTiling(AscendC::tiling::TCubeTiling&);
};

}  // namespace matmul_tiling
