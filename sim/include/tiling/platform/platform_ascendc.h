#pragma once

#include "platform/platform_infos_def.h"

namespace platform_ascendc {
inline namespace simulated {

using CoreMemType = fe::LocalMemType;
enum class SocVersion : uint8_t {
  ASCEND910,
  ASCEND910B,
  ASCEND310P,
  ASCEND310B,
  ASCEND950,
  ASCEND910_95 = ASCEND950,
  ASCEND910_55,
  ASCEND910_93,
  KIRINX90,
  KIRIN9030,
  RESERVED_VERSION
};

class PlatformAscendC {
 public:
  explicit PlatformAscendC(const wavetile::sim::Soc* soc) : soc_(*soc) {}

  uint32_t GetCoreNumAic() const { return soc_.cube_cores; }
  uint32_t GetCoreNumAiv() const { return soc_.vector_cores; }
  uint32_t GetCoreNum() const { return soc_.vector_cores; }
  void GetCoreMemSize(CoreMemType memory, uint64_t& bytes) const {
    soc_.GetLocalMemSize(memory, bytes);
  }
  /// Only an older chip has cores of that kind.
  static uint32_t GetCoreNumVector() { return 0; }
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): the vendor's signature.
  uint32_t GetLibApiWorkSpaceSize() const { return wavetile::sim::system_workspace_bytes; }
  /// As in CANN, an A3 reports the same version as an A2.
  static SocVersion GetSocVersion() { return SocVersion::ASCEND910B; }
  static NpuArch GetCurNpuArch() { return NpuArch::DAV_2201; }
  /// Returns the blocks of a mixed kernel whose work is split among so many vector cores.
  static uint32_t CalcTschBlockDim(uint32_t parts, uint32_t cubeCores, uint32_t vectorCores) {
    const uint32_t ratio = cubeCores == 0 ? 1 : std::max(1U, vectorCores / cubeCores);
    return (parts + ratio - 1) / ratio;
  }

 private:
  fe::PlatFormInfos soc_;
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
