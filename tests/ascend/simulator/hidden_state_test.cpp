// What a kernel's source does not show: narrow fields, the library's buffers, and an earlier
// kernel's modes.
#include "rig.h"

namespace wavetile::test {
namespace {

TEST_F(Simulator, FindsAValueThatWrapsInItsField) {
  using Call = std::function<void(const LocalTensor<float>&, int most)>;
  const std::tuple<const char*, int, Call> cases[] = {
      {"repeatTime is 256", 255,
       [](auto x, int n) {
         Adds(x, x, 1, 64, n, {1, 1, 8, 8});
       }},
      {"repeatTime is 256", 255,
       [](auto x, int n) {
         Brcb(x[2048], x, n, {1, 8});
       }},
      {"dstRepStride is 256", 255, [](auto x, int n) { Duplicate(x, 1, 64, 2, 1, n); }},
      {"dstRepStride is 256", 255,
       [](auto x, int n) {
         UnaryRepeatParams strides;
         strides.dstRepStride = n;
         Abs(x[128], x, 64, 2, strides);
       }},
      {"a source's BlkStride is 256", 255,
       [](auto x, int n) {
         Add(x, x[64], x[64], 64, 1, {1, 1, n, 8, 8, 8});
       }},
      {"src0BlockStride is 256", 255,
       [](auto x, int n) {
         uint64_t kept = 0;
         GatherMask(x, x, 1, false, 0, {n, 1, 8, 8}, kept);
       }},
      {"blockLen is 65536", 65535,
       [&](auto x, int n) {
         DataCopyPad(x.template ReinterpretCast<uint8_t>(), workspace.tensor<uint8_t>(),
                     DataCopyParams{1, n, 0, 0}, DataCopyPadParams{});
       }},
      {"srcStride is 65536", 65535, [&](auto x, int n) {
         DataCopy(x, workspace.tensor(), {2, 1, n, 0});
       }}};
  for (const auto& [message, most, call] : cases) {
    const auto fault_with = [&, &call = call](int value) {
      return fault_of(1, [&] {
        TPipe pipe;
        const auto x = reserve(pipe, 20000);
        Duplicate(x, 0, 20000);
        PipeBarrier<PIPE_ALL>();
        call(x, value);
      });
    };
    EXPECT_EQ(fault_with(most), "") << message;
    EXPECT_PRED2(mentions, fault_with(most + 1), std::string("out of range: ") + message);
  }
}

TEST_F(Simulator, LetsAStrideWrapIfNothingUsesIt) {
  run(1, [&] {
    TPipe pipe;
    const auto x = reserve(pipe, 64);
    DataCopy(x, in, {1, 8, -1, 70000});
    synchronise<HardEvent::MTE2_V>();
    Adds(x, x, 1, 64, 1, {1, 1, 300, 300});
    EXPECT_EQ(x.GetValue(63), 64);
  });
}

TEST_F(Simulator, LetsReduceSumHaveMoreRepeatsThanAnInstructionCan) {
  run(1, [] {
    TPipe pipe;
    const auto sum = reserve(pipe, 8);
    ReduceSum(sum, filled(pipe, 64), reserve(pipe, 1024), 64, 300, 0);
    EXPECT_EQ(sum.GetValue(0), 300 * 64);
  });
}

TEST_F(Simulator, WrapsAsTheDeviceDoesIfThatIsAllowed) {
  sim::settings().allowed.set(static_cast<std::size_t>(sim::Check::out_of_range));
  run(1, [&] {
    TPipe pipe;
    const auto x = filled(pipe, 128);
    Adds(x, x, 1, 64, 257, {1, 1, 8, 8});
    EXPECT_EQ(x.GetValue(63), 2);
    EXPECT_EQ(x.GetValue(64), 1);
  });
}

TEST_F(Simulator, KnowsTheBufferThatFillCopiesFrom) {
  expect_fault({"Fill", "the event MTE3_V"}, [&](bool broken) {
    const TPipe pipe;
    Fill(out, 8, 1.0F);
    Fill(out[8], 8, 1.0F);  // The same value does no harm.
    if (!broken) synchronise<HardEvent::MTE3_V>();
    faults_next();
    Fill(out[16], 8, 2.0F);
  });
  expect_fault({"DataCopy", "the event MTE3_MTE2"}, [&](bool broken) {
    TPipe pipe;
    InitOutput(out, 8, 0.0F);
    if (!broken) synchronise<HardEvent::MTE3_MTE2>();
    faults_next();
    DataCopy(reserve(pipe, 8), in, 8);
  });
}

TEST_F(Simulator, KnowsThatARoutineOverwritesItsScratch) {
  for (const bool is_given : {false, true}) {
    expect_fault({"LocalTensor::GetValue", "bytes that Tanh"}, [&](bool broken) {
      TPipe pipe;
      const auto x = filled(pipe, 64);
      const auto y = reserve(pipe, 64);
      LocalTensor<float> spare;
      PopStackBuffer<float, TPosition::LCM>(spare);
      const auto kept = broken ? spare : spare[4096];
      kept.SetValue(0, 1);
      spare.SetSize(4096);
      is_given ? Tanh(y, x, spare.ReinterpretCast<uint8_t>(), 64) : Tanh(y, x, 64);
      faults_next();
      kept.GetValue(0);
    });
  }
}

TEST_F(Simulator, ARoutineDoesNotKnowOfTensorsThatTheKernelHasPlaced) {
  expect_fault({"LocalTensor::GetValue", "bytes that Tanh"}, [&](bool broken) {
    const TPipe pipe;
    const LocalTensor<float> x(TPosition::VECCALC, broken ? 0 : 4096, 16);
    Duplicate(x, 1, 8);
    Tanh(x[8], x, 8);
    faults_next();
    x.GetValue(0);
  });
}

TEST_F(Simulator, FindsARoutineThatHasNoUbLeft) {
  expect_fault({"Sinh", "UB overflow"}, [&](bool broken) {
    TPipe pipe;
    const auto x = filled(pipe, 128);
    reserve<uint8_t>(pipe, sim::unified_buffer_bytes - (broken ? 512 : 1024));
    faults_next();
    Sinh(x[64], x, 64);
  });
}

TEST_F(Simulator, FindsAModeThatAnEarlierKernelLeftOn) {
  const auto tensor = [] { return LocalTensor<float>(TPosition::VECCALC, 0, 64); };
  const std::tuple<const char*, std::function<void()>, std::function<void()>> cases[] = {
      {"SetAtomicAdd", [] { SetAtomicAdd<float>(); },
       [&] {
         Duplicate(tensor(), 1, 64);
         synchronise<HardEvent::V_MTE3>();
         DataCopy(out, tensor(), 64);
       }},
      {"SetMaskCount", [] { SetMaskCount(); }, [&] { Duplicate(tensor(), 1, 64, 1, 1, 8); }},
      {"SetVectorMask", [] { SetVectorMask<float>(3); },
       [&] { Duplicate<float, false>(tensor(), 1, MASK_PLACEHOLDER, 1, 1, 8); }}};
  for (const auto& [name, leave_on, use] : cases) {
    run(2, leave_on);
    run(1, [] {});
    EXPECT_PRED2(mentions, fault_of(1, use), std::string("an earlier kernel did not undo ") + name);
    run(2, leave_on);
    run(1, [&use = use] {
      InitSocState();
      use();
    });
    run(2, leave_on);
    run(1, [&use = use] {
      const TPipe pipe;
      use();
    });
  }
}

}  // namespace
}  // namespace wavetile::test
