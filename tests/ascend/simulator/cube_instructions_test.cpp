// What the cube core's instructions compute, and what they cost.
#include "cube_rig.h"
#include "wavetile/sim/trace.h"

namespace wavetile::test {
namespace {

constexpr int m = 30;
constexpr int n = 40;
constexpr int k = 70;
constexpr size_t results = size_t{m} * n;

class CubeCore : public Simulator {
 protected:
  /// The kernel ends with the sums in L0C, and `store` takes them to the result.
  template <class T, class Result>
  Floats result_of(
      const std::function<void(const CubeSteps<T>&, const GlobalTensor<Result>&)>& kernel,
      size_t count = results) {
    const DeviceFloats result{Floats(count)};
    run(1, [&] {
      KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
      kernel({}, result.tensor<Result>());
    });
    return download<Result>(result, count);
  }

  /// `store` is given the sums of A times B.
  template <class T, class Result>
  Floats stored(const std::function<void(const CubeSteps<T>&, const GlobalTensor<Result>&)>& store,
                size_t count = results) {
    const DeviceFloats left = upload<T>(a.values);
    const DeviceFloats right = upload<T>(b.transposed());
    return result_of<T, Result>(
        [&](const CubeSteps<T>& steps, const GlobalTensor<Result>& result) {
          steps.load(left, right, m, n, k);
          steps.multiply(m, n, k);
          store(steps, result);
        },
        count);
  }

  template <class T>
  void expect_plain_product() {
    using Sum = typename CubeSteps<T>::Sum;
    EXPECT_EQ((stored<T, Sum>(
                  [](auto& steps, auto& result) { Fixpipe(result, steps.c, steps.whole(m, n)); })),
              product);
  }

  /// A is in GM as K by M, and B as K by N. `load` turns both.
  template <class T>
  void expect_turned_product(const std::function<void(const CubeSteps<T>&)>& load, int room,
                             int padded_n = n) {
    const DeviceFloats left = upload<T>(a.transposed());
    const DeviceFloats right = upload<T>(b.values);
    EXPECT_EQ((result_of<T, typename CubeSteps<T>::Sum>([&](auto& steps, auto& result) {
                steps.to_l1(steps.a1, left, k, m, room);
                steps.to_l1(steps.b1, right, k, n, room);
                synchronise<HardEvent::MTE2_MTE1>();
                load(steps);
                synchronise<HardEvent::MTE1_M>();
                MmadParams params(m, padded_n, k, 0, false, true);
                params.kDirectionAlign = true;
                Mmad(steps.c, steps.a2, steps.b2, params);
                synchronise<HardEvent::M_FIX>();
                Fixpipe(result, steps.c, steps.whole(m, n));
              })),
              product);
  }

  template <class T>
  static void turn_with_3d(const CubeSteps<T>& steps) {
    LoadData3DParamsV2<T> params;
    params.l1H = 1;
    params.l1W = 80;
    params.mExtension = k;
    params.enTranspose = true;
    params.channelSize = params.kExtension = fractals_of(m, steps.width) * steps.width;
    LoadData(steps.a2, steps.a1, params);
    params.channelSize = params.kExtension = fractals_of(n, steps.width) * steps.width;
    LoadData(steps.b2, steps.b1, params);
  }

  Floats mapped(const std::function<float(float sum, int column)>& convert) const {
    Floats values;
    for (const float sum : product)
      values.push_back(convert(sum, static_cast<int>(values.size()) % n));
    return values;
  }

