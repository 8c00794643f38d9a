// What the cube core's instructions refuse.
#include "cube_rig.h"

namespace wavetile::test {
namespace {

class CubeFaults : public Simulator {
 protected:
  using Steps = CubeSteps<half>;

  /// Factors of 64 by 64 are in L0A and L0B when `kernel` starts.
  void expect_cube_fault(std::string_view instruction, std::string_view reason,
                         const std::function<void(const Steps&, bool broken)>& kernel) {
    expect_fault({.instruction = instruction, .reason = reason, .is_on_cube_core = true},
                 [&](bool broken) {
                   KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
                   const Steps steps;
                   steps.load(factor, factor, 64, 64, 64);
                   kernel(steps, broken);
                 });
  }

  const DeviceFloats factor = upload<half>(HostMatrix(64, 64, 1).values);
  const LoadData2DParams one_fractal{0, 1, 1, 0, 0, false, 0};
};

TEST_F(CubeFaults, EachMemoryPassesBetweenPipesByAnEvent) {
  expect_cube_fault("LoadData",
                    "the same L1, from byte 0; order them with a queue or the event MTE2_MTE1",
                    [&](auto& steps, bool broken) {
                      PipeBarrier<PIPE_ALL>();
                      DataCopy(steps.a1, factor.tensor<half>(), 256);
                      if (!broken) synchronise<HardEvent::MTE2_MTE1>();
                      faults_next();
                      LoadData(steps.a2, steps.a1, one_fractal);
                    });
  expect_cube_fault("LoadData", "L0B, from byte 0; order them with a queue or the event M_MTE1",
                    [&](auto& steps, bool broken) {
                      steps.multiply(16, 16, 16);
                      if (!broken) synchronise<HardEvent::M_MTE1>();
                      faults_next();
                      LoadData(steps.b2, steps.a1, one_fractal);
                    });
  expect_cube_fault("Fixpipe", "the event M_FIX", [&](auto& steps, bool broken) {
    Mmad(steps.c, steps.a2, steps.b2, {16, 16, 16, 0, false, true});
    if (!broken) synchronise<HardEvent::M_FIX>();
    faults_next();
    Fixpipe(out, steps.c, steps.whole(16, 16));
  });
}

TEST_F(CubeFaults, OnlyASmallMmadNeedsABarrierBeforeTheNext) {
  expect_cube_fault("Mmad", "PipeBarrier<PIPE_M>", [&](auto& steps, bool broken) {
    const int side = broken ? 48 : 64;
    Mmad(steps.c, steps.a2, steps.b2, {side, 48, 64, 0, false, true});
    faults_next();
    Mmad(steps.c, steps.a2, steps.b2, {side, 48, 64, 0, false, false});
  });
}

TEST_F(CubeFaults, UnlessTheRulesArePedanticALongKDoesAsWell) {
  sim::settings().is_pedantic = false;
  expect_cube_fault("Mmad", "PipeBarrier<PIPE_M>", [&](auto& steps, bool broken) {
    Mmad(steps.c, steps.a2, steps.b2, {32, 32, broken ? 32 : 48, 0, false, true});
    faults_next();
    Mmad(steps.c, steps.a2, steps.b2, {32, 32, 16, 0, false, false});
  });
}

TEST_F(CubeFaults, UnitFlagsMustTakeTurns) {
  expect_cube_fault("Fixpipe", "deadlock: its unitFlag waits for an Mmad",
                    [&](auto& steps, bool broken) {
                      Mmad(steps.c, steps.a2, steps.b2, {16, 16, 16, broken ? 2 : 3, false, true});
                      FixpipeParamsV220 params = steps.whole(16, 16);
                      params.unitFlag = 3;
                      faults_next();
                      Fixpipe(out, steps.c, params);
                    });
  expect_cube_fault("Mmad", "deadlock: its unitFlag waits for a Fixpipe",
                    [&](auto& steps, bool broken) {
                      Mmad(steps.c, steps.a2, steps.b2, {32, 16, 16, 3, false, true});
                      FixpipeParamsV220 params = steps.whole(broken ? 16 : 17, 16);
                      params.unitFlag = 3;
                      Fixpipe(out, steps.c, params);
                      faults_next();
                      Mmad(steps.c, steps.a2, steps.b2, {32, 16, 16, 2, false, true});
                    });
}

TEST_F(CubeFaults, AKernelLeavesItsUnitFlagsEmpty) {
  expect_cube_fault("Mmad", "leftover state", [&](auto& steps, bool broken) {
    faults_next();
    Mmad(steps.c, steps.a2, steps.b2, {16, 32, 16, 3, false, true});
    FixpipeParamsV220 params = steps.whole(16, broken ? 16 : 32);
    params.unitFlag = 3;
    Fixpipe(out, steps.c, params);
  });
}

TEST_F(CubeFaults, ACopyDoesNotOverwriteItself) {
  expect_cube_fault("Fixpipe", "one row overwrites another", [&](auto& steps, bool broken) {
    steps.multiply(16, 32, 16);
    faults_next();
    Fixpipe(out, steps.c, FixpipeParamsV220{32, 16, 16, broken ? 31U : 32U});
  });
  expect_cube_fault("Fixpipe", "one strip overwrites another", [&](auto& steps, bool broken) {
    steps.multiply(16, 32, 16);
    const FixpipeParamsV220 params{32, 16, 16, broken ? 31U : 32U};
    faults_next();
    Fixpipe<float, float, CFG_NZ>(out, steps.c, params);
  });
  // Strips may also take turns, row by row.
  expect_cube_fault("DataCopy", "one strip overwrites another", [&](auto& steps, bool broken) {
    const Nd2NzParams params{1, 8, 48, 0, 48, 1, broken ? 2 : 3, 0};
    faults_next();
    DataCopy(steps.a1[8192], factor.tensor<half>(), params);
  });
}

TEST_F(CubeFaults, ACountForTheBiasTableIsRoundedDownTo64Bytes) {
  expect_cube_fault("Fixpipe", "never written", [&](auto& steps, bool broken) {
    const LocalTensor<float> bias(TPosition::C2, 0, 32);
    DataCopy(bias, steps.a1.template ReinterpretCast<float>(), broken ? 24 : 32);
    synchronise<HardEvent::MTE1_M>();
    Mmad(steps.c, steps.a2, steps.b2, bias, {16, 24, 16, 0, true, false});
    synchronise<HardEvent::M_FIX>();
    faults_next();
    Fixpipe(out, steps.c, steps.whole(16, 24));
  });
}

TEST_F(CubeFaults, WhatTheDeviceWouldSkipOrMisreadIsRefused) {
  const auto refuses = [&](const char* reason, const std::function<void(const Steps&)>& kernel) {
    const std::string fault = fault_of(1, [&] {
      KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
      kernel(Steps());
    });
    EXPECT_PRED2(mentions, fault, reason);
  };
  refuses("no memory but UB", [](const Steps& steps) { steps.a1.SetValue(0, half{}); });
  refuses("nothing for int8", [](const Steps& steps) {
    Fill(steps.a1.ReinterpretCast<int8_t>(), {1, 1, 0, 0});
  });
  refuses("takes no half", [](const Steps& steps) {
    DataCopy(LocalTensor<half>(TPosition::C2, 0, 32), steps.a1, 32);
  });
  refuses("src must be in UB", [](const Steps& steps) {
    DataCopy(steps.b1, steps.a1, Nd2NzParams{1, 16, 16, 0, 16, 16, 1, 0});
  });
  refuses("to C2PIPE2GM first",
          [](const Steps& steps) { SetFixPipeConfig(steps.a1.ReinterpretCast<uint64_t>()); });
}

TEST_F(CubeFaults, ASparseFactorNeedsItsIndex) {
  const DeviceFloats ones = upload<int8_t>(Floats(1024, 1));
  expect_cube_fault("Fixpipe", "never written", [&](auto& /*steps*/, bool broken) {
    const CubeSteps<int8_t> steps;
    PipeBarrier<PIPE_ALL>();
    DataCopy(steps.a1, ones.tensor<int8_t>(), 1024);
    synchronise<HardEvent::MTE2_MTE1>();
    LoadData(steps.a2, steps.a1, {0, 2, 1, 0, 0, false, 0});
    const auto index = steps.a1[broken ? 16384 : 0].template ReinterpretCast<uint8_t>();
    LoadDataWithSparse(steps.b2, steps.a1, index, one_fractal);
    synchronise<HardEvent::MTE1_M>();
    MmadWithSparse(steps.c, steps.a2, steps.b2, {16, 16, 64, 0, false, true});
    synchronise<HardEvent::M_FIX>();
    faults_next();
    Fixpipe(output.tensor<int32_t>(), steps.c, CubeSteps<int8_t>::whole(16, 16));
    EXPECT_EQ(download<int32_t>(output, 256), Floats(256, 32));
  });
}

TEST_F(CubeFaults, OperandsHaveTheirPlaces) {
  expect_cube_fault(
      "Mmad", "position: filter must be in L0B, and is in L0A", [&](auto& steps, bool broken) {
        faults_next();
        Mmad(steps.c, steps.a2, broken ? steps.a2 : steps.b2, {16, 16, 16, 0, false, true});
      });
  expect_cube_fault("LoadData", "misaligned: dst starts 32 bytes past a multiple of 512 in L0A",
                    [&](auto& steps, bool broken) {
                      faults_next();
                      LoadData(steps.a2[8192 + (broken ? 16 : 256)], steps.a1[16], one_fractal);
                    });
  expect_cube_fault("LocalTensor", "L0C overflow", [&](auto& /*steps*/, bool broken) {
    faults_next();
    const LocalTensor<float> sums(TPosition::CO1, broken ? 1024 : 0, 32768);
  });
  expect_cube_fault("Mmad", "out of bounds", [&](auto& steps, bool broken) {
    faults_next();
    Mmad(steps.c, steps.a2, steps.b2, {64, broken ? 272 : 256, 16, 0, false, true});
  });
}

TEST_F(CubeFaults, AFieldMustNotWrap) {
  expect_cube_fault("LoadData", "repeatTimes is 256", [&](auto& steps, bool broken) {
    faults_next();
    LoadData(steps.a2[8192], steps.a1, {0, broken ? 256 : 16, 0, 0, 0, false, 0});
  });
}

TEST_F(CubeFaults, FixpipeDoesNotChooseItsOwnConversion) {
  expect_cube_fault("Fixpipe", "unsupported type: this quantPre does not turn float into half",
                    [&](auto& steps, bool broken) {
                      steps.multiply(16, 16, 16);
                      FixpipeParamsV220 params = steps.whole(16, 16);
                      if (!broken) params.quantPre = QuantMode_t::F322F16;
                      faults_next();
                      Fixpipe(output.tensor<half>(), steps.c, params);
                    });
}

TEST_F(CubeFaults, ASumNeedsAllItsTerms) {
  expect_cube_fault("Fixpipe", "never written", [&](auto& steps, bool broken) {
    steps.multiply(16, 64, broken ? 80 : 64);
    faults_next();
    Fixpipe(out, steps.c, steps.whole(16, 16));
  });
  expect_cube_fault("Fixpipe", "never written", [&](auto& steps, bool broken) {
    Mmad(steps.c[4096], steps.a2, steps.b2, {16, 16, 16, 0, false, !broken});
    synchronise<HardEvent::M_FIX>();
    faults_next();
    Fixpipe(out, steps.c[4096], steps.whole(16, 16));
  });
}

// The copy to L1 pads A's rows with zeros, and B has nothing for those terms.
TEST_F(CubeFaults, ZeroTimesAnUnwrittenTermIsHarmlessOnlyForIntegers) {
  const auto fault_with = [&]<class T>(T /*type*/) {
    const DeviceFloats ones = upload<T>(Floats(256, 1));
    return fault_of(1, [&] {
      const CubeSteps<T> steps;
      steps.to_l1(steps.a1, ones, 16, 5);
      steps.to_l1(steps.b1, ones, 5, 16, 32);
      synchronise<HardEvent::MTE2_MTE1>();
      LoadData(steps.a2, steps.a1, one_fractal);
      LoadDataWithTranspose(steps.b2, steps.b1, {0, 1, 1, 0, 0});
      synchronise<HardEvent::MTE1_M>();
      steps.multiply(16, 16, 16);
      Fixpipe(output.tensor<typename CubeSteps<T>::Sum>(), steps.c, steps.whole(16, 16));
    });
  };
  EXPECT_EQ(fault_with(int8_t{}), "");
  EXPECT_PRED2(mentions, fault_with(half{}), "never written");
}

TEST_F(CubeFaults, ATPipeKeepsThreeEventsOfACubeCore) {
  expect_cube_fault("SetFlag", "the flag is still set from TPipe",
                    [&](auto& /*steps*/, bool broken) {
                      TPipe pipe;
                      const int32_t id = broken ? 2 : pipe.AllocEventID<HardEvent::M_MTE1>();
                      faults_next();
                      SetFlag<HardEvent::M_MTE1>(id);
                      WaitFlag<HardEvent::M_MTE1>(id);
                    });
  expect_cube_fault("TPipe", "deadlock: its end waits", [&](auto& /*steps*/, bool broken) {
    faults_next();
    const TPipe pipe;
    WaitFlag<HardEvent::M_MTE1>(1);
    if (!broken) SetFlag<HardEvent::M_MTE1>(1);
  });
}

}  // namespace
}  // namespace wavetile::test
