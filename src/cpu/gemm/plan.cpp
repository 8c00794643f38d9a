#include "cpu/gemm/plan.h"

#include <algorithm>
#include <limits>

#include "cpu/gemm/operands.h"

namespace wavetile::cpu {
namespace {

// The packed block of B is read once for every tile of rows, so it has to stay in the second-level
// cache while A and C pass through the rest. They need this much, or half of a small cache. In a
// cache of 2 MB, more than half for B was slower.
constexpr Index bytes_for_a_and_c = Index{256} << 10;
constexpr Index max_bytes_of_b = Index{1} << 20;
// A block's accumulators then stay in the last-level cache from slice to slice, and packing B again
// for each adds about 1%. Twice as many rows were up to 9% slower on a Zen 3.
constexpr Index max_block_rows = 1152;
// Packing an element that comes from memory takes as long as this many multiply-adds.
constexpr double packing_cost = 16;

/// The time of the busiest thread, in multiply-adds for each step of K.
double estimated_time(const MatmulPlan& plan, int threads) {
  const auto rows = static_cast<double>(plan.block_rows);
  const auto columns = static_cast<double>(plan.block_columns);
  const auto rounds = static_cast<double>(ceil_div(plan.row_blocks * plan.column_blocks, threads));
  return rounds * (rows * columns + packing_cost * (rows + columns));
}

}  // namespace

MatmulPlan plan_matmul(const MatmulShape& shape, int threads, const MicroKernel& kernel,
                       Index level2_cache_bytes) {
  // A very short K counts as a quarter of a slice, or its blocks would push C out of the cache.
  const Index depth = std::clamp(shape.depth, kernel.slice_depth / 4, kernel.slice_depth);
  const Index panel_bytes = PackedB::bytes_for(kernel, depth, kernel.tile_columns);
  const Index budget = std::min(
      max_bytes_of_b, std::max(level2_cache_bytes / 2, level2_cache_bytes - bytes_for_a_and_c));
  const Index panels = ceil_div(shape.columns, kernel.tile_columns);
  const Index fewest_column_blocks = ceil_div(panels, std::max<Index>(1, budget / panel_bytes));

  MatmulPlan best{};
  double best_time = std::numeric_limits<double>::infinity();
  const Index fewest_row_blocks = ceil_div(shape.rows, max_block_rows);
  for (Index row_blocks = fewest_row_blocks; row_blocks < fewest_row_blocks + threads;
       ++row_blocks) {
    // Take as many column blocks as fit in the rounds that the threads must make anyway.
    const Index column_blocks = round_up(fewest_column_blocks * row_blocks, threads) / row_blocks;
    MatmulPlan plan{};
    plan.block_rows = round_up(ceil_div(shape.rows, row_blocks), kernel.tile_rows);
    plan.block_columns = ceil_div(panels, column_blocks) * kernel.tile_columns;
    plan.row_blocks = ceil_div(shape.rows, plan.block_rows);
    plan.column_blocks = ceil_div(shape.columns, plan.block_columns);
    if (const double time = estimated_time(plan, threads); time < best_time) {
      best = plan;
      best_time = time;
    }
  }
  return best;
}

}  // namespace wavetile::cpu
