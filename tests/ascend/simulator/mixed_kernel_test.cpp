// Kernels that run on both kinds of core, and the flags between those.
#include "cube_rig.h"
#include "wavetile/sim/trace.h"

namespace wavetile::test {
namespace {

class MixedKernel : public Simulator {
 protected:
  /// Each block's cube core makes 16 by 16 sums, and each of its vector cores doubles a half.
  void multiply_and_double(bool signals) {
    const auto block = static_cast<uint64_t>(get_block_idx());
    const GlobalTensor<float> sums = workspace.tensor()[block * 256];
    if ASCEND_IS_AIC {
      const CubeSteps<half> steps;
      steps.load(ones, ones, 16, 16, 16);
      steps.multiply(16, 16, 16);
      if (!signals) CrossCoreSetFlag<2, PIPE_FIX>(3);
      Fixpipe(sums, steps.c, CubeSteps<half>::whole(16, 16));
      if (signals) CrossCoreSetFlag<2, PIPE_FIX>(3);
      return;
    }
    TPipe pipe;
    const LocalTensor<float> part = reserve(pipe, 128);
    CrossCoreWaitFlag(3);
    faults_next();
    DataCopy(part, sums[static_cast<uint64_t>(GetSubBlockIdx()) * 128], 128);
    synchronise<HardEvent::MTE2_V>();
    Muls(part, part, 2.0F, 128);
    synchronise<HardEvent::V_MTE3>();
    DataCopy(out[static_cast<uint64_t>(GetBlockIdx()) * 8], part, 8);
  }

  static void spend(int64_t ticks) {
    for (int64_t i = 0; i < ticks; ++i) GetSystemCycle();
  }

  const DeviceFloats ones = upload<half>(Floats(256, 1));
};

TEST_F(MixedKernel, AFlagOrdersOnlyWhatItsPipeHasBeenGiven) {
  expect_fault({"DataCopy", "race between cores: cube core 0 uses the same GM in Fixpipe"},
               [&](bool broken) {
                 KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
                 multiply_and_double(!broken);
               });
}

TEST_F(MixedKernel, NeedNotDeclareItsTypeOrFitOnTheChipAtOnce) {
  run(60, [&] { multiply_and_double(true); });
  Floats expected(size_t{60} * 2 * 8, 32);
  expected.resize(gm_floats);
  EXPECT_EQ(output.values(), expected);
}

TEST_F(MixedKernel, ACubeCoreWaitsForBothItsVectorCores) {
  expect_fault({.instruction = "CrossCoreWaitFlag", .reason = "deadlock", .is_on_cube_core = true},
               [&](bool broken) {
                 KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
                 if (ASCEND_IS_AIV && !(broken && GetSubBlockIdx() == 1))
                   CrossCoreSetFlag<2, PIPE_MTE3>(1);
                 if (ASCEND_IS_AIV) return;
                 faults_next();
                 CrossCoreWaitFlag(1);
               });
}

TEST_F(MixedKernel, ASenderThatRunsAheadIsHeldBackUnlessTheRulesArePedantic) {
  const auto fault_if = [&](int taken) {
    return fault_of(1, [&] {
      KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_1);
      for (int i = 0; ASCEND_IS_AIC && i < 40; ++i) CrossCoreSetFlag<2, PIPE_FIX>(1);
      for (int i = 0; ASCEND_IS_AIV && i < taken; ++i) CrossCoreWaitFlag(1);
    });
  };
  EXPECT_PRED2(mentions, fault_if(40), "the flag's counter overflows");
  sim::settings().is_pedantic = false;
  EXPECT_EQ(fault_if(40), "");
  EXPECT_PRED2(mentions, fault_if(24), "the flag's counter overflows");
}

TEST_F(MixedKernel, ABarrierForVectorCoresDoesNotOrderACubeCore) {
  expect_fault({"GlobalTensor::GetValue", "race between cores: cube core 0"}, [&](bool broken) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    if ASCEND_IS_AIC {
      const CubeSteps<half> steps;
      steps.load(ones, ones, 16, 16, 16);
      steps.multiply(16, 16, 16);
      Fixpipe(out, steps.c, CubeSteps<half>::whole(16, 16));
    }
    broken ? SyncAll<true>() : SyncAll<false>();
    if (ASCEND_IS_AIC || GetBlockIdx() == 1) return;
    faults_next();
    out.GetValue(0);
  });
}

TEST_F(MixedKernel, TheTwoKindsOverlapInTime) {
  constexpr int tiles = 10;
  constexpr int64_t ticks = 500;  // 10 microseconds
  sim::Trace trace;
  run(1, [&] {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    for (int tile = 0; tile < tiles; ++tile) {
      if (ASCEND_IS_AIV) CrossCoreWaitFlag(0);
      spend(ticks);
      if (ASCEND_IS_AIC) CrossCoreSetFlag<2, PIPE_FIX>(0);
    }
  });
  const sim::Launch& launch = trace.launches().at(0);
  EXPECT_NEAR(launch.microseconds - launch.overhead_microseconds, 10 * (tiles + 1), 1);
  EXPECT_NEAR(launch.busy[index_of(sim::Unit::cube_scalar)] * launch.microseconds, 10 * tiles,
              1e-6);
}

TEST_F(MixedKernel, AnInstructionForCoresThatTheKernelLacksDoesNothing) {
  const auto kernel = [&] {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    CubeSteps<half>().multiply(16, 16, 16);
  };
  EXPECT_PRED2(mentions, fault_of(1, kernel), "it is for a cube core, and the kernel has none");
  sim::settings().is_pedantic = false;
  EXPECT_EQ(fault_of(1, kernel), "");
}

TEST_F(MixedKernel, AWrongGuessOfItsTypeIsNoPass) {
  EXPECT_THROW(run(1,
                   [&] {
                     TPipe pipe;
                     CubeSteps<half>().load(ones, ones, 16, 16, 16);
                     DataCopy(out, filled(pipe, 8), 8);
                   }),
               sim::Unsupported);
}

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
  EXPECT_PRED2(mentions, fault_if(KERNEL_TYPE_MIX_AIC_1_2, true),
               "cube core 0 ends without reaching");
  EXPECT_PRED2(mentions, fault_if(KERNEL_TYPE_MIX_AIV_1_0, false), "a vector kernel has none");
}

}  // namespace
}  // namespace wavetile::test
