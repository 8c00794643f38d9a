#include "cpu/probes.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>

#include "bindings.h"

namespace wavetile::python {
namespace {

using Words = nb::ndarray<float, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

void probe_map(const Words& first, const std::optional<Words>& second, const Words& output) {
  if (first.size() != output.size() || (second && second->size() != output.size())) {
    throw nb::value_error("probe_map: the arrays must have one size");
  }
  cpu::probe_map(first.data(), second ? second->data() : nullptr, {output.data(), output.size()});
}

}  // namespace

void bind_probes(nb::module_& module) {
  using nb::literals::operator""_a;
  module.def("probe_map", probe_map, "first"_a.noconvert(), "second"_a.noconvert().none(),
             "output"_a.noconvert());
  module.def(
      "probe_read",
      [](const Words& values) {
        cpu::probe_read({values.data(), values.size()});
      },
      "values"_a.noconvert());
  module.def("probe_multiply_add", [](Index count, bool is_bfloat16) {
    cpu::probe_multiply_add(count, is_bfloat16 ? DType::bfloat16 : DType::float32);
  });
}

}  // namespace wavetile::python
