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

// The vendor's recommended tile, which fills L0C.
constexpr int64_t best_base_m = 128;
constexpr int64_t best_base_n = 256;
constexpr int64_t bytes_per_sum = 4;

/// A tiling's fields have 32 bits.
int32_t ceil_div32(int64_t value, int64_t divisor) {
  return static_cast<int32_t>(wavetile::sim::ceil_div(value, divisor));
}
int64_t whole_fractals(int64_t size) { return wavetile::sim::round_up(size, fractal_side); }

int32_t l1_bytes_used(const TCubeTiling& tiling, int64_t factor_bits) {
  const int64_t across = tiling.baseM * tiling.depthA1 + tiling.baseN * tiling.depthB1;
  return static_cast<int32_t>(across * tiling.baseK * factor_bits / 8 +
                              bytes_per_sum * tiling.isBias * tiling.baseN);
}

int32_t either(int32_t size, int32_t otherwise) { return size != -1 ? size : otherwise; }

// NBuffer33 keeps this many base blocks of A in L1, along M and along K.
constexpr int32_t resident_blocks = 3;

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
  if (cores_ == 1) tiling.singleCoreN = shape.n;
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

bool MultiCoreMatmulTiling::choose_bases(TCubeTiling& tiling) const {
  const auto choose = [](int32_t fixed, int64_t best, int64_t share) {
    return either(fixed, static_cast<int32_t>(
                             std::min(best / fractal_side * fractal_side, whole_fractals(share))));
  };
  const int64_t most_sums = l0c_bytes_ / bytes_per_sum;
  tiling.baseM =
      choose(fixed_base_.m, std::min(best_base_m, most_sums / either(fixed_base_.n, fractal_side)),
             tiling.singleCoreM);
  if (tiling.baseM == 0) return false;
  tiling.baseN =
      choose(fixed_base_.n, std::min(best_base_n, most_sums / tiling.baseM), tiling.singleCoreN);
  const int64_t sums = int64_t{tiling.baseM} * tiling.baseN;
  if (sums == 0 || sums > most_sums) return false;

  const auto most_k = [&](int64_t across) { return l0_operand_bytes * 8 / factor_bits_ / across; };
  const int64_t single_buffered_k = most_k(std::max(tiling.baseM, tiling.baseN));
  const auto best_k =
      static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(single_buffered_k / 2)));
  // Integers come 32 bytes at a time.
  const int64_t least_k = std::max<int64_t>(fractal_side, 256 / factor_bits_);
  const int64_t share_k = wavetile::sim::round_up(tiling.singleCoreK, least_k);
  tiling.baseK = choose(fixed_base_.k, std::max(best_k, least_k), share_k);
  tiling.dbL0A = int64_t{2} * tiling.baseK <= most_k(tiling.baseM) ? 2 : 1;
  tiling.dbL0B = int64_t{2} * tiling.baseK <= most_k(tiling.baseN) ? 2 : 1;
  tiling.dbL0C = 2 * sums <= most_sums ? 2 : 1;
  tiling.shareL0CSize = static_cast<int32_t>(sums * bytes_per_sum * tiling.dbL0C);
  // Only the vendor's tiler for several cores refuses a base that is larger than a core's share.
  const bool fits_share = tiling.baseM <= whole_fractals(tiling.singleCoreM) &&
                          tiling.baseN <= whole_fractals(tiling.singleCoreN) &&
                          tiling.baseK <= share_k;
  return tiling.baseK <= single_buffered_k && (fits_share || cores_ == 1);
}

// Two tiles side by side share a panel of the other factor, and L1 holds two panels of each. If
// that is too much, it holds two blocks of each, or else one.
bool MultiCoreMatmulTiling::choose_steps(TCubeTiling& tiling) const {
  const bool m_first = tiling.iterateOrder == 0;
  for (const auto& [step, buffers] : {std::pair{2, 2}, {1, 2}, {1, 1}}) {
    tiling.stepM = m_first ? 1 : std::min(step, ceil_div32(tiling.singleCoreM, tiling.baseM));
    tiling.stepN = m_first ? std::min(step, ceil_div32(tiling.singleCoreN, tiling.baseN)) : 1;
    tiling.stepKa = tiling.stepKb = std::min(step, ceil_div32(tiling.singleCoreK, tiling.baseK));
    tiling.depthA1 = buffers * tiling.stepM * tiling.stepKa;
    tiling.depthB1 = buffers * tiling.stepN * tiling.stepKb;
    tiling.shareL1Size = l1_bytes_used(tiling, factor_bits_);
    if (tiling.shareL1Size <= l1_bytes_) return true;
  }
  return false;
}

