// What lets cores share GM without a barrier for all.
#include "rig.h"

namespace wavetile::test {
namespace {

uint32_t me() { return static_cast<uint32_t>(GetBlockIdx()); }

TEST_F(Simulator, LetsOnlyAtomicCopiesMeet) {
  expect_fault({"DataCopy", "same bytes in DataCopy", 3, 2}, [&](bool broken) {
    TPipe pipe;
    const auto x = filled(pipe, 16, static_cast<float>(me() + 1));
    if (!broken || me() < 2) SetAtomicAdd<float>();
    faults_next();
    DataCopy(out[broken ? 100 : 0], x, 8);
    SetAtomicMax<float>();
    DataCopy(out[8], x, 8);
  });
  EXPECT_EQ(output.values()[7], 6);
  EXPECT_EQ(output.values()[8], 3);
}

TEST_F(Simulator, RefusesToAddToWhatWasNeverWritten) {
  expect_fault({"DataCopy", "never written"}, [&](bool broken) {
    TPipe pipe;
    const auto total = unwritten.tensor()[broken ? 8 : 0];
    if (!broken) InitGlobalMemory(total, 8, 0.0F);
    SetAtomicAdd<float>();
    faults_next();
    DataCopy(total, filled(pipe, 8), 8);
  });
}

TEST_F(Simulator, GivesARacesOffsets) {
  const std::string fault = fault_of(2, [&] {
    TPipe pipe;
    DataCopy(out[4UL * me()], filled(pipe, 8), 8);
  });
  EXPECT_NE(fault.find("(bytes 16 to 31 of the allocation)"), std::string::npos) << fault;
}

TEST_F(Simulator, OrdersByAFlagOnlyWhatItsPipeHasDone) {
  expect_fault({"DataCopy", "race between cores", 2, 1}, [&](bool broken) {
    TPipe pipe;
    DataCopy(out[8UL * me()], filled(pipe, 8, static_cast<float>(me() + 5)), 8);
    broken ? CrossCoreSetFlag<0, PIPE_V>(3) : CrossCoreSetFlag<0, PIPE_MTE3>(3);
    CrossCoreWaitFlag(3);
    const auto theirs = reserve(pipe, 8);
    faults_next();
    DataCopy(theirs, out[8 - 8 * me()], 8);
    EXPECT_EQ(theirs.GetValue(0), 6 - me());
  });
}

TEST_F(Simulator, FindsAWaitThatNoCoreAnswers) {
  expect_fault({"CrossCoreWaitFlag", "deadlock", 2}, [&](bool broken) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    if (!broken || me() != 1) CrossCoreSetFlag<1, PIPE_V>(0);
    faults_next();
    CrossCoreWaitFlag(0);
  });
}

TEST_F(Simulator, LetsAnEarlierCoreWaitForALaterOne) {
  const std::vector<std::function<void()>> ways = {
      [] { me() == 1 ? IBSet({}, {}, 1, 0) : IBWait({}, {}, 1, 0); }, [] { SyncAll({}, {}); },
      [&] {
        const GroupBarrier<PipeMode::MTE3_MODE> barrier(workspace.address(), 1, 1);
        me() == 1 ? barrier.Arrive(0) : barrier.Wait(0);
      },
      [&] {
        auto* flag = reinterpret_cast<int32_t*>(output.address()) + 100;
        PipeBarrier<PIPE_ALL>();
        if (me() == 1) WriteGmByPassDCache(flag, 1);
        while (ReadGmByPassDCache(flag) == 0) continue;
      }};
  float value = 0;
  for (const auto& meet : ways) {
    ++value;
    run(2, [&] {
      TPipe pipe;
      const auto x = filled(pipe, 8, value * static_cast<float>(me()));
      if (me() == 1) DataCopy(out, x, 8);
      meet();
      if (me() == 0) DataCopy(x, out, 8);
      EXPECT_EQ(x.GetValue(0), value);
    });
  }
}

TEST_F(Simulator, TakesCoresInTurn) {
  expect_fault({"DataCopy", "race between cores", 3, 1}, [&](bool broken) {
    TPipe pipe;
    const auto x = filled(pipe, 8, static_cast<float>(me()));
    if (!broken) WaitPreBlock({}, {});
    faults_next();
    DataCopy(out[broken ? 8 : 0], x, 8);
    NotifyNextBlock({}, {});
  });
  EXPECT_EQ(output.values()[0], 2);
}

}  // namespace
}  // namespace wavetile::test
