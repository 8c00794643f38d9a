#include "operand.h"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "abi.h"

namespace wavetile::python {
namespace {

static_assert(std::endian::native == std::endian::little && sizeof(long) == sizeof(std::int64_t));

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

PyTypeObject* array_type() {
  // Never released: the interpreter may be gone when statics are destroyed.
  static nb::handle ndarray;
  if (!ndarray.is_valid())
    ndarray = nb::getattr(nb::module_::import_("numpy"), "ndarray").release();
  return reinterpret_cast<PyTypeObject*>(ndarray.ptr());
}

/// Null for a PyTorch that has no such table, as before 2.11.
const TensorExchange* exchange_of(nb::handle tensor) {
  // The last type's table. The reference keeps another type from taking its address.
  static nb::handle known_type;
  static const TensorExchange* exchange = nullptr;
  if (!tensor.type().is(known_type)) {
    const nb::object table = nb::getattr(tensor.type(), "__dlpack_c_exchange_api__", nb::none());
    const auto* found = nb::isinstance<nb::capsule>(table)
                            ? static_cast<const TensorExchange*>(
                                  nb::borrow<nb::capsule>(table).data("dlpack_exchange_api"))
                            : nullptr;
    exchange = found != nullptr && found->major_version == 1 && found->describe != nullptr
                   ? found
                   : nullptr;
    std::exchange(known_type, tensor.type().inc_ref()).dec_ref();
  }
  return exchange;
}

/// Calls a function of _backends/layouts.py, which is slower than DLPack but knows every tensor.
nb::object ask_python(const char* function, nb::handle tensor) {
  static nb::handle module;  // Never released, as above.
  if (!module.is_valid()) module = nb::module_::import_("wavetile._backends.layouts").release();
  return module.attr(function)(tensor);
}

/// False for a tensor that DLPack cannot describe.
bool describe_tensor(nb::handle tensor, nb::dlpack::dltensor& description) {
  const TensorExchange* exchange = exchange_of(tensor);
  if (exchange == nullptr) return false;
  if (exchange->describe(tensor.ptr(), &description) == 0) return true;
  PyErr_Clear();
  return false;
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

std::optional<DType> find_dtype(nb::dlpack::dtype dtype) {
  using Code = nb::dlpack::dtype_code;
  constexpr std::pair<Code, DType> types[] = {
      {Code::Float, DType::float32}, {Code::Float, DType::float16}, {Code::Bfloat, DType::bfloat16},
      {Code::Int, DType::int16},     {Code::Int, DType::int8},      {Code::UInt, DType::uint8},
      {Code::Int, DType::int32},     {Code::Int, DType::int64}};
  for (const auto& [code, each] : types) {
    if (static_cast<Code>(dtype.code) == code && dtype.bits == 8 * size_of(each)) return each;
  }
  return std::nullopt;
}

std::string text_of(nb::handle object) { return nb::str(object).c_str(); }

/// PyTorch describes its narrower integers as 8-bit ones.
bool has_whole_bytes(nb::handle tensor) {
  static nb::handle known;  // The last type that had, kept alive so that no other gets its address.
  const nb::object dtype = tensor.attr("dtype");
  if (dtype.is(known)) return true;
  if (!text_of(dtype).ends_with("int8")) return false;
  std::exchange(known, dtype.inc_ref()).dec_ref();
  return true;
}

}  // namespace

bool is_array(nb::handle object) { return PyObject_TypeCheck(object.ptr(), array_type()) != 0; }

void refuse_mask(const Refusal& refusal, std::string_view name, nb::handle array,
                 nb::handle inputs) {
  if (Py_TYPE(array.ptr()) == array_type()) return;
  nb::module_::import_("wavetile._masks")
      .attr("refuse_mask")(refusal.operator_name, name, array, inputs);
}

void refuse_type(const Refusal& refusal, std::string_view name, nb::handle object,
                 std::string_view kind) {
  nb::module_::import_("wavetile._arguments")
      .attr("refuse_type")(refusal.operator_name, name, object,
                           message(kind, ", like the first argument").c_str());
  throw std::logic_error("refuse_type returned");
}

int pytorch_thread_count() {
  static nb::handle function;  // Never released, as above.
  if (!function.is_valid())
    function = nb::getattr(nb::module_::import_("torch"), "get_num_threads").release();
  return nb::cast<int>(function());
}

void* current_stream(nb::handle tensor, Device device) {
  const TensorExchange* exchange = exchange_of(tensor);
  if (exchange == nullptr || device.type != DeviceType::cuda) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): PyTorch gives addresses as integers.
    return reinterpret_cast<void*>(nb::cast<std::uintptr_t>(ask_python("current_stream", tensor)));
  }
  void* stream = nullptr;
  if (exchange->current_stream(nb::device::cuda::value, device.index, &stream) != 0) {
    throw nb::python_error();
  }
  return stream;
}

