// The simulator's own controls. Kernels and operator host code do not include this.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <stdexcept>
#include <string_view>

namespace wavetile::sim {

/// Something that the device would get wrong. When a kernel did it, the message gives the core, the
/// instruction and the source line.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Soc {
  std::string_view name;
  std::uint32_t cube_cores;
  std::uint32_t vector_cores;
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

struct Settings {
  Soc soc;
  /// Moves each result of Exp, Ln, Sqrt and Div this many ulp away from zero, or towards it if
  /// negative. The device's accuracy for them is not published.
  int inexact_ulps = 0;
};

/// The calling thread's settings. They start as WAVETILE_SIM_SOC and WAVETILE_SIM_INEXACT_ULPS
/// say, or else as Ascend910B1 and 0.
Settings& settings();

/// Runs `kernel` on `blocks` blocks, and throws the first Fault. `workspace` is the only device
/// memory that a kernel may store unwritten values in.
void launch(std::uint32_t blocks, const std::function<void()>& kernel,
            std::span<std::uint8_t> workspace = {});

}  // namespace wavetile::sim
