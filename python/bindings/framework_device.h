#pragma once

#include <nanobind/stl/string_view.h>

#include <map>
#include <memory_resource>

#include "core/products.h"
#include "gil.h"
#include "operand.h"

namespace wavetile::python {

/// PyTorch's allocator and its product, on a tensor's device. Both follow the current stream, which
/// is the one that the call runs on. This must be made and destroyed with the GIL held, and the
/// tensor must outlive it.
class FrameworkDevice : public std::pmr::memory_resource, public Products {
 public:
  FrameworkDevice(nb::handle model, const ConstTensorView& view)
      : model_(model),
        device_(view.device()),
        element_bytes_(static_cast<std::size_t>(size_of(view.dtype()))) {}

  /// Lets `multiply` take matrices that lie in a tensor of the call.
  void add(nb::handle tensor, const ConstTensorView& view) {
    if (view.element_count() > 0) owners_.emplace(view.data(), nb::borrow(tensor));
  }

  void multiply(const ConstTensorView& a, const ConstTensorView& b, const TensorView& c) override {
    const WithGil gil;
    const auto describe = [&](const ConstTensorView& matrix) {
      // PyTorch has no negative strides, so the nearest owner below shares the matrix's storage.
      return nb::make_tuple(std::prev(owners_.upper_bound(matrix.data()))->second,
                            reinterpret_cast<std::uintptr_t>(matrix.data()),
                            name_of(matrix.dtype()), nb::make_tuple(matrix.size(0), matrix.size(1)),
                            nb::make_tuple(matrix.stride(0), matrix.stride(1)));
    };
    nb::module_::import_("wavetile._backends.products")
        .attr("multiply")(describe(a), describe(b), describe(c));
  }

 private:
  /// PyTorch aligns to 512 bytes. Its own error for a lack of memory passes through.
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    const WithGil gil;
    const nb::object block =
        model_.attr("new_empty")((bytes + element_bytes_ - 1) / element_bytes_);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): PyTorch gives addresses as integers.
    auto* const data = reinterpret_cast<void*>(nb::cast<std::uintptr_t>(block.attr("data_ptr")()));
    owners_[data] = block;
    if (device_.type == DeviceType::ascend) current_stream(model_, device_);
    return data;
  }

  void do_deallocate(void* /*data*/, std::size_t /*bytes*/, std::size_t /*alignment*/) override {}
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  nb::handle model_;
  Device device_;
  std::size_t element_bytes_;
  std::map<const void*, nb::object> owners_;  ///< Tensors and scratch, by their first address.
};

}  // namespace wavetile::python
