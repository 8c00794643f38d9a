// The device's own arithmetic, and the traps in which it does something unexpected without an
// error.
#include <cmath>

#include "rig.h"

namespace wavetile::test {
namespace {

TEST_F(Simulator, KeepsUbsAlignmentInItsAddresses) {
  run(1, [] {
    TPipe pipe;
    EXPECT_EQ(reinterpret_cast<uint64_t>(reserve(pipe, 8).GetPhyAddr()) % 512, 0);
  });
}

TEST_F(Simulator, KnowsThatAnyIntegerLessItselfIsZero) {
  const auto fault_for = [&]<class T>(T /*type*/, uint32_t offset) {
    return fault_of(1, [&] {
      TPipe pipe;
      const auto x = reserve<T>(pipe, 16);
      Sub(x, x, x[offset], 8);
      EXPECT_EQ(x.GetValue(0), 0);
    });
  };
  EXPECT_EQ(fault_for(int32_t{}, 0), "");
  EXPECT_PRED2(mentions, fault_for(int32_t{}, 8), "never written");
  EXPECT_PRED2(mentions, fault_for(float{}, 0), "never written");  // It may be NaN.
}

TEST_F(Simulator, TakesTheVendorsOtherSpellings) {
  run(1, [&] {
    TPipe pipe;
    const auto x = reserve(pipe, 64);
    DataCopy(x, in, DataCopyParams(1, 8, 0, 0));
    synchronise<HardEvent::MTE2_V>();
    using Tensor = const LocalTensor<float>&;
    void (*const add)(Tensor, Tensor, Tensor, uint64_t, uint8_t, const BinaryRepeatParams&) = Add;
    add(x, x, x, 64, 1, {});
    EXPECT_EQ(x.GetValue(63), 126);
  });
}

TEST_F(Simulator, RoundsACopyDownToWholeBlocks) {
  sim::settings().allows_unwritten = true;  // So that the host may see what was left out.
  run(1, [&] {
    TPipe pipe;
    DataCopy(out, filled(pipe, 16), 15);
  });
  EXPECT_EQ(output.values()[7], 1);
  EXPECT_EQ(output.values()[8], 0);
}

TEST_F(Simulator, PadsWithTheFirstElementUnlessPaddingIsAskedFor) {
  run(1, [&] {
    TPipe pipe;
    const auto x = reserve(pipe, 16);
    DataCopyPad(x, in[5], {1, 12, 0, 0, 0}, {true, 0, 0, -1.0F});
    DataCopyPad(x[8], in[5], {1, 12, 0, 0, 0}, {true, 1, 0, -1.0F});
    EXPECT_EQ(first(x, 16), (Floats{5, 6, 7, 5, 5, 5, 5, 5, -1, 5, 6, 7, -1, -1, -1, -1}));
  });
}

TEST_F(Simulator, CountsGapsInBytesInGmAndInBlocksInUb) {
  run(1, [&] {
    TPipe pipe;
    const auto x = filled(pipe, 24);
    DataCopyPad(x, in, {2, 8, 12, 1, 0}, {});
    EXPECT_EQ(first(x[16], 2), (Floats{5, 6}));
    synchronise<HardEvent::MTE2_MTE3>();
    DataCopyPad(out, x, {2, 8, 1, 4, 0});
  });
  const Floats values = output.values();
  EXPECT_EQ(Floats(values.begin(), values.begin() + 6), (Floats{0, 1, 0, 5, 6, 0}));
}

TEST_F(Simulator, CastsInEachRoundingMode) {
  run(1, [&] {
    TPipe pipe;
    const auto x = tensor_of(pipe, {2.5F, -2.5F, 3.5F, -0.7F, 1e9F, NAN});
    const auto whole = reserve<int16_t>(pipe, 16);
    const auto cast = [&](RoundMode mode) {
      Cast(whole, x, mode, 6);
      return first(whole, 6);
    };
    EXPECT_EQ(cast(RoundMode::CAST_RINT), (Floats{2, -2, 4, -1, 32767, 0}));
    EXPECT_EQ(cast(RoundMode::CAST_FLOOR), (Floats{2, -3, 3, -1, 32767, 0}));
    EXPECT_EQ(cast(RoundMode::CAST_CEIL), (Floats{3, -2, 4, 0, 32767, 0}));
    EXPECT_EQ(cast(RoundMode::CAST_ROUND), (Floats{3, -3, 4, -1, 32767, 0}));
    EXPECT_EQ(cast(RoundMode::CAST_TRUNC), (Floats{2, -2, 3, 0, 32767, 0}));

    const auto halves = reserve<half>(pipe, 16);
    const auto y = tensor_of(pipe, {2049, 2051, 2048.5F, 65520});
    Cast(halves, y, RoundMode::CAST_NONE, 4);
    EXPECT_EQ(first(halves, 4), (Floats{2048, 2052, 2048, INFINITY}));
    Cast(halves, y, RoundMode::CAST_ODD, 3);
    EXPECT_EQ(first(halves, 3), (Floats{2050, 2050, 2050}));
  });
}

TEST_F(Simulator, ACastOverflowsToInfinityOnlyIfItRoundsAwayFromZero) {
  run(1, [&] {
    TPipe pipe;
    const auto x = tensor_of(pipe, {1e6F, -1e6F, INFINITY});
    const auto halves = reserve<half>(pipe, 16);
    const auto cast = [&](RoundMode mode) {
      Cast(halves, x, mode, 3);
      return first(halves, 3);
    };
    EXPECT_EQ(cast(RoundMode::CAST_RINT), (Floats{INFINITY, -INFINITY, INFINITY}));
    EXPECT_EQ(cast(RoundMode::CAST_ROUND), (Floats{INFINITY, -INFINITY, INFINITY}));
    EXPECT_EQ(cast(RoundMode::CAST_FLOOR), (Floats{65504, -INFINITY, INFINITY}));
    EXPECT_EQ(cast(RoundMode::CAST_CEIL), (Floats{INFINITY, -65504, INFINITY}));
    EXPECT_EQ(cast(RoundMode::CAST_TRUNC), (Floats{65504, -65504, INFINITY}));
    EXPECT_EQ(cast(RoundMode::CAST_ODD), (Floats{65504, -65504, INFINITY}));
  });
}

TEST_F(Simulator, ComputesInTheOperandsOwnType) {
  run(1, [&] {
    TPipe pipe;
    const auto halves = tensor_of<half>(pipe, {2048, 1});
    Adds(halves, halves, half(1), 2);
    EXPECT_EQ(first(halves, 2), (Floats{2048, 2}));
    const auto shorts = tensor_of<int16_t>(pipe, {32767});
    Adds(shorts, shorts, int16_t{1}, 1);
    EXPECT_EQ(shorts.GetValue(0), -32768);
    const auto x = tensor_of(pipe, {NAN, 0});
    Max(x, x, tensor_of(pipe, {0, NAN}), 2);
    EXPECT_TRUE(std::isnan(x.GetValue(0)) && std::isnan(x.GetValue(1)));
  });
}

TEST_F(Simulator, FollowsMasksAndStrides) {
  run(1, [&] {
    TPipe pipe;
    const auto x = reserve(pipe, 128);
    const auto y = filled(pipe, 16, -1.0F);
    CreateVecIndex(x, 0.0F, 128);
    const uint64_t lanes[] = {0b101, 0};
    Add(y, x, x[8], lanes, 2, {1, 1, 1, 1, 8, 0});
    EXPECT_EQ(first(y, 11), (Floats{8, -1, 12, -1, -1, -1, -1, -1, 72, -1, 76}));
  });
}

TEST_F(Simulator, PairsAMaximumWithItsLane) {
  run(1, [&] {
    TPipe pipe;
    const auto result = reserve(pipe, 8);
    WholeReduceMax(result, tensor_of(pipe, {0, 3, 9, 2}), 64, 1, 1, 1, 8);
    EXPECT_EQ(result.GetValue(0), 9);
    EXPECT_EQ(result.ReinterpretCast<uint32_t>().GetValue(1), 2);
  });
}

TEST_F(Simulator, MakesOnlyTheUnspecifiedInstructionsInexact) {
  for (const int ulps : {-2, 0, 2}) {
    sim::settings().inexact_ulps = ulps;
    run(1, [&] {
      TPipe pipe;
      const auto x = tensor_of(pipe, {3});
      Mul(x, x, x, 1);
      EXPECT_EQ(x.GetValue(0), 9);
      Sqrt(x, x, 1);
      EXPECT_EQ(x.GetValue(0), 3 + std::ldexp(ulps, -22));
    });
  }
}

}  // namespace
}  // namespace wavetile::test
