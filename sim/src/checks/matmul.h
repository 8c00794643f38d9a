// What a cube core accepts: a Matmul's tiling, and the shapes that the kernel then asks for.
#pragma once

#include <utility>

#include "checks/findings.h"
#include "machine/events.h"
#include "machine/numbers.h"

namespace wavetile::sim::checks {

class Matmul {
 public:
  static void on(const Core& core, const event::MatmulInit& init) {
    require_valid_sizes(core, init);
    require_room(core, init.tiling, init.factors, false, init.at);
  }

  // The bias has its place in L1 after the factors, where it does no harm until it is loaded.
  static void on(const Core& core, const event::MatmulSetBias& set) {
    require_room(core, set.tiling, set.factors, true, set.at);
  }

  // Tests with constant inputs cannot show that tiles were put in the wrong places.
  void on(const Core& core, const event::MatmulLooseTile& tile) {
    if (tile.step == 1 || std::exchange(has_noted_order_, true)) return;
    advise(core, "tile-order", tile.at, tile.step_name, " is ", tile.step,
           " here, and that changes the order of the tiles: they come in bands of so many. "
           "The vendor's tiler may choose another number, so place each tile by ",
           tile.step_name, ", or set it to 1");
  }

  static void on(const Core& core, const event::MatmulSetTail& set) {
    if (set.tail < 1 || (set.tail > set.share && core.enforces(Rule::tail_within_share))) {
      fault(core, set.at, "out of range: a tail is ", set.tail, "; it must be from 1 to ",
            set.share);
    }
  }

  static void on(const Core& core, const event::MatmulTranspose& transpose) {
    if (transpose.is_declared) return;
    if (size_of(transpose.type) != 2 || core.enforces(Rule::declared_transpose)) {
      fault(core, transpose.at, "out of range: ", transpose.factor,
            "'s MatmulType does not allow a transpose");
    }
  }

 private:
  static void require_valid_sizes(const Core& core, const event::MatmulInit& init) {
    const TCubeTiling& tiling = init.tiling;
    const auto require_multiple = [&](std::int64_t base, std::int64_t multiple) {
      if (base <= 0 || base % multiple != 0) {
        fault(core, init.at, "out of range: a base size is ", base,
              "; it must be a positive multiple of ", multiple);
      }
    };
    require_multiple(tiling.baseM, fractal_side);
    require_multiple(tiling.baseN, fractal_side);
    require_multiple(tiling.baseK, elements_per_block(init.factors));
    const auto holds_steps = [](std::int64_t depth, std::int64_t across, std::int64_t along_k) {
      return across > 0 && along_k > 0 && depth > 0 && depth % (across * along_k) == 0;
    };
    if (holds_steps(tiling.depthA1, tiling.stepM, tiling.stepKa) &&
        holds_steps(tiling.depthB1, tiling.stepN, tiling.stepKb))
      return;
    fault(core, init.at,
          "out of range: depthA1 and depthB1 must be multiples of the product of their steps");
  }

  static void require_room(const Core& core, const TCubeTiling& tiling, Type factors,
                           bool loads_bias, const Instruction& at) {
    // An object that serves no vector core also has the bytes of L1 that the system otherwise
    // keeps.
    constexpr auto whole_l1_bytes = static_cast<std::int64_t>(capacity_of(Memory::l1));
    const std::int64_t a_block = bytes_of(factors, tiling.baseK) * tiling.baseM;
    const std::int64_t b_block = bytes_of(factors, tiling.baseK) * tiling.baseN;
    const std::int64_t c_row = bytes_of(Type::float32, tiling.baseN);
    const std::int64_t bias = tiling.isBias != 0 ? c_row : 0;
    const auto require_fit = [&](const char* memory, std::int64_t needed, std::int64_t capacity) {
      if (needed > capacity) {
        fault(core, at, memory, " overflow: the tiling needs ", needed, " bytes, and there are ",
              capacity);
      }
    };
    require_fit("L0A", a_block * tiling.dbL0A, l0_operand_bytes);
    require_fit("L0B", b_block * tiling.dbL0B, l0_operand_bytes);
    require_fit("L0C", c_row * tiling.baseM * tiling.dbL0C, l0_result_bytes);
    require_fit("bias table", bias, bias_table_bytes);
    require_fit("L1", a_block * tiling.depthA1 + b_block * tiling.depthB1 + (loads_bias ? bias : 0),
                core.is_cube() ? whole_l1_bytes : l1_bytes);
  }

  bool has_noted_order_ = false;
};

}  // namespace wavetile::sim::checks