// NBuffer33: a core's whole share of A stays in L1, and the cores that are left over split N.
bool MultiCoreMatmulTiling::keep_three_by_three(const Sizes& shape, TCubeTiling& tiling) const {
  std::tie(tiling.singleCoreM, tiling.singleCoreN, tiling.singleCoreK) =
      std::tie(shape.m, shape.n, shape.k);
  if (!choose_bases(tiling)) return false;
  tiling.singleCoreM = std::min(shape.m, resident_blocks * tiling.baseM);
  tiling.singleCoreK = std::min(shape.k, resident_blocks * tiling.baseK);
  const int32_t shares_of_a =
      ceil_div32(shape.m, tiling.singleCoreM) * ceil_div32(shape.k, tiling.singleCoreK);
  if (shares_of_a > cores_ || (tiling.singleCoreK < shape.k && !may_split_k_)) return false;
  const int32_t tiles_each = ceil_div32(ceil_div32(shape.n, tiling.baseN), cores_ / shares_of_a);
  tiling.singleCoreN = std::min(shape.n, tiles_each * tiling.baseN);
  tiling.usedCoreNum = shares_of_a * ceil_div32(shape.n, tiling.singleCoreN);
  tiling.stepM = ceil_div32(tiling.singleCoreM, tiling.baseM);
  tiling.stepN = 1;
  tiling.stepKa = tiling.stepKb = ceil_div32(tiling.singleCoreK, tiling.baseK);
  tiling.depthA1 = tiling.stepM * tiling.stepKa;
  tiling.depthB1 = 2 * tiling.stepKb;
  tiling.shareL1Size = l1_bytes_used(tiling, factor_bits_);
  return tiling.shareL1Size <= l1_bytes_;
}

MultiCoreMatmulTiling::Sizes MultiCoreMatmulTiling::shape() const {
  return {either(shape_.m, whole_.m), either(shape_.n, whole_.n), either(shape_.k, whole_.k)};
}

int64_t MultiCoreMatmulTiling::GetTiling(TCubeTiling& tiling) const {
  const Sizes sizes = shape();
  tiling = batch_;
  tiling.M = either(whole_.m, sizes.m);
  tiling.N = either(whole_.n, sizes.n);
  tiling.Ka = either(whole_.k, sizes.k);
  tiling.Kb = either(whole_kb_, sizes.k);
  if (std::min({cores_, factor_bits_, sizes.m, sizes.n, sizes.k, tiling.M, tiling.N, tiling.Ka}) <
      1)
    return -1;
  tiling.isBias = has_bias_ ? 1 : 0;
  tiling.iterateOrder = order_ == MatrixTraverse::FIRSTN ? 1 : 0;
  tiling.batchM = tiling.batchN = tiling.singleBatchM = tiling.singleBatchN = 1;
  if (schedule_ == ScheduleType::N_BUFFER_33) return keep_three_by_three(sizes, tiling) ? 0 : -1;
  split_among_cores(sizes, tiling);
  if (tiling.usedCoreNum > cores_ || (fixed_share_.k > 0 && fixed_share_.k < tiling.singleCoreK))
    return -1;
  return choose_bases(tiling) && choose_steps(tiling) ? 0 : -1;
}

int32_t MultiCoreMatmulTiling::SetFixSplit(int32_t m, int32_t n, int32_t k) {
  const auto fix = [](int32_t& base, int32_t size, int64_t multiple) {
    if (size == -1 || (size > 0 && size % multiple == 0)) base = size;
    return base == size;
  };
  const bool are_valid = fix(fixed_base_.m, m, fractal_side) &&
                         fix(fixed_base_.n, n, fractal_side) &&
                         fix(fixed_base_.k, k, std::max(256 / factor_bits_, 1));
  return are_valid ? 0 : -1;
}

MultiCoreMatmulTiling::Sizes MultiCoreMatmulTiling::base() const {
  TCubeTiling tiling;
  return GetTiling(tiling) == 0 ? Sizes{tiling.baseM, tiling.baseN, tiling.baseK} : fixed_base_;
}

int32_t MultiCoreMatmulTiling::GetCoreNum(int32_t& cores, int32_t& alongM, int32_t& alongN) const {
  TCubeTiling tiling;
  if (GetTiling(tiling) != 0) return -1;
  cores = tiling.usedCoreNum;
  alongM = ceil_div32(shape().m, tiling.singleCoreM);
  alongN = ceil_div32(shape().n, tiling.singleCoreN);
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
