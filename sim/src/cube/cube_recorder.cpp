#include "cube/cube_recorder.h"

#include "machine/numbers.h"
#include "timing/costs.h"

namespace wavetile::sim {
namespace {

/// Returns how many of `count` steps must finish before one of the `buffers` that they use is free.
std::uint32_t until_one_is_free(std::uint32_t count, std::int32_t buffers) {
  return buffers > 1 && count > 0 ? count - 1 : count;
}

}  // namespace

CubeRecorder::CubeRecorder(Recorder& recorder, const Cube::Config& config,
                           const AscendC::tiling::TCubeTiling& tiling, const Site& site)
    : recorder_(recorder),
      core_(recorder.core),
      config_(config),
      tiling_(tiling),
      site_(site),
      a_(cache_for(tiling.depthA1, tiling.stepM, tiling.stepKa)),
      b_(cache_for(tiling.depthB1, tiling.stepN, tiling.stepKb)) {
  Step& start = add(Unit::cube_mte2, "");
  start.after[index_of(Unit::fixpipe)] = core_.count(Unit::fixpipe);
  start.cube_lock = Step::Lock::acquire;
}

CubeRecorder::Cache CubeRecorder::cache_for(std::int64_t depth, std::int64_t step_across,
                                            std::int64_t step_along_k) const {
  const std::int64_t packet = config_.multi_data_load ? step_along_k : 1;
  return {packet, static_cast<std::size_t>(depth / step_across / packet),
          static_cast<std::size_t>(step_across)};
}

Step& CubeRecorder::add(Unit unit, const char* name) {
  Step& step = core_.steps_of(unit).emplace_back(Step{{name, site_}});
  if (!core_.is_cube) step.after[index_of(Unit::mte3)] = core_.count(Unit::mte3);
  step.buffer = static_cast<std::uint8_t>(1 + (tiles_ + 1) % 2);
  return step;
}

bool CubeRecorder::needs_loading(Cache& cache, const PanelShape& panel, std::int64_t blocks) const {
  if (panel.local != nullptr) return false;
  if (std::ranges::find(cache.resident, panel.matrix.start.address) != cache.resident.end())
    return false;
  if (blocks <=
      (config_.multi_data_load ? cache.packet_blocks : static_cast<std::int64_t>(cache.packets))) {
    cache.resident.push_back(panel.matrix.start.address);
    if (cache.resident.size() > cache.panels) cache.resident.pop_front();
  }
  return true;
}

void CubeRecorder::load(Cache& cache, const PanelShape& panel, std::int64_t block, std::int64_t k) {
  if (block % cache.packet_blocks != 0) return;
  const std::int64_t first = block * tiling_.baseK;
  const std::int64_t depth = std::min(cache.packet_blocks * tiling_.baseK, k - first);
  std::uint32_t room_after = 0;
  if (cache.freed_after.size() == cache.packets) {
    room_after = cache.freed_after.front();
    cache.freed_after.pop_front();
  }
  const auto copy = [&](const Transfer& transfer) {
    Step& step = add(Unit::cube_mte2, &cache == &a_ ? "A to L1" : "B to L1");
    step.transfer = transfer;
    step.after[index_of(Unit::mte1)] = room_after;
  };
  if (panel.brought) {
    std::ranges::for_each(
        panel.callbacks_copies[static_cast<std::size_t>(block / cache.packet_blocks)], copy);
  } else {
    copy(recorder_.transfer(panel.matrix.start, panel.terms(first, depth), false));
  }
  cache.freed_after.push_back(core_.count(Unit::mte1) +
                              static_cast<std::uint32_t>(ceil_div(depth, tiling_.baseK)));
}

void CubeRecorder::multiply(const PanelShape& a, const PanelShape& b, std::int64_t k,
                            bool is_hf32) {
  ++tiles_;
  const std::int64_t blocks = ceil_div(k, tiling_.baseK);
  const bool loads_a = needs_loading(a_, a, blocks);
  const bool loads_b = needs_loading(b_, b, blocks);
  for (std::int64_t block = 0; block < blocks; ++block) {
    if (loads_a) load(a_, a, block, k);
    if (loads_b) load(b_, b, block, k);
    const std::int64_t depth = std::min<std::int64_t>(tiling_.baseK, k - block * tiling_.baseK);

    Step& feed = add(Unit::mte1, "L1 to L0");
    feed.after[index_of(Unit::cube_mte2)] = core_.count(Unit::cube_mte2);
    feed.after[index_of(Unit::cube)] =
        until_one_is_free(core_.count(Unit::cube), std::min(tiling_.dbL0A, tiling_.dbL0B));
    const auto bytes = [&](const PanelShape& panel) {
      return static_cast<std::uint64_t>(
          bytes_of(config_.a.type, round_up(panel.breadth, fractal_side) * depth));
    };
    feed.cycles =
        costs::load_from_l1(Memory::l0a, bytes(a)) + costs::load_from_l1(Memory::l0b, bytes(b));

    Step& product = add(Unit::cube, "Mmad");
    product.after[index_of(Unit::mte1)] = core_.count(Unit::mte1);
    // With the unit flag, FIX empties L0C block by block, just ahead of the cube.
    product.after[index_of(Unit::fixpipe)] =
        until_one_is_free(core_.count(Unit::fixpipe), config_.unit_flag ? 2 : tiling_.dbL0C);
    product.cycles = costs::mmad(a.breadth, b.breadth, depth, config_.a.type, is_hf32);
  }
}

std::uint32_t CubeRecorder::store(const Global& c, const Rows& rows) {
  return store(std::array{recorder_.transfer(c, rows, true)});
}

std::uint32_t CubeRecorder::store(std::span<const Transfer> copies) {
  for (const Transfer& copy : copies) {
    Step& step = add(Unit::fixpipe, "L0C to GM");
    step.after[index_of(Unit::cube)] = core_.count(Unit::cube);
    step.transfer = copy;
  }
  return core_.count(Unit::fixpipe);
}

// Assumed: the cube core starts on nothing else until the last tile has left.
CubeRecorder::~CubeRecorder() {
  const std::uint32_t stores = core_.count(Unit::fixpipe);
  Step& end = add(Unit::fixpipe, "");
  end.after[index_of(Unit::cube)] = core_.count(Unit::cube);
  end.after[index_of(Unit::fixpipe)] = stores;
  end.cube_lock = Step::Lock::release;
}

}  // namespace wavetile::sim
