#include "wavetile/sim/trace.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "wavetile/error.h"

namespace wavetile::python {
namespace {

void start(sim::Trace* place, std::optional<std::string_view> soc) {
  try {
    new (place) sim::Trace(soc ? sim::find_soc(*soc) : sim::settings().soc);
  } catch (const std::logic_error& error) {
    throw ArgumentError(std::string("trace: ") + error.what());
  }
}

nb::bytes render(const sim::Trace& trace, const std::filesystem::path& path) {
  try {
    const std::string contents = trace.render(path);
    return nb::bytes(contents.data(), contents.size());
  } catch (const std::invalid_argument& error) {
    throw ArgumentError(error.what());
  }
}

/// The fields of wavetile.sim.Launch.
nb::dict describe(const sim::Launch& launch) {
  nb::dict busy;
  for (std::size_t unit = 0; unit < sim::unit_count; ++unit)
    busy[nb::cast(sim::unit_names[unit])] = launch.busy[unit];
  busy["HBM"] = launch.hbm_busy;
  busy["L2"] = launch.l2_busy;
  nb::dict fields;
  fields["name"] = launch.name;
  fields["tiling"] = launch.tiling;
  fields["microseconds"] = launch.microseconds;
  fields["vector_cores"] = launch.vector_cores;
  fields["cube_cores"] = launch.cube_cores;
  fields["vector_instructions"] = launch.vector_instructions;
  fields["ub_bytes"] = launch.unified_buffer_used;
  fields["busy"] = busy;
  fields["bottleneck"] = launch.bottleneck;
  return fields;
}

/// The fields of wavetile.sim.LineCost. A file's name need not be UTF-8, and a path allows that.
nb::dict describe(const sim::LineCost& cost) {
  nb::dict fields;
  fields["file"] = std::filesystem::path(cost.file);
  fields["line"] = cost.line;
  fields["instruction"] = cost.instruction;
  fields["pipe"] = sim::unit_names[sim::index_of(cost.unit)];
  fields["microseconds"] = cost.microseconds;
  return fields;
}

template <class Items>
nb::list describe_each(const Items& items) {
  nb::list all;
  for (const auto& item : items) all.append(describe(item));
  return all;
}

}  // namespace

void bind_trace(nb::module_& module) {
  nb::class_<sim::Trace>(module, "Trace")
      .def("__init__", start, nb::arg("soc").none())
      .def("__init__",
           [](sim::Trace* place, std::string_view soc, const nb::bytes& record) {
             new (place) sim::Trace(sim::find_soc(soc), {record.c_str(), record.size()});
           })
      .def("stop", &sim::Trace::stop)
      .def("soc", [](const sim::Trace& trace) { return trace.soc().name; })
      .def(
          "launches", [](const sim::Trace& trace) { return describe_each(trace.launches()); },
          nb::sig("def launches(self) -> list[dict[str, typing.Any]]"))
      .def(
          "lines", [](const sim::Trace& trace) { return describe_each(trace.lines()); },
          nb::sig("def lines(self) -> list[dict[str, typing.Any]]"))
      .def("add_record",
           [](sim::Trace& trace, const nb::bytes& record) {
             trace.add_record({record.c_str(), record.size()});
           })
      .def("summary", &sim::Trace::summary)
      .def("render", render);
  module.def(
      "simulated_soc",
      [](std::optional<std::string_view> name) {
        try {
          return name ? sim::find_soc(*name).name : sim::settings().soc.name;
        } catch (const std::invalid_argument& error) {
          throw ArgumentError(error.what());
        }
      },
      nb::arg("name").none());
  module.def("simulator_checks",
             [] { return std::vector(sim::check_names.begin(), sim::check_names.end()); });
  module.attr("SIMULATOR_LIMIT") = sim::default_limit;
  module.def("skip_simulated_products", [](bool skips) { sim::settings().skips_products = skips; });
}

}  // namespace wavetile::python
