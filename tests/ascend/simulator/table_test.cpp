// The instruction table's rows, against known values, and the forms that they come in.
#include <cmath>
#include <set>

#include "rig.h"
#include "wavetile/sim/trace.h"

namespace wavetile::test {
namespace {

/// Runs one row on given values of x, y and z, and notes which rows have been tried.
class Table : public Simulator {
 protected:
  template <class T = float, class To = T, class Call>
  void expect(const char* name, const Floats& x_y_z, float expected, const Call& call) {
    tried.emplace(name);
    run(1, [&] {
      TPipe pipe;
      const auto at = [&](size_t i) { return i < x_y_z.size() ? x_y_z[i] : 0; };
      const LocalTensor<To> dst = tensor_of<To>(pipe, {at(2)});
      call(dst, tensor_of<T>(pipe, {at(0)}), tensor_of<T>(pipe, {at(1)}), static_cast<T>(at(1)));
      EXPECT_NEAR(first(dst, 1)[0], expected, 2e-6 * std::abs(expected)) << name;
    });
  }

  std::set<std::string> tried;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define ROW_IN(types, Name, arguments, expected, ...) \
  expect<types>(                                      \
      #Name, {__VA_ARGS__}, expected,                 \
      [](auto dst, auto x, [[maybe_unused]] auto y, [[maybe_unused]] auto s) { Name arguments; })
// NOLINTEND(bugprone-macro-parentheses)
#define ONE(Name, ...) ROW_IN(float, Name, (dst, x, 1), __VA_ARGS__)
#define TWO(Name, ...) ROW_IN(float, Name, (dst, x, y, 1), __VA_ARGS__)
#define SCALAR(Name, ...) ROW_IN(float, Name, (dst, x, s, 1), __VA_ARGS__)

TEST_F(Table, HasTheRightValueInEveryRow) {
  ONE(Abs, 2, -2);
  ONE(Relu, 0, -2);
  ONE(Exp, 2.7182818F, 1);
  ONE(Ln, 0.6931472F, 2);
  ONE(Sqrt, 3, 9);
  ONE(Reciprocal, 341.0F / 1024, 3);
  ONE(Rsqrt, 0.5F, 4);
  ROW_IN(uint16_t, Not, (dst, x, 1), 65530, 5);
  TWO(Add, 5, 2, 3);
  TWO(Sub, -1, 2, 3);
  ROW_IN(int32_t, Mul, (dst, x, y, 1), 131072, 65538, 65536);
  TWO(Max, 3, 2, 3);
  TWO(Min, 2, 2, 3);
  TWO(AddRelu, 0, 2, -3);
  TWO(SubRelu, 5, 2, -3);
  TWO(Div, 0.75F, 3, 4);
  ROW_IN(int16_t, And, (dst, x, y, 1), 4, -4, 6);
  ROW_IN(int16_t, Or, (dst, x, y, 1), -2, -4, 6);
  TWO(MulAddDst, 11, 2, 3, 5);
  TWO(FusedMulAdd, 13, 2, 3, 5);
  TWO(MulAddRelu, 13, 2, 3, 5);
  TWO(FusedMulAddRelu, 0, -2, 3, 5);
  expect<half, int8_t>("AddReluCast", {100, 100}, 127,
                       [](auto dst, auto x, auto y, auto) { AddReluCast(dst, x, y, 1); });
  expect<float, half>("SubReluCast", {5, 2}, 3,
                      [](auto dst, auto x, auto y, auto) { SubReluCast(dst, x, y, 1); });
  expect<half, uint8_t>("MulCast", {2.5F, 3}, 8,
                        [](auto dst, auto x, auto y, auto) { MulCast(dst, x, y, 1); });
  SCALAR(Adds, 5, 2, 3);
  SCALAR(Muls, 6, 2, 3);
  SCALAR(Maxs, 3, 2, 3);
  SCALAR(Mins, 2, 2, 3);
  SCALAR(LeakyRelu, -1, -2, 0.5F);
  ROW_IN(int16_t, ShiftLeft, (dst, x, s, 1), 2, 0x4001, 1);
  ROW_IN(int32_t, ShiftRight, (dst, x, s, 1), -3, -5, 1);
  expect<half, float>("Axpy", {2, 3, 5}, 11,
                      [](auto dst, auto x, auto, auto s) { Axpy(dst, x, s, 1); });

  ONE(Acos, 1.0471976F, 0.5F);
  ONE(Acosh, 0.6931472F, 1.25F);
  ONE(Asin, 0.5235988F, 0.5F);
  ONE(Asinh, 0.6931472F, 0.75F);
  ONE(Atan, 0.7853982F, 1);
  ONE(Atanh, 0.5493061F, 0.5F);
  ONE(Cos, 0.5403023F, 1);
  ONE(Cosh, 1.5430806F, 1);
  ONE(Sin, 0.8414710F, 1);
  ONE(Sinh, 1.1752012F, 1);
  ONE(Tan, 1.5574077F, 1);
  ONE(Tanh, 0.7615942F, 1);
  ONE(Erf, 0.8427008F, 1);
  ONE(Erfc, 0.1572992F, 1);
  ONE(Lgamma, 0.6931472F, 3);
  ONE(Log, 0.6931472F, 2);
  ONE(Log2, 3, 8);
  ONE(Log10, 2, 100);
  ONE(Ceil, -1, -1.5F);
  ONE(Floor, -2, -1.5F);
  ONE(Round, 2, 2.5F);
  ONE(Trunc, -1, -1.75F);
  ONE(Frac, -0.75F, -1.75F);
  ONE(Sign, -1, -7);
  ONE(Sigmoid, 0.7310586F, 1);
  ONE(Silu, 1.7615942F, 2);
  ONE(Gelu, 0.8411920F, 1);
  ONE(FasterGelu, 0.8457958F, 1);
  ONE(FasterGeluV2, -0.1628300F, -1);
  ROW_IN(float, Swish, (dst, x, 1, s), 1.4621172F, 2, 0.5F);
  SCALAR(ClampMax, 2, 5, 2);
  SCALAR(ClampMin, 5, 5, 2);
  TWO(Power, 8, 2, 3);
  SCALAR(Power, 8, 2, 3);
  ROW_IN(int32_t, Power, (dst, s, x, 1), -27, 3, -3);
  TWO(Fmod, -1, -7, 3);
  ROW_IN(uint16_t, Xor, (dst, x, y, 1), 5, 6, 3);
  TWO(GeGLU, 1.6823840F, 2, 1);
  TWO(ReGlu, 6, 2, 3);
  ROW_IN(float, SwiGLU, (dst, x, y, 0.5F, 1), 4.3863516F, 3, 2);

#define NAME_OF(Name, ...) #Name,
  EXPECT_EQ(tried, (std::set<std::string>{WAVETILE_SIM_BASIC_TABLE(NAME_OF)
                                              WAVETILE_SIM_MATHS_TABLE(NAME_OF)}));
}

TEST_F(Simulator, KeepsARoutinesTensorsApart) {
  expect_fault({"Sin", "forbidden overlap"}, [&](bool broken) {
    TPipe pipe;
    const auto x = filled(pipe, 64);
    const auto y = reserve(pipe, 64);
    const auto scratch = reserve<uint8_t>(pipe, 256);
    faults_next();
    Sin(y, x, broken ? y.ReinterpretCast<uint8_t>() : scratch);
  });
}

TEST_F(Simulator, ChargesARoutineForItsSteps) {
  const auto vector_time =
      [&](void (*call)(const LocalTensor<float>&, const LocalTensor<float>&, uint32_t)) {
        const sim::Trace trace;
        run(1, [&] {
          TPipe pipe;
          call(reserve(pipe, 4096), reserve(pipe, 4096), 4096);
        });
        const sim::Launch& launch = trace.launches()[0];
        return launch.busy[sim::index_of(sim::Unit::vector)] * launch.microseconds;
      };
  EXPECT_NEAR(vector_time(Cos<float>) / vector_time(Floor<float>), 35, 1e-6);
}

TEST_F(Simulator, FollowsTheMaskRegister) {
  run(1, [&] {
    TPipe pipe;
    const auto x = filled(pipe, 192);
    SetVectorMask<float>(0, 0b101);
    Adds<float, false>(x, x, 1, MASK_PLACEHOLDER, 1, {});
    EXPECT_EQ(first(x, 4), (Floats{2, 1, 2, 1}));

    SetMaskCount();
    SetVectorMask<float, MaskMode::COUNTER>(66);
    Duplicate<float, false>(x, 7, MASK_PLACEHOLDER, 1, 1, 16);
    EXPECT_EQ(first(x[63], 2), (Floats{7, 1}));
    EXPECT_EQ(first(x[128], 3), (Floats{7, 7, 1}));

    Abs(x, x, 1);  // It leaves normal mode, with every lane on.
    Muls<float, false>(x, x, 2, MASK_PLACEHOLDER, 1, {});
    EXPECT_EQ(first(x[63], 2), (Floats{14, 1}));
  });
}

TEST_F(Simulator, CastsWithStridesAndBetweenTheRarerTypes) {
  run(1, [&] {
    TPipe pipe;
    const auto wide = reserve<int64_t>(pipe, 64);
    Cast(wide, tensor_of(pipe, {-1e10F, 2.5F}), RoundMode::CAST_CEIL, 2, 1, {1, 1, 8, 4});
    EXPECT_EQ(first(wide, 2), (Floats{-1e10F, 3}));

    const auto halves = tensor_of<half>(pipe, {-9, 3, 7.5F, -1});
    const auto nibbles = reserve<int8_t>(pipe, 32);
    Cast(nibbles.ReinterpretCast<int4b_t>(), halves, RoundMode::CAST_RINT, 4);
    EXPECT_EQ(first(nibbles, 2), (Floats{0x38, 0xF7 - 256}));
    Cast(halves, nibbles.ReinterpretCast<int4b_t>(), RoundMode::CAST_NONE, 4);
    EXPECT_EQ(first(halves, 4), (Floats{-8, 3, 7, -1}));

    SetDeqScale(0.25F);
    Cast(halves, tensor_of<int32_t>(pipe, {10}), RoundMode::CAST_NONE, 1);
    EXPECT_EQ(first(halves, 1), Floats{2.5F});
  });
}

TEST_F(Simulator, WidensInPlaceOnlyFromTheUpperHalf) {
  expect_fault({"Cast", "forbidden overlap"}, [&](bool broken) {
    TPipe pipe;
    const auto halves = counting_up<half>(pipe, 320);
    const auto floats = halves.ReinterpretCast<float>();
    faults_next();
    Cast(floats, halves[broken ? 0 : 160], RoundMode::CAST_NONE, 160);
    EXPECT_EQ(first(floats[158], 2), (Floats{318, 319}));
  });
}

template <class T>
void expect_the_vector_units_conversions() {
  for (uint32_t bits = 0; bits <= UINT16_MAX; ++bits) {
    const auto value = std::bit_cast<T>(static_cast<uint16_t>(bits));
    const double exact = sim::decode(sim::type_of<T>(), &value);
    ASSERT_TRUE(std::isnan(exact) ? std::isnan(static_cast<float>(T(exact)))
                                  : static_cast<float>(value) == exact);
    const auto next = std::bit_cast<T>(static_cast<uint16_t>(bits + 1));
    const double tie = (exact + sim::decode(sim::type_of<T>(), &next)) / 2;
    for (const double near : {exact, tie, std::nextafter(tie, 0), exact * 1.5}) {
      T rounded{};
      sim::encode(sim::type_of<T>(), near, sim::Rounding::nearest_even, &rounded);
      ASSERT_TRUE(std::isnan(near) || T(near).bits == rounded.bits) << near;
    }
  }
}

TEST(NarrowFloat, ConvertsAsTheVectorUnitDoes) {
  static_assert(half(65519).bits == 0x7BFF && half(65520).bits == 0x7C00);
  expect_the_vector_units_conversions<half>();
  expect_the_vector_units_conversions<bfloat16_t>();
}

TEST_F(Simulator, SelectsByEachSourceOfBits) {
  run(1, [&] {
    TPipe pipe;
    const auto x = counting_up(pipe, 128);
    const auto ones = filled(pipe, 128);
    const auto bits = reserve<uint16_t>(pipe, 16);
    const auto chosen = reserve(pipe, 128);
    Compare(x, ones, CMPMODE::LT, 64, {});
    GetCmpMask(bits);
    Select(chosen, bits, x, ones, SELMODE::VSEL_CMPMASK_SPR, 128);
    EXPECT_EQ(first(chosen[64], 2), (Floats{64, 1}));
    CompareScalar(bits, x, 65, CMPMODE::GE, 64, 2, {});
    Select(chosen, bits, x, -1, SELMODE::VSEL_TENSOR_SCALAR_MODE, 64, 2, {});
    EXPECT_EQ(first(chosen[64], 2), (Floats{-1, 65}));
  });
}

TEST_F(Simulator, ReducesPairsRepeatsAndMatrices) {
  run(1, [&] {
    TPipe pipe;
    const auto x = counting_up(pipe, 128);
    const auto result = reserve(pipe, 128);
    PairReduceSum(result, x, 2, 64, 1, 1, 8);
    EXPECT_EQ(first(result[31], 2), (Floats{125, 129}));
    ReduceRepeat<ReduceType::MAX>(result, x, 5, 2, 1, 1, 8, ReduceOrder::ORDER_INDEX_VALUE);
    EXPECT_EQ(result.ReinterpretCast<uint32_t>().GetValue(2), 4U);
    EXPECT_EQ(result.GetValue(3), 68);
    WholeReduceSum(result, x, 64, 2, 1, 1, 8);
    EXPECT_EQ(GetAccVal<float>(), 8128);

    const uint32_t shape[] = {2, 3};
    ReduceMean<float, Pattern::Reduce::AR>(result, x, shape, true);
    EXPECT_EQ(first(result, 2), (Floats{1, 9}));
    ReduceSum<float, Pattern::Reduce::RA>(result, x, shape, true);
    EXPECT_EQ(first(result, 3), (Floats{8, 10, 12}));
    Sum(result, x, SumParams{2, 16, 2});
    EXPECT_EQ(first(result, 2), (Floats{1, 33}));
    const auto last_row = reserve(pipe, 8);
    CumSum(result, last_row, x, CumSumInfo{2, 8});
    EXPECT_EQ(first(last_row, 3), (Floats{8, 17, 27}));
  });
}

TEST_F(Simulator, TakesASoftmaxAndItsGradient) {
  run(1, [&] {
    TPipe pipe;
    const auto x = tensor_of(pipe, {5, 5, 0, 0, 0, 0, 0, 0, 0, std::log(3.0F)});
    const auto y = reserve(pipe, 16);
    const auto sums = reserve(pipe, 16);
    const auto maxima = reserve(pipe, 16);
    const SoftMaxShapeInfo shape{2, 8, 2, 2};
    SoftMax(y, sums, maxima, x, SoftMaxTiling{}, shape);
    EXPECT_EQ(first(y, 2), (Floats{0.5F, 0.5F}));
    EXPECT_FLOAT_EQ(y.GetValue(9), 0.75F);
    EXPECT_EQ(first(sums[7], 1), Floats{2});
    EXPECT_EQ(first(maxima[7], 1), Floats{5});
    SimpleSoftMax(y, filled(pipe, 16, 4.0F), maxima, x, SoftMaxTiling{}, shape);
    EXPECT_EQ(first(y, 2), (Floats{0.25F, 0.25F}));
    SoftMax(y, x, SoftMaxTiling{}, shape);
    SoftmaxGrad(y, tensor_of(pipe, {3, 1}), y, SoftMaxTiling{}, false, shape);
    EXPECT_EQ(first(y, 2), (Floats{0.5F, -0.5F}));
  });
}

}  // namespace
}  // namespace wavetile::test
