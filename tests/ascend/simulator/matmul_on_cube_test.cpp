// Where Matmul meets the cube core's own memories: its callbacks, its factors in L1 and UB, and an
// object that a cube core uses itself.
#include "cube_rig.h"
#include "lib/matmul_intf.h"
#include "wavetile/sim/trace.h"

namespace wavetile::test {
namespace {

constexpr int m = 40;
constexpr int n = 24;
constexpr int k = 70;
constexpr int base = 32;

using Halves = MatmulType<TPosition::GM, CubeFormat::ND, half>;
using Sums = MatmulType<TPosition::GM, CubeFormat::ND, float>;
template <class Callbacks>
using WithCallbacks = Matmul<Halves, Halves, Sums, Sums, CFG_NORM, Callbacks>;

constexpr auto in_tiles = GetMatmulApiTiling<Halves, Halves, Sums, Sums>(
    GetMMConfig<MatmulConfigMode::CONFIG_NORM>(MatmulShapeParams{m, n, k, base, base, base}));
constexpr auto in_one_tile = GetMatmulApiTiling<Halves, Halves, Sums, Sums>(
    GetMMConfig<MatmulConfigMode::CONFIG_NORM>(MatmulShapeParams{m, n, k, 48, base, base}));

/// Ignores the matrix that Matmul was given. The rows at `data` are `pitch` elements apart.
template <int RowsLeftOut>
void copy_from_elsewhere(const LocalTensor<int8_t>& to, const void* /*matrix*/, int row, int column,
                         int rows, int columns, uint64_t pitch, uint64_t data) {
  GlobalTensor<half> elsewhere;
  elsewhere.SetGlobalBuffer(reinterpret_cast<half*>(data));  // NOLINT(*-int-to-ptr)
  DataCopy(
      to.ReinterpretCast<half>(),
      elsewhere[static_cast<uint64_t>(row * base) * pitch + static_cast<uint64_t>(column * base)],
      Nd2NzParams{1, rows - RowsLeftOut, columns, 0, static_cast<int>(pitch),
                  fractals_of(rows) * 16, 1, 0});
}

void store_with_relu(const void* place, const LocalTensor<int8_t>& sums, const void* details,
                     uint64_t /*info*/, uint64_t /*data*/) {
  const auto& tile = *static_cast<const DataCopyOutParams*>(details);
  GlobalTensor<float> dst;
  dst.SetGlobalBuffer(static_cast<float*>(const_cast<void*>(place)));
  FixpipeParams<float> params{tile.cBurstNum, tile.burstLen, tile.srcStride, tile.dstStride};
  params.nz2ndParams = {true, 1, 0, 0, tile.oriNSize};
  params.reluEn = true;
  Fixpipe(dst, sums.ReinterpretCast<float>(), params);
}

void set_flag_for_each_tile(const void* /*place*/, const LocalTensor<int8_t>& /*sums*/,
                            const void* /*details*/, uint64_t /*info*/, uint64_t /*data*/) {
  CrossCoreSetFlag<2, PIPE_FIX>(0);
}

class MatmulOnCube : public Simulator {
 protected:
  /// One core runs `use` on an object that has both factors.
  template <class Object>
  Floats result_of(KernelMetaType type, const TCubeTiling& tiling,
                   const std::function<void(Object&, TPipe&)>& use) {
    run(1, [&] {
      KERNEL_TASK_TYPE_DEFAULT(type);
      TPipe pipe;
      Object object;
      REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), object, &tiling);
      if (GetBlockIdx() > 0) return;
      object.SetTensorA(left.tensor<half>());
      object.SetTensorB(right.tensor<half>());
      use(object, pipe);
    });
    return download<float>(output, product.size());
  }

  template <class Callbacks>
  Floats with_callbacks(KernelMetaType type, const DeviceFloats& elsewhere, uint64_t pitch) {
    return result_of<WithCallbacks<Callbacks>>(type, in_tiles, [&](auto& object, TPipe&) {
      object.SetUserDefInfo(pitch);
      object.SetSelfDefineData(reinterpret_cast<uint64_t>(elsewhere.address()));
      object.IterateAll(out);
    });
  }

  const HostMatrix a{m, k, 1};
  const HostMatrix b{k, n, 2};
  const Floats product = a.times(b);
  const DeviceFloats left = upload<half>(a.values);
  const DeviceFloats right = upload<half>(b.values);
};

TEST_F(MatmulOnCube, ACallbackBringsAFactor) {
  const HostMatrix other_a(m, k, 3);
  const HostMatrix other_b(k, n, 4);
  for (const KernelMetaType type : {KERNEL_TYPE_MIX_AIC_1_2, KERNEL_TYPE_AIC_ONLY}) {
    const sim::Trace trace;
    EXPECT_EQ((with_callbacks<MatmulCallBackFunc<nullptr, copy_from_elsewhere<0>>>(
                  type, upload<half>(other_a.values), k)),
              other_a.times(b));
    EXPECT_EQ((with_callbacks<MatmulCallBackFunc<nullptr, nullptr, copy_from_elsewhere<0>>>(
                  type, upload<half>(other_b.values), n)),
              a.times(other_b));
    EXPECT_GT(trace.launches().at(0).busy[index_of(sim::Unit::cube_mte2)], 0);
  }
}

