// What the device forgives passes only until the elements that it affects reach a result.
#include <cmath>

#include "rig.h"
#include "tikicpulib.h"

namespace wavetile::test {
namespace {

class Lenient : public Simulator {
 protected:
  Lenient() { sim::settings().is_pedantic = false; }

  void store(const LocalTensor<float>& tensor, uint32_t count) const {
    PipeBarrier<PIPE_ALL>();
    DataCopy(out, tensor, count);
  }

  /// `kernel` harms the elements of its tensor from `harmless` on.
  void expect_fault_beyond(uint32_t harmless, const std::string& cause,
                           const std::function<LocalTensor<float>(TPipe&)>& kernel) const {
    const auto fault_if_storing = [&](uint32_t count) {
      return fault_of(1, [&] {
        TPipe pipe;
        store(kernel(pipe), count);
      });
    };
    EXPECT_EQ(fault_if_storing(harmless), "");
    EXPECT_PRED2(mentions, fault_if_storing(harmless + 8), cause);
  }
};

TEST_F(Lenient, ACopyInThatRoundsItsCount) {
  expect_fault_beyond(496, "rounded a count of 500 down to 496", [&](TPipe& pipe) {
    const auto x = filled(pipe, 504);
    DataCopy(x, in, 500);
    return x;
  });
}

TEST_F(Lenient, ACopyWithinUbThatRoundsItsCount) {
  expect_fault_beyond(8, "rounded a count of 13 down to 8", [&](TPipe& pipe) {
    const auto y = filled(pipe, 16);
    DataCopy(y, counting_up(pipe, 16), 13);
    return y;
  });
}

TEST_F(Lenient, ACompareThatRoundsItsCount) {
  expect_fault_beyond(64, "rounded a count of 72 down to 64, first read by Select",
                      [&](TPipe& pipe) {
                        const auto x = filled(pipe, 128);
                        const auto bits = filled<uint8_t>(pipe, 32);
                        CompareScalar(bits, x, 0, CMPMODE::GT, 72);
                        Select(x, bits, x, 0.0F, SELMODE::VSEL_TENSOR_SCALAR_MODE, 72);
                        return x;
                      });
}

TEST_F(Lenient, AMaskWithTooManyLanes) {
  expect_fault_beyond(128, "cut a mask of 128 lanes down to 64", [&](TPipe& pipe) {
    const auto x = filled(pipe, 256);
    Adds(x, x, 1, 128, 2, {1, 1, 8, 8});
    return x;
  });
}

TEST_F(Lenient, ABlockThatEndsInsideAnElement) {
  expect_fault_beyond(8, "cut short, with a blockLen of 38 bytes", [&](TPipe& pipe) {
    const auto x = reserve(pipe, 16);
    DataCopyPad(x, in, {1, 38, 0, 0}, {});
    return x;
  });
}

/// Returns the queue's buffer for a second tile of 8 elements, after `first_tile` has had all 16.
LocalTensor<float> second_tile(TPipe& pipe,
                               const std::function<void(LocalTensor<float>)>& first_tile) {
  TQue<TPosition::VECOUT, 1> queue;
  pipe.InitBuffer(queue, 1, 64);
  auto y = queue.AllocTensor<float>();
  first_tile(y);
  queue.FreeTensor(y);
  y = queue.AllocTensor<float>();
  Duplicate(y, 2, 8);
  return y;
}

TEST_F(Lenient, WhatAnEarlierTileLeftInTheBuffer) {
  expect_fault_beyond(
      8, "what an earlier tile left in the buffer from AllocTensor", [](TPipe& pipe) {
        return second_tile(pipe, [&](LocalTensor<float> y) { Abs(y, filled(pipe, 16), 16); });
      });
}

TEST_F(Lenient, ATableBesideTheTilesStays) {
  run(1, [&] {
    TPipe pipe;
    const auto first_tile = [&](LocalTensor<float> y) {
      Abs(y, filled(pipe, 8), 8);
      CreateVecIndex(y[8], 0, 8);
    };
    store(second_tile(pipe, first_tile), 16);
  });
  EXPECT_EQ(output.values()[15], 7);
}

TEST_F(Lenient, AConstantThatTheBufferWasFilledWithStays) {
  run(1, [&] {
    TPipe pipe;
    store(second_tile(pipe, [](LocalTensor<float> y) { Duplicate(y, 7, 16); }), 16);
  });
  EXPECT_EQ(output.values()[15], 7);
}

TEST_F(Lenient, ACopyOutThatRoundsItsCountIsNamedByWhateverReadsTheRest) {
  const DeviceFloats memory(Floats(16, -1));
  run(1, [&] {
    TPipe pipe;
    DataCopy(memory.tensor(), counting_up(pipe, 16), 13);
  });
  const std::string cause = "rounded a count of 13 down to 8";
  EXPECT_EQ(refusal_to_copy(memory, 8), "");
  EXPECT_PRED2(mentions, refusal_to_copy(memory, 13), cause);
  EXPECT_PRED2(mentions, fault_of(1, [&] { memory.tensor().GetValue(12); }), cause);
  const std::string through_ub = fault_of(1, [&] {
    TPipe pipe;
    const auto x = reserve(pipe, 16);
    DataCopy(x, memory.tensor(), 16);
    store(x, 16);
  });
  EXPECT_PRED2(mentions, through_ub, cause);
}

TEST_F(Lenient, ATailThatIsWrittenInAnotherWayIsHarmless) {
  for (const bool is_tail_first : {false, true}) {
    const DeviceFloats memory(Floats(13, -1));
    run(1, [&] {
      TPipe pipe;
      const auto y = counting_up(pipe, 16);
      const auto tail = filled(pipe, 8);
      if (is_tail_first) DataCopyPad(memory.tensor()[8], tail, {1, 20, 0, 0});
      DataCopy(memory.tensor(), y, 13);
      if (!is_tail_first) DataCopyPad(memory.tensor()[8], tail, {1, 20, 0, 0});
    });
    EXPECT_EQ(memory.values()[12], 1);
  }
}

TEST_F(Lenient, AKernelInPlaceMayStillReadItsTail) {
  const DeviceFloats memory(Floats(9, -1));
  run(1, [&] {
    TPipe pipe;
    DataCopy(memory.tensor(), counting_up(pipe, 16), 9);
    PipeBarrier<PIPE_ALL>();
    memory.tensor().SetValue(8, 2 * memory.tensor().GetValue(8));
  });
  EXPECT_EQ(memory.values()[8], -2);
}

TEST_F(Lenient, TheHostIsToldAtOnceIfItReadsTheMemoryDirectly) {
  auto* const shared = static_cast<float*>(GmAlloc(16 * sizeof(float)));
  std::fill_n(shared, 16, -1.0F);
  const auto fault_with = [&](uint32_t count) {
    return fault_of(1, [&] {
      TPipe pipe;
      GlobalTensor<float> y;
      y.SetGlobalBuffer(shared);
      DataCopy(y, counting_up(pipe, 16), count);
    });
  };
  EXPECT_EQ(fault_with(8), "");
  EXPECT_PRED2(mentions, fault_with(13), "rounded a count of 13 down to 8");
  GmFree(shared);
}

TEST_F(Lenient, AFillOnACubeCore) {
  const DeviceFloats memory(Floats(8, -1));
  run(1, [&] {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
    Fill(memory.tensor(), 8, 0.0F);
  });
  EXPECT_PRED2(mentions, refusal_to_copy(memory, 8), "does nothing on a cube core");
}

TEST_F(Lenient, CoresMayAddPaddingToEachOthers) {
  const DeviceFloats memory(Floats(8));
  run(2, [&] {
    TPipe pipe;
    const auto y = reserve(pipe, 8);
    y.SetValue(0, 3);
    SetAtomicAdd<float>();
    DataCopy(memory.tensor(), y, 8);
  });
  EXPECT_EQ(memory.values()[0], 6);
}

TEST_F(Lenient, PaddingReachesTheHostAsNan) {
  const DeviceFloats memory(8);
  run(1, [&] {
    TPipe pipe;
    const auto y = reserve(pipe, 8);
    y.SetValue(0, 3);
    DataCopy(memory.tensor(), y, 8);
  });
  EXPECT_EQ(memory.values()[0], 3);
  EXPECT_TRUE(std::isnan(memory.values()[1]));
}

}  // namespace
}  // namespace wavetile::test