Operand::Operand(const Refusal& refusal, std::string_view name, nb::handle object, bool is_an_array,
                 DTypes allowed)
    : refusal_(refusal),
      name_(name),
      view_(is_an_array ? view_of_array(object, allowed) : view_of_tensor(object, allowed)) {}

TensorView Operand::output() const {
  if (!writable_) refusal_.fail(name_, " is read-only; it must be writable");
  return view_;
}

TensorView Operand::view_of_array(nb::handle array, DTypes allowed) {
  const auto& layout = *reinterpret_cast<const ArrayObject*>(array.ptr());
  const std::optional<DType> dtype = find_dtype(*layout.dtype);
  if (!dtype) refusal_.fail_dtype(name_, text_of(array.attr("dtype")), allowed);
  if (layout.dtype->byte_order == '>') {
    refusal_.fail(name_, " has swapped bytes; it must be in this machine's byte order");
  }
  check_rank(static_cast<std::size_t>(layout.rank));
  const std::int64_t element_bytes = size_of(*dtype);
  Dims shape;
  Dims strides;
  for (int axis = 0; axis < layout.rank; ++axis) {
    const std::int64_t stride = layout.byte_strides[axis];
    if (layout.shape[axis] > 1 && stride % element_bytes != 0) {
      refusal_.fail(name_, " is misaligned: it has a stride of ", stride,
                    " bytes, which must be a multiple of ", element_bytes);
    }
    shape.push_back(layout.shape[axis]);
    strides.push_back(stride / element_bytes);
  }
  writable_ = (layout.flags & ArrayObject::writable) != 0;
  return {layout.data, *dtype, shape, strides, {DeviceType::host}};
}

TensorView Operand::view_of_tensor(nb::handle tensor, DTypes allowed) const {
  if (nb::isinstance<nb::tuple>(tensor)) return view_of_layout(tensor, allowed);
  nb::dlpack::dltensor layout;
  if (!describe_tensor(tensor, layout) ||
      (layout.device.device_type != nb::device::cuda::value && !is_on_host(layout))) {
    return view_of_layout(ask_python("layout_of", tensor), allowed);
  }
  const std::optional<DType> dtype = find_dtype(layout.dtype);
  if (!dtype) {
    const std::string name = text_of(tensor.attr("dtype"));
    refusal_.fail_dtype(name_, name.substr(name.find('.') + 1), allowed);
  }
  if (size_of(*dtype) == 1 && !has_whole_bytes(tensor)) {
    refusal_.fail_dtype(name_, text_of(tensor.attr("dtype")), allowed);
  }
  const bool is_on_gpu = layout.device.device_type == nb::device::cuda::value;
  const auto rank = static_cast<std::size_t>(layout.ndim);
  check_rank(rank);
  return {memory_of(tensor, layout), *dtype, std::span(layout.shape, rank),
          std::span(layout.strides, rank),
          is_on_gpu ? Device{DeviceType::cuda, layout.device.device_id} : Device{DeviceType::host}};
}

TensorView Operand::view_of_layout(nb::handle layout, DTypes allowed) const {
  using Sizes = std::vector<std::int64_t>;
  const auto [dtype, shape, strides, address, place, index] =
      nb::cast<std::tuple<std::string_view, Sizes, Sizes, std::uintptr_t, std::string_view, int>>(
          layout);
  constexpr std::pair<std::string_view, DeviceType> places[] = {{"meta", DeviceType::meta},
                                                                {"cpu", DeviceType::host},
                                                                {"cuda", DeviceType::cuda},
                                                                {"npu", DeviceType::ascend}};
  const auto* const device =
      std::ranges::find(places, place, &std::pair<std::string_view, DeviceType>::first);
  if (device == std::end(places)) {
    refusal_.fail(
        name_, " is in a device's memory; it must be on the CPU, an NVIDIA GPU or an Ascend NPU");
  }
  for (auto code = static_cast<int>(DType::int64); code >= 0; --code) {
    if (name_of(static_cast<DType>(code)) != dtype) continue;
    check_rank(shape.size());
    // NOLINTNEXTLINE(performance-no-int-to-ptr): PyTorch gives addresses as integers.
    return {reinterpret_cast<void*>(address),
            static_cast<DType>(code),
            shape,
            strides,
            {device->second, index}};
  }
  refusal_.fail_dtype(name_, dtype, allowed);
}

void Operand::check_rank(std::size_t rank) const {
  if (rank > max_rank) refusal_.fail(name_, " has rank ", rank, "; it must be at most ", max_rank);
}

bool are_in_host_memory(const nb::tuple& tensors) {
  for (const nb::handle tensor : tensors) {
    if (tensor.is_none()) continue;
    nb::dlpack::dltensor layout;
    const bool has_memory = describe_tensor(tensor, layout)
                                ? is_on_host(layout) && memory_of(tensor, layout) != nullptr
                                : nb::cast<bool>(ask_python("is_in_host_memory", tensor));
    if (!has_memory) return false;
  }
  return true;
}

}  // namespace wavetile::python
