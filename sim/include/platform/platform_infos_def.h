// The chip, as an operator's context describes it.
#pragma once

#include "wavetile/sim/simulator.h"

inline namespace simulated_cann {
/// Atlas A2 and A3 are DAV_2201.
enum class NpuArch : uint32_t {
  DAV_1001 = 1001,
  DAV_2002 = 2002,
  DAV_2201 = 2201,
  DAV_3002 = 3002,
  DAV_3003 = 3003,
  DAV_3102 = 3102,
  DAV_3113 = 3113,
  DAV_3510 = 3510,
  DAV_5102 = 5102,
  DAV_RESV = 0xFFFF
};
}  // namespace simulated_cann

namespace fe {
inline namespace simulated {

enum class LocalMemType : uint8_t { UB, L1, L2, L0_A, L0_B, L0_C, BT };

struct PlatFormInfos : wavetile::sim::Soc {
  PlatFormInfos(const wavetile::sim::Soc& chip) : wavetile::sim::Soc(chip) {}

  uint32_t GetCoreNum() const { return vector_cores; }
  uint32_t GetCoreNumByType(const std::string& type) const {
    return type == "AiCore" ? cube_cores : vector_cores;
  }
  /// It knows only the chip's names.
  bool GetPlatformRes(const std::string& /*section*/, const std::string& key,
                      std::string& value) const {
    if (key == "SoC_version") value = name;
    if (key == "Short_SoC_version")
      value = name.starts_with("Ascend910B") ? "Ascend910B" : "Ascend910_93";
    return key.ends_with("SoC_version");
  }
  bool GetPlatformResWithLock(const std::string& section, const std::string& key,
                              std::string& value) const {
    return GetPlatformRes(section, key, value);
  }
  void GetLocalMemSize(LocalMemType memory, uint64_t& bytes) const {
    namespace sim = wavetile::sim;
    const uint64_t sizes[] = {
        sim::unified_buffer_bytes, sim::l1_bytes,         l2_bytes(),
        sim::l0_operand_bytes,     sim::l0_operand_bytes, sim::l0_result_bytes,
        sim::bias_table_bytes};
    bytes = sizes[static_cast<int>(memory)];
  }
};

/// The older description, for host code that has no context to ask.
struct PlatformInfo {
  struct {
    std::string short_soc_version;
  } str_info;
};
struct OptionalInfo {
  std::string soc_version;
};

struct PlatformInfoManager {
  static PlatformInfoManager Instance() { return {}; }
  static uint32_t GetPlatformInfoWithOutSocVersion(PlatformInfo& info, OptionalInfo& more) {
    more.soc_version = wavetile::sim::settings().soc.name;
    PlatFormInfos(wavetile::sim::settings().soc)
        .GetPlatformRes("version", "Short_SoC_version", info.str_info.short_soc_version);
    return 0;
  }
};

}  // namespace simulated
}  // namespace fe
