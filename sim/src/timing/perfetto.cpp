// A trace in the Trace Event format, with a process for each core and a thread for each pipe.
#include <cmath>
#include <iomanip>
#include <map>
#include <set>

#include "machine/text.h"
#include "wavetile/sim/trace.h"

namespace wavetile::sim {
namespace {

// About 50 MB, which a browser still opens in seconds.
constexpr std::size_t max_spans = 300'000;
constexpr std::uint32_t launches_process = 1;

/// Keeps each cube core beside its two vector cores.
std::uint32_t process_of(const Lane& lane) {
  return launches_process + 1 +
         (is_on_cube_core(lane.unit) ? 3 * lane.core : 3 * (lane.core / 2) + 1 + lane.core % 2);
}

/// Returns the first process that is left out. The first cube core and its vector cores stay in.
std::uint32_t process_limit(const std::vector<Launch>& launches) {
  std::map<std::uint32_t, std::size_t> spans;
  for (const Launch& launch : launches) {
    for (const Lane& lane : launch.lanes) spans[process_of(lane)] += lane.spans.size();
  }
  std::size_t total = 0;
  for (const auto& [process, count] : spans) {
    total += count;
    if (total > max_spans && process > launches_process + 3) return process;
  }
  return UINT32_MAX;
}

std::string naming(const char* what, std::uint32_t process, std::size_t thread,
                   std::string_view name) {
  return text(R"({"ph":"M","name":")", what, R"(_name","pid":)", process, R"(,"tid":)", thread,
              R"(,"args":{"name":)", std::quoted(name), "}}");
}

std::string slice(std::string_view name, std::uint32_t process, std::size_t thread, double start,
                  double end, const char* key, const std::string& value) {
  // Whole nanoseconds, as Perfetto keeps them, so that neighbours do not overlap.
  const auto rounded = [](double time) { return std::round(time * 1000) / 1000; };
  return text(",\n", R"({"ph":"X","name":)", std::quoted(name), R"(,"pid":)", process, R"(,"tid":)",
              thread, R"(,"ts":)", fixed(rounded(start), 3), R"(,"dur":)",
              fixed(rounded(end) - rounded(start), 3), R"(,"args":{")", key, R"(":)",
              std::quoted(value), "}}");
}

}  // namespace

std::string Trace::perfetto() const {
  const std::uint32_t limit = process_limit(launches());
  std::string json =
      R"({"displayTimeUnit":"ns","traceEvents":[)"
      "\n" +
      naming("process", launches_process, 0,
             text("modelled on ", soc().name, limit == UINT32_MAX ? "" : ", first cores only"));
  std::set<std::string> names;
  for (const Launch& launch : launches()) {
    json += slice(launch.name, launches_process, launches_process, launch.start,
                  launch.start + launch.microseconds, "tiling", launch.tiling);
    for (const Lane& lane : launch.lanes) {
      const std::uint32_t process = process_of(lane);
      if (process >= limit) continue;
      const std::size_t thread = process * unit_count + index_of(lane.unit);
      names.insert(
          naming("process", process, 0,
                 text(is_on_cube_core(lane.unit) ? "cube" : "vector", " core ", lane.core)));
      names.insert(naming("thread", process, thread, unit_names[index_of(lane.unit)]));
      for (const auto& [at, start, end, buffer] : lane.spans) {
        const std::filesystem::path file = std::filesystem::path(at.site.file).filename();
        json += slice(at.name, process, thread, start, end, "source",
                      text(file.string(), ':', at.site.line));
      }
    }
  }
  for (const std::string& name : names) json += ",\n" + name;
  return json + "\n]}\n";
}

}  // namespace wavetile::sim
