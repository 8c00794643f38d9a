#include "timing/timeline.h"

#include <map>
#include <set>

#include "timing/bottleneck.h"
#include "timing/costs.h"

namespace wavetile::sim {
namespace {

Unit unit_of_list(const CoreProgram& core, std::size_t list) {
  const auto unit = static_cast<Unit>(list);
  if (!core.is_cube || is_on_cube_core(unit)) return unit;
  return unit == Unit::scalar ? Unit::cube_scalar : Unit::cube_mte3;
}

/// A mixed kernel's cube cores start together with its vector cores.
double launch_cycles(const Program& program) {
  const auto vector_cores = std::ranges::count(program.cores, false, &CoreProgram::is_cube);
  const auto cores = vector_cores > 0 ? vector_cores : std::ssize(program.cores);
  return costs::launch + costs::launch_per_core * static_cast<double>(cores);
}

/// Fills in the cores, the pipes' shares and the bottleneck.
void summarise(Launch& launch) {
  std::set<std::uint32_t> vector_cores;
  std::set<std::uint32_t> cube_cores;
  for (const Lane& lane : launch.lanes) {
    (is_on_cube_core(lane.unit) ? cube_cores : vector_cores).insert(lane.core);
    const double share = busy_microseconds(lane.spans) / launch.microseconds;
    launch.busy[index_of(lane.unit)] += share;
    if (lane.unit == Unit::vector) launch.vector_instructions += lane.spans.size();
  }
  launch.vector_cores = static_cast<std::uint32_t>(vector_cores.size());
  launch.cube_cores = static_cast<std::uint32_t>(cube_cores.size());
  for (std::size_t unit = 0; unit < unit_count; ++unit) {
    const bool on_cube = is_on_cube_core(static_cast<Unit>(unit));
    launch.busy[unit] /= std::max(1U, on_cube ? launch.cube_cores : launch.vector_cores);
  }
  launch.bottleneck = find_bottleneck(launch);
}

}  // namespace

double busy_microseconds(const std::vector<Span>& spans) {
  double busy = 0;
  for (const Span& span : spans) busy += span.end - span.start;
  return busy;
}

Timeline::Timeline(Trace::State& trace)
    : program{*trace.memory},
      trace_(trace),
      hbm_busy_before_(program.memory.hbm.busy),
      l2_busy_before_(program.memory.l2.busy) {}

std::vector<Lane> Timeline::lanes() const {
  const double megahertz = trace_.soc.megahertz;
  std::map<std::pair<Unit, std::uint32_t>, std::vector<Span>> spans;
  for (std::uint32_t core = 0; core < program.cores.size(); ++core) {
    const CoreProgram& asked = program.cores[core];
    for (std::size_t pipe = 0; pipe < step_lists; ++pipe) {
      const Unit unit = unit_of_list(asked, pipe);
      auto step = asked.steps[pipe].begin();
      for (const auto& [start, end] : scheduler_.times(core, pipe)) {
        if (step->cycles > 0 || step->transfer.rows > 0) {
          spans[{unit, is_on_cube_core(unit) ? asked.cube_core : core}].push_back(
              {step->at, start / megahertz, end / megahertz, step->buffer});
        }
        ++step;
      }
    }
  }
  std::vector<Lane> all;
  for (auto& [place, of_lane] : spans) {
    if (is_on_cube_core(place.first)) std::ranges::stable_sort(of_lane, {}, &Span::start);
    all.push_back({place.first, place.second, std::move(of_lane)});
  }
  return all;
}

void Timeline::finish(const LaunchDetails& details) {
  const double megahertz = trace_.soc.megahertz;
  const double overhead = launch_cycles(program);
  const double end = scheduler_.run(trace_.cycles + overhead);
  const double cycles = end - trace_.cycles;
  Launch& launch = trace_.launches.emplace_back();
  launch.name = details.name;
  launch.tiling = details.tiling;
  launch.start = trace_.cycles / megahertz;
  launch.microseconds = cycles / megahertz;
  launch.overhead_microseconds = overhead / megahertz;
  launch.hbm_busy = (program.memory.hbm.busy - hbm_busy_before_) / cycles;
  launch.l2_busy = (program.memory.l2.busy - l2_busy_before_) / cycles;
  for (const CoreProgram& core : program.cores)
    launch.unified_buffer_used = std::max(launch.unified_buffer_used, core.unified_buffer_used);
  launch.lanes = lanes();
  summarise(launch);
  trace_.cycles = end;
}

}  // namespace wavetile::sim
