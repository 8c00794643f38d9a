#pragma once

#include <vector>

#include "aclnn/acl_meta.h"
#include "register/contexts.h"

inline namespace simulated_cann {

struct aclTensor {
  gert::TensorInfo info;
  std::vector<int64_t> strides;
  uint8_t* storage;
  int64_t offset;

  uint64_t element_bytes() const { return static_cast<uint64_t>(ge::GetSizeByDataType(info.type)); }
  uint64_t dense_bytes() const {
    return static_cast<uint64_t>(info.shape.GetShapeSize()) * element_bytes();
  }
  uint8_t* first_element() const {
    return storage + static_cast<uint64_t>(offset) * element_bytes();
  }
  bool is_contiguous() const;

  /// Copy between this view and its elements packed at a device address.
  void gather(const uint8_t* dense) const;
  void scatter(const uint8_t* dense) const;
};

}  // namespace simulated_cann
