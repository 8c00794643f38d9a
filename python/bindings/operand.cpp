#include "operand.h"

#include <optional>

namespace wavetile::python {
namespace {

/// NumPy's PyArrayInterface. Unlike DLPack and the buffer protocol, it can describe ml_dtypes'
/// bfloat16, and the arrays that we must refuse with a reason.
struct ArrayInterface {
  static constexpr int native_byte_order = 0x200;
  static constexpr int writable = 0x400;

  int two;
  int rank;
  char kind;
  int element_bytes;
  int flags;
  const Py_intptr_t* shape;
  const Py_intptr_t* byte_strides;
  void* data;
};

/// `kind` is NumPy's letter for the type.
std::optional<DType> find_dtype(char kind, int bytes) {
  struct Entry {
    char kind;
    DType dtype;
  };
  constexpr Entry entries[] = {{'f', DType::float32}, {'f', DType::float16}, {'V', DType::bfloat16},
                               {'i', DType::int16},   {'i', DType::int8},    {'u', DType::uint8},
                               {'i', DType::int32},   {'i', DType::int64}};
  for (const Entry& entry : entries) {
    if (entry.kind == kind && size_of(entry.dtype) == bytes) return entry.dtype;
  }
  return std::nullopt;
}

/// NumPy's letter and name for a DLPack type.
std::pair<char, std::string_view> describe(nb::dlpack::dtype dtype) {
  switch (static_cast<nb::dlpack::dtype_code>(dtype.code)) {
    case nb::dlpack::dtype_code::Float: return {'f', "float"};
    case nb::dlpack::dtype_code::Bfloat: return {'V', "bfloat"};
    case nb::dlpack::dtype_code::Int: return {'i', "int"};
    case nb::dlpack::dtype_code::UInt: return {'u', "uint"};
    case nb::dlpack::dtype_code::Complex: return {'c', "complex"};
    case nb::dlpack::dtype_code::Bool: return {'b', "bool"};
    default: return {'?', "float"};  // The 8-bit and smaller floats.
  }
}

std::string text_of(nb::handle object) { return nb::str(object).c_str(); }

bool is_bfloat16(nb::handle array) {
  return text_of(array.attr("dtype").attr("type").attr("__name__")) == "bfloat16";
}

}  // namespace

Operand::Operand(const Checker& check, std::string_view name, nb::handle object, DTypes allowed)
    : check_(check),
      name_(name),
      view_(PyCapsule_CheckExact(object.ptr()) ? view_of_capsule(object, allowed)
                                               : view_of_array(object, allowed)) {}

TensorView Operand::output() const {
  if (!writable_) check_.fail(name_, " is read-only; it must be writable");
  return view_;
}

TensorView Operand::view_of_array(nb::handle array, DTypes allowed) {
  // Interned once and never freed: the interpreter may be gone when statics are destroyed.
  static const nb::handle attribute = PyUnicode_InternFromString("__array_struct__");
  const auto capsule = nb::cast<nb::capsule>(nb::getattr(array, attribute));
  const auto& layout = *static_cast<const ArrayInterface*>(capsule.data());

  const std::optional<DType> dtype = find_dtype(layout.kind, layout.element_bytes);
  if (!dtype || (dtype == DType::bfloat16 && !is_bfloat16(array))) {
    check_.fail_dtype(name_, text_of(array.attr("dtype")), allowed);
  }
  if ((layout.flags & ArrayInterface::native_byte_order) == 0) {
    check_.fail(name_, " has swapped bytes; it must be in this machine's byte order");
  }
  check_rank(static_cast<std::size_t>(layout.rank));
  Dims shape;
  Dims strides;
  for (int axis = 0; axis < layout.rank; ++axis) {
    const std::int64_t stride = layout.byte_strides[axis];
    if (layout.shape[axis] > 1 && stride % layout.element_bytes != 0) {
      check_.fail(name_, " is misaligned: it has a stride of ", stride,
                  " bytes, which must be a multiple of ", layout.element_bytes);
    }
    shape.push_back(layout.shape[axis]);
    strides.push_back(stride / layout.element_bytes);
  }
  writable_ = (layout.flags & ArrayInterface::writable) != 0;
  return {layout.data, *dtype, shape, strides};
}

TensorView Operand::view_of_capsule(nb::handle capsule, DTypes allowed) {
  tensor_ = nb::cast<nb::ndarray<>>(capsule, /*convert=*/false);
  const int bits = tensor_.dtype().bits;
  const auto [kind, family] = describe(tensor_.dtype());
  const std::optional<DType> dtype = find_dtype(kind, bits / 8);
  if (!dtype) check_.fail_dtype(name_, kind == 'b' ? "bool" : message(family, bits), allowed);
  if (tensor_.device_type() != nb::device::cpu::value &&
      tensor_.device_type() != nb::device::cuda_host::value) {
    check_.fail(name_, " is in a device's memory; this backend needs it on the CPU");
  }
  check_rank(tensor_.ndim());
  return {tensor_.data(), *dtype, std::span(tensor_.shape_ptr(), tensor_.ndim()),
          std::span(tensor_.stride_ptr(), tensor_.ndim())};
}

void Operand::check_rank(std::size_t rank) const {
  if (rank > max_rank) check_.fail(name_, " has rank ", rank, "; it must be at most ", max_rank);
}

}  // namespace wavetile::python
