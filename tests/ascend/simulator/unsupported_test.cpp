// A launch that could not run all its code, or that does not end, has no result.
#include "lib/matmul_intf.h"
#include "rig.h"

namespace wavetile::test {
namespace {

using Halves = MatmulType<TPosition::GM, CubeFormat::ND, half>;
constexpr auto small_tiling = GetMatmulApiTiling<Halves, Halves, Halves, Halves>(
    GetMMConfig<MatmulConfigMode::CONFIG_NORM>(MatmulShapeParams{16, 16, 16, 16, 16, 16}));

TEST_F(Simulator, ACubeKernelTakesItsOwnBranch) {
  run(1, [&] {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
    if ASCEND_IS_AIC
      out.SetValue(0, 7);
    if ASCEND_IS_AIV
      out.SetValue(0, 8);
  });
  EXPECT_EQ(output.values()[0], 7);
}

TEST_F(Simulator, AMixedKernelPassesIfItsCubeCoresHaveNothingToDo) {
  run(2, [&] {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    TPipe pipe;
    SetAtomicAdd<float>();
    DataCopy(out, filled(pipe, 8), 8);  // A cube core skips this, and the barrier.
    SetAtomicNone();
    SyncAll();
    if (g_coreType == AIC) return;
    out.SetValue(static_cast<uint64_t>(16 + 16 * GetBlockIdx()), 1);
  });
  EXPECT_EQ(output.values()[0], 4);
}

TEST_F(Simulator, CodeForAMixedKernelsCubeCoresIsUnsupported) {
  const std::function<void()> cube_code[] = {
      [&] { out.SetValue(0, 1); }, [] { CrossCoreSetFlag<2, PIPE_FIX>(1); },
      [] { Matmul<Halves, Halves, Halves>().Init(&small_tiling); }};
  for (const auto& code : cube_code) {
    for (const bool is_declared : {false, true}) {
      const auto kernel = [&] {
        if (is_declared) KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
        if ASCEND_IS_AIV
          return;
        if (GetBlockIdx() == 1) code();
      };
      EXPECT_THROW(run(2, kernel), sim::Unsupported);
      EXPECT_NO_THROW(run(1, kernel));
    }
  }
}

TEST_F(Simulator, AWaitForACubeCoreIsADeadlockOnlyIfThatHasNoCode) {
  const auto fault_if = [&](bool signals) {
    return fault_of(1, [&] {
      KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
      if ASCEND_IS_AIV {
        CrossCoreWaitFlag(3);
      } else if (signals) {
        CrossCoreSetFlag<2, PIPE_FIX>(3);
      }
    });
  };
  EXPECT_PRED2(mentions, fault_if(true), "unsupported: this runs on a cube core");
  EXPECT_PRED2(mentions, fault_if(false), "deadlock");
}

TEST_F(Simulator, AVectorKernelMayShareCodeWithCubeCoresThatItLacks) {
  run(1, [&] {
    const float value = ASCEND_IS_AIV ? 1 : 2;
    out.SetValue(0, value);
  });
  EXPECT_EQ(output.values()[0], 1);
}

TEST_F(Simulator, BothKindsOfCoreMustReachABarrierForBoth) {
  const auto fault_if = [&](KernelMetaType type, bool cube_core_leaves) {
    return fault_of(2, [&] {
      KERNEL_TASK_TYPE_DEFAULT(type);
      if (ASCEND_IS_AIC && cube_core_leaves) return;
      SyncAll<false>();
    });
  };
  EXPECT_EQ(fault_if(KERNEL_TYPE_MIX_AIC_1_2, false), "");
  EXPECT_PRED2(mentions, fault_if(KERNEL_TYPE_MIX_AIC_1_2, true), "only one kind reaches it");
  EXPECT_PRED2(mentions, fault_if(KERNEL_TYPE_MIX_AIV_1_0, false), "a vector kernel has none");
}

TEST_F(Simulator, SharedCodeHidesNoCubeCode) {
  const auto put = [&](uint64_t index) { out.SetValue(index, 1); };
  EXPECT_THROW(run(1,
                   [&] {
                     put(16);
                     if ASCEND_IS_AIC
                       put(0);
                   }),
               sim::Unsupported);
}

TEST_F(Simulator, AMixedKernelsOwnFaultIsNotTakenForAGap) {
  expect_fault({"GlobalTensor::GetValue", "never written"}, [&](bool broken) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    faults_next();
    if (ASCEND_IS_AIV && broken) unwritten.tensor().GetValue(0);
    Matmul<Halves, Halves, Halves> product;
    REGIST_MATMUL_OBJ(nullptr, nullptr, product, &small_tiling);
  });
}

TEST_F(Simulator, ATilingInCannsOrderOfFieldsIsUnsupported) {
  const auto init = [&](bool has_steps) {
    std::array<int32_t, sizeof(TCubeTiling) / 4> words{1,  16, 16, 16, 16, 16, 16, 16,
                                                       16, 16, 16, 1,  1,  1,  1};
    words[26] = words[27] = has_steps ? 1 : 0;
    const auto tiling = std::bit_cast<TCubeTiling>(words);
    return fault_of(1, [&] { Matmul<Halves, Halves, Halves>().Init(&tiling); });
  };
  EXPECT_PRED2(mentions, init(true), "unsupported: the tiling has its fields in CANN's order");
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
                                 .stepKa = 1,
                                 .stepKb = 1,
                                 .isBias = 1};
  expect_fault({"SetBias", "L1 overflow"}, [&](bool broken) {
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
