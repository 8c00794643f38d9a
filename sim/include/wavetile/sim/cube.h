// What lib/matmul_intf.h reduces a Matmul object to. It has a cube core work out one tile of C at a
// time. Its public methods have the vendor's names.
#pragma once

#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "kernel_tiling/kernel_tiling.h"
#include "wavetile/sim/operands.h"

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
  /// Returns the part that starts at that element, which must be the start of a strip.
  StoredMatrix from(std::int64_t row, std::int64_t column) const;
  /// Returns where a block of it lies, in bytes from `start`.
  Rows block(std::int64_t row, std::int64_t column, std::int64_t rows, std::int64_t columns) const;

  Global start;
  std::int64_t pitch;  ///< In elements, between rows or else between strips.
  std::int64_t strip_columns = 0;
};

class Cube {
 public:
  /// The order of a batch's axes, in the vendor's letters. A matrix is S by D.
  enum class Layout : std::uint8_t { none, bsngd, sbngd, bngsd, one_after_another };
  /// Which tiles of C are worked out.
  enum class Policy : std::uint8_t { whole, upper_triangle, lower_triangle };
  struct MatmulType {
    Type type;
    bool is_nz;
    bool has_padded_rows;
    bool may_transpose;
    Layout layout;
  };
  /// What the Matmul template was given. lib/matmul_config.h describes the flags.
  struct Config {
    MatmulType a;
    MatmulType b;
    MatmulType c;
    Policy policy;
    bool intrinsics_check;
    bool multi_data_load;
    bool unit_flag;
    bool bias_batch;
    bool partial_output;
    bool channel_split;
  };
  /// The sizes of the whole matrices, which set the distance between their rows.
  struct OrgShape {
    std::int64_t m;
    std::int64_t n;
    std::int64_t ka;
    std::int64_t kb;
    std::int64_t c_columns;
  };
  /// SetQuantScalar's one code, or SetQuantVector's for each column. A code packs a scale and an
  /// offset for the accumulators.
  using Quantisation = std::variant<std::monostate, std::uint64_t, Global>;

  explicit Cube(const Config& config);
  ~Cube();
  Cube(const Cube&) = delete;
  Cube& operator=(const Cube&) = delete;

  /// `constants` override `given`, which may be null if they are complete.
  void Init(const TCubeTiling* given, const TCubeTiling& constants, bool is_cube_only,
            const Instruction& at);
  void SetOrgShape(const OrgShape& sizes, const Instruction& at);
  void SetTensorA(const Global& a, bool transposed, const Instruction& at);
  void SetTensorB(const Global& b, bool transposed, const Instruction& at);
  void SetBias(const std::optional<Global>& bias, const Instruction& at);
  /// -1 leaves a size as it is.
  void SetTail(std::int64_t m, std::int64_t n, std::int64_t k, const Instruction& at);
  void SetWorkspace(const Global& workspace) { workspace_ = workspace; }
  void SetSparseIndex(const Global& index) { sparse_index_ = index; }
  void SetQuant(const Quantisation& codes) { quantisation_ = codes; }

  bool Iterate(const Instruction& at);
  /// Iterate<false>. The first call has every tile worked out into the workspace, without waiting.
  bool IterateAsync(const Instruction& at);
  // These two do not wait, which WaitIterate does. Without `c`, a batch goes to the workspace.
  void IterateAll(const Global& c, Atomic atomic, const Instruction& at);
  void IterateBatch(const std::optional<Global>& c, std::int64_t a_count, std::int64_t b_count,
                    bool packed, const Instruction& at);
  void WaitIterate(const Instruction& at) const;
  /// `packed` puts the tile first and at its own width, instead of at its place in C.
  void GetTensorC(const Local& destination, bool packed, const Instruction& at);
  void GetTensorC(const Global& c, bool packed, Atomic atomic, const Instruction& at);
  /// After Iterate<false>, this waits for the next tile, and returns where it lies.
  Global GetTensorCInWorkspace(const Instruction& at);
  void End();

 private:
  struct Factor {
    Global elements;
    bool transposed;
  };
  struct Operands {
    StoredMatrix a;
    StoredMatrix b;
    std::optional<Global> bias;
    std::optional<Global> sparse_index;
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
  /// Returns the layout of one tile that is packed at the start of `c`.
  StoredMatrix packed_result(const Tile& tile, const Global& c) const;
  std::vector<Tile> tiles_in_order() const;
  Tile take_ready_tile(const Instruction& at);
  void report_loose_tile(const Instruction& at) const;
  /// `is_one_message` says that `message` also asks for the product's other tiles.
  void multiply(const Operands& operands, const Tile& tile, const Issued& message,
                bool is_one_message);
  void multiply_all(const Operands& operands, const StoredMatrix& c, Atomic atomic,
                    const Issued& message);
  /// Writes the `piece`th row or strip of the tile that was multiplied last.
  void write_piece(const Tile& tile, const StoredMatrix& place, std::uint64_t piece,
                   const Bytes& to) const;
  void store(const Tile& tile, const StoredMatrix& place, Atomic atomic, const Issued& message);

  Config config_;
  std::optional<TCubeTiling> tiling_;
  OrgShape org_shape_{};
  std::optional<Factor> a_;
  std::optional<Factor> b_;
  std::optional<Global> bias_;
  std::optional<Global> workspace_;
  std::optional<Global> sparse_index_;
  Quantisation quantisation_;
  std::int64_t m_ = 0;
  std::int64_t n_ = 0;
  std::int64_t k_ = 0;
  // The rest is the state of the product that is under way.
  Operands operands_{};
  std::vector<Tile> tiles_;
  std::size_t iterations_ = 0;
  std::optional<Tile> ready_;
  std::vector<double> accumulators_;
  std::uint32_t stores_ = 0;                 ///< The FIX steps after which the last tile is in GM.
  std::vector<std::uint32_t> async_stores_;  ///< The same for each tile in the workspace.
  std::size_t async_tiles_taken_ = 0;
  std::unique_ptr<CubeRecorder> recorder_;
};

}  // namespace wavetile::sim
