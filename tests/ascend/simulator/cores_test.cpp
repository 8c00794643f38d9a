// What cores do to each other: races in GM, the incoherent data caches, and SyncAll.
#include "rig.h"

namespace wavetile::test {
namespace {

uint64_t core() { return static_cast<uint64_t>(GetBlockIdx()); }

TEST_F(Simulator, FindsTwoCoresWritingTheSameBytes) {
  expect_fault({"DataCopyPad", "core 0 writes the same bytes", 2, 1}, [&](bool broken) {
    TPipe pipe;
    faults_next();
    DataCopyPad(out[core() * 5], filled(pipe, 8), {1, broken ? 24U : 20U, 0, 0, 0});
  });
}

TEST_F(Simulator, FindsTwoCoresSettingValuesInOneLine) {
  expect_fault({"GlobalTensor::SetValue", "a whole 64-byte line", 2, 1}, [&](bool broken) {
    faults_next();
    out.SetValue(core() * (broken ? 15 : 16), 1);
  });
}

TEST_F(Simulator, FindsAReadOfAnotherCoresResultWithoutABarrier) {
  expect_fault({"DataCopy", "put SyncAll or a cross-core flag between them", 2, 1},
               [&](bool broken) {
                 TPipe pipe;
                 if (core() == 0) DataCopy(out, filled(pipe, 8), 8);
                 if (!broken) SyncAll();
                 faults_next();
                 if (core() == 1) DataCopy(reserve(pipe, 8), out, 8);
               });
}

TEST_F(Simulator, PassesResultsBetweenAllCoresAtABarrier) {
  run(48, [&] {
    TPipe pipe;
    GlobalTensor<float> shared;
    shared.SetGlobalBuffer(reinterpret_cast<float*>(workspace.address()));
    DataCopy(shared[core() * 8], filled(pipe, 8, static_cast<float>(core())), 8);
    SyncAll();
    const auto next = reserve(pipe, 8);
    DataCopy(next, shared[(core() + 1) % 48 * 8], 8);
    synchronise<HardEvent::MTE2_MTE3>();
    DataCopy(out[core() * 8], next, 8);
  });
  const std::vector<float> values = output.values();
  for (std::size_t i = 0; i < 48; ++i) EXPECT_EQ(values[i * 8], (i + 1) % 48);
}

TEST_F(Simulator, FindsAValueLeftInTheDataCache) {
  expect_fault({"DataCopy", "stale data: copies bypass the data cache"}, [&](bool broken) {
    TPipe pipe;
    out.SetValue(0, 1);
    if (!broken) DataCacheCleanAndInvalid<float, CacheLine::SINGLE_CACHE_LINE>(out);
    faults_next();
    DataCopy(reserve(pipe, 8), out, 8);
  });
  expect_fault({"GlobalTensor::GetValue", "core 0 has not written back", 2, 1}, [&](bool broken) {
    if (core() == 0) out.SetValue(0, 2);
    if (!broken) DataCacheCleanAndInvalid<float, CacheLine::ENTIRE_DATA_CACHE>(out);
    SyncAll();
    if (core() == 0) SyncAll();
    faults_next();
    out.GetValue(0);
    if (core() == 1) SyncAll();
  });
}

TEST_F(Simulator, FindsAnOutdatedLineInTheDataCache) {
  expect_fault({"GlobalTensor::GetValue", "stale data: GM has changed"}, [&](bool broken) {
    TPipe pipe;
    DataCopy(out, filled(pipe, 8, out.GetValue(0) + 1), 8);
    synchronise<HardEvent::MTE3_S>();
    if (!broken) DataCacheCleanAndInvalid<float, CacheLine::SINGLE_CACHE_LINE>(out);
    faults_next();
    out.GetValue(0);
  });
}

TEST_F(Simulator, FindsABarrierThatACoreSkips) {
  expect_fault({"SyncAll", "deadlock: core 2 ends without reaching", 3, 0}, [&](bool broken) {
    if (broken && core() == 2) return;
    faults_next();
    SyncAll();
  });
}

TEST_F(Simulator, FindsABarrierAmongMoreBlocksThanCores) {
  const auto barrier = [] { SyncAll(); };
  EXPECT_NO_THROW(run(48, barrier));
  EXPECT_THROW(run(49, barrier), sim::Fault);
  sim::settings().soc = sim::find_soc("Ascend910B3");
  expect_fault({"SyncAll", "41 blocks cannot all run at once on the 40", 41}, [&](bool broken) {
    faults_next();
    if (broken) SyncAll();
  });
}

TEST_F(Simulator, FindsABarrierInAPlainVectorKernel) {
  expect_fault({"SyncAll", "must be KERNEL_TYPE_MIX_AIV_1_0"}, [&](bool broken) {
    KERNEL_TASK_TYPE_DEFAULT(broken ? KERNEL_TYPE_AIV_ONLY : KERNEL_TYPE_MIX_AIV_1_0);
    faults_next();
    SyncAll();
  });
}

}  // namespace
}  // namespace wavetile::test
