#pragma once

#include <nanobind/nanobind.h>

namespace wavetile::python {

namespace nb = nanobind;

void bind_operators(nb::module_& module);
void bind_probes(nb::module_& module);
void bind_trace(nb::module_& module);

}  // namespace wavetile::python
