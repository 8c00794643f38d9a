// The Matmul object of a vector core, which has its cube core work out one tile of C at a time.
#pragma once

#include <optional>
#include <vector>

#include "kernel_tiling/kernel_tiling.h"
#include "wavetile/sim/instructions.h"

namespace wavetile::sim {

class Cube {
 public:
  /// What the Matmul template was given.
  struct Kind {
    Type factors;
    bool may_transpose_a;
    bool may_transpose_b;
    bool has_long_rows;
  };

  explicit Cube(const Kind& kind) : kind_(kind) {}

  void attach(const AscendC::tiling::TCubeTiling& tiling, const Instruction& at);
  void set_a(const Global& a, bool transposed, const Instruction& at);
  void set_b(const Global& b, bool transposed, const Instruction& at);
  void set_bias(const std::optional<Global>& bias, const Instruction& at);
  /// -1 leaves a size as it is.
  void set_tail(std::int64_t m, std::int64_t n, std::int64_t k, const Instruction& at);
  bool iterate(const Instruction& at);
  void fetch(const Local& destination, bool packed, const Instruction& at);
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

  void require_idle(const Instruction& at) const;
  Tile tile_of(std::int64_t round) const;
  void multiply(const Tile& tile, const Instruction& at);

  Kind kind_;
  std::optional<AscendC::tiling::TCubeTiling> tiling_;
  std::optional<Factor> a_;
  std::optional<Factor> b_;
  std::optional<Global> bias_;
  std::int64_t m_ = 0;
  std::int64_t n_ = 0;
  std::int64_t k_ = 0;
  std::int64_t rounds_done_ = 0;
  std::optional<Tile> ready_;
  std::vector<float> sums_;
};

}  // namespace wavetile::sim
