// What Matmul computes, for each type, format and kind of batch.
#include "lib/matmul_intf.h"
#include "rig.h"
#include "tiling/tiling_api.h"

namespace wavetile::test {
namespace {

using Element = std::function<double(int row, int column)>;
template <class T, CubeFormat Format = CubeFormat::ND, bool MayTranspose = false,
          LayoutMode Layout = LayoutMode::NONE>
using InGm = MatmulType<TPosition::GM, Format, T, MayTranspose, Layout>;

constexpr int m = 24;
constexpr int n = 32;
constexpr int k = 64;

// Small enough for int4, and with no symmetry that would hide a wrong index.
double left(int row, int term) { return (3 * row + term * term) % 7 - 3; }
double right(int term, int column) { return (5 * term + column * column + column) % 11 - 5; }

double dot(int row, int column, const Element& a = left, const Element& b = right, int first = 0,
           int last = k) {
  double sum = 0;
  for (int term = first; term < last; ++term) sum += a(row, term) * b(term, column);
  return sum;
}

template <class T>
std::vector<T> matrix(int rows, int columns, const Element& element) {
  std::vector<T> all;
  all.reserve(static_cast<std::size_t>(rows) * static_cast<std::size_t>(columns));
  for (int i = 0; i < rows * columns; ++i)
    all.push_back(static_cast<T>(element(i / columns, i % columns)));
  return all;
}

template <class T>
DeviceFloats on_device(const std::vector<T>& values) {
  Floats words(values.size() * sizeof(T) / sizeof(float));
  std::memcpy(words.data(), values.data(), words.size() * sizeof(float));
  return DeviceFloats(words);
}

template <class T>
std::vector<T> from_device(const DeviceFloats& memory) {
  const Floats words = memory.values();
  std::vector<T> values(words.size() * sizeof(float) / sizeof(T));
  std::memcpy(values.data(), words.data(), words.size() * sizeof(float));
  return values;
}

class Products : public Simulator {
 protected:
  Products() {
    tiler.SetShape(m, n, k);
    tiler.SetOrgShape(m, n, k);
    tiler.SetFixSplit(16, 16, 32);
    tiler.EnableBias(true);
  }

  template <class Product>
  void run_with(const std::function<void(Product&)>& kernel) {
    TCubeTiling tiling;
    ASSERT_EQ(tiler.GetTiling(tiling), 0);
    tiling.stepN = 1;
    run(1, [&] {
      KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
      Product product;
      product.Init(&tiling);
      kernel(product);
    });
  }

  /// Sets the factors, calls `prepare`, and then multiplies into `c`.
  template <class Product, class Factor = float, class Result = float>
  void multiply(const std::function<void(Product&)>& prepare = [](Product& /*product*/) {}) {
    run_with<Product>([&](Product& product) {
      product.SetTensorA(a.tensor<Factor>());
      product.SetTensorB(b.tensor<Factor>());
      prepare(product);
      product.IterateAll(c.tensor<Result>());
    });
  }

  static Floats expected(const Element& element, int rows = m, int columns = n) {
    return matrix<float>(rows, columns, element);
  }

  matmul_tiling::MatmulApiTiling tiler{*platform_ascendc::PlatformAscendCManager::GetInstance()};
  DeviceFloats a = on_device(matrix<float>(m, k, left));
  DeviceFloats b = on_device(matrix<float>(k, n, right));
  DeviceFloats c{Floats(std::size_t{m} * n, 1)};
};

using Plain = Matmul<InGm<float>, InGm<float>, InGm<float>>;
double product_at(int row, int column) { return dot(row, column); }

TEST_F(Products, AddAtomically) {
  run_with<Plain>([&](Plain& product) {
    product.SetTensorA(a.tensor());
    product.SetTensorB(b.tensor());
    product.IterateAll<false>(c.tensor(), 1, false, true);
    product.WaitIterateAll();
  });
  EXPECT_EQ(c.values(), expected([](int i, int j) { return dot(i, j) + 1; }));
}

TEST_F(Products, SkipTheTilesOutsideATriangle) {
  multiply<Matmul<InGm<float>, InGm<float>, InGm<float>, InGm<float>, CFG_NORM,
                  MatmulCallBackFunc<>, Impl::Detail::TrianUpperMatmulPolicy>>();
  EXPECT_EQ(c.values(), expected([](int i, int j) { return i / 16 > j / 16 ? 1 : dot(i, j); }));
}

TEST_F(Products, ReadAndWriteTheNzFormat) {
  // Strips of 8 floats for a factor and of 16 for a result, with the rows padded to 32.
  a = on_device(
      matrix<float>(k / 8 * 32, 8, [](int i, int j) { return left(i % 32, i / 32 * 8 + j); }));
  c = DeviceFloats(Floats(std::size_t{32} * n));
  multiply<Matmul<InGm<float, CubeFormat::NZ>, InGm<float>, InGm<float, CubeFormat::NZ>>>();
  const auto strips = [](int i, int j) { return i % 32 < m ? dot(i % 32, i / 32 * 16 + j) : 0; };
  EXPECT_EQ(c.values(), expected(strips, 64, 16));
}

TEST_F(Products, GivePartialSums) {
  static constexpr MatmulConfig partial{.isPartialOutput = true};
  using Product = Matmul<InGm<float>, InGm<float>, InGm<float>, InGm<float>, partial>;
  c = DeviceFloats(Floats(512));
  run_with<Product>([&](Product& product) {
    product.SetTensorA(a.tensor());
    product.SetTensorB(b.tensor());
    for (uint64_t i = 0; i < 2 && product.Iterate(); ++i)
      product.GetTensorC(c.tensor()[256 * i], 0, true);
  });
  const auto halves = [](int i, int j) {
    return dot(i % 16, j, left, right, i / 16 * 32, i / 16 * 32 + 32);
  };
  EXPECT_EQ(c.values(), expected(halves, 32, 16));
}

TEST_F(Products, TakeATilingThatIsKnownAtCompileTime) {
  using T = InGm<float>;
  static constexpr auto constants = GetMatmulApiTiling<T, T, T, T>(
      GetMMConfig<MatmulConfigMode::CONFIG_MDL>(MatmulShapeParams{m, n, k, 16, 32, 16}));
  run(1, [&] {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
    TPipe pipe;
    Matmul<T, T, T, T, constants> unused;
    Matmul<T, T, T, T, constants> product;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), unused, nullptr, product,
                      static_cast<TCubeTiling*>(nullptr));
    product.SetTensorA(a.tensor());
    product.SetTensorB(b.tensor());
    product.IterateAll(c.tensor());
  });
  EXPECT_EQ(c.values(), expected(product_at));
}

