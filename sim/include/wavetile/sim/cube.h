// A Matmul object, which has a cube core work out one tile of C at a time.
#pragma once

#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "kernel_tiling/kernel_tiling.h"
#include "wavetile/sim/instructions.h"

namespace wavetile::sim {

class CubeRecorder;
struct Bytes;
struct Issued;
struct Rows;

/// A matrix in GM. In the NZ format it is cut into strips of a few columns, each of which is dense.
struct StoredMatrix {
  std::int64_t index(std::int64_t row, std::int64_t column) const {
    if (strip_columns == 0) return row * pitch + column;
    return column / strip_columns * pitch + row * strip_columns + column % strip_columns;
  }
  /// The part from that element on, which starts a strip.
  StoredMatrix from(std::int64_t row, std::int64_t column) const;
  /// The bytes of a block of it.
  Rows block(std::int64_t row, std::int64_t column, std::int64_t rows, std::int64_t columns) const;

  Global start;
  std::int64_t pitch;  ///< In elements, between rows or else between strips.
  std::int64_t strip_columns = 0;
};

class Cube {
 public:
  /// The order of a batch's axes, in the vendor's letters. A matrix is S by D.
  enum class Batching : std::uint8_t { none, bsngd, sbngd, bngsd, one_after_another };
  /// Which tiles of C are worked out.
  enum class Part : std::uint8_t { whole, upper_triangle, lower_triangle };
  /// What a MatmulType says.
  struct Role {
    Type type;
    bool is_nz;
    bool has_padded_rows;
    bool may_transpose;
    Batching batching;
  };
  /// What the Matmul template was given.
  struct Kind {
    Role a;
    Role b;
    Role c;
    Part part;
    bool has_long_rows;
    bool copies_packets;  ///< The MDL template, which brings a step of blocks to L1 in one copy.
    bool has_unit_flag;
    bool has_bias_for_each;  ///< Of a batch's matrices.
    bool gives_partial_sums;
    bool has_narrow_strips;
  };
  /// Of the whole matrices, which sets the distance between their rows.
  struct WholeSizes {
    std::int64_t m;
    std::int64_t n;
    std::int64_t ka;
    std::int64_t kb;
    std::int64_t c_columns;
  };
  /// A code has a scale and an offset for the sums. There is one, or one for each column.
  using Quantisation = std::variant<std::monostate, std::uint64_t, Global>;

  explicit Cube(const Kind& kind);
  ~Cube();
  Cube(const Cube&) = delete;
  Cube& operator=(const Cube&) = delete;

  /// `constants` override `given`, which may be null if they are complete.
  void attach(const TCubeTiling* given, const TCubeTiling& constants, bool is_cube_only,
              const Instruction& at);
  void set_whole_sizes(const WholeSizes& sizes, const Instruction& at);
  void set_a(const Global& a, bool transposed, const Instruction& at);
  void set_b(const Global& b, bool transposed, const Instruction& at);
  void set_bias(const std::optional<Global>& bias, const Instruction& at);
  /// -1 leaves a size as it is.
  void set_tail(std::int64_t m, std::int64_t n, std::int64_t k, const Instruction& at);
  void set_workspace(const Global& workspace) { workspace_ = workspace; }
  void set_sparse_index(const Global& index) { sparse_index_ = index; }
  void set_quantisation(const Quantisation& codes) { quantisation_ = codes; }

  bool iterate(const Instruction& at);
  /// The first call has every tile worked out into the workspace, without waiting.
  bool iterate_ahead(const Instruction& at);
  /// These two do not wait, which `await_stores` does. Without `c`, a batch goes to the workspace.
  void iterate_all(const Global& c, Atomic atomic, const Instruction& at);
  void iterate_batch(const std::optional<Global>& c, std::int64_t a_count, std::int64_t b_count,
                     bool packed, const Instruction& at);
  void await_stores(const Instruction& at) const;
  /// `packed` puts the tile first and at its own width, instead of at its place in C.
  void fetch(const Local& destination, bool packed, const Instruction& at);
  void fetch(const Global& c, bool packed, Atomic atomic, const Instruction& at);
  /// After `iterate_ahead`: waits for the next tile, and returns where it lies.
  Global await_tile_in_workspace(const Instruction& at);
  void end();

 private:
  struct Factor {
    Global elements;
    bool transposed;
  };
  struct Operands {
    StoredMatrix a;
    StoredMatrix b;
    std::optional<Global> bias;
  };
  struct Tile {
    std::int64_t row;
    std::int64_t column;
    std::int64_t rows;
    std::int64_t columns;
    std::int64_t first_term;
    std::int64_t terms;
  };

  /// Ends a product whose tiles are all done, so that the next can be set up.
  void require_idle(const Instruction& at);
  Operands checked_operands(const Instruction& at) const;
  StoredMatrix whole_result(const Global& c) const;
  /// Where a tile goes in `c`.
  StoredMatrix place_of(const Tile& tile, const Global& c, bool packed) const;
  std::vector<Tile> tiles_in_order() const;
  Tile take_ready_tile(const Instruction& at);
  /// `is_one_request` if that also covers the product's other tiles.
  void multiply(const Operands& operands, const Tile& tile, const Issued& request,
                bool is_one_request);
  void multiply_all(const Operands& operands, const StoredMatrix& c, Atomic atomic,
                    const Issued& request);
  /// Writes the `piece`th row or strip of the tile that was multiplied last.
  void write_piece(const Tile& tile, const StoredMatrix& place, std::uint64_t piece,
                   const Bytes& to) const;
  void store(const Tile& tile, const StoredMatrix& place, Atomic atomic, const Issued& request);

  Kind kind_;
  std::optional<TCubeTiling> tiling_;
  WholeSizes whole_{};
  std::optional<Factor> a_;
  std::optional<Factor> b_;
  std::optional<Global> bias_;
  std::optional<Global> workspace_;
  std::optional<Global> sparse_index_;
  Quantisation quantisation_;
  std::int64_t m_ = 0;
  std::int64_t n_ = 0;
  std::int64_t k_ = 0;
  std::vector<Tile> tiles_;  ///< Of the product that is under way.
  std::size_t rounds_done_ = 0;
  std::optional<Tile> ready_;
  std::vector<double> sums_;
  std::uint32_t stores_ = 0;                 ///< What to await for the last tile to be in GM.
  std::vector<std::uint32_t> stored_ahead_;  ///< The same for each tile in the workspace.
  std::size_t fetched_ahead_ = 0;
  std::unique_ptr<CubeRecorder> recorder_;
};

}  // namespace wavetile::sim
