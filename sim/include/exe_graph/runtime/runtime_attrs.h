// An operator's attributes, in the order of its definition.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace gert {
inline namespace simulated {

/// A list, whose elements' type its reader must know.
class ContinuousVector {
 public:
  ContinuousVector() = default;
  template <class T>
  explicit ContinuousVector(const std::vector<T>& elements)
      : size_(elements.size()), words_(size_ + 1) {
    for (size_t i = 0; i < size_; ++i) {
      const T element = elements[i];
      std::memcpy(reinterpret_cast<std::byte*>(words_.data()) + i * sizeof element, &element,
                  sizeof element);
    }
  }

  size_t GetSize() const { return size_; }
  const void* GetData() const { return words_.data(); }
  bool operator==(const ContinuousVector&) const = default;

 private:
  size_t size_ = 0;
  std::vector<int64_t> words_;
};

template <class T>
struct TypedContinuousVector : ContinuousVector {
  using ContinuousVector::ContinuousVector;
  const T* GetData() const { return static_cast<const T*>(ContinuousVector::GetData()); }
};

using Attribute = std::variant<int64_t, float, bool, std::string, TypedContinuousVector<int64_t>,
                               TypedContinuousVector<float>, TypedContinuousVector<bool>>;

/// An attribute of another type, like an index out of range, gives null.
struct RuntimeAttrs {
  size_t GetAttrNum() const { return values.size(); }
  const int64_t* GetInt(size_t i) const { return find<int64_t>(i); }
  const float* GetFloat(size_t i) const { return find<float>(i); }
  const bool* GetBool(size_t i) const { return find<bool>(i); }
  const char* GetStr(size_t i) const {
    return find<std::string>(i) != nullptr ? find<std::string>(i)->c_str() : nullptr;
  }
  const TypedContinuousVector<int64_t>* GetListInt(size_t i) const {
    return find<TypedContinuousVector<int64_t>>(i);
  }
  const TypedContinuousVector<float>* GetListFloat(size_t i) const {
    return find<TypedContinuousVector<float>>(i);
  }

  /// As in CANN, this one takes the bytes as whatever it is told.
  template <class T>
  const T* GetAttrPointer(size_t i) const {
    if (i >= values.size()) return nullptr;
    const void* place =
        std::visit([](const auto& value) -> const void* { return &value; }, values[i]);
    return static_cast<const T*>(GetStr(i) != nullptr ? GetStr(i) : place);
  }

  template <class T>
  const T* find(size_t i) const {
    return i < values.size() ? std::get_if<T>(&values[i]) : nullptr;
  }
  std::vector<Attribute> values;
};

}  // namespace simulated
}  // namespace gert
