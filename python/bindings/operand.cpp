#include "operand.h"

#include <bit>
#include <optional>
#include <utility>

#include "layouts.h"

namespace wavetile::python {
namespace {

static_assert(std::endian::native == std::endian::little && sizeof(long) == sizeof(std::int64_t));

bool is_array(nb::handle object) {
  // Never released: the interpreter may be gone when statics are destroyed.
  static nb::handle ndarray;
  if (!ndarray.is_valid())
    ndarray = nb::getattr(nb::module_::import_("numpy"), "ndarray").release();
  return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(ndarray.ptr())) != 0;
}

std::optional<DType> find_dtype(const ArrayDType& dtype) {
  if (std::string_view(dtype.scalar_type->tp_name).ends_with(".bfloat16")) return DType::bfloat16;
  if (dtype.kind != 'f' && dtype.kind != 'i' && dtype.kind != 'u') return std::nullopt;
  switch (dtype.letter) {
    case 'f': return DType::float32;
    case 'e': return DType::float16;
    case 'h': return DType::int16;
    case 'b': return DType::int8;
    case 'B': return DType::uint8;
    case 'i': return DType::int32;
    case 'l':
    case 'q': return DType::int64;
    default: return std::nullopt;
  }
}

const TensorExchange& exchange_of(nb::handle tensor) {
  // The last type's table. The reference keeps another type from taking its address.
  static nb::handle known_type;
  static const TensorExchange* exchange = nullptr;
  if (exchange == nullptr || !tensor.type().is(known_type)) {
    const auto table = nb::cast<nb::capsule>(tensor.type().attr("__dlpack_c_exchange_api__"));
    const auto* found = static_cast<const TensorExchange*>(table.data("dlpack_exchange_api"));
    if (found->major_version != 1 || found->describe == nullptr) {
      throw std::runtime_error("this PyTorch does not exchange tensors through DLPack 1");
    }
    exchange = found;
    std::exchange(known_type, tensor.type().inc_ref()).dec_ref();
  }
  return *exchange;
}

/// False, with a Python exception set, for a tensor that DLPack cannot describe.
bool describe_tensor(nb::handle tensor, nb::dlpack::dltensor& description) {
  return exchange_of(tensor).describe(tensor.ptr(), &description) == 0;
}

/// PyTorch's wrappers, lazy zeros and freed tensors have a shape but no memory. It describes them
/// as null plus their offset, and this gives null.
void* memory_of(nb::handle tensor, const nb::dlpack::dltensor& layout) {
  // Most real addresses are above any offset, which saves asking for it.
  constexpr std::uintptr_t largest_offset = std::uintptr_t{1} << 40U;
  const auto address = reinterpret_cast<std::uintptr_t>(layout.data) + layout.byte_offset;
  if (address < largest_offset &&
      address ==
          nb::cast<std::uintptr_t>(tensor.attr("storage_offset")()) * layout.dtype.bits / 8) {
    return nullptr;
  }
  return static_cast<std::byte*>(layout.data) + layout.byte_offset;
}

bool is_on_host(const nb::dlpack::dltensor& tensor) {
  return tensor.device.device_type == nb::device::cpu::value ||
         tensor.device.device_type == nb::device::cuda_host::value;
}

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

}  // namespace

Operand::Operand(const Checker& check, std::string_view name, nb::handle object, DTypes allowed)
    : check_(check),
      name_(name),
      view_(is_array(object) ? view_of_array(object, allowed) : view_of_tensor(object, allowed)) {}

TensorView Operand::output() const {
  if (!writable_) check_.fail(name_, " is read-only; it must be writable");
  return view_;
}

TensorView Operand::view_of_array(nb::handle array, DTypes allowed) {
  const auto& layout = *reinterpret_cast<const ArrayObject*>(array.ptr());
  const std::optional<DType> dtype = find_dtype(*layout.dtype);
  if (!dtype) check_.fail_dtype(name_, text_of(array.attr("dtype")), allowed);
  if (layout.dtype->byte_order == '>') {
    check_.fail(name_, " has swapped bytes; it must be in this machine's byte order");
  }
  check_rank(static_cast<std::size_t>(layout.rank));
  const std::int64_t element_bytes = size_of(*dtype);
  Dims shape;
  Dims strides;
  for (int axis = 0; axis < layout.rank; ++axis) {
    const std::int64_t stride = layout.byte_strides[axis];
    if (layout.shape[axis] > 1 && stride % element_bytes != 0) {
      check_.fail(name_, " is misaligned: it has a stride of ", stride,
                  " bytes, which must be a multiple of ", element_bytes);
    }
    shape.push_back(layout.shape[axis]);
    strides.push_back(stride / element_bytes);
  }
  writable_ = (layout.flags & ArrayObject::writable) != 0;
  return {layout.data, *dtype, shape, strides};
}

TensorView Operand::view_of_tensor(nb::handle tensor, DTypes allowed) {
  nb::dlpack::dltensor layout;
  if (!describe_tensor(tensor, layout)) {
    PyErr_Clear();
    check_.fail(name_, " has dtype ", text_of(tensor.attr("dtype")), " on ",
                text_of(tensor.attr("device")), ", which PyTorch cannot share; it must be ",
                alternatives(allowed));
  }
  const int bits = layout.dtype.bits;
  const auto [kind, family] = describe(layout.dtype);
  const std::optional<DType> dtype = find_dtype(kind, bits / 8);
  if (!dtype) check_.fail_dtype(name_, kind == 'b' ? "bool" : message(family, bits), allowed);
  // PyTorch describes its narrower integers as 8-bit ones.
  if (bits == 8 && !text_of(tensor.attr("dtype")).ends_with("int8")) {
    check_.fail_dtype(name_, text_of(tensor.attr("dtype")), allowed);
  }
  const auto [device_type, device] = layout.device;
  is_on_gpu_ = device_type == nb::device::cuda::value;
  if (!is_on_gpu_ && !is_on_host(layout)) {
    check_.fail(name_, " is in a device's memory; it must be on the CPU or an NVIDIA GPU");
  }
  if (is_on_gpu_ && exchange_of(tensor).current_stream(device_type, device, &stream_) != 0) {
    throw nb::python_error();
  }
  const auto rank = static_cast<std::size_t>(layout.ndim);
  check_rank(rank);
  return {memory_of(tensor, layout), *dtype, std::span(layout.shape, rank),
          std::span(layout.strides, rank)};
}

void Operand::check_rank(std::size_t rank) const {
  if (rank > max_rank) check_.fail(name_, " has rank ", rank, "; it must be at most ", max_rank);
}

bool are_in_host_memory(const nb::tuple& tensors) {
  for (const nb::handle tensor : tensors) {
    nb::dlpack::dltensor layout;
    if (!describe_tensor(tensor, layout)) {
      PyErr_Clear();
      return false;
    }
    if (!is_on_host(layout) || memory_of(tensor, layout) == nullptr) return false;
  }
  return true;
}

}  // namespace wavetile::python
