#include "runtime/acl_tensor.h"

#include "machine/memory.h"
#include "opdev/op_errno.h"
#include "runtime/status.h"

inline namespace simulated_cann {
namespace {

using wavetile::sim::Bytes;

/// Calls `visit(element, packed element)` in row-major order.
template <class Visit>
void pair_elements(const aclTensor& tensor, const uint8_t* dense, const Visit& visit) {
  const gert::Shape& shape = tensor.info.shape;
  const auto offset_of = [&](int64_t index) {
    int64_t offset = 0;
    for (size_t axis = shape.GetDimNum(); axis-- > 0; index /= shape.GetDim(axis)) {
      offset += index % shape.GetDim(axis) * tensor.strides[axis];
    }
    return static_cast<uint64_t>(offset) * tensor.element_bytes();
  };
  const int64_t count = shape.GetShapeSize();
  if (count == 0) return;
  const Bytes strided =
      wavetile::sim::device_bytes(reinterpret_cast<uintptr_t>(tensor.first_element()),
                                  offset_of(count - 1) + tensor.element_bytes());
  Bytes packed =
      wavetile::sim::device_bytes(reinterpret_cast<uintptr_t>(dense), tensor.dense_bytes());
  for (int64_t index = 0; index < count; ++index, packed = packed + tensor.element_bytes()) {
    visit(strided + offset_of(index), packed);
  }
}

/// Returns the product of the sizes, or -1 if one is negative or the product could overflow.
int64_t checked_product(const int64_t* sizes, uint64_t rank) {
  constexpr double largest = 0x1p56;
  double bound = 1;
  int64_t product = 1;
  for (uint64_t axis = 0; axis < rank; ++axis) {
    bound *= static_cast<double>(std::max<int64_t>(sizes[axis], 1));
    if (sizes[axis] < 0 || bound > largest) return -1;
    product *= sizes[axis];
  }
  return product;
}

/// Makes a new array of what `value_at` gives for each axis.
template <class ValueAt>
aclnnStatus list_axes(const aclTensor* tensor, int64_t** values, uint64_t* count,
                      const ValueAt& value_at) {
  if (tensor == nullptr || values == nullptr || count == nullptr) return ACLNN_ERR_PARAM_NULLPTR;
  *count = tensor->strides.size();
  *values = new int64_t[*count];
  for (size_t axis = 0; axis < *count; ++axis) (*values)[axis] = value_at(axis);
  return ACLNN_SUCCESS;
}

}  // namespace

bool aclTensor::is_contiguous() const {
  if (info.shape.GetShapeSize() == 0) return true;
  int64_t dense_stride = 1;
  for (size_t axis = strides.size(); axis-- > 0; dense_stride *= info.shape.GetDim(axis)) {
    if (info.shape.GetDim(axis) > 1 && strides[axis] != dense_stride) return false;
  }
  return true;
}

void aclTensor::gather(const uint8_t* dense) const {
  pair_elements(*this, dense,
                [&](Bytes strided, Bytes packed) { packed.assign(strided, element_bytes()); });
}

void aclTensor::scatter(const uint8_t* dense) const {
  pair_elements(*this, dense,
                [&](Bytes strided, Bytes packed) { strided.assign(packed, element_bytes()); });
}

aclTensor* aclCreateTensor(const int64_t* viewDims, uint64_t viewDimsNum, aclDataType dataType,
                           const int64_t* stride, int64_t offset, aclFormat /*format*/,
                           const int64_t* storageDims, uint64_t storageDimsNum, void* tensorData) {
  const auto refuse = [](const char* reason) -> aclTensor* {
    wavetile::sim::recent_error() = reason;
    return nullptr;
  };
  if ((viewDims == nullptr && viewDimsNum > 0) || (storageDims == nullptr && storageDimsNum > 0)) {
    return refuse("aclCreateTensor: a list of sizes is null");
  }
  const int64_t count = checked_product(viewDims, viewDimsNum);
  if (count < 0) return refuse("aclCreateTensor: a size is negative or too large");

  aclTensor tensor{
      {{}, static_cast<ge::DataType>(dataType)}, {}, static_cast<uint8_t*>(tensorData), offset};
  auto last = static_cast<double>(offset);  // In floating point, so that no stride can overflow it.
  for (uint64_t axis = 0; axis < viewDimsNum; ++axis) {
    const int64_t step = stride != nullptr
                             ? stride[axis]
                             : checked_product(viewDims + axis + 1, viewDimsNum - axis - 1);
    if (step < 0) return refuse("aclCreateTensor: a stride is negative");
    tensor.info.shape.AppendDim(viewDims[axis]);
    tensor.strides.push_back(step);
    last += static_cast<double>(step) * static_cast<double>(viewDims[axis] - 1);
  }
  if (offset < 0 ||
      (count > 0 && last >= static_cast<double>(checked_product(storageDims, storageDimsNum)))) {
    return refuse("aclCreateTensor: the view does not lie within its storage");
  }
  return new aclTensor(std::move(tensor));
}

aclnnStatus aclDestroyTensor(const aclTensor* tensor) {
  delete tensor;
  return ACLNN_SUCCESS;
}

aclnnStatus aclGetViewShape(const aclTensor* tensor, int64_t** viewDims, uint64_t* viewDimsNum) {
  return list_axes(tensor, viewDims, viewDimsNum,
                   [&](size_t axis) { return tensor->info.shape.GetDim(axis); });
}

aclnnStatus aclGetViewStrides(const aclTensor* tensor, int64_t** stridesValue,
                              uint64_t* stridesNum) {
  return list_axes(tensor, stridesValue, stridesNum,
                   [&](size_t axis) { return tensor->strides[axis]; });
}

}  // namespace simulated_cann
