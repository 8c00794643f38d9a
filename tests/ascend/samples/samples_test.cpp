// Kernels as another project would write them, launched with ICPU_RUN_KF.
#include <gtest/gtest.h>

#include <bit>
#include <memory>
#include <numeric>

#include "scale_tiling.h"
#include "tikicpulib.h"
#include "tiling/tiling_api.h"
#include "vector_samples.h"
#include "wavetile/sim/trace.h"

extern "C" {
void scale(GM_ADDR x, GM_ADDR y, GM_ADDR tiling);
void multiply(GM_ADDR a, GM_ADDR b, GM_ADDR bias, GM_ADDR c, TCubeTiling tiling);
void multiply_and_abs(GM_ADDR a, GM_ADDR b, GM_ADDR c, TCubeTiling tiling);
}

namespace wavetile::test {
namespace {

template <class T>
class Shared {
 public:
  explicit Shared(size_t count)
      : elements_(static_cast<T*>(AscendC::GmAlloc(count * sizeof(T))), AscendC::GmFree) {}
  /// Small whole numbers of both signs.
  Shared(size_t count, int period) : Shared(count) {
    for (size_t i = 0; i < count; ++i)
      (*this)[i] = static_cast<T>(static_cast<int>(i % period) - (period >> 1));
  }

  T& operator[](size_t index) const { return elements_.get()[index]; }
  uint8_t* gm() const { return reinterpret_cast<uint8_t*>(elements_.get()); }

 private:
  std::shared_ptr<T> elements_;
};

class Samples : public testing::Test {
 protected:
  ~Samples() override {
    sim::direct_launch_details() = {};
    sim::settings().allows_unwritten = false;
  }

