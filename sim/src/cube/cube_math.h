// What a cube core accepts, and what it computes.
#pragma once

#include "machine/core.h"
#include "wavetile/sim/cube.h"

namespace wavetile::sim {

inline constexpr std::int64_t fractal_side = costs::cube_side;

constexpr bool is_integer(Type factors) { return factors == Type::int8 || factors == Type::int4; }
constexpr std::int64_t bytes_of(Type type, std::int64_t elements) {
  return type == Type::int4 ? (elements + 1) / 2
                            : elements * static_cast<std::int64_t>(size_of(type));
}
constexpr std::int64_t elements_in_a_unit(Type type) {
  return 2 * static_cast<std::int64_t>(unit_bytes) / bytes_of(type, 2);
}

/// As the tiling's layout fields. `heads` is N times G.
struct BatchSizes {
  std::int64_t b;
  std::int64_t s;
  std::int64_t heads;
  std::int64_t d;
};
StoredMatrix matrix_of_batch(const StoredMatrix& first, Cube::Batching batching,
                             const BatchSizes& sizes, std::int64_t index);

/// The part of a factor that one tile needs. Sizes are in elements.
struct PanelShape {
  bool is_sparse() const { return places.start.address != 0; }
  /// The bytes of `depth` terms, from `first` on.
  Rows terms(std::int64_t first, std::int64_t depth) const {
    const std::int64_t sparsity = is_sparse() ? 2 : 1;
    return k_is_contiguous ? matrix.block(0, first / sparsity, breadth, depth / sparsity)
                           : matrix.block(first, 0, depth, breadth);
  }

  StoredMatrix matrix;
  std::int64_t breadth;  ///< Along M for A, and along N for B.
  bool k_is_contiguous;
  bool is_checked = false;  ///< The same request has read it for an earlier tile.
  /// For a sparse one, two bits for each element that it keeps.
  StoredMatrix places{};
};

void check_tiling(const TCubeTiling& tiling, Type factors, const Instruction& at);

/// Checks what the tile reads, and returns it row by row.
std::vector<double> multiply_panels(const PanelShape& a, const PanelShape& b, std::int64_t k,
                                    const std::optional<Global>& bias, const Issued& by);

/// Scales a tile whose first column is `column`, for a result of that type.
void quantise(std::span<double> tile, std::int64_t column, std::int64_t columns,
              const Cube::Quantisation& codes, Type result, const Issued& by);

}  // namespace wavetile::sim
