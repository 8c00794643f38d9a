// A node of a graph. Nothing here builds a graph, so what takes one compiles but is never called.
#pragma once

#include <numeric>
#include <vector>

#include "graph/types.h"

#define FUNC_CHECK_SUPPORTED "check_supported"

namespace ge {
inline namespace simulated {

class Shape {
 public:
  Shape() = default;
  explicit Shape(std::vector<int64_t> dims) : dims_(std::move(dims)) {}

  size_t GetDimNum() const { return dims_.size(); }
  int64_t GetDim(size_t axis) const { return dims_.at(axis); }
  graphStatus SetDim(size_t axis, int64_t size) {
    if (axis >= dims_.size()) return GRAPH_FAILED;
    dims_[axis] = size;
    return GRAPH_SUCCESS;
  }
  const std::vector<int64_t>& GetDims() const { return dims_; }
  int64_t GetShapeSize() const {
    return std::reduce(dims_.begin(), dims_.end(), int64_t{1}, std::multiplies());
  }

 private:
  std::vector<int64_t> dims_;
};

struct TensorDesc {
  Shape GetShape() const;
  Shape GetOriginShape() const;
  DataType GetDataType() const;
  Format GetFormat() const;
  Format GetOriginFormat() const;
};

struct Operator {
  TensorDesc GetInputDesc(const std::string& name) const;
  TensorDesc GetInputDesc(uint32_t index) const;
  TensorDesc GetInputDescByName(const char* name) const;
  TensorDesc GetOutputDesc(uint32_t index) const;
  TensorDesc GetOutputDescByName(const char* name) const;
  template <class T>
  graphStatus GetAttr(const std::string& /*name*/, T& /*value*/) const {
    return GRAPH_FAILED;
  }
};

}  // namespace simulated
}  // namespace ge

namespace optiling {
inline namespace simulated {

struct OpCheckFuncHelper {
  template <class Function>
  OpCheckFuncHelper(const char* /*kind*/, const char* /*name*/, const Function& /*function*/) {}
};

}  // namespace simulated
}  // namespace optiling
