// What a cube core computes: one tile of C from a panel of A and a panel of B.
#pragma once

#include "machine/numbers.h"
#include "timing/recorder.h"
#include "wavetile/sim/cube.h"

namespace wavetile::sim {

constexpr bool is_integer(Type factors) { return factors == Type::int8 || factors == Type::int4; }

/// The sizes of a batch's axes, from the tiling's layout fields. `heads` is N times G.
struct BatchSizes {
  std::int64_t b;
  std::int64_t s;
  std::int64_t heads;
  std::int64_t d;
};
StoredMatrix matrix_of_batch(const StoredMatrix& first, Cube::Layout layout,
                             const BatchSizes& sizes, std::int64_t index);

/// The part of a factor that one tile needs. Sizes are in elements.
struct PanelShape {
  bool is_sparse() const { return sparse_index.start.address != 0; }
  /// Returns where `depth` terms of K lie, starting at the term `first`.
  Rows terms(std::int64_t first, std::int64_t depth) const {
    const std::int64_t sparsity = is_sparse() ? 2 : 1;
    return k_is_contiguous ? matrix.block(0, first / sparsity, breadth, depth / sparsity)
                           : matrix.block(first, 0, depth, breadth);
  }

  StoredMatrix matrix;
  std::int64_t breadth;  ///< Along M for A, and along N for B.
  bool k_is_contiguous;
  bool was_read = false;  ///< The same message has read it for an earlier tile.
  /// For a sparse factor, two bits for each element that it keeps.
  StoredMatrix sparse_index{};
};

/// Returns the tile's accumulators, row by row.
std::vector<double> multiply_panels(const PanelShape& a, const PanelShape& b, std::int64_t k,
                                    const std::optional<Global>& bias, const Issued& by);

/// Scales a tile whose first column is `column`, for a result of that type.
void quantise(std::span<double> tile, std::int64_t column, std::int64_t columns,
              const Cube::Quantisation& codes, Type result, const Issued& by);

}  // namespace wavetile::sim