  const HostMatrix a{m, k, 1};
  const HostMatrix b{k, n, 2};
  const Floats product = a.times(b);
};

constexpr uint64_t code_of(float scale, int offset, bool is_signed) {
  return std::bit_cast<uint32_t>(scale) | uint64_t(offset & 511) << 37U |
         (is_signed ? uint64_t{1} << 46U : 0);
}

TEST_F(CubeCore, MultipliesEachType) {
  expect_plain_product<half>();
  expect_plain_product<bfloat16_t>();
  expect_plain_product<float>();
  expect_plain_product<int8_t>();
}

TEST_F(CubeCore, TransposesFractalsOf16Bits) {
  expect_turned_product<half>(
      [](auto& steps) {
        LoadData(steps.a2, steps.a1, {0, 5 * 2, 1, 0, 0, true, 0});
        for (int i = 0; i < 5; ++i)
          LoadData(steps.b2[static_cast<uint32_t>(i) * 3 * 256], steps.b1,
                   {i, 3, 5, 0, 0, true, 0});
      },
      80);
}

TEST_F(CubeCore, TransposesSquaresOfBytes) {
  expect_turned_product<int8_t>(
      [](auto& steps) {
        LoadDataWithTranspose(steps.a2, steps.a1, {0, 3, 1, 0, 2});
        for (int i = 0; i < 3; ++i)
          LoadDataWithTranspose(steps.b2[static_cast<uint32_t>(i) * 4 * 512], steps.b1,
                                {i, 2, 3, 1, 0});
      },
      96, 64);
}

TEST_F(CubeCore, TheFormForConvolutionsTransposesAPlainMatrix) {
  expect_turned_product<half>(turn_with_3d<half>, 80);
  expect_turned_product<float>(turn_with_3d<float>, 80);
}

TEST_F(CubeCore, UnfoldsAnImageWithItsPadding) {
  constexpr int side = 6;
  constexpr int taps = 9;
  const HostMatrix image(side * side, 16, 3);
  const HostMatrix filters(taps * 16, 16, 4);
  // A filter of 3 by 3 with a stride of 2 has 3 by 3 places, of which the first hang over the edge.
  HostMatrix unfolded(9, taps * 16, 0);
  for (int i = 0; i < 9 * taps * 16; ++i) {
    const int place = i / (taps * 16);
    const int tap = i / 16 % taps;
    const int y = place / 3 * 2 + tap / 3 - 1;
    const int x = place % 3 * 2 + tap % 3 - 1;
    unfolded.values[static_cast<size_t>(i)] = y < 0 || x < 0 ? 7 : image.at(y * side + x, i % 16);
  }
  const DeviceFloats left = upload<half>(image.values);
  const DeviceFloats right = upload<half>(filters.values);
  EXPECT_EQ((result_of<half, float>(
                [&](auto& steps, auto& result) {
                  steps.to_l1(steps.a1, left, side * side, 16);
                  steps.to_l1(steps.b1, right, taps * 16, 16);
                  synchronise<HardEvent::MTE2_MTE1>();
                  constexpr uint8_t padding[] = {1, 0, 1, 0};
                  LoadData(steps.a2, steps.a1,
                           LoadData3DParamsV2<half>(padding, side, side, 16, taps * 16, 9, 0, 0, 2,
                                                    2, 3, 3, 1, 1, false, false, 7));
                  LoadData(steps.b2, steps.b1, {0, taps, 1, 0, 0, true, 0});
                  synchronise<HardEvent::MTE1_M>();
                  steps.multiply(9, 16, taps * 16);
                  Fixpipe(result, steps.c, steps.whole(9, 16));
                },
                size_t{9} * 16)),
            unfolded.times(filters));
}

TEST_F(CubeCore, OneRowOfAIsAPlainVector) {
  const HostMatrix row(1, 256, 5);
  const HostMatrix matrix(256, n, 6);
  const DeviceFloats left = upload<half>(row.values);
  const DeviceFloats right = upload<half>(matrix.transposed());
  EXPECT_EQ((result_of<half, float>(
                [&](auto& steps, auto& result) {
                  LoadData(steps.a2, left.tensor<half>(), {0, 1, 1, 0, 0, false, 0});
                  synchronise<HardEvent::MTE2_M>();
                  steps.to_l1(steps.b1, right, n, 256);
                  synchronise<HardEvent::MTE2_MTE1>();
                  LoadData(steps.b2, steps.b1, {0, 16 * 3, 1, 0, 0, false, 0});
                  synchronise<HardEvent::MTE1_M>();
                  steps.multiply(1, n, 256);
                  Fixpipe(result, steps.c, steps.whole(1, n));
                },
                n)),
            row.times(matrix));
}

TEST_F(CubeCore, StartsFromAWidenedBiasAndThenAdds) {
  const HostMatrix bias(1, 64, 7);
  const DeviceFloats offsets = upload<half>(bias.values);
  EXPECT_EQ((stored<half, float>([&](auto& steps, auto& result) {
              const LocalTensor<half> in_l1(TPosition::C1, 65536, 64);
              const LocalTensor<float> table(TPosition::C2, 0, 64);
              DataCopy(in_l1, offsets.tensor<half>(), 64);
              synchronise<HardEvent::MTE2_MTE1>();
              DataCopy(table, in_l1, {1, 2, 0, 0});
              PipeBarrier<PIPE_ALL>();
              Mmad(steps.c, steps.a2, steps.b2, table, {m, n, k, 0, true, false});
              PipeBarrier<PIPE_M>();
              Mmad(steps.c, steps.a2, steps.b2, {m, n, k, 0, false, false});
              synchronise<HardEvent::M_FIX>();
              Fixpipe(result, steps.c, steps.whole(m, n));
            })),
            mapped([&](float sum, int column) { return 2 * sum + bias.at(0, column); }));
}

TEST_F(CubeCore, FixpipeRoundsAfterItsRelu) {
  EXPECT_EQ(
      (stored<half, bfloat16_t>([](auto& steps, auto& result) {
        FixpipeParamsV220 params = steps.whole(m, n);
        params.reluEn = true;
        params.quantPre = QuantMode_t::F322BF16;
        Fixpipe(result, steps.c, params);
      })),
      mapped([](float sum, int) { return static_cast<float>(bfloat16_t(std::max(sum, 0.0F))); }));
}

TEST_F(CubeCore, FixpipeScalesToBytesThatSaturate) {
  const auto store_with = [](uint64_t code) {
    return [code](auto& steps, auto& result) {
      FixpipeParamsV220 params = steps.whole(m, n);
      params.quantPre = QuantMode_t::REQ8;
      params.deqScalar = code;
      Fixpipe(result, steps.c, params);
    };
  };
  EXPECT_EQ((stored<int8_t, int8_t>(store_with(code_of(1.5F, -3, true)))),
            mapped([](float sum, int) {
              return std::clamp(std::nearbyint(1.5F * sum) - 3, -128.0F, 127.0F);
            }));
  EXPECT_EQ((stored<int8_t, uint8_t>(store_with(code_of(2, 5, false)))),
            mapped([](float sum, int) { return std::clamp(2 * sum + 5, 0.0F, 255.0F); }));
}

TEST_F(CubeCore, FixpipeTakesACodeForEachColumn) {
  Floats codes;
  for (int column = 0; column < n; ++column)
    codes.insert(codes.end(), {static_cast<float>(column % 4), 0});
  const DeviceFloats in_gm(codes);
  EXPECT_EQ((stored<int8_t, half>([&](auto& steps, auto& result) {
              const LocalTensor<uint64_t> in_l1(TPosition::C1, 65536, n);
              DataCopy(in_l1, in_gm.tensor<uint64_t>(), n);
              synchronise<HardEvent::MTE2_FIX>();
              FixpipeParamsV220 params = steps.whole(m, n);
              params.quantPre = QuantMode_t::VDEQF16;
              Fixpipe(result, steps.c, in_l1, params);
            })),
            mapped([](float sum, int column) { return sum * static_cast<float>(column % 4); }));
}

TEST_F(CubeCore, AnNzResultPassesThroughL1) {
  Floats strips;
  for (int i = 0; i < 32 * m; ++i)
    strips.push_back(product[i / 16 % m * n + i / (16 * m) * 16 + i % 16]);
  EXPECT_EQ((stored<half, half>(
                [](auto& steps, auto& result) {
                  const LocalTensor<half> in_l1(TPosition::C1, 65536, 32 * m);
                  Fixpipe<half, float, CFG_NZ>(in_l1, steps.c,
                                               {32, m, 32, m, false, QuantMode_t::F322F16});
                  synchronise<HardEvent::FIX_MTE3>();
                  DataCopy(result, in_l1, 32 * m);
                },
                strips.size())),
            strips);
}

TEST_F(CubeCore, AnAtomicFixpipeAdds) {
  EXPECT_EQ((stored<half, float>([](auto& steps, auto& result) {
              SetAtomicAdd<float>();
              for (int i = 0; i < 3; ++i) Fixpipe(result, steps.c, steps.whole(m, n));
              SetAtomicNone();
            })),
            mapped([](float sum, int) { return 3 * sum; }));
}

TEST_F(CubeCore, Hf32KeepsElevenBitsOfAFraction) {
  const DeviceFloats left(Floats(8, 1 + 0x1p-11F + 0x1p-12F));
  const DeviceFloats right(Floats(8, 1));
  const auto product_with = [&](HF32Mode mode, HF32TransMode ties) {
    return result_of<float, float>(
        [&](auto& steps, auto& result) {
          SetHF32Mode(mode);
          SetHF32TransMode(ties);
          steps.load(left, right, 2, 1, 1);
          steps.multiply(2, 1, 1);
          Fixpipe(result, steps.c, steps.whole(1, 1));
        },
        1)[0];
  };
  EXPECT_EQ(product_with(HF32Mode::DISABLE, HF32TransMode::NEAREST_EVEN), 1 + 0x1p-11F + 0x1p-12F);
  EXPECT_EQ(product_with(HF32Mode::ENABLE, HF32TransMode::NEAREST_EVEN), 1 + 0x1p-10F);
  EXPECT_EQ(product_with(HF32Mode::ENABLE, HF32TransMode::NEAREST_ZERO), 1 + 0x1p-11F);
}

TEST_F(CubeCore, QueuesOrderItsPipes) {
  const DeviceFloats identity = upload<half>(Floats(256, 1));
  EXPECT_EQ((result_of<half, float>(
                [&](auto& /*steps*/, auto& result) {
                  TPipe pipe;
                  TQue<TPosition::A1, 1> a1;
                  TQue<TPosition::A2, 1> a2;
                  TQue<TPosition::B2, 1> b2;
                  TQue<TPosition::CO1, 1> c;
                  pipe.InitBuffer(a1, 1, 512);
                  pipe.InitBuffer(a2, 1, 512);
                  pipe.InitBuffer(b2, 1, 512);
                  pipe.InitBuffer(c, 1, 1024);
                  for (uint32_t tile = 0; tile < 2; ++tile) {
                    LocalTensor<half> both = a1.AllocTensor<half>();
                    DataCopy(both, identity.tensor<half>(), 256);
                    a1.EnQue(both);
                    both = a1.DeQue<half>();
                    LocalTensor<half> left = a2.AllocTensor<half>();
                    LocalTensor<half> right = b2.AllocTensor<half>();
                    LoadData(left, both, {0, 1, 1, 0, 0, false, 0});
                    Fill(right, {1, 1, 0, half(tile + 1)});
                    a1.FreeTensor(both);
                    a2.EnQue(left);
                    b2.EnQue(right);
                    LocalTensor<float> sums = c.AllocTensor<float>();
                    left = a2.DeQue<half>();
                    right = b2.DeQue<half>();
                    Mmad(sums, left, right, {16, 16, 16, 0, false, true});
                    a2.FreeTensor(left);
                    b2.FreeTensor(right);
                    c.EnQue(sums);
                    sums = c.DeQue<float>();
                    Fixpipe(result[tile], sums, CubeSteps<half>::whole(1, 1));
                    c.FreeTensor(sums);
                  }
                },
                2)),
            (Floats{16, 32}));
}

TEST_F(Simulator, AVectorCoreCopiesBetweenNdAndNz) {
  Floats nz;
  run(1, [&] {
    TPipe pipe;
    const LocalTensor<float> strips = reserve(pipe, 2 * 3 * 16);
    DataCopy(strips, in, {1, 3, 24, 0, 100, 3 * 2, 2, 0});
    synchronise<HardEvent::MTE2_MTE3>();
    DataCopy(out, strips, Nz2NdParamsFull{1, 3, 16, 1, 3, 16, 1});
    nz = {strips.GetValue(16), strips.GetValue(48), strips.GetValue(48 + 32 + 7)};
  });
  EXPECT_EQ(nz, (Floats{100, 16, 223}));
  EXPECT_EQ(output.values()[2 * 16 + 15], 215);
}

TEST_F(CubeCore, EachPipeTakesThePublishedTime) {
  sim::Trace trace;
  expect_plain_product<half>();
  const sim::Launch& launch = trace.launches().at(0);
  const auto cycles = [&](sim::Unit unit) {
    return launch.busy[index_of(unit)] * launch.microseconds * trace.soc().megahertz;
  };
  EXPECT_NEAR(cycles(sim::Unit::cube), 2 * 3 * 5, 1e-6);
  EXPECT_NEAR(cycles(sim::Unit::mte1), 2 * 5 * 512.0 / 256 + 3 * 5 * 512.0 / 128, 1e-6);
  EXPECT_GT(cycles(sim::Unit::cube_mte2), 0);
  EXPECT_GT(cycles(sim::Unit::fixpipe), 0);
  EXPECT_EQ(launch.cube_cores, 1U);
  EXPECT_EQ(launch.vector_cores, 0U);
}

TEST_F(CubeCore, UnitFlagsLetFixpipeFollowMmadClosely) {
  const DeviceFloats factor = upload<half>(HostMatrix(128, 128, 8).values);
  const auto microseconds = [&](int flag) {
    sim::Trace trace;
    result_of<half, float>(
        [&](auto& steps, auto& result) {
          steps.load(factor, factor, 128, 128, 128);
          for (int tile = 0; tile < 8; ++tile) {
            Mmad(steps.c, steps.a2, steps.b2, {128, 128, 128, flag, false, true});
            if (flag == 0) synchronise<HardEvent::M_FIX>();
            FixpipeParamsV220 params = steps.whole(128, 128);
            params.unitFlag = flag;
            Fixpipe(result, steps.c, params);
            if (flag == 0) synchronise<HardEvent::FIX_M>();
          }
        },
        size_t{128} * 128);
    return trace.microseconds();
  };
  const double one_mmad = 8 * 8 * 8 / 1850.0;
  EXPECT_LT(microseconds(3), microseconds(0) - 6 * one_mmad);
}

}  // namespace
}  // namespace wavetile::test
