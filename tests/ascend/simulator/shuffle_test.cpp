// Instructions that put elements in another order.
#include "rig.h"

namespace wavetile::test {
namespace {

TEST_F(Simulator, GatherMaskKeepsByAPatternOrByBits) {
  run(1, [&] {
    TPipe pipe;
    const auto x = counting_up(pipe, 128);
    const auto result = reserve(pipe, 128);
    uint64_t kept = 0;
    GatherMask(result, x, 5, false, 0, {1, 2, 8, 0}, kept);
    EXPECT_EQ(kept, 32U);
    EXPECT_EQ(first(result[15], 2), (Floats{62, 66}));
    GatherMask(result, x, tensor_of<uint32_t>(pipe, {0b10110}), true, 3, {1, 2, 1, 0}, kept);
    EXPECT_EQ(first(result, static_cast<uint32_t>(kept)), (Floats{1, 2, 9, 10}));
  });
}

TEST_F(Simulator, BrcbFillsADataBlockWithEachElement) {
  run(1, [&] {
    TPipe pipe;
    const auto result = reserve(pipe, 128);
    Brcb(result, counting_up(pipe, 16), 2, {1, 8});
    for (uint32_t i = 0; i < 128; ++i) ASSERT_EQ(result.GetValue(i), i / 8);
  });
}

TEST_F(Simulator, BrcbIsChecked) {
  const auto brcb = [&](const auto& dst, const auto& src) {
    faults_next();
    Brcb(dst, src, 1, {1, 8});
  };
  expect_fault({"Brcb", "unsupported type"}, [&](bool broken) {
    TPipe pipe;
    broken ? brcb(reserve<int8_t>(pipe, 256), filled<int8_t>(pipe, 32))
           : brcb(reserve(pipe, 64), filled(pipe, 8));
  });
  expect_fault({"Brcb", "misaligned"}, [&](bool broken) {
    TPipe pipe;
    brcb(reserve(pipe, 64), filled(pipe, 16)[broken ? 1 : 8]);
  });
  expect_fault({"Brcb", "out of bounds"}, [&](bool broken) {
    TPipe pipe;
    brcb(reserve(pipe, broken ? 56 : 64), filled(pipe, 8));
  });
  expect_fault({"Brcb", "forbidden overlap"}, [&](bool broken) {
    TPipe pipe;
    const auto x = filled(pipe, 72);
    brcb(x, x[broken ? 56 : 64]);
  });
}

TEST_F(Simulator, CopiesAndGathersUnderAMask) {
  run(1, [&] {
    TPipe pipe;
    const auto x = counting_up(pipe, 128);
    const auto result = filled(pipe, 128);
    Copy(result, x, 2, 2, {1, 1, 1, 2});
    EXPECT_EQ(first(result[8], 3), (Floats{16, 17, 1}));
    const uint64_t second_lane[] = {0b10, 0};
    Gather(result, x, tensor_of<uint32_t>(pipe, {3, 40}), 8, second_lane, 1, 8);
    EXPECT_EQ(first(result, 2), (Floats{0, 12}));
    Gatherb(result, x, tensor_of<uint32_t>(pipe, {96, 0, 0, 0, 0, 0, 0, 32}), 1, {});
    EXPECT_EQ(first(result[7], 2), (Floats{31, 0}));
  });
}

TEST_F(Simulator, Transposes) {
  run(1, [&] {
    TPipe pipe;
    const auto halves = counting_up<half>(pipe, 256);
    Transpose(halves, halves);
    EXPECT_EQ(first(halves[15], 3), (Floats{240, 1, 17}));

    const auto x = counting_up(pipe, 256);
    const auto y = reserve(pipe, 256);
    Transpose(y, x, reserve<uint8_t>(pipe, 32), {2, 3, 1, 8, TransposeType::TRANSPOSE_NCHW2NHWC});
    EXPECT_EQ(first(y[23], 5), (Floats{23, 24, 32, 40, 25}));

    uint64_t to[16];
    uint64_t from[16];
    for (uint32_t i = 0; i < 16; ++i) {
      to[i] = reinterpret_cast<uint64_t>(y[8 * i].GetPhyAddr());
      from[i] = reinterpret_cast<uint64_t>(x[16 * i].GetPhyAddr());
    }
    TransDataTo5HD<float>(to, from, {false, false, 2, 16, 1});
    for (uint32_t i = 0; i < 256; ++i) ASSERT_EQ(y.GetValue(i), i % 16 * 16 + i / 16);
    TransDataTo5HD<float>(to, from, {false, false, 1, 0, 1});  // A single repeat skips a stride.
    EXPECT_EQ(first(y, 2), (Floats{8, 24}));
  });
}

TEST_F(Simulator, TheBasicTransposeRefusesTheRoutinesTypes) {
  expect_fault({"Transpose", "out of range"}, [&](bool broken) {
    using enum TransposeType;
    TPipe pipe;
    const auto x = counting_up(pipe, 48);
    const TransposeParamsExt params{2, 3, 1, 8,
                                    broken ? TRANSPOSE_NZ2ND_0213 : TRANSPOSE_NHWC2NCHW};
    faults_next();
    Transpose(reserve(pipe, 48), x, reserve<uint8_t>(pipe, 32), params);
  });
}

TEST_F(Simulator, SortsAndMerges) {
  run(1, [&] {
    TPipe pipe;
    const auto scores = tensor_of(pipe, {0, 5, 3, 5});
    scores.SetValue(40, 4);
    const auto indices = counting_up<uint32_t>(pipe, 64);
    const auto runs = reserve(pipe, 128);
    const auto merged = reserve(pipe, 128);
    const auto best = reserve(pipe, 64);
    const auto places = reserve<uint32_t>(pipe, 64);
    Sort32(runs, scores, indices, 2);
    const uint16_t lengths[] = {32, 32, 0, 0};
    MrgSort(merged, {runs, runs[64], runs, runs}, {lengths, false, 3, 1});
    Extract(best, places, merged, 2);
    EXPECT_EQ(first(best, 5), (Floats{5, 5, 4, 3, 1}));
    EXPECT_EQ(first(places, 5), (Floats{1, 3, 40, 2, 4}));
    const Floats expected = first(places, 64);
    Sort<float, true>(merged, scores, indices, runs, 2);
    Extract(best, places, merged, 2);
    EXPECT_EQ(first(places, 64), expected);

    const uint16_t short_lengths[] = {3, 1, 0, 0};
    uint32_t taken[4] = {};
    MrgSort<float, true>(merged, {runs, runs[64], runs, runs}, short_lengths, taken, 3, 1);
    EXPECT_EQ(std::vector(taken, taken + 4), (std::vector<uint32_t>{2, 1, 0, 0}));
  });
}

TEST_F(Simulator, CutsUpPoolsThatShareTheirBytes) {
  expect_fault({"InitBuffer", "UB overflow"}, [&](bool broken) {
    TPipe pipe;
    TBufPool<TPosition::VECCALC> early;
    TBufPool<TPosition::VECCALC> late;
    pipe.InitBufPool(early, 64);
    TPipe::InitBufPool(late, 64, early);
    TBuf<> before;
    TBuf<> after;
    early.InitBuffer(before, 64);
    before.Get<float>().SetValue(0, 7);
    early.Reset();
    faults_next();
    late.InitBuffer(after, broken ? 96 : 32);
    EXPECT_EQ(after.Get<float>()(0), 7);
  });
}

}  // namespace
}  // namespace wavetile::test
