// The orders that the vendor's compiler adds, and that a kernel must have itself without it.
#include "c_api/asc_simd.h"
#include "rig.h"

namespace wavetile::test {
namespace {

class WithoutAutoSync : public Simulator {
 protected:
  WithoutAutoSync() { sim::settings().auto_sync = false; }

  /// `first` and `second` use the same tensor. Only `Event`, or else auto-sync, orders them.
  template <HardEvent Event>
  void expect_needs(const char* event, const std::function<void(LocalTensor<float>)>& first,
                    const std::function<void(LocalTensor<float>)>& second) {
    const auto fault_if = [&](bool has_event, bool auto_sync) {
      sim::settings().auto_sync = auto_sync;
      return fault_of(1, [&] {
        TPipe pipe;
        const auto x = filled(pipe, 8);
        PipeBarrier<PIPE_ALL>();
        first(x);
        if (has_event) synchronise<Event>();
        second(x);
      });
    };
    EXPECT_PRED2(mentions, fault_if(false, false), std::string("the event ") + event);
    EXPECT_EQ(fault_if(true, false), "") << event;
    EXPECT_EQ(fault_if(false, true), "") << event;
  }
};

TEST_F(WithoutAutoSync, TheScalarUnitNeedsAnEventWithEachPipe) {
  const auto get = [](LocalTensor<float> x) { x.GetValue(0); };
  const auto set = [](LocalTensor<float> x) { x.SetValue(0, 2); };
  const auto compute = [](LocalTensor<float> x) { Abs(x, x, 8); };
  const auto copy_in = [&](LocalTensor<float> x) { DataCopy(x, in, 8); };
  const auto copy_out = [&](LocalTensor<float> x) { DataCopy(out, x, 8); };
  expect_needs<HardEvent::V_S>("V_S", compute, get);
  expect_needs<HardEvent::V_S>("V_S", compute,
                               [](LocalTensor<float> x) { CreateVecIndex(x, 0, 8); });
  expect_needs<HardEvent::MTE2_S>("MTE2_S", copy_in, get);
  expect_needs<HardEvent::MTE3_S>("MTE3_S", copy_out, set);
  expect_needs<HardEvent::S_V>("S_V", set, compute);
  expect_needs<HardEvent::S_MTE2>("S_MTE2", set, copy_in);
  expect_needs<HardEvent::S_MTE3>("S_MTE3", set, copy_out);
}

TEST_F(WithoutAutoSync, OnlyDependentVectorInstructionsNeedABarrier) {
  expect_fault({"Exp", "put PipeBarrier<PIPE_V> between them"}, [&](bool broken) {
    TPipe pipe;
    const auto x = reserve(pipe, 128);
    Duplicate(x, 1, 64);
    Duplicate(x[64], 2, 64);
    if (!broken) PipeBarrier<PIPE_V>();
    faults_next();
    Exp(x, x, 128);
  });
}

TEST_F(WithoutAutoSync, WritesToOtherLanesOfADataBlockNeedNoBarrier) {
  expect_fault({"Duplicate", "put PipeBarrier<PIPE_V> between them"}, [&](bool broken) {
    TPipe pipe;
    const auto x = reserve(pipe, 64);
    const auto fill = [&](std::uint64_t lanes) {
      std::array<std::uint64_t, 2> mask{lanes, 0};
      faults_next();
      Duplicate(x, 1.0F, mask.data(), 1, 1, 8);
    };
    fill(0b0101);
    fill(0b0010);
    fill(broken ? 0b1001 : 0b1000);
  });
}

TEST_F(WithoutAutoSync, AQueueDoesNotOrderSetValue) {
  expect_fault({"DataCopyPad", "the event S_MTE3"}, [&](bool broken) {
    TPipe pipe;
    TQue<TPosition::VECOUT, 1> queue;
    pipe.InitBuffer(queue, 1, 32);
    auto y = queue.AllocTensor<float>();
    y.SetValue(0, 1);
    if (!broken) synchronise<HardEvent::S_MTE3>();
    queue.EnQue(y);
    y = queue.DeQue<float>();
    faults_next();
    DataCopyPad(out, y, {1, 4, 0, 0});
    queue.FreeTensor(y);
  });
}

TEST_F(WithoutAutoSync, OneRunNamesEachMissingOrderOnce) {
  try {
    run(3, [&] {
      TPipe pipe;
      const auto x = reserve(pipe, 8);
      for (int i = 0; i < 2; ++i) {
        Duplicate(x, 1, 8);
        Abs(x, x, 8);
        x.GetValue(0);
        PipeBarrier<PIPE_ALL>();
      }
    });
    ADD_FAILURE() << "the kernel ran";
  } catch (const sim::Fault& fault) {
    const std::vector<sim::Finding>& findings = fault.findings();
    ASSERT_EQ(findings.size(), 2);
    EXPECT_EQ(findings[0].check, "missing-synchronisation");
    EXPECT_EQ(findings[0].file, __FILE__);
    EXPECT_EQ(findings[0].line + 1, findings[1].line);
  }
}

TEST_F(Simulator, TheCApiNeverHasAutoSync) {
  const auto fault_if = [&](bool broken) {
    return fault_of(1, [&] {
      float* const x = LocalTensor<float>(TPosition::VECCALC, 0, 64).GetPhyAddr();
      asc_add(x, x, x, 64);
      if (!broken) asc_sync();
      asc_mul(x, x, x, 64);
    });
  };
  EXPECT_PRED2(mentions, fault_if(true), "PipeBarrier<PIPE_V>");
  EXPECT_EQ(fault_if(false), "");
}

}  // namespace
}  // namespace wavetile::test
