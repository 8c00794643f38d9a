// The model beside CANN's built-in operators on an Ascend910B4-1, all in bfloat16. Their times are
// medians of the profiles in the test data of MindStudio's msopmodeling 1.0.9 (MulanPSL-2.0).
#include <cmath>

#include "harness.h"
#include "matmul.h"
#include "vector_kernels.h"

namespace wavetile::bench {
namespace {

struct VectorRow {
  const char* name;
  int64_t elements;
  uint32_t cores;
  double microseconds;
};
constexpr VectorRow vector_rows[] = {
    {"Add", 512, 1, 1.28},       {"Mul", 512, 1, 1.48},       {"Add", 4096, 4, 2.04},
    {"Add", 32768, 32, 3.23},    {"Add", 57344, 38, 5.54},    {"Mul", 163840, 40, 11.02},
    {"Add", 262144, 40, 8.58},   {"Mul", 524288, 40, 10.94},  {"Add", 2097152, 40, 11.9},
    {"Add", 4423680, 40, 15.78}, {"Add", 8388608, 40, 45.03}, {"Add", 29360128, 40, 138.09}};

struct MatmulRow {
  int64_t m;
  int64_t k;
  int64_t n;
  double microseconds;
};
// Only products that take over 30 microseconds, since a shorter one's time can vary threefold.
// B is stored as [N, K].
constexpr MatmulRow matmul_rows[] = {
    {8, 2048, 7168, 32.99},     {1833, 512, 4096, 42.97},   {1920, 144, 1152, 32.68},
    {1920, 538, 1152, 52.24},   {3840, 1152, 432, 36.96},   {3840, 538, 1152, 94.16},
    {4095, 512, 4096, 111.76},  {4095, 1536, 3072, 160.04}, {4096, 4096, 128, 33.26},
    {4096, 2048, 256, 32.88},   {4096, 2048, 512, 50.08},   {4096, 256, 7168, 78.24},
    {4096, 512, 4096, 92.0},    {4096, 1024, 2048, 80.2},   {4096, 1024, 4096, 153.78},
    {4096, 1536, 3072, 175.22}, {4096, 2048, 2560, 189.35}, {4096, 2048, 3072, 232.59},
    {4096, 2048, 7168, 514.86}, {4096, 7168, 2112, 596.4},  {4096, 7168, 4608, 1186.76}};

const sim::Soc& profiled_chip() { return sim::find_soc("Ascend910B4-1"); }

/// It adds halves in place of bfloat16, whose extra casts would overlap with the copies anyway.
double time_add(const VectorRow& row) {
  const Memory x(row.elements * 2);
  const Memory y(row.elements * 2);
  const Memory z(row.elements * 2);
  return modelled([&] { sim::launch(row.cores, [&] {
                          add(x, y, z, row.elements, {8192, 2});
                        }); },
                  profiled_chip());
}

}  // namespace

void compare_with_built_in_add() {
  print_heading("The model against the built-in Add and Mul, in microseconds",
                {"Operator", "Elements", "Cores", "Measured", "Modelled", "Error"});
  for (const VectorRow& row : vector_rows) {
    const double time = time_add(row);
    print_row({row.name, std::to_string(row.elements), std::to_string(row.cores),
               number(row.microseconds, 2), number(time, 2), change(time / row.microseconds, 0)});
  }
}

void compare_with_built_in_matmul() {
  print_heading(
      "Matmul to bfloat16, in modelled microseconds, and the built-in one's measured time",
      {"M, K, N", "Built-in", "Ours", "Ratio", "LeakyReLU or Abs adds"});
  double log_ratios = 0;
  double log_additions = 0;
  for (const auto& [m, k, n, measured] : matmul_rows) {
    const Layer layer({m, k, n}, DType::bfloat16, DType::bfloat16, true);
    const double plain = modelled([&] { layer.multiply_on_cubes(); }, profiled_chip());
    const double activated =
        modelled([&] { layer.multiply(wavetile_ops::LEAKY_RELU); }, profiled_chip());
    log_ratios += std::log(plain / measured);
    log_additions += std::log(activated / plain);
    print_row({std::to_string(m) + ", " + std::to_string(k) + ", " + std::to_string(n),
               number(measured), number(plain), number(plain / measured, 2),
               change(activated / plain)});
  }
  const auto mean = [](double logs) { return std::exp(logs / std::size(matmul_rows)); };
  print_row({"Geometric mean", "", "", number(mean(log_ratios), 2), change(mean(log_additions))});
}

}  // namespace wavetile::bench
