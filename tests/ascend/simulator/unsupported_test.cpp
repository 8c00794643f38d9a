// A launch that could not run all its code, or that does not end, has no result.
#include "lib/matmul_intf.h"
#include "rig.h"

namespace wavetile::test {
namespace {

using Halves = MatmulType<TPosition::GM, CubeFormat::ND, half>;
constexpr auto small_tiling = GetMatmulApiTiling<Halves, Halves, Halves, Halves>(
    GetMMConfig<MatmulConfigMode::CONFIG_NORM>(MatmulShapeParams{16, 16, 16, 16, 16, 16}));

TEST_F(Simulator, AMixedKernelsOwnFaultIsNotTakenForAGap) {
  expect_fault({"GlobalTensor::GetValue", "never written"}, [&](bool broken) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    faults_next();
    if (ASCEND_IS_AIV && broken) unwritten.tensor().GetValue(0);
    Matmul<Halves, Halves, Halves> product;
    REGIST_MATMUL_OBJ(nullptr, nullptr, product, &small_tiling);
  });
}

TEST_F(Simulator, ATilingHasCannsOrderOfFields) {
  const auto init = [&](bool has_steps) {
    std::array<int32_t, sizeof(TCubeTiling) / 4> words{1,  16, 16, 16, 16, 16, 16, 16,
                                                       16, 16, 16, 1,  1,  1,  1};
    words[26] = words[27] = has_steps ? 1 : 0;
    const auto tiling = std::bit_cast<TCubeTiling>(words);
    return fault_of(1, [&] { Matmul<Halves, Halves, Halves>().Init(&tiling); });
  };
  EXPECT_EQ(init(true), "");
  EXPECT_PRED2(mentions, init(false), "out of range");
}

TEST_F(Simulator, ABiasNeedsRoomInL1OnlyOnceItIsSet) {
  constexpr TCubeTiling fills_l1{.singleCoreM = 128,
                                 .singleCoreN = 128,
                                 .singleCoreK = 128,
                                 .baseM = 128,
                                 .baseN = 128,
                                 .baseK = 128,
                                 .depthA1 = 8,
                                 .depthB1 = 8,
                                 .stepM = 1,
                                 .stepN = 1,
                                 .isBias = 1,
                                 .stepKa = 1,
                                 .stepKb = 1};
  expect_fault({.instruction = "SetBias", .reason = "L1 overflow", .is_on_cube_core = true},
               [&](bool broken) {
                 KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
                 Matmul<Halves, Halves, Halves> product;
                 product.Init(&fills_l1);
                 faults_next();
                 if (broken) product.SetBias(input.tensor<half>());
               });
}

TEST_F(Simulator, StopsALaunchAtItsLimit) {
  sim::settings().limit = 100;
  const auto loop = [&](int rounds) {
    run(2, [&] {
      for (int i = 0; i < rounds; ++i) in.GetValue(0);
    });
  };
  EXPECT_NO_THROW(loop(40));
  EXPECT_NO_THROW(loop(40));
  EXPECT_THROW(loop(60), sim::Limit);
}

TEST_F(Simulator, TheSystemCycleGoesOn) {
  sim::settings().limit = 2000;
  EXPECT_NO_THROW(run(1, [] {
    for (const int64_t end = GetSystemCycle() + 1000; GetSystemCycle() < end;) {
    }
  }));
}

}  // namespace
}  // namespace wavetile::test
