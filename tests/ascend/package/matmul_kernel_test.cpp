// The matmul kernel on tilings that the stand-in tiler would not choose.
#include <bit>

#include "op_kernel/matmul_activation.cpp"  // NOLINT(bugprone-suspicious-include): a template.
#include "simulator/rig.h"

namespace wavetile::test {
namespace {

struct Sizes {
  int32_t m;
  int32_t n;
  int32_t k;
};

/// Small whole numbers, whose products and sums are exact in any order.
int element(int64_t index) { return static_cast<int>(index * 7919 % 23) - 11; }

DeviceFloats packed_halves(int64_t count) {
  std::vector<float> pairs((count + 1) / 2);
  for (int64_t i = 0; i < std::ssize(pairs); ++i) {
    const half pair[] = {element(2 * i), element(2 * i + 1)};
    pairs[i] = std::bit_cast<float>(pair);
  }
  return DeviceFloats(pairs);
}

class MatmulKernel : public Simulator {
 protected:
  MatmulKernel() { sim::settings().auto_sync = false; }

  /// `single` is a cube core's share.
  void check(const Sizes& whole, const Sizes& single, const Sizes& base, int32_t tiles_down = 3,
             int32_t tiles_across = 1) {
    const auto [m, n, k] = whole;
    const int32_t cores = (m + single.m - 1) / single.m * ((n + single.n - 1) / single.n);
    TCubeTiling cube{cores, m, n, k, k, single.m, single.n, single.k, base.m, base.n, base.k};
    cube.depthA1 = cube.depthB1 = cube.stepM = cube.stepN = cube.stepKa = cube.stepKb = 1;
    cube.isBias = cube.dbL0C = 1;
    cube.dbL0A = cube.dbL0B = 2;
    const MatmulActivationTilingData data{
        .cube = cube,
        .depth = k,
        .sliceDepth = k,
        .panelRows = static_cast<uint32_t>(tiles_down * base.m),
        .panelColumns = static_cast<uint32_t>(tiles_across * base.n),
        .stripLength = 2048,
        .activation = wavetile_ops::LEAKY_RELU,
        .alpha = 0.5F,
        .resultBytes = sizeof(float)};
    const auto words = std::bit_cast<std::array<float, sizeof data / sizeof(float)>>(data);
    const DeviceFloats tiling(std::vector(words.begin(), words.end()));
    const DeviceFloats a = packed_halves(int64_t{m} * k);
    const DeviceFloats b = packed_halves(int64_t{k} * n);
    const DeviceFloats c(static_cast<std::size_t>(m) * n);
    const DeviceFloats tiles(std::size_t{2} * cores * data.panelRows * data.panelColumns);
    run(cores, [&] {
      matmul_activation<half, false, false>(a.address(), b.address(), input.address(), c.address(),
                                            tiles.address(), tiling.address());
    });

    const std::vector<float> actual = c.values();
    for (int64_t i = 0; i < std::ssize(actual); ++i) {
      int64_t sum = i % n;
      for (int64_t j = 0; j < k; ++j)
        sum += int64_t{element(i / n * k + j)} * element(j * n + i % n);
      ASSERT_EQ(actual[i], static_cast<float>(sum) * (sum < 0 ? 0.5F : 1)) << "at " << i;
    }
  }
};

TEST_F(MatmulKernel, TheVendorsTilings) {
  check({1024, 640, 256}, {512, 640, 256}, {128, 128, 128});
  check({1024, 640, 256}, {47, 320, 256}, {48, 256, 64});
  check({17, 9, 5}, {32, 16, 5}, {32, 16, 16});
  // The vendor's split of a product of 4096 cubed, with a smaller N and K.
  check({4096, 512, 70}, {1366, 256, 70}, {128, 256, 64});
}

TEST_F(MatmulKernel, PanelsOfAnyShape) {
  for (const int32_t down : {1, 2, 3}) {
    for (const int32_t across : {1, 3, 4})
      check({141, 107, 20}, {75, 59, 20}, {16, 16, 16}, down, across);
  }
}

TEST_F(MatmulKernel, AVectorCoreWithNoPanel) {
  check({100, 33, 7}, {34, 48, 7}, {32, 32, 16}, 2, 2);
}

}  // namespace
}  // namespace wavetile::test
