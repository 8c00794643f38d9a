#include <algorithm>
#include <bit>
#include <tuple>

#include "machine/numbers.h"
#include "tiling/tiling_api.h"

namespace matmul_tiling {
inline namespace simulated {
namespace {

using AscendC::tiling::TCubeTiling;
using wavetile::sim::fractal_side;
using wavetile::sim::l0_operand_bytes;
using wavetile::sim::l0_result_bytes;

// The vendor's recommended tile, which fills L0C.
constexpr int64_t best_base_m = 128;
constexpr int64_t best_base_n = 256;

/// A tiling's fields have 32 bits.
int32_t ceil_div32(int64_t value, int64_t divisor) {
  return static_cast<int32_t>(wavetile::sim::ceil_div(value, divisor));
}
int64_t whole_fractals(int64_t size) { return wavetile::sim::round_up(size, fractal_side); }

/// Returns 0 if the caller has fixed a size that is not valid for this share.
int32_t choose_base(int64_t fixed, int64_t best, int64_t share) {
  if (fixed == -1) return static_cast<int32_t>(std::min(best, whole_fractals(share)));
  return fixed > 0 && fixed % fractal_side == 0 && fixed <= whole_fractals(share)
             ? static_cast<int32_t>(fixed)
             : 0;
}

}  // namespace

// Picks the grid of cores with the least work for each, and then the least to load. As in the
// vendor's tiler, a share of M need not be aligned, and a share of N can be wider than the matrix.
// Kernels rely on two more of its habits when M fills a tile: it keeps a wide N's shares a whole
// tile wide, and splits a narrow N before M.
void MultiCoreMatmulTiling::split_among_cores(const Sizes& shape, TCubeTiling& tiling) const {
  std::tuple<bool, int64_t, int64_t> least{true, INT64_MAX, 0};
  for (int32_t down = 1; down <= cores_; ++down) {
    const int32_t m = ceil_div32(shape.m, down);
    const int64_t n =
        std::min<int64_t>(whole_fractals(ceil_div32(shape.n, cores_ / down)), INT32_MAX);
    const bool is_habit = shape.n >= best_base_n ? n >= best_base_n
                                                 : n == whole_fractals(ceil_div32(shape.n, cores_));
    const bool fits = fixed_base_.m <= whole_fractals(m) && fixed_base_.n <= n;
    const std::tuple cost(!(shape.m >= best_base_m && is_habit && fits), whole_fractals(m) * n,
                          whole_fractals(m) + n);
    if (cost > least || (cost == least && shape.m < best_base_m)) continue;
    least = cost;
    tiling.singleCoreM = m;
    tiling.singleCoreN = static_cast<int32_t>(n);
  }
  if (fixed_share_.m > 0) tiling.singleCoreM = fixed_share_.m;
  if (fixed_share_.n > 0) tiling.singleCoreN = fixed_share_.n;
  tiling.singleCoreK = shape.k;
  tiling.usedCoreNum =
      ceil_div32(shape.m, tiling.singleCoreM) * ceil_div32(shape.n, tiling.singleCoreN);
  if (!may_split_k_) return;
  // The cores that are left over share K evenly, in whole fractals.
  int32_t shares = std::max(cores_ / tiling.usedCoreNum, 1);
  while (shares > 1 && shape.k % (shares * fractal_side) != 0) --shares;
  tiling.singleCoreK = fixed_share_.k > 0 ? fixed_share_.k : shape.k / shares;
  tiling.usedCoreNum *= ceil_div32(shape.k, tiling.singleCoreK);
}

int64_t MultiCoreMatmulTiling::GetTiling(TCubeTiling& tiling) const {
  const Sizes shape{shape_.m == -1 ? whole_.m : shape_.m, shape_.n == -1 ? whole_.n : shape_.n,
                    shape_.k == -1 ? whole_.k : shape_.k};
  if (std::min({cores_, shape.m, shape.n, shape.k, whole_.m, whole_.n, whole_.k}) < 1) return -1;
  tiling = batch_;
  tiling.M = whole_.m;
  tiling.N = whole_.n;
  tiling.Ka = tiling.Kb = whole_.k;
  tiling.isBias = has_bias_ ? 1 : 0;
  tiling.iterateOrder = order_ == MatrixTraverse::FIRSTN ? 1 : 0;
  split_among_cores(shape, tiling);
  if (tiling.usedCoreNum > cores_ || (fixed_share_.k > 0 && fixed_share_.k < tiling.singleCoreK))
    return -1;

  tiling.baseM = choose_base(fixed_base_.m, best_base_m, tiling.singleCoreM);
  tiling.baseN = choose_base(fixed_base_.n, best_base_n, tiling.singleCoreN);
  const int64_t result_bytes = int64_t{4} * tiling.baseM * tiling.baseN;
  if (result_bytes == 0 || result_bytes > l0_result_bytes) return -1;
  const int64_t bits_per_k = int64_t{factor_bits_} * std::max(tiling.baseM, tiling.baseN);
  const int64_t double_buffered_k =
      l0_operand_bytes * 8 / 2 / bits_per_k / fractal_side * fractal_side;
  // Integers come 32 bytes at a time.
  const int64_t least_k = std::max<int64_t>(fractal_side, 256 / factor_bits_);
  tiling.baseK = choose_base(
      fixed_base_.k, static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(double_buffered_k))),
      ceil_div32(tiling.singleCoreK, least_k) * least_k);
  if (tiling.baseK == 0 || tiling.baseK > double_buffered_k) return -1;
  tiling.dbL0A = tiling.dbL0B = 2;
  tiling.dbL0C = 2 * result_bytes <= l0_result_bytes ? 2 : 1;

