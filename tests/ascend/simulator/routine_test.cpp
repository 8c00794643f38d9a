// The library's routines for whole matrices, on values whose results can be worked out on paper.
#include "rig.h"
#include "tiling/tiling_api.h"

namespace wavetile::test {
namespace {

class Routines : public Simulator {
 protected:
  void with_pipe(const std::function<void(TPipe&)>& kernel) const {
    run(1, [&] {
      TPipe pipe;
      kernel(pipe);
    });
  }
};

/// Two rows of two elements, each padded to a block.
Floats two_rows(float a, float b, float c, float d) { return {a, b, 9, 9, 9, 9, 9, 9, c, d}; }

Floats both_rows(const LocalTensor<float>& x) {
  return {x.GetValue(0), x.GetValue(1), x.GetValue(8), x.GetValue(9)};
}

TEST_F(Routines, NormaliseRowsWithoutTheirPadding) {
  with_pipe([](TPipe& pipe) {
    const auto x = tensor_of(pipe, two_rows(1, 5, 4, -4));
    const auto gamma = tensor_of(pipe, {1, 3});
    const auto beta = tensor_of(pipe, {0, 10});
    const auto y = reserve(pipe, 16);
    const auto mean = reserve(pipe, 8);
    const auto variance = reserve(pipe, 8);
    LayerNormTiling tiling;
    GetLayerNormNDTilingInfo(ge::Shape({1, 2, 8, 2}), 0, 4, false, tiling);
    LayerNorm(y, mean, variance, x, gamma, beta, reserve<uint8_t>(pipe, 32), 0.0F, tiling);
    EXPECT_EQ(both_rows(y), (Floats{-1, 13, 1, 7}));
    EXPECT_EQ(first(mean, 2), (Floats{3, 0}));
    EXPECT_EQ(first(variance, 2), (Floats{4, 16}));

    const auto rstd = reserve(pipe, 8);
    Normalize(y, rstd, mean, variance, x, gamma, beta, 0.0F, NormalizePara{2, 2, 8});
    EXPECT_EQ(both_rows(y), (Floats{-1, 13, 1, 7}));
    EXPECT_EQ(first(rstd, 2), (Floats{0.5F, 0.25F}));
    LayerNorm(y, mean, rstd, x, gamma, beta, 48.0F, LayerNormPara{2, 2, 8},
              LayerNormSeparateTiling{});
    EXPECT_EQ(rstd.GetValue(1), 0.125F);
    DeepNorm(y, mean, variance, x, x, beta, gamma, -3.0F, 0.0F, tiling);
    EXPECT_EQ(both_rows(y), (Floats{1, 7, -1, 13}));
    EXPECT_EQ(first(mean, 2), (Floats{-6, 0}));
    RmsNorm(y, x, gamma, 3.0F, RmsNormTiling{1, 2, 8, 2});
    EXPECT_EQ(first(y, 2), (Floats{0.25F, 3.75F}));
  });
}

TEST_F(Routines, DifferentiateLayerNorm) {
  with_pipe([](TPipe& pipe) {
    const auto dx = reserve(pipe, 8);
    const auto unit = reserve(pipe, 8);
    const auto dy = tensor_of(pipe, {4, 0, 0, 0});
    LayerNormGrad(dx, unit, dy, tensor_of(pipe, {3, 3, -1, -1}), filled(pipe, 8, 4.0F),
                  filled(pipe, 8), filled(pipe, 8, 3.0F), 0.0F, LayerNormGradTiling{0, 1, 1, 8, 4});
    EXPECT_EQ(first(dx, 4), (Floats{3, -3, 0, 0}));
    EXPECT_EQ(first(unit, 4), (Floats{1, 1, -1, -1}));
    LayerNormGradBeta(dx, unit, tensor_of(pipe, two_rows(1, 2, 3, 4)),
                      tensor_of(pipe, two_rows(5, 6, 7, 8)),
                      LayerNormGradBetaTiling{0, 2, 1, 8, 2});
    EXPECT_EQ(first(dx, 2), (Floats{26, 44}));
    EXPECT_EQ(first(unit, 2), (Floats{12, 14}));
  });
}

TEST_F(Routines, FindAVarianceByWelfordsMethod) {
  with_pipe([](TPipe& pipe) {
    const auto means = filled(pipe, 8, 0.0F);
    const auto squares = filled(pipe, 8, 0.0F);
    WelfordUpdate(means, squares, means, squares, tensor_of(pipe, {1, 3}),
                  WelfordUpdateParam{1, 8, 2, 1});
    WelfordUpdate(means, squares, means, squares, tensor_of(pipe, {5, 7}),
                  WelfordUpdateParam{1, 8, 2, 0.5F});
    WelfordFinalize(means, squares, means, squares,
                    WelfordFinalizePara{2, 8, 2, 2, 0, 6, 0.125F, 0.25F});
    EXPECT_EQ(std::pair(means.GetValue(0), squares.GetValue(0)), std::pair(4.0F, 5.0F));
  });
}

TEST_F(Routines, KeepTheIdleLanesOfAWelfordUpdateInPlace) {
  static constexpr WelfordUpdateConfig in_place{true};
  with_pipe([](TPipe& pipe) {
    const auto means = counting_up(pipe, 8);
    const auto squares = filled(pipe, 8, 10.0F);
    WelfordUpdate<float, float, false, in_place>(means, squares, means, squares,
                                                 tensor_of(pipe, {4, 3, 2}),
                                                 WelfordUpdateParam{1, 8, 3, 0.5F});
    EXPECT_EQ(first(means, 5), (Floats{2, 2, 2, 3, 4}));
    EXPECT_EQ(first(squares, 5), (Floats{18, 12, 10, 10, 10}));
  });
}

TEST(Array, BroadcastsAnAxisOfOneAndRefusesOtherMismatches) {
  const auto numbered = [](int64_t rows, int64_t columns) {
    return sim::Array(rows, columns, [](int64_t row, int64_t column) {
      return sim::Array::Element{static_cast<double>(10 * row + column)};
    });
  };
  EXPECT_EQ((numbered(3, 1) + numbered(1, 4))(2, 3).value, 23);
  EXPECT_THROW(numbered(1, 4) + numbered(1, 2), sim::Fault);
  EXPECT_THROW(numbered(2, 4).choose(numbered(3, 4), 0), sim::Fault);
}

TEST_F(Routines, TakeASoftmaxInSteps) {
  with_pipe([](TPipe& pipe) {
    const auto y = reserve(pipe, 8);
    const auto sums = reserve(pipe, 8);
    const auto maxima = reserve(pipe, 8);
    const auto factor = reserve(pipe, 8);
    const SoftMaxShapeInfo shape{1, 8, 1, 2};
    SoftmaxFlashV2(y, sums, maxima, tensor_of(pipe, {0, 0}), factor, sums, maxima, shape);
    const float larger = std::log(4.0F);
    SoftmaxFlashV2<float, true>(y, sums, maxima, tensor_of(pipe, {larger, 0}), factor, sums, maxima,
                                shape);
    EXPECT_FLOAT_EQ(sums.GetValue(7), 1.75F);
    EXPECT_FLOAT_EQ(factor.GetValue(0), 0.25F);
    EXPECT_EQ(maxima.GetValue(0), larger);
    EXPECT_FALSE(AdjustSoftMaxRes(y, maxima, 0, 7, shape));
    EXPECT_TRUE(AdjustSoftMaxRes(y, maxima, std::bit_cast<uint32_t>(larger), 7, shape));
    EXPECT_EQ(first(y, 2), (Floats{7, 7}));
    LogSoftMax(y, sums, maxima, tensor_of(pipe, {0, std::log(9.0F)}), shape);
    EXPECT_FLOAT_EQ(y.GetValue(0), -1);
  });
}

TEST_F(Routines, FlashWithoutTheBroadcastKeepsOneValueForEachRow) {
  static constexpr SoftmaxConfig dense{false, 0, 0, SoftmaxMode::SOFTMAX_OUTPUT_WITHOUT_BRC};
  with_pipe([](TPipe& pipe) {
    const auto y = reserve(pipe, 16);
    const auto sums = tensor_of(pipe, {1, 2});
    const auto running = tensor_of(pipe, {0, 5});
    const auto latest = reserve(pipe, 8);
    const auto factor = reserve(pipe, 8);
    const SoftMaxShapeInfo shape{2, 8, 2, 2};
    const float larger = std::log(4.0F);
    SoftmaxFlashV2<float, true, false, false, false, dense>(
        y, latest, sums, running, tensor_of(pipe, two_rows(larger, 0, -200, -300)), factor, sums,
        running, SoftMaxFlashV2TilingFunc(shape, 4, 4, 0, true), shape);
    EXPECT_EQ(first(latest, 2), (Floats{larger, -200}));
    EXPECT_EQ(first(running, 2), (Floats{larger, 5}));
    EXPECT_EQ(first(sums, 2), (Floats{1.5, 2}));
    EXPECT_EQ(first(factor, 2), (Floats{0.25, 1}));
  });
}

TEST_F(Routines, RepeatReduceSumTakesItsRepeatsBeforeItsMask) {
  with_pipe([](TPipe& pipe) {
    const auto sums = filled(pipe, 8, 0.0F);
    RepeatReduceSum(sums, tensor_of(pipe, two_rows(1, 2, 3, 4)), 2, 1, 0, 1, 2, 1);
    EXPECT_EQ(first(sums, 3), (Floats{1, 0, 3}));
  });
}

TEST_F(Routines, TheLibrarysOwnCopiesTakePointers) {
  const DeviceFloats floats(Floats{1, 2, 3, 0, 0, 0});
  float* const memory = floats.tensor().GetPhyAddr();
  with_pipe([&](TPipe& pipe) {
    float* const staged = reserve(pipe, 16).GetPhyAddr(8);
    DataCopyPadGm2UBImpl(staged, memory + 1, {1, 8, 0, 0, 0}, {true, 1, 0, 7});
    PipeBarrier<PIPE_ALL>();
    DataCopyPadUB2GMImpl(memory + 3, staged, {1, 12, 0, 0, 0});
  });
  EXPECT_EQ(floats.values(), (Floats{1, 2, 3, 7, 2, 3}));
}

TEST_F(Routines, UndoTheShiftOfEarlierScores) {
  with_pipe([](TPipe& pipe) {
    const auto y = reserve(pipe, 512);
    const auto means = filled(pipe, 8, 0.0F);
    const auto sums = filled(pipe, 8, 512.0F);
    const auto maxima = filled(pipe, 8, 0.0F);
    const auto factor = reserve(pipe, 8);
    // With an alpha of a half, scores of 0 and then 2 were really 0 and 4.
    SoftmaxFlashV3<float, float, true>(y, means, sums, maxima, filled(pipe, 512, 2.0F), factor,
                                       means, sums, maxima,
                                       SoftMaxParams{1, 512, 1, 512, 2, 8, 0.5F});
    EXPECT_EQ(means.GetValue(0), 1);
    EXPECT_FLOAT_EQ(factor.GetValue(0), std::exp(-4.0F));
    EXPECT_FLOAT_EQ(sums.GetValue(0), 512 * (1 + std::exp(-4.0F)));
  });
}

TEST_F(Routines, QuantiseAndBack) {
  with_pipe([](TPipe& pipe) {
    const auto bytes = reserve<int8_t>(pipe, 64);
    const auto x = tensor_of(pipe, {1, 2, 100, -100});
    AscendQuant(bytes, x, 2.0F, 0.5F, 4);
    EXPECT_EQ(first(bytes, 4), (Floats{2, 4, 127, -128}));
    AscendQuant(bytes, x, tensor_of(pipe, {1, -1}), 0.0F, 2, 64);
    EXPECT_EQ(first(bytes, 4), (Floats{1, -2, 100, 100}));

    const auto halves = reserve<half>(pipe, 64);
    // Two rows of 32, which share their coefficients.
    AscendAntiQuant<int8_t, half, false>(halves, bytes, filled<half>(pipe, 32),
                                         counting_up<half>(pipe, 32), 2U);
    EXPECT_EQ(first(halves, 3), (Floats{0, -1, 202}));
    EXPECT_EQ(first(halves[34], 1), Floats{4});

    const auto y = reserve(pipe, 16);
    AscendDequant(y, counting_up<int32_t>(pipe, 16), tensor_of(pipe, {0.5F, 3}), {2, 8, 2});
    EXPECT_EQ(both_rows(y), (Floats{0, 3, 4, 27}));
  });
}

TEST_F(Routines, UnpackScalesAndHalfBytes) {
  with_pipe([](TPipe& pipe) {
    const auto y = reserve(pipe, 16);
    const auto codes = tensor_of(pipe, {0.5F, 9, 3, 9}).ReinterpretCast<uint64_t>();
    AscendDequant(y, counting_up<int32_t>(pipe, 16), codes, {2, 8, 2});
    EXPECT_EQ(both_rows(y), (Floats{0, 3, 4, 27}));

    // Two rows of 64, which share the first 64 scales.
    const auto packed = filled<uint8_t>(pipe, 64, 0xE3).ReinterpretCast<int4b_t>();
    const auto halves = reserve<half>(pipe, 128);
    AscendAntiQuant<int4b_t, half, false>(halves, packed, counting_up<half>(pipe, 128),
                                          reserve<uint8_t>(pipe, 32), 2, {0, 0, 1, 64});
    EXPECT_EQ(first(halves[64], 4), (Floats{0, -2, 6, -6}));
  });
}

TEST_F(Routines, AShortProgressionMayStartAnywhere) {
  with_pipe([](TPipe& pipe) {
    const auto y = filled(pipe, 16, 0.0F);
    Arange(y[3], 5, -2, 2);
    EXPECT_EQ(first(y, 6), (Floats{0, 0, 0, 5, 3, 0}));
  });
  const auto longer = [] {
    TPipe pipe;
    Arange(reserve(pipe, 16)[3], 5, -2, 9);
  };
  EXPECT_PRED2(mentions, fault_of(1, longer), "misaligned");
}

TEST_F(Routines, FilterByAMask) {
  with_pipe([](TPipe& pipe) {
    const auto x = counting_up(pipe, 16);
    const auto y = reserve(pipe, 16);
    const auto mask = tensor_of<uint8_t>(pipe, {2, 0, 1});
    DropOut(y, x, mask, 0.25F, DropOutShapeInfo{2, 8, 2});
    EXPECT_EQ(both_rows(y), (Floats{0, 4, 32, 0}));
    Select(y, x, -1, mask, reserve<uint8_t>(pipe, 32), {1, 8, 32});
    EXPECT_EQ(first(y, 3), (Floats{-1, 1, -1}));
    Select(y, -1, x, mask, reserve<uint8_t>(pipe, 32), {1, 8, 32});
    EXPECT_EQ(first(y, 3), (Floats{0, -1, 2}));
  });
}

TEST_F(Routines, FindTheBestOfEachRow) {
  with_pipe([](TPipe& pipe) {
    const auto x = tensor_of(pipe, {4, 9, 4, 0, 99});
    const auto best = reserve(pipe, 16);
    const auto places = reserve<int32_t>(pipe, 16);
    const auto finished = filled<bool>(pipe, 32);
    finished.SetValue(0, false);
    TopK<float, false, true>(best, places, x, {}, finished, 3, TopkTiling{}, TopKInfo{2, 32, 4});
    EXPECT_EQ(first(best, 3), (Floats{9, 4, 4}));
    EXPECT_EQ(first(places, 3), (Floats{1, 0, 2}));
    EXPECT_EQ(first(places[8], 3), (Floats{4, 4, 4}));
    best.SetValue(7, -1);
    TopK(best, places, x, {}, {}, 1, TopkTiling{}, TopKInfo{1, 32, 4}, false);
    EXPECT_EQ(places.GetValue(0), 3);
    EXPECT_EQ(best.GetValue(7), -1);
  });
}

TEST_F(Routines, PadAndUnpad) {
  with_pipe([](TPipe& pipe) {
    const auto y = reserve(pipe, 16);
    Pad(y, counting_up(pipe, 16), {1, 1, -5}, PadTiling{2, 6, 6});
    EXPECT_EQ(first(y[6], 4), (Floats{5, -5, -5, 6}));
    UnPad(y, y, {0, 5}, UnPadTiling{2, 8});
    EXPECT_EQ(first(y, 6), (Floats{-5, 0, 1, -5, 6, 7}));
  });
}

TEST_F(Routines, BlockChannelsAndUnblockThem) {
  static constexpr TransDataConfig there{DataFormat::NCDHW, DataFormat::NDC1HWC0};
  static constexpr TransDataConfig back{DataFormat::NDC1HWC0, DataFormat::NCDHW};
  with_pipe([](TPipe& pipe) {
    const auto plain = MakeLayout(MakeShape(1, 2, 1, 1, 3), MakeStride());
    const auto blocked = reserve<half>(pipe, 48);
    using Layouts = TransDataParams<decltype(plain), decltype(plain)>;
    TransData<there>(blocked, counting_up<half>(pipe, 32), Layouts{plain, plain});
    EXPECT_EQ(first(blocked[32], 3), (Floats{2, 18, 0}));
    const auto again = reserve<half>(pipe, 32);
    TransData<back>(again, blocked, Layouts{plain, plain});
    EXPECT_EQ(first(again[16], 3), (Floats{16, 17, 18}));
  });
  EXPECT_EQ(MakeLayout(MakeShape(4, 5), MakeStride(5, 1))(MakeCoord(2, 3)), 13);
}

TEST_F(Routines, MergeAndSplitAttentionsHeads) {
  with_pipe([](TPipe& pipe) {
    using enum TransposeType;
    ConfusionTransposeTiling tiling;
    GetTransposeTilingInfo(ge::Shape({1, 2, 16, 4}), 0, 4, 1, tiling);
    const auto heads = counting_up(pipe, 512);
    const auto merged = reserve(pipe, 512);
    const auto y = reserve(pipe, 4096);
    // Feature 3 of head 1 at step 2.
    const float sought = 256 + 2 * 16 + 3;
    const auto expect_at = [&](uint32_t place, const auto& source, TransposeType type) {
      Transpose(y, source, type, tiling);
      EXPECT_EQ(y.GetValue(place), sought);
    };
    expect_at((2 * 2 + 1) * 16 + 3, heads, TRANSPOSE_NZ2ND_0213);
    expect_at(2 * 256 + 16 + 3, heads, TRANSPOSE_NZ2NZ_0213);
    expect_at(2 * 16 + 4 + 3, heads, TRANSPOSE_NZ2ND_012_WITHOUT_N);
    Transpose(merged, heads, TRANSPOSE_NZ2NZ_012_WITHOUT_N, tiling);
    expect_at(256 + 2 * 16 + 3, merged, TRANSPOSE_NZ2NZ_012_WITH_N);
    PipeBarrier<PIPE_V>();
    expect_at((16 + 2) * 16 + 3, merged, TRANSPOSE_NZ2ND_012_WITH_N);
  });
}

TEST_F(Routines, CopySlicesAndAddByAnOperator) {
  with_pipe([&](TPipe& pipe) {
    auto x = reserve(pipe, 32);
    // Of rows 1 and 3 of 100 elements, 8 from the 5th and 8 from the 15th.
    const SliceInfo from[] = {{5, 22, 2, 1, 100}, {1, 3, 1, 1, 4}};
    const SliceInfo to[] = {{0, 15, 0, 1, 16}, {0, 1, 0, 1, 2}};
    DataCopy(x, in, to, from, 2);
    PipeBarrier<PIPE_ALL>();
    x = x + x;
    EXPECT_EQ((Floats{x.GetValue(7), x.GetValue(8), x.GetValue(31)}), (Floats{224, 230, 644}));
  });
}

TEST_F(Routines, PassOnWhatWasNeverWritten) {
  expect_fault({"LocalTensor::GetValue", "never written"}, [&](bool broken) {
    TPipe pipe;
    const auto x = reserve(pipe, 8);
    Duplicate(x, 1, broken ? 7 : 8);
    PipeBarrier<PIPE_V>();
    RmsNorm(x, x, filled(pipe, 8), 0.0F, RmsNormTiling{1, 1, 8, 8});
    faults_next();
    x.GetValue(0);
  });
}

}  // namespace
}  // namespace wavetile::test
