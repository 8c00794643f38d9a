#include "tensor.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "halves.h"

namespace wavetile::test {
namespace {

template <class T>
T read_as(const std::byte* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <class T>
void write_as(std::byte* address, T value) {
  std::memcpy(address, &value, sizeof value);
}

Dims strides_for(const Dims& shape, Layout layout) {
  Dims strides = contiguous_strides(shape);
  Index step = 1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (layout == Layout::column_major) strides[axis] = step;
    if (layout == Layout::reversed_with_gaps) strides[axis] *= -2;
    step *= shape[axis];
  }
  return strides;
}

}  // namespace

Tensor::Tensor(DType dtype, const Dims& shape, Layout layout) : view_(nullptr, dtype, shape) {
  const bool reversed = layout == Layout::reversed_with_gaps;
  const Index page = sysconf(_SC_PAGESIZE);
  const Index bytes = size() * size_of(dtype) * (reversed ? 2 : 1);
  const Index usable = round_up(bytes, page);
  auto* pages = static_cast<std::byte*>(
      mmap(nullptr, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  pages_.reset(pages, [=](std::byte* mapped) { munmap(mapped, usable + page); });
  mprotect(pages + usable, page, PROT_NONE);
  std::byte* origin = pages + usable - (reversed ? std::min(bytes, size_of(dtype)) : bytes);
  view_ = {origin, dtype, shape, strides_for(shape, layout)};
}

Tensor Tensor::random(DType dtype, const Dims& shape, double low, double high, Layout layout) {
  Tensor tensor(dtype, shape, layout);
  std::mt19937_64 engine(tensor.size());
  std::uniform_real_distribution<double> uniform(low, high);
  for (Index i = 0; i < tensor.size(); ++i) tensor.set(i, uniform(engine));
  return tensor;
}

Tensor Tensor::of(DType dtype, const Dims& shape, const std::vector<double>& values) {
  Tensor tensor(dtype, shape);
  for (Index i = 0; i < tensor.size(); ++i) tensor.set(i, values.at(i));
  return tensor;
}

std::byte* Tensor::address(Index index) const {
  Index offset = 0;
  for (int axis = view_.rank() - 1; axis >= 0; --axis) {
    offset += index % view_.size(axis) * view_.stride(axis);
    index /= view_.size(axis);
  }
  return offset_by(view_.data(), offset * size_of(view_.dtype()));
}

double Tensor::operator[](Index index) const {
  const std::byte* element = address(index);
  switch (view_.dtype()) {
    case DType::float32: return read_as<float>(element);
    case DType::float16: return from_float16(read_as<std::uint16_t>(element));
    case DType::bfloat16: return from_bfloat16(read_as<std::uint16_t>(element));
    case DType::int16: return read_as<std::int16_t>(element);
    case DType::int8: return read_as<std::int8_t>(element);
    case DType::uint8: return read_as<std::uint8_t>(element);
    case DType::int32: return read_as<std::int32_t>(element);
    case DType::int64: return static_cast<double>(read_as<std::int64_t>(element));
  }
  return NAN;
}

void Tensor::set(Index index, double value) const {
  std::byte* element = address(index);
  const auto single = static_cast<float>(value);
  switch (view_.dtype()) {
    case DType::float32: return write_as(element, single);
    case DType::float16: return write_as(element, to_float16(single));
    case DType::bfloat16: return write_as(element, to_bfloat16(single));
    case DType::int16: return write_as(element, static_cast<std::int16_t>(value));
    case DType::int8: return write_as(element, static_cast<std::int8_t>(value));
    case DType::uint8: return write_as(element, static_cast<std::uint8_t>(value));
    case DType::int32: return write_as(element, static_cast<std::int32_t>(value));
    case DType::int64: return write_as(element, static_cast<std::int64_t>(value));
  }
}

std::vector<double> Tensor::values() const {
  std::vector<double> all(size());
  for (Index i = 0; i < size(); ++i) all[i] = (*this)[i];
  return all;
}

double ulp(double value, DType dtype) {
  const int smallest_exponent = dtype == DType::float16 ? -14 : -126;
  const int half_bits = dtype == DType::float16 ? 10 : 7;
  const int fraction_bits = dtype == DType::float32 ? 23 : half_bits;
  return std::ldexp(1.0, std::max(std::ilogb(value), smallest_exponent) - fraction_bits);
}

std::string refusal_of(const std::function<void()>& call) try {
  call();
  return "nothing";
} catch (const ArgumentError& error) {
  return error.what();
}

}  // namespace wavetile::test
