// The loops around a micro-kernel know it only by its description. So they must also drive this
// one, which has other sizes and orders its pairs of bfloat16 in its own way. The kernels for
// bfloat16 instructions are tested here too, since most processors lack them.
#include "cpu/gemm/problem.h"
#include "halves.h"
#include "plain_bfloat16.h"
#include "tensor.h"

namespace wavetile::test {
namespace {

constexpr Index tile_rows = 5;
constexpr Index tile_columns = 7;
constexpr Index slice_depth = 20;

/// Of an element in a panel of B.
Index place(Index column, Index k) { return (k / 2 * tile_columns + column) * 2 + k % 2; }

/// `where(across, k)` gives an element's place.
template <class Where>
void pack(const cpu::MatrixSource& source, void* packed, const Where& where) {
  const auto* values = static_cast<const std::uint16_t*>(source.data);
  for (Index across = 0; across < source.rows; ++across) {
    for (Index k = 0; k < round_up(source.columns, 2); ++k) {
      static_cast<std::uint16_t*>(packed)[where(across, k)] =
          k < source.columns ? values[across * source.row_stride + k * source.column_stride] : 0;
    }
  }
}

void pack_a(const cpu::PackJob& job) {
  pack(job.source, job.packed, [&](Index row, Index k) { return 2 * row * job.packed_stride + k; });
}

void pack_b(const cpu::PackJob& job) {
  pack(job.source.transposed(), job.packed, [&](Index column, Index k) {
    return column / tile_columns * job.packed_stride + place(column % tile_columns, k);
  });
}

void multiply(const cpu::TileJob& job) {
  const auto* a = static_cast<const std::uint16_t*>(job.a);
  const auto* b = static_cast<const std::uint16_t*>(job.b);
  for (Index row = 0; row < job.rows; ++row) {
    for (Index column = 0; column < job.columns; ++column) {
      float& c = job.c[row * job.c_row_stride + column];
      if (job.bias != nullptr) c = job.bias[column];
      for (Index k = 0; k < round_up(job.depth, 2); ++k) {
        c += from_bfloat16(a[row * job.a_row_bytes / 2 + k]) * from_bfloat16(b[place(column, k)]);
      }
    }
  }
}

constexpr cpu::MicroKernel paired{.tile_rows = tile_rows,
                                  .tile_columns = tile_columns,
                                  .slice_depth = slice_depth,
                                  .depth_step = 2,
                                  .element_bytes = 2,
                                  .pack_a = {nullptr, nullptr, pack_a},
                                  .pack_b = {nullptr, nullptr, pack_b},
                                  .multiply = multiply};

/// Small whole numbers, whose sums are exact in any order.
Tensor whole_numbers(DType dtype, const Dims& shape, Layout layout) {
  Tensor tensor = Tensor::random(dtype, shape, -8, 8, layout);
  for (Index i = 0; i < tensor.size(); ++i) tensor.set(i, std::round(tensor[i]));
  return tensor;
}

TEST(MicroKernel, AnotherOneGivesTheSameProducts) {
  for (const cpu::MatmulShape shape : {cpu::MatmulShape{113, 47, 59}, {3, 1, 2}, {11, 40, 14}}) {
    const auto [m, k, n] = shape;
    for (const Layout layout : all_layouts) {
      const Tensor a = whole_numbers(DType::bfloat16, {m, k}, layout);
      const Tensor b = whole_numbers(DType::bfloat16, {k, n}, layout);
      const Tensor bias = whole_numbers(DType::float32, {n}, Layout::row_major);
      const Tensor expected(DType::float32, {m, n});
      matmul(a.view(), b.view(), bias.view(), expected.view());

      const Tensor c(DType::float32, {m, n}, layout);
      const StridedLoop rows(std::array<ConstTensorView, 2>{c.view(), a.view()}, 1);
      cpu::multiply_blocked(
          {a.view(), b.view(), bias.view(), c.view(), {}, {}, paired, rows, shape, 3});
      EXPECT_EQ(c.values(), expected.values());
    }
  }
}

/// The rows of `c`, by the blocked GEMM or by GEMV.
void multiply_with(const cpu::TypedGemmKernels& kernels, const Tensor& a, const Tensor& b,
                   const Tensor& bias, const Tensor& c, bool is_gemv) {
  const ConstTensorView left = a.view();
  const ConstTensorView right = b.view();
  const std::optional<ConstTensorView> addend = bias.view();
  const MatmulOptions options;
  const Context context;
  const cpu::MatmulProblem problem{left,
                                   right,
                                   addend,
                                   c.view(),
                                   options,
                                   context,
                                   *kernels.tiles,
                                   StridedLoop(std::array<ConstTensorView, 2>{c.view(), left}, 1),
                                   {left.size(0), right.size(0), right.size(1)},
                                   3};
  is_gemv ? cpu::multiply_gemv(problem, kernels.gemv) : cpu::multiply_blocked(problem);
}

void expect_near(const Tensor& actual, const std::vector<double>& expected, double bound) {
  for (Index i = 0; i < actual.size(); ++i) ASSERT_NEAR(actual[i], expected[i], bound);
}

/// `dots_have_own_order` says that GEMV on contiguous columns adds in another order than the rest.
void expect_every_path_to_agree(const cpu::TypedGemmKernels& kernels,
                                std::string_view instruction_set, bool dots_have_own_order,
                                std::initializer_list<cpu::MatmulShape> shapes) {
  const bool has_instruction = info().instruction_set == instruction_set;
  for (const auto [m, k, n] : shapes) {
    SCOPED_TRACE(k);
    const Tensor bias = Tensor::random(DType::float32, {n}, -1, 1);
    const Tensor usual(DType::float32, {m, n});
    const double rounding = 0x1p-17 * static_cast<double>(k + 1);  // No term is above 1.
    std::vector<double> first;
    for (const Layout layout : all_layouts) {
      const Tensor a = Tensor::random(DType::bfloat16, {m, k}, -1e3, 1e3, layout);
      const Tensor b = Tensor::random(DType::bfloat16, {k, n}, 0, 1e-3, layout);
      const bool has_columns = b.view().stride(0) == 1;
      if (first.empty() || !has_columns) matmul(a.view(), b.view(), bias.view(), usual.view());
      const bool may_be_gemv = has_columns || (b.view().stride(1) == 1 && m <= 16);
      for (const bool is_gemv : {false, may_be_gemv}) {
        const Tensor c(DType::float32, {m, n}, layout);
        multiply_with(kernels, a, b, bias, c, is_gemv);
        if (first.empty()) first = c.values();
        expect_near(c, first, is_gemv && has_columns && dots_have_own_order ? rounding : 0);
      }
    }
    // With the instruction, this also shows that the stand-in is true to it.
    expect_near(usual, first, has_instruction ? 0 : rounding);
  }
}

TEST(DotProduct, AgreesOnEveryPathAndLayout) {
  expect_every_path_to_agree(plain_dot_product, "avx512_bf16", true,
                             {{2, 1, 2},
                              {3, 2, 3},
                              {8, 7, 8},
                              {9, 8, 9},
                              {4, 33, 34},
                              {6, 95, 22},
                              {7, 96, 23},
                              {8, 97, 24},
                              {3, 767, 28},
                              {4, 768, 29},
                              {5, 769, 30},
                              {12, 1601, 11}});
}

TEST(Amx, GivesTheSameBitsOnEveryPathAndLayout) {
  expect_every_path_to_agree(plain_amx, "amx_bf16", false,
                             {{1, 1, 2},
                              {16, 2, 16},
                              {17, 31, 17},
                              {32, 32, 64},
                              {33, 33, 65},
                              {3, 543, 100},
                              {49, 544, 33},
                              {15, 545, 49},
                              {70, 1131, 19},
                              {2, 1700, 131}});
}

}  // namespace
}  // namespace wavetile::test