  /// 64 x 24 times 24 x 32, for two cores.
  static TCubeTiling tile_for_two() {
    using matmul_tiling::CubeFormat;
    using matmul_tiling::TPosition;
    matmul_tiling::MultiCoreMatmulTiling tiler(
        *platform_ascendc::PlatformAscendCManager::GetInstance("Ascend910B1"));
    tiler.SetDim(2);
    tiler.SetAType(TPosition::GM, CubeFormat::ND, matmul_tiling::DataType::DT_FLOAT16);
    tiler.SetOrgShape(64, 32, 24);
    tiler.SetShape(64, 32, 24);
    tiler.SetSingleShape(32, 32, 24);
    tiler.SetFixSplit(16, 32);
    tiler.SetBias(true);
    optiling::TCubeTiling tiling;
    EXPECT_NE(tiler.GetTiling(tiling), -1);
    EXPECT_EQ(tiling.get_usedCoreNum(), 2);
    return tiling;
  }
};

TEST_F(Samples, OlderTilingDataAndTilingKeys) {
  optiling::ScaleTilingData data;
  const float factors[] = {2, -3};
  data.set_length(13);
  data.set_factors(factors);
  const Shared<uint8_t> tiling(data.GetDataSize());
  data.SaveToBuffer(tiling.gm(), data.GetDataSize());
  const Shared<half> x(39, 9);
  const Shared<half> y(39);
  for (const uint64_t key : {0, 1}) {
    ICPU_SET_TILING_KEY(key);
    ICPU_RUN_KF(scale, 3, x.gm(), y.gm(), tiling.gm());
    for (size_t i = 0; i < 39; ++i) EXPECT_EQ(y[i], x[i] * factors[key]);
  }

  const Shared<half> forgotten(39);
  EXPECT_THROW(ICPU_RUN_KF(scale, 3, forgotten.gm(), y.gm(), tiling.gm()), sim::Fault);
  EXPECT_THROW(ICPU_RUN_KF(scale, 4, x.gm(), y.gm(), tiling.gm()), sim::Fault);
}

TEST_F(Samples, BroadcastsWithPlainTilingData) {
  const Shared<RowsTilingData> tiling(1);
  tiling[0] = {8, 24};
  const Shared<float> x(192, 11);
  const Shared<float> row(24, 7);
  const Shared<float> column(8, 5);
  const Shared<float> y(192);
  ICPU_RUN_KF(shift, 1, x.gm(), row.gm(), column.gm(), y.gm(), tiling.gm());
  for (size_t i = 0; i < 192; ++i)
    EXPECT_EQ(y[i], std::max(0.0F, x[i] + row[i % 24] - column[i / 24]));
}

TEST_F(Samples, ReductionsWhosePaddingMustBeAllowed) {
  const Shared<float> x(128, 13);
  const Shared<float> y(32);
  x[101] = -50;
  EXPECT_THROW(ICPU_RUN_KF(reduce, 1, x.gm(), y.gm()), sim::Fault);
  sim::settings().allows_unwritten = true;
  ICPU_RUN_KF(reduce, 1, x.gm(), y.gm());
  EXPECT_EQ(y[0], std::accumulate(&x[0], &x[0] + 128, 0.0F));
  EXPECT_EQ(y[8], -50);
  EXPECT_EQ(std::bit_cast<uint32_t>(y[9]), 101);
  for (size_t i = 0; i < 8; ++i)
    EXPECT_EQ(y[16 + i], std::accumulate(&x[8 * i], &x[8 * i + 8], 0.0F));
  EXPECT_EQ(y[24], -6);
  EXPECT_EQ(y[25], -50);
}

TEST_F(Samples, Printing) {
  const Shared<half> x(16, 4);
  const Shared<half> y(16);
  testing::internal::CaptureStdout();
  ICPU_RUN_KF(talk, 1, x.gm(), y.gm());
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            "block 0 has -1.00\n"
            "core 0, DumpTensor 7, half: -2 -1 0 1 -2 -1 0 1 -2 -1 0 1 -2 -1 0 1 ?\n");
  EXPECT_EQ(y[15], 1);
}

TEST_F(Samples, MatmulOnCubeCoresAlone) {
  const Shared<half> a(1536, 7);
  const Shared<half> b(768, 5);
  const Shared<half> bias(32, 9);
  const Shared<half> c(2048);
  const sim::Trace trace;
  ICPU_RUN_KF(multiply, 2, a.gm(), b.gm(), bias.gm(), c.gm(), tile_for_two());
  for (size_t i = 0; i < 2048; ++i) {
    float sum = bias[i % 32];
    for (size_t k = 0; k < 24; ++k) sum += a[i / 32 * 24 + k] * b[i % 32 * 24 + k];
    ASSERT_EQ(c[i], sum);
  }
  EXPECT_EQ(trace.launches().at(0).name, "multiply");
  EXPECT_EQ(trace.launches()[0].cube_cores, 2);
  EXPECT_EQ(trace.launches()[0].vector_cores, 0);
}

TEST_F(Samples, MatmulWithAVectorStage) {
  const Shared<half> a(1536, 7);
  const Shared<half> b(768, 5);
  const Shared<float> c(2048);
  const sim::Trace trace;
  ICPU_RUN_KF(multiply_and_abs, 1, a.gm(), b.gm(), c.gm(), tile_for_two());
  for (size_t i = 0; i < 2048; ++i) {
    float sum = 0;
    for (size_t k = 0; k < 24; ++k) sum += a[i / 32 * 24 + k] * b[k * 32 + i % 32];
    ASSERT_EQ(c[i], std::abs(sum));
  }
  EXPECT_EQ(trace.launches().at(0).cube_cores, 1);
  EXPECT_EQ(trace.launches()[0].vector_cores, 2);

  AscendC::SetKernelMode(KernelMode::AIV_MODE);
  EXPECT_THROW(ICPU_RUN_KF(multiply_and_abs, 1, a.gm(), b.gm(), c.gm(), tile_for_two()),
               sim::Fault);
}

}  // namespace
}  // namespace wavetile::test
