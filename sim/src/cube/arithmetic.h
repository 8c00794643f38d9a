// What a cube core computes, for Matmul and for Mmad and Fixpipe alike.
#pragma once

#include <vector>

#include "machine/memory.h"
#include "machine/numbers.h"
#include "wavetile/sim/cube_requests.h"

namespace wavetile::sim {

/// Returns the `index`th element, of any type of factor.
inline double factor_at(Type type, const std::uint8_t* elements, std::int64_t index) {
  if (type != Type::int4) return decode(type, elements + bytes_of(type, index));
  return ((elements[index / 2] >> (index % 2 * 4) & 15) ^ 8) - 8;
}
inline bool is_factor_written(Type type, const Bytes& elements, std::int64_t index) {
  if (type != Type::int4)
    return (elements + static_cast<std::uint64_t>(bytes_of(type, index)))
        .all_written(size_of(type));
  return (elements.written[index / 2] >> (index % 2 * 4) & 15) == 15;
}

/// A sparse factor keeps two of each four terms. This returns which of the four the `kept`th is,
/// given the bytes that have two bits for each kept term.
inline std::int64_t place_of_kept_term(const std::uint8_t* index, std::int64_t kept) {
  return (index[kept / 4] >> (kept % 4 * 2) & 3) + kept % 2;
}

/// Row-major matrices of `m` by `k` and of `k` by `n`.
struct Factors {
  Factors(Type element, std::int64_t rows, std::int64_t columns, std::int64_t terms)
      : type(element),
        m(rows),
        n(columns),
        k(terms),
        a(static_cast<std::size_t>(m * k)),
        b(static_cast<std::size_t>(k * n)) {}

  double& a_at(std::int64_t row, std::int64_t term) {
    return a[static_cast<std::size_t>(row * k + term)];
  }
  double& b_at(std::int64_t term, std::int64_t column) {
    return b[static_cast<std::size_t>(term * n + column)];
  }

  Type type;
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
  std::vector<double> a;
  std::vector<double> b;
};

/// Adds the product to the row-major `sums`. With HF32, it rounds the factors in place.
void multiply_add(Factors& factors, const Hf32& hf32, std::span<double> sums);

/// Returns a sum as a code scales it, for a result of half, int8 or uint8.
double scaled(double sum, Type sums, std::uint64_t code, Type result);
/// Whether a code asks for int8, and not for uint8.
constexpr bool is_for_signed(std::uint64_t code) { return (code >> 46U & 1U) != 0; }

}  // namespace wavetile::sim
