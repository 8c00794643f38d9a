// What the device gets right though the manual forbids it, and what a fault says.
#include "rig.h"

namespace wavetile::test {
namespace {

bool mentions(const std::string& fault, const std::string& words) {
  return fault.find(words) != std::string::npos;
}

TEST_F(Simulator, RefusesTheseOnlyIfPedantic) {
  const std::vector<std::function<void(TPipe&)>> kernels = {
      [&](TPipe& pipe) {
        GlobalTensor<float> understated;
        understated.SetGlobalBuffer(in.GetPhyAddr(), 4);
        DataCopy(reserve(pipe, 8), understated, 8);
      },
      [](TPipe& pipe) {
        TQue<TPosition::VECIN, 1> queue;
        pipe.InitBuffer(queue, 1, 32);
        queue.AllocTensor<float>();
      },
      [](TPipe& pipe) {
        TQue<TPosition::VECOUT, 1> queue;
        pipe.InitBuffer(queue, 1, 32);
        auto x = queue.AllocTensor<float>();
        x.SetValue(0, 1);
        queue.FreeTensor(x);
        x = queue.AllocTensor<float>();
        EXPECT_EQ(x.GetValue(0), 1);
        queue.FreeTensor(x);
      },
      [](TPipe& pipe) { Duplicate(reserve(pipe, 64), 1, 128, 1, 1, 8); },
      [&](TPipe& pipe) {
        const auto result = reserve(pipe, 8);
        result.SetValue(0, 1);
        if (GetBlockIdx() == 0) DataCopy(unwritten.tensor(), result, 8);
      },
      [](TPipe& pipe) {
        const auto x = filled(pipe, 8);
        Log(x, x, 8);
      },
      [&](TPipe& pipe) { DataCopy(out, filled(pipe, 8), 8); }};
  for (const auto& kernel : kernels) {
    for (const bool is_pedantic : {true, false}) {
      sim::settings().is_pedantic = is_pedantic;
      const std::string fault = fault_of(2, [&] {
        TPipe pipe;
        kernel(pipe);
      });
      EXPECT_EQ(fault.empty(), !is_pedantic) << &kernel - kernels.data() << ' ' << fault;
    }
  }
}

TEST_F(Simulator, PadsAnAllocationAsTheDeviceDoes) {
  sim::settings().is_pedantic = false;
  const DeviceFloats three(Floats{1, 2, 3});
  const auto copy = [&](uint32_t count) {
    return fault_of(1, [&] {
      TPipe pipe;
      const auto x = reserve(pipe, count);
      DataCopy(x, three.tensor(), count);
      synchronise<HardEvent::MTE2_MTE3>();
      DataCopy(three.tensor(), x, count);
    });
  };
  EXPECT_EQ(copy(16), "");
  EXPECT_PRED2(mentions, copy(24), "they reach byte 96 of one of 12");
}

TEST_F(Simulator, KeepsTheOrderThatGetValueHasWaitedFor) {
  expect_fault({"DataCopy", "missing synchronisation"}, [&](bool broken) {
    TPipe pipe;
    const auto x = filled(pipe, 8);
    const auto y = filled(pipe, 8);
    Abs(y, x, 8);
    (broken ? x : y).GetValue(0);
    faults_next();
    DataCopy(x, in, 8);
  });
}

TEST_F(Simulator, SaysWhereAnUnwrittenValueCameFrom) {
  int line = 0;
  const auto story = [&](bool is_from_gm) {
    return fault_of(1, [&] {
      TPipe pipe;
      TBuf<> buffer;
      line = __LINE__;
      pipe.InitBuffer(buffer, 32);
      if (is_from_gm) DataCopy(buffer.Get<float>(), unwritten.tensor(), 8);
      synchronise<HardEvent::MTE2_V>();
      const auto y = filled(pipe, 8);
      Add(y, y, buffer.Get<float>(), 8);
      Exp(y, y, 8);
      synchronise<HardEvent::V_MTE3>();
      DataCopy(out, y, 8);
    });
  };
  const auto at = [&](int later) { return " at " __FILE__ ":" + std::to_string(line + later); };
  const std::string fresh = story(false);
  EXPECT_PRED2(mentions, fresh,
               "the buffer from InitBuffer" + at(1) + ", first read by Add" + at(5));
  EXPECT_PRED2(mentions, story(true), "bytes that DataCopy" + at(2) + " left without a value");
}

}  // namespace
}  // namespace wavetile::test
