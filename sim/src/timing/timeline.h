// Times one launch of a trace.
#pragma once

#include <set>

#include "timing/scheduler.h"

namespace wavetile::sim {

struct Trace::State {
  explicit State(const Soc& chip) : soc(chip) { memory.emplace(chip); }

  Soc soc;
  Soc earlier_soc = settings().soc;
  std::optional<MemorySystem> memory;  ///< Gone once the trace has stopped.
  double cycles = 0;
  std::vector<Launch> launches;
  std::set<std::string> names;  ///< Owns the strings that the launches from `add_record` point to.
};

/// The trace that is recording this thread, if any.
Trace::State* active_trace();

std::string describe(const Launch& launch, const Soc& soc);
double busy_microseconds(const std::vector<Span>& spans);

class Timeline {
 public:
  explicit Timeline(Trace::State& trace);

  /// Times what the cores have recorded, and adds the launch to the trace.
  void finish(const LaunchDetails& details);

  Program program;

 private:
  std::vector<Lane> lanes() const;

  Trace::State& trace_;
  Scheduler scheduler_{program};
  double hbm_busy_before_;
  double l2_busy_before_;
};

/// Whether a file is read-only. It says so for root too, although the system would let root write.
bool is_protected(const std::filesystem::path& path);

}  // namespace wavetile::sim
