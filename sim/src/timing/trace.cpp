#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <tuple>

#include "machine/text.h"
#include "timing/bottleneck.h"
#include "timing/timeline.h"

namespace wavetile::sim {
namespace {

// Shared, since Python may destroy a trace on another thread.
thread_local std::shared_ptr<Trace::State> recording;

std::string percent(double share) { return text(std::lround(100 * share), '%'); }

}  // namespace

std::string describe(const Launch& launch, const Soc& soc) {
  std::string cores = text(launch.vector_cores, " of ", soc.vector_cores, " vector");
  if (launch.cube_cores > 0)
    cores += text(", ", launch.cube_cores, " of ", soc.cube_cores, " cube");
  std::string busy;
  for (std::size_t unit = 0; unit < unit_count; ++unit) {
    const std::uint32_t cores_of_kind =
        is_on_cube_core(static_cast<Unit>(unit)) ? launch.cube_cores : launch.vector_cores;
    // Few kernels give a cube core's last two pipes any work.
    if (unit < index_of(Unit::cube_scalar) ? cores_of_kind > 0 : launch.busy[unit] > 0)
      busy += text(unit_names[unit], ' ', percent(launch.busy[unit]), ", ");
  }
  return text(launch.name, ": ", fixed(launch.microseconds, 2), " us modelled on ", soc.name,
              ", of which ", fixed(launch.overhead_microseconds, 2), " us to launch\n",
              "  cores       ", cores, '\n', "  busy        ", busy, "HBM ",
              percent(launch.hbm_busy), ", L2 ", percent(launch.l2_busy), '\n', "  bottleneck  ",
              launch.bottleneck, explanation_of(launch.bottleneck), '\n', "  UB          ",
              launch.unified_buffer_used, " bytes, ",
              percent(static_cast<double>(launch.unified_buffer_used) / unified_buffer_bytes), '\n',
              launch.tiling.empty() ? "" : text("  tiling      ", launch.tiling, '\n'));
}

bool is_protected(const std::filesystem::path& path) {
  using std::filesystem::perms;
  constexpr perms writable = perms::owner_write | perms::group_write | perms::others_write;
  return exists(path) && ((status(path).permissions() & writable) == perms::none ||
                          access(path.c_str(), W_OK) != 0);
}

Trace::State* active_trace() { return recording && recording->memory ? recording.get() : nullptr; }

Trace::Trace(const Soc& soc) : state_(std::make_shared<State>(soc)) {
  if (active_trace() != nullptr) throw std::logic_error("this thread is already being traced");
  recording = state_;
  settings().soc = state_->soc;
}

Trace::Trace(const Soc& soc, std::string_view record) : state_(std::make_shared<State>(soc)) {
  state_->memory.reset();
  add_record(record);
}

Trace::~Trace() { stop(); }

void Trace::stop() {
  state_->memory.reset();
  if (recording != state_) return;
  settings().soc = state_->earlier_soc;
  recording.reset();
}

const Soc& Trace::soc() const { return state_->soc; }
const std::vector<Launch>& Trace::launches() const { return state_->launches; }
double Trace::microseconds() const { return state_->cycles / soc().megahertz; }

std::vector<LineCost> Trace::lines() const {
  std::map<std::tuple<std::string_view, int, std::string_view, Unit>, double> totals;
  for (const Launch& launch : launches()) {
    for (const Lane& lane : launch.lanes) {
      const double cores = is_on_cube_core(lane.unit) ? launch.cube_cores : launch.vector_cores;
      for (const Span& span : lane.spans) {
        totals[{span.at.site.file, span.at.site.line, span.at.name, lane.unit}] +=
            (span.end - span.start) / cores;
      }
    }
  }
  std::vector<LineCost> all;
  all.reserve(totals.size());
  for (const auto& [place, total] : totals) {
    const auto& [file, line, instruction, unit] = place;
    all.push_back({file, line, instruction, unit, total});
  }
  std::ranges::stable_sort(all, std::greater(), &LineCost::microseconds);
  return all;
}

std::string Trace::summary() const {
  std::string all;
  for (const Launch& launch : launches()) all += describe(launch, soc());
  return all;
}

std::string Trace::render(const std::filesystem::path& path) const {
  const std::filesystem::path ending = path.extension();
  if (strcasecmp(ending.c_str(), ".svg") == 0) return chart();
  if (strcasecmp(ending.c_str(), ".json") == 0) return perfetto();
  throw std::invalid_argument(
      text("trace: the file is ", path.string(), "; it must end in .json or .svg"));
}

void Trace::save(const std::filesystem::path& path) const {
  const std::string contents = render(path);
  if (is_protected(path)) {
    throw std::system_error(std::make_error_code(std::errc::permission_denied),
                            text("cannot write ", path, ", which is read-only"));
  }
  std::ofstream file(path);
  file << contents;
  file.close();
  if (!file) throw std::system_error(errno, std::generic_category(), text("cannot write ", path));
}

}  // namespace wavetile::sim
