// Names what limits a launch.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "timing/timeline.h"

namespace wavetile::sim {

inline constexpr std::string_view no_overlap = "no overlap";
inline constexpr std::string_view waiting = "waiting";

/// What the summary adds to a name that is not a part of the chip.
constexpr std::string_view explanation_of(std::string_view bottleneck) {
  if (bottleneck == no_overlap) return ": the pipes mostly take turns";
  return bottleneck == waiting ? ": the pipes wait for each other, or for other cores" : "";
}

/// Whether the core of `busiest` loses most of its time by running one pipe after another.
/// `running` is the launch's time without its overhead.
inline bool pipes_take_turns(const Launch& launch, const Lane& busiest, double running) {
  // Even with one buffer, a tile's copy out may overlap the start of the next tile's copy in.
  constexpr double slight_overlap = 0.2;
  std::vector<Span> spans;
  for (const Lane& lane : launch.lanes) {
    if (lane.core == busiest.core && is_on_cube_core(lane.unit) == is_on_cube_core(busiest.unit))
      spans.insert(spans.end(), lane.spans.begin(), lane.spans.end());
  }
  std::ranges::sort(spans, {}, &Span::start);
  double working = 0;  // The time for which any pipe works.
  double reached = 0;
  for (const Span& span : spans) {
    working += std::max(0.0, span.end - std::max(span.start, reached));
    reached = std::max(reached, span.end);
  }
  const double in_other_pipes = working - busy_microseconds(busiest.spans);
  return working > (1 - slight_overlap) * busy_microseconds(spans) &&
         in_other_pipes > running - working;
}

/// `launch` has its times, its lanes and the shares of HBM and L2.
inline std::string_view find_bottleneck(const Launch& launch) {
  // A part that works for this share of the time after the launch's overhead is the limit: the
  // rest is about what filling and draining a pipeline of a few tiles takes.
  constexpr double limiting_share = 0.75;
  // A copy pipe is also busy while it queues for memory. So memory is named as the bottleneck once
  // it is nearly as busy.
  constexpr double memory_blame = 0.8;

  const auto time_of = [](const Lane& lane) { return busy_microseconds(lane.spans); };
  const auto busiest = std::ranges::max_element(launch.lanes, {}, time_of);
  if (busiest == launch.lanes.end()) return "launch";
  const double pipe = time_of(*busiest);
  const double memory = std::max(launch.hbm_busy, launch.l2_busy) * launch.microseconds;
  const double most = std::max(pipe, memory);
  const double running = launch.microseconds - launch.overhead_microseconds;
  if (launch.overhead_microseconds > std::max(most, running - most)) return "launch";
  if (most < limiting_share * running)
    return pipes_take_turns(launch, *busiest, running) ? no_overlap : waiting;

  const std::string_view name = unit_names[index_of(busiest->unit)];
  const bool copies_bind = name.ends_with("MTE2") || name == "MTE3";
  if (memory <= (copies_bind ? memory_blame : 1) * pipe) return name;
  return launch.hbm_busy > launch.l2_busy ? "HBM" : "L2";
}

}  // namespace wavetile::sim
