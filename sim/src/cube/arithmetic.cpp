#include "cube/arithmetic.h"

#include <bit>

namespace wavetile::sim {
namespace {

/// HF32 keeps 11 of a float's 23 bits of fraction.
double round_to_hf32(double value, bool ties_go_to_zero) {
  if (!std::isfinite(value)) return value;
  constexpr std::uint32_t dropped = 12;
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(value));
  const std::uint32_t tie = ties_go_to_zero ? 0 : bits >> dropped & 1U;
  return std::bit_cast<float>((bits + (1U << (dropped - 1)) - 1 + tie) >> dropped << dropped);
}

/// Adds so many rows of B, each times its element of `left`, to a row of sums.
template <int Terms>
void add_terms(const double* left, const double* rows_of_b, std::int64_t n,
               double* __restrict sums) {
  for (std::int64_t j = 0; j < n; ++j) {
    double sum = sums[j];
    for (int term = 0; term < Terms; ++term) sum += left[term] * rows_of_b[term * n + j];
    sums[j] = sum;
  }
}

}  // namespace

// The vendor does not publish the cube's rounding. This takes each data block of K as one exact dot
// product, rounded once as it is added to the float sum in L0C.
void multiply_add(Factors& factors, const Hf32& hf32, std::span<double> sums) {
  auto& [type, m, n, k, a, b] = factors;
  if (hf32.is_on && type == Type::float32) {
    for (double& value : a) value = round_to_hf32(value, hf32.ties_go_to_zero);
    for (double& value : b) value = round_to_hf32(value, hf32.ties_go_to_zero);
  }
  constexpr int terms_at_once = 8;  // Every type's data block holds a whole number of these.
  const std::int64_t step = elements_per_block(type);
  for (std::int64_t first = 0; first < k; first += step) {
    const std::int64_t last = std::min(first + step, k);
    for (std::int64_t i = 0; i < m; ++i) {
      double* const row = sums.data() + i * n;
      std::int64_t term = first;
      for (; term + terms_at_once <= last; term += terms_at_once)
        add_terms<terms_at_once>(a.data() + i * k + term, b.data() + term * n, n, row);
      for (; term < last; ++term)
        add_terms<1>(a.data() + i * k + term, b.data() + term * n, n, row);
      if (is_integer(type)) continue;
      for (std::int64_t j = 0; j < n; ++j) row[j] = static_cast<float>(row[j]);
    }
  }
}

// The low 32 bits of a code are a float scale, of which the top 19 count. If bit 36 is set, an
// integer sum is first shifted right by one more than bits 32 to 35, into an int16. Bits 37 to 45
// are a signed offset, which only a result of one byte takes.
double scaled(double sum, Type sums, std::uint64_t code, Type result) {
  if (sums == Type::int32 && (code >> 36U & 1U) != 0) {
    const int shift = static_cast<int>(code >> 32U & 15U) + 1;
    sum = round_to(Type::int16, std::floor(std::ldexp(sum, -shift)));
  }
  const double product = static_cast<float>(sum) *
                         std::bit_cast<float>(static_cast<std::uint32_t>(code) & 0xFFFFE000U);
  if (size_of(result) > 1) return product;
  const int offset = static_cast<int>((code >> 37U & 511U) ^ 256U) - 256;
  return round_to(result, std::clamp(round_to(Type::int32, product), -256.0, 255.0) + offset);
}

}  // namespace wavetile::sim
