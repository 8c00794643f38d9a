// The text of error messages.
#pragma once

#include <ostream>
#include <sstream>
#include <string>

#include "wavetile/tensor_view.h"

namespace wavetile {

inline std::ostream& operator<<(std::ostream& stream, DType dtype) {
  return stream << name_of(dtype);
}

inline std::ostream& operator<<(std::ostream& stream, const Dims& dims) {
  stream << '[';
  for (int axis = 0; axis < dims.size(); ++axis) stream << (axis > 0 ? ", " : "") << dims[axis];
  return stream << ']';
}

inline std::ostream& operator<<(std::ostream& stream, Device device) {
  if (device.type == DeviceType::cuda) return stream << "cuda:" << device.index;
  if (device.type == DeviceType::ascend) return stream << "npu:" << device.index;
  return stream << (device.type == DeviceType::meta ? "meta" : "the host");
}

template <class... Parts>
std::string message(const Parts&... parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return stream.str();
}

/// "a, b or c"
template <class Range>
std::string alternatives(const Range& choices) {
  std::ostringstream stream;
  std::size_t left = std::size(choices);
  for (const auto& choice : choices) {
    stream << choice;
    if (--left > 0) stream << (left == 1 ? " or " : ", ");
  }
  return stream.str();
}

}  // namespace wavetile
