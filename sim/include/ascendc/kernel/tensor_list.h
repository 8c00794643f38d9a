// A dynamic input or output reaches its kernel as a table of 64-bit words: the offset in bytes of
// the addresses; for each tensor a word with its rank in the low half, and its sizes; and the
// addresses. A scalar has one word of filler in place of sizes.
#pragma once

#include "ascendc/kernel/tensor.h"

namespace AscendC {
inline namespace simulated {

template <class T>
class TensorDesc {
 public:
  /// Room for the sizes, which GetDesc fills.
  void SetShapeAddr(uint64_t* sizes) { sizes_ = sizes; }
  uint64_t GetDim() const { return rank_; }
  uint64_t GetIndex() const { return index_; }
  uint64_t GetShape(uint32_t axis) const { return sizes_[axis]; }
  T* GetDataPtr() const { return data_; }
  GlobalTensor<T> GetDataObj() const {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(data_);
    return tensor;
  }

 private:
  friend class ListTensorDesc;
  uint64_t* sizes_ = nullptr;
  uint64_t rank_ = 0;
  uint64_t index_ = 0;
  T* data_ = nullptr;
};

class ListTensorDesc {
 public:
  ListTensorDesc() = default;
  explicit ListTensorDesc(void* table, uint32_t /*length*/ = 0, uint32_t /*shapeSize*/ = 0) {
    Init(table);
  }
  void Init(void* table, uint32_t /*length*/ = 0, uint32_t /*shapeSize*/ = 0) {
    words_.SetGlobalBuffer(static_cast<uint64_t*>(table));
  }

  uint32_t GetSize(sim::Site site = sim::Site()) const {
    uint32_t count = 0;
    for (uint64_t word = 1; word < addresses(site); word = after(word, site)) ++count;
    return count;
  }

  template <class T>
  T* GetDataPtr(uint32_t index, sim::Site site = sim::Site()) const {
    sim::require(index < GetSize(site), "out of bounds: the list has fewer tensors",
                 {"GetDataPtr", site});
    return reinterpret_cast<T*>(
        words_.GetValue(addresses(site) + index, site));  // NOLINT(*-int-to-ptr)
  }

  template <class T>
  void GetDesc(TensorDesc<T>& tensor, uint32_t index, sim::Site site = sim::Site()) const {
    tensor.data_ = GetDataPtr<T>(index, site);
    tensor.index_ = index;
    uint64_t word = 1;
    for (uint32_t i = 0; i < index; ++i) word = after(word, site);
    tensor.rank_ = rank_at(word, site);
    for (uint64_t axis = 0; axis < tensor.rank_ && tensor.sizes_ != nullptr; ++axis)
      tensor.sizes_[axis] = words_.GetValue(word + 1 + axis, site);
  }

 private:
  uint64_t addresses(sim::Site site) const { return words_.GetValue(0, site) / sizeof(uint64_t); }
  uint64_t rank_at(uint64_t word, sim::Site site) const {
    return words_.GetValue(word, site) & UINT32_MAX;
  }
  uint64_t after(uint64_t word, sim::Site site) const {
    return word + 1 + std::max<uint64_t>(rank_at(word, site), 1);
  }

  GlobalTensor<uint64_t> words_;
};

}  // namespace simulated
}  // namespace AscendC
