// The simulator's own controls. Kernels and operator host code have no need to include this.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "wavetile/sim/operands.h"

namespace wavetile::sim {

/// What a check has found. `file` is empty if no line of source is to blame.
struct Finding {
  std::string check;
  std::string file;
  int line = 0;
  std::string message;
};

/// Something that the device would get wrong. When a kernel did it, the message gives the core, the
/// instruction and the source line.
class Fault : public std::runtime_error {
 public:
  explicit Fault(const std::string& message)
      : Fault(std::vector{Finding{"fault", "", 0, message}}) {}
  /// `what` has a line for each finding.
  explicit Fault(const std::vector<Finding>& findings);

  const std::vector<Finding>& findings() const { return *findings_; }

 private:
  std::shared_ptr<const std::vector<Finding>> findings_;  // An exception's copy must not throw.
};

/// The launch ran past `Settings::limit`, as an endless loop does.
class Limit : public Fault {
 public:
  using Fault::Fault;
};

/// The kernel has code that the simulator cannot run, so nothing is known of its results.
class Unsupported : public Fault {
 public:
  using Fault::Fault;
};

struct Soc {
  std::string_view name;
  std::uint32_t cube_cores;
  std::uint32_t vector_cores;
  std::uint32_t megahertz;
  std::uint32_t l2_mebibytes;

  std::uint64_t l2_bytes() const { return std::uint64_t{l2_mebibytes} << 20U; }
};

/// Throws std::invalid_argument for a name that is not an Atlas A2 or A3 chip's.
const Soc& find_soc(std::string_view name);

/// 192 KiB, less the 256 bytes that the system keeps.
inline constexpr std::uint32_t unified_buffer_bytes = 196352;
/// A cube core's memories. The system keeps 256 bytes of L1 too.
inline constexpr std::int64_t l1_bytes = 524032;
inline constexpr std::int64_t l0_operand_bytes = 65536;
inline constexpr std::int64_t l0_result_bytes = 131072;
inline constexpr std::int64_t bias_table_bytes = 1024;
/// The start of a workspace, which Matmul and SyncAll use.
inline constexpr std::uint32_t system_workspace_bytes = 16U << 20U;

/// The checks after which a launch can go on.
enum class Check : std::uint8_t {
  never_written,
  out_of_bounds,
  missing_synchronisation,
  race,
  overlap,
  queue_misuse,
  stale_data,
  refused_call,
  out_of_range,  ///< Only for a value that wraps in its field.
  leftover_state,
  device_code  ///< Only the command and `wt.sim.load` have this one.
};
inline constexpr std::array<std::string_view, 11> check_names{
    "never-written",  "out-of-bounds", "missing-synchronisation",
    "race",           "overlap",       "queue-misuse",
    "stale-data",     "refused-call",  "out-of-range",
    "leftover-state", "device-code"};

/// The vendor's largest samples need a fifth of this.
inline constexpr std::uint64_t default_limit = 1'000'000'000;

struct Settings {
  Soc soc;
  /// Moves each result of Exp, Ln, Sqrt and Div this many ulp away from zero, or towards it if
  /// negative. The device's accuracy for them is not published.
  int inexact_ulps = 0;
  /// Lets a kernel store values that nothing has written, such as the padding after one result.
  bool allows_unwritten = false;
  /// Makes every product of the cube 0, for a timeline of sizes that would take minutes to
  /// multiply.
  bool skips_products = false;
  /// If set, a launch asks it often, on the launching thread, and ends in a Fault once it says so.
  std::function<bool()> should_stop{};
  /// Indexed by Check. A check that is allowed prints a warning, once for each line of source.
  std::bitset<check_names.size()> allowed{};
  /// Also refuses what the manual forbids but the device gets right: docs/simulator-checks.md.
  bool is_pedantic = true;
  /// As the vendor's --cce-auto-sync: whether the compiler orders vector instructions among
  /// themselves, and the scalar unit's use of UB with the other pipes'.
  bool auto_sync = true;
  /// The instructions that one launch may run, over all its cores. Above the default, it also
  /// raises the memory that their record may take.
  std::uint64_t limit = default_limit;
};

/// The calling thread's settings. They start as the WAVETILE_SIM_ variables say.
Settings& settings();

struct LaunchDetails {
  std::string name = "kernel";  ///< This and `tiling` appear in a trace.
  std::string tiling{};
  std::uint64_t tiling_key = 0;
  std::optional<KernelType> type{};    ///< A type that the kernel declares overrides this.
  bool starts_blocks_together = true;  ///< As after SetScheduleMode(1).
};

/// Runs `kernel` on `blocks` blocks, and throws the first Fault. `workspace` is the only device
/// memory that a kernel may store unwritten values in.
void launch(std::uint32_t blocks, const std::function<void()>& kernel,
            std::span<std::uint8_t> workspace = {}, const LaunchDetails& details = {});

}  // namespace wavetile::sim
