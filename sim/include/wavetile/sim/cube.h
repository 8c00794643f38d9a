// A Matmul object, which has a cube core work out one tile of C at a time.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "kernel_tiling/kernel_tiling.h"
#include "wavetile/sim/instructions.h"

namespace wavetile::sim {

class CubeRecorder;
struct Bytes;
struct Issued;
struct PanelShape;
struct Rows;

class Cube {
 public:
  /// What the Matmul template was given.
  struct Kind {
    Type factors;
    Type result;
    bool may_transpose_a;
    bool may_transpose_b;
    bool has_long_rows;
    bool copies_packets;  ///< The MDL template, which brings a step of blocks to L1 in one copy.
    bool has_unit_flag;
  };
  /// Of the whole matrices, which sets the distance between their rows.
  struct WholeSizes {
    std::int64_t m;
    std::int64_t n;
    std::int64_t ka;
    std::int64_t kb;
    std::int64_t c_columns;
  };

  explicit Cube(const Kind& kind);
  ~Cube();
  Cube(const Cube&) = delete;
  Cube& operator=(const Cube&) = delete;

  void attach(const AscendC::tiling::TCubeTiling& tiling, bool is_cube_only, const Instruction& at);
  void set_whole_sizes(const WholeSizes& sizes, const Instruction& at);
  void set_a(const Global& a, bool transposed, const Instruction& at);
  void set_b(const Global& b, bool transposed, const Instruction& at);
  void set_bias(const std::optional<Global>& bias, const Instruction& at);
  /// -1 leaves a size as it is.
  void set_tail(std::int64_t m, std::int64_t n, std::int64_t k, const Instruction& at);
  void set_workspace(const Global& workspace) { workspace_ = workspace; }

  bool iterate(const Instruction& at);
  /// The first call has every tile worked out into the workspace, without waiting.
  bool iterate_ahead(const Instruction& at);
  void iterate_all(const Global& c, const Instruction& at);
  /// `packed` puts the tile first and at its own width, instead of at its place in C.
  void fetch(const Local& destination, bool packed, const Instruction& at);
  void fetch(const Global& c, const Instruction& at);
  /// After `iterate_ahead`: waits for the next tile, and returns where it lies.
  Global await_tile_in_workspace(const Instruction& at);
  void end();

 private:
  struct Factor {
    Global elements;
    bool transposed;
  };
  struct Tile {
    std::int64_t row;
    std::int64_t column;
    std::int64_t rows;
    std::int64_t columns;
  };

  /// Ends a product whose tiles are all done, so that the next can be set up.
  void require_idle(const Instruction& at);
  void check_factors(const Instruction& at) const;
  std::int64_t tile_count() const;
  Tile tile_of(std::int64_t round) const;
  PanelShape panel_of_a(const Tile& tile) const;
  PanelShape panel_of_b(const Tile& tile) const;
  Tile take_ready_tile(const Instruction& at);
  /// `is_one_request` if that also covers the product's other tiles.
  void multiply(const Tile& tile, const Issued& request, bool is_one_request);
  /// Returns what `await` takes.
  Rows rows_of(const Tile& tile, bool packed) const;
  void write_row(const Tile& tile, std::uint64_t row, const Bytes& to) const;
  std::uint32_t store(const Tile& tile, const Global& c, bool packed, const Issued& request);

  Kind kind_;
  std::optional<AscendC::tiling::TCubeTiling> tiling_;
  WholeSizes whole_{};
  std::optional<Factor> a_;
  std::optional<Factor> b_;
  std::optional<Global> bias_;
  std::optional<Global> workspace_;
  std::int64_t m_ = 0;
  std::int64_t n_ = 0;
  std::int64_t k_ = 0;
  std::int64_t rounds_done_ = 0;
  std::optional<Tile> ready_;
  std::vector<float> sums_;
  std::vector<std::uint32_t> stored_ahead_;  ///< For each tile in the workspace, what to await.
  std::size_t fetched_ahead_ = 0;
  std::unique_ptr<CubeRecorder> recorder_;
};

}  // namespace wavetile::sim
