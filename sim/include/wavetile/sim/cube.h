// What lib/matmul_intf.h reduces a Matmul object to. It has a cube core work out one tile of C at a
// time. Its public methods have the vendor's names.
#pragma once

#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "kernel_tiling/kernel_tiling.h"
#include "wavetile/sim/cube_requests.h"

namespace wavetile::sim {

class CubeRecorder;
struct Bytes;
class Storage;
struct PanelShape;
struct Work;
struct Rows;

/// REGIST_MATMUL_OBJ. Returns true on the kind of core that does not go on past it: a cube core
/// that serves its vector cores, or with `is_cube_only` a vector core.
bool register_matmul(bool is_cube_only, const Instruction& at);

/// A matrix. In the NZ format it is cut into strips of a few columns, each of which is dense.
struct StoredMatrix {
  std::int64_t index(std::int64_t row, std::int64_t column) const {
    if (strip_columns == 0) return row * pitch + column;
    return column / strip_columns * pitch + row * strip_columns + column % strip_columns;
  }
  /// Returns the part that starts at that element, which must be the start of a strip.
  StoredMatrix from(std::int64_t row, std::int64_t column) const;
  /// Returns where a block of it lies, in bytes from `start`.
  Rows block(std::int64_t row, std::int64_t column, std::int64_t rows, std::int64_t columns) const;

  Global start;        ///< In a LocalTensor, its address counts from the tensor's start.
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
  /// The kernel's own copy of a block of a factor to L1, as NZ. The block's place counts base
  /// blocks, and is that in the factor as it is multiplied, like its sizes.
  using CopyIn = void (*)(const Local& to, const void* factor, int row, int column, int rows,
                          int columns, std::uint64_t info, std::uint64_t data);
  /// A tile of C in L0C, and where Matmul itself would put it. request::Fixpipe has the units.
  struct TileToStore {
    Global dst;
    Local sums;
    int row;  ///< These two count base blocks.
    int column;
    std::int64_t rows;
    std::int64_t columns;
    bool is_nd;
    std::int64_t dst_stride;
    std::uint64_t code;
  };
  using CopyOut = void (*)(const TileToStore& tile, std::uint64_t info, std::uint64_t data);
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
    CopyIn copy_a;
    CopyIn copy_b;
    CopyOut copy_c;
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

  /// A client runs on a vector core, and sends its work to the cube core. Any other object runs on
  /// the cube core itself. Each does nothing on the other kind of core.
  Cube(const Config& config, bool is_client);
  ~Cube();
  Cube(const Cube&) = delete;
  Cube& operator=(const Cube&) = delete;

  void set_client(bool is_client) { is_client_ = is_client; }
  /// `constants` override `given`, which may be null if they are complete.
  void Init(const TCubeTiling* given, const TCubeTiling& constants, const Instruction& at);
  void SetOrgShape(const OrgShape& sizes, const Instruction& at);
  void SetTensorA(const Tensor& a, bool transposed, const Instruction& at);
  void SetTensorB(const Tensor& b, bool transposed, const Instruction& at);
  void SetBias(const std::optional<Tensor>& bias, const Instruction& at);
  /// -1 leaves a size as it is.
  void SetTail(std::int64_t m, std::int64_t n, std::int64_t k, const Instruction& at);
  void SetWorkspace(const Global& workspace) { workspace_ = workspace; }
  void SetSparseIndex(const Global& index) { sparse_index_ = index; }
  void SetQuant(const Quantisation& codes) { quantisation_ = codes; }
  void SetHF32(const Hf32& hf32) { hf32_ = hf32; }
  // The callbacks get these two.
  void SetUserDefInfo(std::uint64_t info) { user_info_ = info; }
  void SetSelfDefineData(std::uint64_t data) { user_data_ = data; }

  /// With `adds`, the product is added to the last one's sums. With `in_l0c`, the sums stay there.
  bool Iterate(bool adds, const Local* in_l0c, const Instruction& at);
  /// Iterate<false>. The first call has every tile worked out into the workspace, without waiting.
  bool IterateAsync(const Instruction& at);
  // These two do not wait, which WaitIterate does. Without `c`, a batch goes to the workspace.
  void IterateAll(const Global& c, bool packed, Atomic atomic, const Instruction& at);
  void IterateBatch(const std::optional<Global>& c, std::int64_t a_count, std::int64_t b_count,
                    bool packed, const Instruction& at);
  void IterateAll(const Local& destination, const Instruction& at);
  void WaitIterate(const Instruction& at) const;
  /// `packed` puts the tile first and at its own width, instead of at its place in C.
  void GetTensorC(const Local& destination, bool packed, const Instruction& at);
  void GetTensorC(const Global& c, bool packed, Atomic atomic, const Instruction& at);
  /// After Iterate<false>, this waits for the next tile, and returns where it lies.
  Global GetTensorCInWorkspace(const Instruction& at);
  void End();

 private:
  struct Factor {
    Tensor elements;
    bool transposed;
  };
  struct Operands {
    StoredMatrix a;
    StoredMatrix b;
    std::optional<Tensor> bias;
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

  bool runs_here(const Instruction& at) const;
  /// Ends a product whose tiles are all done, so that the next can be set up. Returns `runs_here`.
  bool end_last_product(const Instruction& at);
  Operands checked_operands(const Instruction& at) const;
  StoredMatrix whole_result(const Global& c) const;
  /// Returns the layout of one tile that is packed at the start of `c`.
  StoredMatrix packed_result(const Tile& tile, const Global& c) const;
  std::vector<Tile> tiles_in_order() const;
  Tile take_ready_tile(const Instruction& at);
  void report_loose_tile(const Instruction& at) const;
  /// Has the kernel's callback bring a panel, block by block. `first` is its first row or column.
  void call_back_for(PanelShape& panel, bool is_a, std::int64_t first, const Tile& tile,
                     const Work& work) const;
  void call_back_to_store(const Tile& tile, const StoredMatrix& place, Atomic atomic,
                          const Work& work);
  /// MTE1 if the product's operands are all in L1 already, and otherwise MTE2.
  Pipe first_pipe() const;
  /// Adds the tile to `accumulators_`, which start again if they are empty. `is_one_message` says
  /// that `work` is also for the product's other tiles.
  void multiply(const Operands& operands, const Tile& tile, const Work& work, bool is_one_message);
  void multiply_all(const Operands& operands, const StoredMatrix& c, Atomic atomic,
                    const Work& work);
  // A result reaches UB through the vector core's place in the system's workspace.
  Global relay(const Instruction& at) const;
  /// Writes a tile to its `rows` of `result`, which stands for that place.
  void relay_tile(const Tile& tile, const StoredMatrix& c, const Rows& rows, const Bytes& result,
                  const Work& work);
  void receive_in_ub(const Local& destination, const Storage& result, const Instruction& at) const;
  void quantise(const Tile& tile, const Work& work);
  /// Writes the `piece`th row or strip of the tile that was multiplied last.
  void write_piece(const Tile& tile, const StoredMatrix& place, std::uint64_t piece,
                   const Bytes& to) const;
  void store(const Tile& tile, const StoredMatrix& place, Atomic atomic, const Work& work);

  Config config_;
  bool is_client_;
  std::optional<TCubeTiling> tiling_;
  OrgShape org_shape_{};
  std::optional<Factor> a_;
  std::optional<Factor> b_;
  std::optional<Tensor> bias_;
  std::optional<Global> workspace_;
  std::optional<Global> sparse_index_;
  Quantisation quantisation_;
  Hf32 hf32_;
  std::uint64_t user_info_ = 0;
  std::uint64_t user_data_ = 0;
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
