// The model beside the times that the vendor measured on an Atlas A2, from the READMEs under
// examples/01_simd_cpp_api/05_best_practices in its asc-devkit.
#include <cmath>

#include "cube_kernels.h"
#include "harness.h"

namespace wavetile::bench {
namespace {

constexpr int64_t side = 8192;
constexpr uint32_t vector_cores = 48;
constexpr uint32_t cube_cores = 24;

// The largest relative error that docs/timeline.md promises.
constexpr double margin = 0.2;

/// Whether a row was used to set the model's constants.
enum Use : bool { predicted, fitted };

/// Prints the table, and keeps the names of the rows that are outside the margin.
class Table {
 public:
  Table() {
    print_heading("The model against published measurements, in microseconds",
                  {"Configuration", "Measured", "Modelled", "Error",
                   "Within " + number(100 * margin, 0) + '%'});
  }

  void compare(const char* name, Use use, double measured, uint32_t blocks,
               const std::function<void()>& kernel) {
    const Memory workspace(sim::system_workspace_bytes);
    const double time = modelled([&] {
      sim::launch(blocks, kernel, {static_cast<uint8_t*>(workspace), sim::system_workspace_bytes});
    });
    const bool is_met = std::abs(time / measured - 1) <= margin;
    if (!is_met) missed_.append("\n  ").append(name);
    const char* const if_met = use == fitted ? "fitted" : "met";
    print_row({name, number(measured), number(time), change(time / measured),
               is_met ? if_met : "**missed**"});
  }

  void require_all_met() const {
    if (!missed_.empty())
      throw std::runtime_error("the model is too far from these published times:" + missed_);
  }

 private:
  std::string missed_;
};

void compare_add(Table& table) {
  const Memory x(side * side * 2);
  const Memory y(side * side * 2);
  const Memory z(side * side * 2);
  const auto row = [&](const char* name, Use use, double measured, uint32_t blocks,
                       const AddStyle& style) {
    table.compare(name, use, measured, blocks, [&] { add(x, y, z, side * side, style); });
  };
  row("Add, scalar loop", fitted, 1239689, 1, {.tile = 4096, .is_scalar = true});
  row("Add, 1 core", fitted, 6909.6, 1, {4096});
  row("Add, 48 cores", predicted, 306.6, vector_cores, {4096});
  row("Add, tiles of 16384", predicted, 268.5, vector_cores, {16384});
  row("Add, double-buffered", fitted, 264.0, vector_cores, {16384, 2});
  row("Add, past L2", predicted, 187.7, vector_cores, {16384, 2, true});
  row("Add, no bank conflicts", predicted, 184.5, vector_cores, {16256, 2, true});
}

void compare_copies(Table& table) {
  constexpr int64_t rows = 12288;
  const Memory matrix(rows * rows * 2);
  const auto row = [&](const char* name, Use use, double measured, const Window& tile,
                       int passes = 1, int parts = 1) {
    table.compare(name, use, measured, vector_cores, [&] {
      const int64_t columns = tile.gmPitch / parts;
      for (int i = 0; i < parts * passes; ++i)
        read_tiles(GlobalAt<half>(matrix, i / passes * columns), rows, columns, tile);
    });
  };
  row("DataCopy, 1 x 64 tiles", fitted, 564.8, {1, 64, rows, 64});
  row("DataCopy, 64 x 64 tiles", predicted, 233.5, {64, 64, rows, 64});
  row("DataCopy, 64 x 1024 tiles", fitted, 215.8, {64, 1024, rows, 1024});
  row("DataCopy, 12287 columns", fitted, 275.3, {64, 1024, rows - 1, 1024});
  row("DataCopy, 4 passes over all", predicted, 828.1, {64, 1024, rows, 1024}, 4);
  row("DataCopy, 4 passes over each quarter", predicted, 365.7, {64, 1024, rows, 1024}, 4, 4);
}

/// Base blocks are 128 x 256 x 64. With a step of 0, L1 holds one block of that factor. With any
/// other, it holds two steps' worth, for double buffering.
TCubeTiling tiling_of(int32_t m, int32_t n, int32_t step_a, int32_t step_b) {
  return {.M = side,
          .N = side,
          .Ka = side,
          .Kb = side,
          .singleCoreM = m,
          .singleCoreN = n,
          .singleCoreK = side,
          .baseM = 128,
          .baseN = 256,
          .baseK = 64,
          .depthA1 = std::max(1, 2 * step_a),
          .depthB1 = std::max(1, 2 * step_b),
          .stepM = 1,
          .stepN = 1,
          .stepKa = std::max(1, step_a),
          .stepKb = std::max(1, step_b),
          .dbL0A = 2,
          .dbL0B = 2,
          .dbL0C = 1};
}

void compare_products(Table& table) {
  const Memory a(side * side * 2);
  const Memory b(side * side * 2);
  const Memory c(side * side * 4);
  table.compare("Matmul, 1 core", fitted, 249467, 1,
                [&] { multiply<half, true, CFG_NORM>(a, b, c, tiling_of(side, side, 0, 0)); });
  table.compare("Matmul, 24 cores", predicted, 12284, cube_cores,
                [&] { multiply<half, true, CFG_NORM>(a, b, c, tiling_of(2048, 1536, 0, 0)); });
  table.compare("Matmul, MDL", predicted, 5040, cube_cores,
                [&] { multiply<half, true, CFG_MDL>(a, b, c, tiling_of(2048, 1536, 2, 2)); });
  table.compare("Matmul, fully tuned", fitted, 4012, cube_cores,
                [&] { multiply<half, true, tuned>(a, b, c, tiling_of(1024, 1536, 8, 4), 2); });
  table.compare("Matmul to float", predicted, 4227.6, cube_cores,
                [&] { multiply<float, true, tuned>(a, b, c, tiling_of(1024, 1536, 8, 4), 2); });

  const Memory activated(side * side * 4);
  table.compare("GELU", predicted, 369.8, vector_cores, [&] {
    TPipe pipe;
    map_floats(pipe, c, activated, side * side, 8192, gelu);
  });
  const TCubeTiling halved = tiling_of(1024, 1536, 4, 4);
  const Memory tiles(int64_t{vector_cores} * halved.singleCoreM * halved.baseN * 4);
  table.compare("Matmul and GELU, fused", predicted, 4236.9, cube_cores,
                [&] { multiply_with_gelu(a, b, c, tiles, halved); });
}

}  // namespace

void compare_with_published() {
  Table table;
  compare_add(table);
  compare_copies(table);
  compare_products(table);
  table.require_all_met();
}

}  // namespace wavetile::bench
