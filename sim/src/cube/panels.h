// How Matmul reads its factors. It makes one tile of C from a panel of A and a panel of B.
#pragma once

#include "cube/arithmetic.h"
#include "cube/messages.h"
#include "timing/recorder.h"
#include "wavetile/sim/cube.h"

namespace wavetile::sim {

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
  const Local* local = nullptr;  ///< The factor, unless it is in GM.
  /// What a callback has brought, which `matrix` then describes, and the copies of each call.
  std::optional<Storage> brought{};
  std::vector<std::vector<Transfer>> callbacks_copies{};
};

/// Returns a tensor as StoredMatrix starts.
Global start_of(const Tensor& tensor);
/// Reports a use of the elements of a matrix that is not in GM, which must all be written.
void require_written(const Bytes& elements, const StoredMatrix& matrix, std::int64_t rows,
                     std::int64_t columns, const Instruction& at);

/// Returns a tile's first accumulators, row by row. `bias` starts at its first column.
std::vector<double> start_tile(std::int64_t rows, std::int64_t columns,
                               const std::optional<PanelShape>& bias, const Work& work);
void multiply_panels(const PanelShape& a, const PanelShape& b, std::int64_t k, const Hf32& hf32,
                     const Work& work, std::span<double> tile);

/// Scales a tile whose first column is `column`, for a result of that type.
void quantise(std::span<double> tile, std::int64_t column, std::int64_t columns,
              const Cube::Quantisation& codes, Type sums, Type result, const Issued& by);

}  // namespace wavetile::sim