TEST_F(Products, ScaleAndOffsetIntegers) {
  using Product = Matmul<InGm<int8_t>, InGm<int8_t>, InGm<int8_t>, InGm<int32_t>>;
  a = on_device(matrix<int8_t>(m, k, left));
  b = on_device(matrix<int8_t>(k, n, right));
  c = on_device(std::vector<int8_t>(std::size_t{m} * n));
  std::vector<uint64_t> codes;
  // A scale of 2, and an offset of minus the column.
  for (uint64_t j = 0; j < n; ++j) codes.push_back(0x40000000U | (512 - j) % 512 << 37U);
  const DeviceFloats each = on_device(codes);
  multiply<Product, int8_t, int8_t>(
      [&](Product& product) { product.SetQuantVector(each.tensor<uint64_t>()); });
  const auto scaled = [](int i, int j) { return std::clamp(2 * dot(i, j) - j, -128.0, 127.0); };
  EXPECT_EQ(from_device<int8_t>(c), matrix<int8_t>(m, n, scaled));
  EXPECT_THROW((multiply<Product, int8_t, int8_t>()), sim::Fault);
}

TEST_F(Products, MultiplyNibbles) {
  const auto packed = [](const Element& element) {
    return [=](int i, int j) { return (int(element(i, 2 * j)) & 15) + 16 * element(i, 2 * j + 1); };
  };
  a = on_device(matrix<int8_t>(m, k / 2, packed(left)));
  b = on_device(matrix<int8_t>(k, n / 2, packed(right)));
  tiler.SetFixSplit(16, 16, 64);
  multiply<Matmul<InGm<int4b_t>, InGm<int4b_t>, InGm<int32_t>>, int4b_t, int32_t>();
  EXPECT_EQ(from_device<int32_t>(c), matrix<int32_t>(m, n, product_at));
}

TEST_F(Products, PlaceASparseFactorsElements) {
  using Product = Matmul<InGm<int8_t>, InGm<int8_t, CubeFormat::ND, true>, InGm<int32_t>>;
  a = on_device(matrix<int8_t>(m, k, left));
  b = on_device(matrix<int8_t>(n, k / 2, [](int j, int kept) { return right(kept, j); }));
  // An odd column keeps terms 1 and 3 of each four, and an even one terms 0 and 1.
  const DeviceFloats places =
      on_device(matrix<uint8_t>(n, k / 8, [](int j, int /*byte*/) { return j % 2 * 0x99; }));
  multiply<Product, int8_t, int32_t>([&](Product& product) {
    product.SetTensorB(b.tensor<int8_t>(), true);
    product.SetSparseIndex(places.tensor<uint8_t>());
  });
  const auto dense = [](int term, int j) {
    if (j % 2 == 1) return term % 2 == 1 ? right(term / 2, j) : 0;
    return term % 4 < 2 ? right(term / 4 * 2 + term % 4, j) : 0;
  };
  EXPECT_EQ(from_device<int32_t>(c),
            matrix<int32_t>(m, n, [&](int i, int j) { return dot(i, j, left, dense); }));
}

TEST_F(Products, RunABatchOfHeadsAgainstOneFactor) {
  using Heads = InGm<float, CubeFormat::ND, false, LayoutMode::BSNGD>;
  using Product = Matmul<Heads, InGm<float, CubeFormat::ND, false, LayoutMode::BNGS1S2>, Heads>;
  // The two heads' rows take turns, so head h's row i is row 2i + h.
  a = on_device(matrix<float>(2 * m, k, left));
  c = DeviceFloats(std::size_t{2} * m * n);
  tiler.SetALayout(1, m, 1, 2, k);
  tiler.SetBLayout(1, k, 1, 1, n);
  tiler.SetCLayout(1, m, 1, 2, n);
  run_with<Product>([&](Product& product) {
    product.SetTensorA(a.tensor());
    product.SetTensorB(b.tensor());
    product.SetBias(in);
    product.IterateBatch(c.tensor(), 2, 1, false);
  });
  EXPECT_EQ(c.values(), expected([](int i, int j) { return dot(i, j) + i % 2 * n + j; }, 2 * m));
}

TEST_F(Products, AreTiledAlongKWhenAskedTo) {
  tiler.SetDim(8);
  tiler.SetShape(16, 16, 96);
  tiler.SetSingleShape(16, 16);
  tiler.SetFixSplit();
  tiler.EnableMultiCoreSplitK(true);
  TCubeTiling tiling;
  ASSERT_EQ(tiler.GetTiling(tiling), 0);
  EXPECT_EQ(std::pair(tiling.usedCoreNum, tiling.singleCoreK), std::pair(6, 16));
}

}  // namespace
}  // namespace wavetile::test