  // Two tiles side by side share a panel of the other factor. That is at most 12 blocks of 32 KiB.
  const bool m_first = tiling.iterateOrder == 0;
  tiling.stepM = m_first ? 1 : std::min(2, ceil_div32(tiling.singleCoreM, tiling.baseM));
  tiling.stepN = m_first ? std::min(2, ceil_div32(tiling.singleCoreN, tiling.baseN)) : 1;
  tiling.stepKa = tiling.stepKb = std::min(2, ceil_div32(tiling.singleCoreK, tiling.baseK));
  tiling.depthA1 = 2 * tiling.stepM * tiling.stepKa;
  tiling.depthB1 = 2 * tiling.stepN * tiling.stepKb;
  return 0;
}

int32_t MultiCoreMatmulTiling::GetSingleShape(int32_t& m, int32_t& n, int32_t& k) const {
  TCubeTiling tiling;
  if (GetTiling(tiling) != 0) return -1;
  std::tie(m, n, k) = std::tie(tiling.singleCoreM, tiling.singleCoreN, tiling.singleCoreK);
  return 0;
}

int32_t MultiCoreMatmulTiling::SetALayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
  std::tie(batch_.ALayoutInfoB, batch_.ALayoutInfoS, batch_.ALayoutInfoN, batch_.ALayoutInfoG,
           batch_.ALayoutInfoD) = std::tie(b, s, n, g, d);
  return 0;
}

int32_t MultiCoreMatmulTiling::SetBLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
  std::tie(batch_.BLayoutInfoB, batch_.BLayoutInfoS, batch_.BLayoutInfoN, batch_.BLayoutInfoG,
           batch_.BLayoutInfoD) = std::tie(b, s, n, g, d);
  return 0;
}

int32_t MultiCoreMatmulTiling::SetCLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
  std::tie(batch_.CLayoutInfoB, batch_.CLayoutInfoS1, batch_.CLayoutInfoN, batch_.CLayoutInfoG,
           batch_.CLayoutInfoS2) = std::tie(b, s, n, g, d);
  return 0;
}

int32_t MultiCoreMatmulTiling::SetBatchInfoForNormal(int32_t batchA, int32_t batchB, int32_t m,
                                                     int32_t n, int32_t k) {
  SetALayout(batchA, m, 1, 1, k);
  SetBLayout(batchB, n, 1, 1, k);
  SetCLayout(std::max(batchA, batchB), m, 1, 1, n);
  return SetBatchNum(std::max(batchA, batchB));
}

}  // namespace simulated
}  // namespace matmul_tiling
