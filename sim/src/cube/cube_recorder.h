// The steps that a cube core takes for a product: GM to L1, L1 to L0, multiply, and L0C to GM.
#pragma once

#include "cube/panels.h"
#include "timing/recorder.h"
#include "wavetile/sim/cube.h"

namespace wavetile::sim {

/// Lasts for one product. Each call follows the work that the core has just begun.
class CubeRecorder {
 public:
  CubeRecorder(Recorder& recorder, const Cube::Config& config,
               const AscendC::tiling::TCubeTiling& tiling, const Site& site);
  /// Lets the cube core turn to its other vector core.
  ~CubeRecorder();
  CubeRecorder(const CubeRecorder&) = delete;
  CubeRecorder& operator=(const CubeRecorder&) = delete;

  void multiply(const PanelShape& a, const PanelShape& b, std::int64_t k, bool is_hf32);
  /// Returns the number of FIX steps that must finish for the tile to be in GM.
  std::uint32_t store(const Global& c, const Rows& rows);
  std::uint32_t store(std::span<const Transfer> copies);

 private:
  /// One factor's part of L1.
  struct Cache {
    std::int64_t packet_blocks;  ///< The base blocks along K that one copy brings.
    std::size_t packets;         ///< How many such copies fit.
    std::size_t panels;          ///< How many panels stay, if all of K fits.
    std::deque<std::uint32_t>
        freed_after{};  ///< For each packet in L1, the MTE1 steps that free it.
    std::deque<std::uintptr_t> resident{};
  };

  Cache cache_for(std::int64_t depth, std::int64_t step_across, std::int64_t step_along_k) const;
  /// Whether the panel has to be copied in. If it fits, it then stays.
  bool needs_loading(Cache& cache, const PanelShape& panel, std::int64_t blocks) const;
  void load(Cache& cache, const PanelShape& panel, std::int64_t block, std::int64_t k);
  Step& add(Unit unit, const char* name);

  Recorder& recorder_;
  CoreProgram& core_;
  Cube::Config config_;
  AscendC::tiling::TCubeTiling tiling_;
  Site site_;
  Cache a_;
  Cache b_;
  std::uint32_t tiles_ = 0;
};

}  // namespace wavetile::sim
