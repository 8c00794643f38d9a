#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <sys/mman.h>

#include <algorithm>

#include "bindings.h"
#include "ops/backends.h"
#include "wavetile/wavetile.h"

namespace wavetile::python {
namespace {

nb::dict describe_runtime() {
  const Info runtime = info();
  nb::list backends;
  for (const Backend backend : runtime.backends) backends.append(name_of(backend));
  nb::dict result;
  result["version"] = runtime.version;
  result["backends"] = backends;
  result["instruction_set"] = runtime.instruction_set;
  result["instruction_sets"] = runtime.instruction_sets;
  result["threads"] = runtime.threads;
  return result;
}

/// What a back end can do, by the names of its table's entries. One that is not built has none.
std::vector<std::string_view> capabilities_of(Backend backend) {
  const auto table = std::ranges::find(built_backends(), backend, &BackendTable::backend);
  if (table == built_backends().end()) return {};
  const std::pair<std::string_view, bool> entries[] = {
      {"asin_grad", table->asin_grad != nullptr},
      {"sigmoid_", table->sigmoid_ != nullptr},
      {"matmul", table->matmul != nullptr},
      {"matmul_with_slopes", table->matmul_with_slopes != nullptr},
      {"rnnt_loss", table->rnnt_loss != nullptr},
      {"rnnt_align", table->rnnt_align != nullptr},
      {"joint_rnnt_loss", table->joint_rnnt_loss != nullptr},
      {"joint_rnnt_align", table->joint_rnnt_align != nullptr},
      {"lattice_loss", table->lattice_loss != nullptr},
      {"durations", table->takes_durations}};
  std::vector<std::string_view> names;
  for (const auto& [name, is_present] : entries) {
    if (is_present) names.push_back(name);
  }
  return names;
}

void bind_backends(nb::module_& module) {
  nb::enum_<Backend>(module, "BackendId")
      .value("cpu", Backend::cpu)
      .value("ascend_sim", Backend::ascend_sim)
      .value("ascend", Backend::ascend)
      .value("cuda", Backend::cuda);
  module.def("name_of", [](Backend backend) { return name_of(backend); });
  module.def("capabilities_of", capabilities_of);
  module.def("why_cuda_is_unusable", why_cuda_is_unusable, nb::arg("device").none());
  module.def("why_ascend_is_absent", [] {
    return std::ranges::find(built_backends(), Backend::ascend, &BackendTable::backend)
        ->why_absent();
  });
}

/// First touching a large output costs more than computing it, unless the pages are huge. This is
/// only advice, so a refusal changes nothing.
void advise_huge_pages(std::uintptr_t address, std::size_t bytes) {
  constexpr std::uintptr_t huge_page = std::uintptr_t{2} << 20U;
  const std::uintptr_t begin = (address + huge_page - 1) / huge_page * huge_page;
  const std::uintptr_t end = (address + bytes) / huge_page * huge_page;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): PyTorch gives addresses as integers.
  if (begin < end) madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
}

void bind_argument_error(nb::module_& module) {
  const nb::tuple bases =
      nb::make_tuple(nb::handle(PyExc_ValueError), nb::handle(PyExc_RuntimeError));
  const nb::object type = nb::exception<ArgumentError>(module, "ArgumentError", bases);
  type.attr("__module__") = "wavetile";
  type.attr("__doc__") = "A call was refused, and nothing has been written.";
}

}  // namespace

NB_MODULE(_native, module) {
  bind_argument_error(module);
  bind_backends(module);
  bind_operators(module);
  bind_probes(module);
  bind_trace(module);
  module.def("info", describe_runtime, nb::sig("def info() -> wavetile._runtime.Info"));
  module.def("gpus", gpus);
  module.def("set_num_threads", set_num_threads);
  module.def("get_num_threads", get_num_threads);
  module.def("advise_huge_pages", advise_huge_pages);
  module.attr("VERSION") = version();
}

}  // namespace wavetile::python