TEST_F(MatmulOnCube, ACallbackMustBringItsWholeBlock) {
  try {
    with_callbacks<MatmulCallBackFunc<nullptr, copy_from_elsewhere<1>>>(KERNEL_TYPE_MIX_AIC_1_2,
                                                                        left, k);
    ADD_FAILURE();
  } catch (const sim::Fault& fault) {
    EXPECT_EQ(fault.findings().front().check, "never-written") << fault.what();
  }
}

TEST_F(MatmulOnCube, ACallbackStoresTheResult) {
  Floats expected = product;
  for (float& value : expected) value = std::max(value, 0.0F);
  EXPECT_EQ(with_callbacks<MatmulCallBackFunc<store_with_relu>>(KERNEL_TYPE_MIX_AIC_1_2, left, 0),
            expected);
}

TEST_F(MatmulOnCube, APartialSumAddsToTheLastProduct) {
  Floats expected = product;
  for (float& value : expected) value *= 2;
  EXPECT_EQ((result_of<Matmul<Halves, Halves, Sums>>(KERNEL_TYPE_MIX_AIC_1_2, in_one_tile,
                                                     [&](auto& object, TPipe&) {
                                                       object.Iterate();
                                                       object.SetTensorA(left.tensor<half>());
                                                       object.Iterate(true);
                                                       object.GetTensorC(out);
                                                     })),
            expected);
}

TEST_F(MatmulOnCube, AVectorCoreMayKeepItsFactorsAndItsResultLocal) {
  using InL1 = MatmulType<TPosition::TSCM, CubeFormat::NZ, half>;
  using InUb = MatmulType<TPosition::VECOUT, CubeFormat::ND, half>;
  using Result = MatmulType<TPosition::VECIN, CubeFormat::ND, float>;
  EXPECT_EQ((result_of<Matmul<InL1, InUb, Result, Sums>>(
                KERNEL_TYPE_MIX_AIC_1_2, in_tiles,
                [&](auto& object, TPipe& pipe) {
                  TSCM<TPosition::GM> queue;
                  pipe.InitBuffer(queue, 1, sizeof(half) * 48 * 80);
                  LocalTensor<half> in_l1 = queue.AllocTensor<half>();
                  CubeSteps<half>::to_l1(in_l1, left, m, k);
                  const LocalTensor<half> in_ub = reserve<half>(pipe, k * n);
                  DataCopy(in_ub, right.tensor<half>(), k * n);
                  synchronise<HardEvent::MTE2_MTE3>();
                  const LocalTensor<float> result = reserve(pipe, m * n);
                  object.SetTensorA(in_l1);
                  object.SetTensorB(in_ub);
                  object.IterateAll(result);
                  queue.FreeTensor(in_l1);
                  synchronise<HardEvent::MTE2_MTE3>();
                  DataCopy(out, result, m * n);
                })),
            product);
}

TEST_F(MatmulOnCube, ACubeCoresOwnObjectStoresOnFix) {
  expect_fault({"GlobalTensor::GetValue", "race between cores"}, [&](bool broken) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_1);
    MatmulImpl<Halves, Halves, Sums> object;
    object.Init(&in_tiles);
    object.SetTensorA(left.tensor<half>());
    object.SetTensorB(right.tensor<half>());
    object.IterateAll(out);
    if (ASCEND_IS_AIC)
      return broken ? CrossCoreSetFlag<2, PIPE_MTE2>(0) : CrossCoreSetFlag<2, PIPE_FIX>(0);
    CrossCoreWaitFlag(0);
    faults_next();
    EXPECT_EQ(out.GetValue(5), product[5]);
  });
}

TEST_F(MatmulOnCube, FactorsInL1AndSumsInL0cNeedTheKernelsOwnEvents) {
  using InL1 = MatmulType<TPosition::TSCM, CubeFormat::NZ, half>;
  using InL0c = MatmulType<TPosition::CO1, CubeFormat::NZ, float>;
  const auto fault_without = [&](std::string_view event) {
    return fault_of(1, [&] {
      KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
      const CubeSteps<half> steps;
      MatmulImpl<InL1, InL1, InL0c, Sums> object;
      object.Init(&in_one_tile);
      CubeSteps<half>::to_l1(steps.a1, left, m, k);
      CubeSteps<half>::to_l1(steps.b1, right, k, n);
      if (event != "MTE2_MTE1") synchronise<HardEvent::MTE2_MTE1>();
      object.SetTensorA(steps.a1);
      object.SetTensorB(steps.b1);
      object.Iterate(false, steps.c);
      if (event != "M_FIX") synchronise<HardEvent::M_FIX>();
      Fixpipe(out, steps.c, CubeSteps<half>::whole(m, n));
    });
  };
  EXPECT_EQ(fault_without("nothing"), "");
  EXPECT_EQ(download<float>(output, product.size()), product);
  for (const char* event : {"MTE2_MTE1", "M_FIX"})
    EXPECT_PRED2(mentions, fault_without(event), event);
}

TEST_F(MatmulOnCube, ACallbackCannotSignalOtherCores) {
  const sim::Trace trace;
  try {
    with_callbacks<MatmulCallBackFunc<set_flag_for_each_tile>>(KERNEL_TYPE_MIX_AIC_1_2, left, 0);
    ADD_FAILURE();
  } catch (const sim::Fault& fault) {
    EXPECT_EQ(fault.findings().front().check, "unsupported") << fault.what();
  }
}

}  // namespace
}  // namespace wavetile::test
