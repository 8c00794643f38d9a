#pragma once

#include "wavetile/sim/simulator.h"

namespace platform_ascendc {
inline namespace simulated {

enum class CoreMemType : uint8_t { UB, L1, L2 };

class PlatformAscendC {
 public:
  explicit PlatformAscendC(const wavetile::sim::Soc* soc) : soc_(*soc) {}

  uint32_t GetCoreNumAic() const { return soc_.cube_cores; }
  uint32_t GetCoreNumAiv() const { return soc_.vector_cores; }
  uint32_t GetCoreNum() const { return soc_.vector_cores; }
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): the vendor's signature.
  uint32_t GetLibApiWorkSpaceSize() const { return wavetile::sim::system_workspace_bytes; }
  void GetCoreMemSize(CoreMemType memory, uint64_t& bytes) const {
    const uint64_t sizes[] = {wavetile::sim::unified_buffer_bytes, wavetile::sim::l1_bytes,
                              soc_.l2_bytes()};
    bytes = sizes[static_cast<int>(memory)];
  }

 private:
  wavetile::sim::Soc soc_;
};

struct PlatformAscendCManager {
  /// Of the chip that this thread simulates, or of the one named.
  static PlatformAscendC* GetInstance(const char* socVersion = nullptr) {
    namespace sim = wavetile::sim;
    thread_local PlatformAscendC platform(&sim::settings().soc);
    platform =
        PlatformAscendC(socVersion != nullptr ? &sim::find_soc(socVersion) : &sim::settings().soc);
    return &platform;
  }
};

}  // namespace simulated
}  // namespace platform_ascendc
