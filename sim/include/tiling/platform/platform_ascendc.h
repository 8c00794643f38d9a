#pragma once

#include "wavetile/sim/simulator.h"

namespace platform_ascendc {
inline namespace simulated {

enum class CoreMemType : uint8_t { UB };

class PlatformAscendC {
 public:
  explicit PlatformAscendC(const wavetile::sim::Soc* soc) : soc_(*soc) {}

  uint32_t GetCoreNumAic() const { return soc_.cube_cores; }
  uint32_t GetCoreNumAiv() const { return soc_.vector_cores; }
  uint32_t GetCoreNum() const { return soc_.vector_cores; }
  // NOLINTBEGIN(readability-convert-member-functions-to-static): the vendor's signatures.
  uint32_t GetLibApiWorkSpaceSize() const { return wavetile::sim::system_workspace_bytes; }
  void GetCoreMemSize(CoreMemType /*memory*/, uint64_t& bytes) const {
    bytes = wavetile::sim::unified_buffer_bytes;
  }
  // NOLINTEND(readability-convert-member-functions-to-static)

 private:
  wavetile::sim::Soc soc_;
};

}  // namespace simulated
}  // namespace platform_ascendc
