// The binary layouts through which NumPy and PyTorch describe their memory. Both are stable, and
// declaring them here keeps one build working with every release of either.
#pragma once

#include <nanobind/ndarray.h>

#include "bindings.h"

namespace wavetile::python {

/// The first fields of NumPy's PyArray_Descr.
struct ArrayDType {
  PyObject head;
  PyTypeObject* scalar_type;
  char kind;
  char letter;
  char byte_order;
};

/// The first fields of NumPy's PyArrayObject. Unlike DLPack and the buffer protocol, it can
/// describe ml_dtypes' bfloat16, and the arrays that we must refuse with a reason.
struct ArrayObject {
  static constexpr int writable = 0x400;

  PyObject head;
  void* data;
  int rank;
  const Py_intptr_t* shape;
  const Py_intptr_t* byte_strides;
  PyObject* base;
  const ArrayDType* dtype;
  int flags;
};

/// DLPackExchangeAPI, in DLPack 1.
struct TensorExchange {
  std::uint32_t major_version;
  std::uint32_t minor_version;
  const void* previous;
  const void* owning_functions[3];
  /// Returns 0, or -1 with a Python exception set. Copy the description at once: it may not last.
  int (*describe)(void* tensor, nb::dlpack::dltensor* description);
  /// The same, for the calling thread's current stream on a device.
  int (*current_stream)(std::int32_t device_type, std::int32_t device, void** stream);
};

}  // namespace wavetile::python
