// Modelled timelines. Every time here is the model's prediction, and none comes from an NPU.
#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "wavetile/sim/operands.h"
#include "wavetile/sim/simulator.h"

namespace wavetile::sim {

/// A vector core's pipes, and then a cube core's.
enum class Unit : std::uint8_t {
  scalar,
  vector,
  mte2,
  mte3,
  cube_mte2,
  mte1,
  cube,
  fixpipe,
  cube_scalar,
  cube_mte3
};
inline constexpr std::array<std::string_view, 10> unit_names{
    "S", "V", "MTE2", "MTE3", "cube MTE2", "MTE1", "M", "FIX", "cube S", "cube MTE3"};
inline constexpr std::size_t unit_count = unit_names.size();

constexpr std::size_t index_of(Unit unit) { return static_cast<std::size_t>(unit); }
constexpr bool is_on_cube_core(Unit unit) { return unit >= Unit::cube_mte2; }

/// Times are microseconds from the start of the trace.
struct Span {
  Instruction at{"", Site()};
  double start;
  double end;
  /// Which of a queue's buffers it used, counting from 1, or 0 if the queue has only one.
  std::uint8_t buffer;
};

/// What one pipe of one core did, in order.
struct Lane {
  Unit unit;
  std::uint32_t core;  ///< Vector cores and cube cores are numbered separately.
  std::vector<Span> spans;
};

struct Launch {
  std::string name;
  std::string tiling;
  double start = 0;
  double microseconds = 0;
  double overhead_microseconds = 0;  ///< The first part, before any core runs.
  std::uint32_t vector_cores = 0;    ///< Those that had work, like the cube cores.
  std::uint32_t cube_cores = 0;
  std::uint64_t vector_instructions = 0;
  std::uint64_t unified_buffer_used = 0;  ///< The most bytes that a core had at once.
  /// Shares of the launch's time. A pipe's is the mean over the cores that had work.
  std::array<double, unit_count> busy{};
  double hbm_busy = 0;
  double l2_busy = 0;
  /// A pipe's name, "HBM", "L2", "launch", "no overlap" or "waiting".
  std::string_view bottleneck;
  std::vector<Lane> lanes;
};

/// The work that one line of source gave to one pipe.
struct LineCost {
  std::string_view file;
  int line = 0;
  std::string_view instruction;
  Unit unit = Unit::scalar;
  double microseconds = 0;  ///< For each launch, the mean over the cores that had work.
};

/// Records the calling thread's launches, one after another, until it is stopped or destroyed. L2
/// starts empty, and keeps its contents from one launch to the next.
class Trace {
 public:
  /// The thread simulates `soc` meanwhile. Throws std::logic_error if it is already being traced.
  explicit Trace(const Soc& soc = settings().soc);
  /// A trace of the launches in `record`. It records no more, so the thread may have another.
  Trace(const Soc& soc, std::string_view record);
  ~Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  void stop();

  const Soc& soc() const;
  const std::vector<Launch>& launches() const;
  double microseconds() const;

  /// Over all the launches, with the costliest first. Its strings last as long as the trace.
  std::vector<LineCost> lines() const;

  /// A few lines for each launch.
  std::string summary() const;
  /// JSON for ui.perfetto.dev. A long trace has only as many cores as a browser can take.
  std::string perfetto() const;
  /// SVG, with a lane for each pipe of the busiest core, and a row for every core.
  std::string chart() const;
  /// One of those two, as `path` ends in .json or .svg, in either case. Throws
  /// std::invalid_argument for any other ending.
  std::string render(const std::filesystem::path& path) const;
  /// Writes that. Throws std::system_error if it cannot.
  void save(const std::filesystem::path& path) const;

  /// The launches as bytes, which a trace of the same chip, in the same release, can add to its
  /// own.
  std::string record() const;
  void add_record(std::string_view record);

  struct State;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace wavetile::sim
