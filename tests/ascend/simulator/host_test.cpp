// What host code calls: tiling keys, helpers, the Matmul tiler and the runtime.
#include <gtest/gtest.h>

#include "acl/acl.h"
#include "ascendc/host_api/tiling/template_argument.h"
#include "op_common/host_helpers.h"
#include "securec.h"
#include "tiling/tiling_api.h"

namespace wavetile::test {
namespace {

using namespace Ops::Base;

ASCENDC_TPL_ARGS_DECL(Test,
                      ASCENDC_TPL_UINT_DECL(a, 4, ASCENDC_TPL_UI_MIX, 2, 0, 2, 10, 11, 50, 40),
                      ASCENDC_TPL_BOOL_DECL(b, 0, 1), ASCENDC_TPL_DATATYPE_DECL(c, C_DT_BF16))

TEST(TilingKey, HoldsAPlaceInAListAndATypeItself) {
  constexpr uint64_t key = 6 | 1 << 4 | 27 << 5;
  EXPECT_EQ(GET_TPL_TILING_KEY(40, true, ge::DT_BF16), key);
  static_assert(sim::unpack_argument(simulated_key_fields, 0, key) == 40);
  static_assert(sim::unpack_argument(simulated_key_fields, 0, 4) == 11);
  static_assert(sim::unpack_argument(simulated_key_fields, 2, key) == 27);
  EXPECT_THROW(GET_TPL_TILING_KEY(3, true, 0), sim::Fault);
}

TEST(HostHelpers, WorkOutSizesAndShapes) {
  static_assert(CeilDiv(7, 2) == 4 && CeilDiv(-7, 2) == -3 && CeilDiv(7, 0) == 7);
  static_assert(CeilAlign(7U, 4U) == 8 && FloorAlign(7, 4) == 4);
  const gert::Shape column{3, 1};
  const gert::Shape cube{2, 1, 5};
  gert::Shape result;
  EXPECT_TRUE(BroadcastShape(&column, &cube, &result));
  EXPECT_EQ(ToString(result), "[2, 3, 5]");
  EXPECT_FALSE(BroadcastShape({&result, &column, &column, nullptr}, &result));
  const int32_t axes[] = {-1, 0, 3};
  EXPECT_EQ(ReduceDimsWithKeepDims(&result, axes, 3, &result), ge::GRAPH_FAILED);
  ReduceDimsWithKeepDims(&result, axes, 1, &result);
  EXPECT_EQ(ToString(result), "[2, 3, 1]");
  ReduceDimsWithoutKeepDims(&result, axes, 2, &result);
  EXPECT_EQ(ToString(result), "[3]");
}

// The expected shares are what the vendor's tiler gives.
TEST(MatmulTiler, SplitsANarrowNFirstAndKeepsAWideOneWide) {
  for (const auto [cores, m, n, share_m, share_n] :
       std::initializer_list<std::array<int32_t, 5>>{{2, 512, 128, 512, 64},
                                                     {2, 1024, 640, 512, 640},
                                                     {8, 512, 640, 128, 320},
                                                     {2, 1024, 1024, 512, 1024}}) {
    matmul_tiling::MultiCoreMatmulTiling tiler;
    tiler.SetDim(cores);
    tiler.SetOrgShape(m, n, 128);
    tiler.SetShape(m, n, 128);
    tiler.SetFixSplit(128, 64);
    TCubeTiling tiling;
    ASSERT_EQ(tiler.GetTiling(tiling), 0);
    EXPECT_EQ(std::pair(tiling.singleCoreM, tiling.singleCoreN), std::pair(share_m, share_n));
  }
}

TEST(HostHelpers, InferAReductionFromItsAxesAndKeepDims) {
  const int32_t axis = -2;
  gert::InferShapeContext context{
      {{gert::Tensor({2, 3, 5}), gert::Tensor({1}, ge::DT_INT32)}, {gert::Tensor()}, {{false}}}};
  EXPECT_EQ(Ops::Base::InferShape4Reduce(&context), ge::GRAPH_FAILED);
  context.inputs[1]->values = &axis;
  ASSERT_EQ(Ops::Base::InferShape4Reduce(&context), ge::GRAPH_SUCCESS);
  EXPECT_EQ(*context.GetOutputShape(0), (gert::Shape{2, 5}));
}

TEST(MatmulTiler, ForOneCoreKeepsItsShapeAndTakesALargerBase) {
  matmul_tiling::MatmulApiTiling tiler{matmul_tiling::PlatformInfo()};
  tiler.SetAType({}, {}, static_cast<matmul_tiling::DataType>(ge::DT_BF16));
  tiler.SetShape(17, 9, 500);
  tiler.SetOrgShape(100, 9, 500, 512);
  EXPECT_EQ(tiler.SetFixSplit(128, 24), -1);
  TCubeTiling tiling;
  ASSERT_EQ(tiler.GetTiling(tiling), 0);
  EXPECT_EQ((std::array{tiling.M, tiling.Kb, tiling.singleCoreM, tiling.singleCoreN}),
            (std::array{100, 512, 17, 9}));
  EXPECT_EQ((std::array{tiler.GetBaseM(), tiler.GetBaseN(), tiler.GetBaseK()}),
            (std::array{128, 16, 128}));
}

TEST(MatmulTiler, KeepsToTheMemoryThatItIsGiven) {
  matmul_tiling::MatmulApiTiling tiler;
  tiler.SetOrgShape(1024, 1024, 1024);
  tiler.SetFixSplit(128, 128, 256);
  tiler.SetBufferSpace(128 * 1024);
  TCubeTiling tiling;
  ASSERT_EQ(tiler.GetTiling(tiling), 0);
  EXPECT_EQ((std::array{tiling.depthA1, tiling.depthB1, tiling.dbL0A}), (std::array{1, 1, 1}));
  tiler.SetBufferSpace(127 * 1024);
  EXPECT_EQ(tiler.GetTiling(tiling), -1);
}

TEST(MatmulTiler, ForNBuffer33GivesACoreAtMostThreeBlocksOfAEachWay) {
  matmul_tiling::MultiCoreMatmulTiling tiler;
  tiler.SetDim(24);
  tiler.SetShape(500, 600, 256);
  tiler.SetMatmulConfigParams(1, false, matmul_tiling::ScheduleType::N_BUFFER_33);
  TCubeTiling tiling;
  EXPECT_EQ(tiler.GetTiling(tiling), -1);
  tiler.EnableMultiCoreSplitK(true);
  ASSERT_EQ(tiler.GetTiling(tiling), 0);
  EXPECT_EQ(
      (std::array{tiling.singleCoreM, tiling.singleCoreK, tiling.depthA1, tiling.usedCoreNum}),
      (std::array{3 * tiling.baseM, 3 * tiling.baseK, 9, 12}));
}

TEST(BoundedCalls, SayWhenTheTextDoesNotFit) {
  char text[6] = "ab";
  EXPECT_EQ(strcat_s(text, sizeof text, "cde"), EOK);
  EXPECT_EQ(strcat_s(text, sizeof text, "f"), ERANGE);
  EXPECT_STREQ(text, "abcde");
  EXPECT_EQ(sprintf_s(text, sizeof text, "%d", 12345), 5);
  EXPECT_EQ(snprintf_s(text, sizeof text, 2, "%d", 678), -1);
  EXPECT_STREQ(text, "67");
}

TEST(Runtime, NamesTheCallThatWasGivenANullPointer) {
  EXPECT_EQ(aclrtCreateEvent(nullptr), ACL_ERROR_INVALID_PARAM);
  EXPECT_STREQ(aclGetRecentErrMsg(), "aclrtCreateEvent was given a null pointer");
  EXPECT_EQ(aclrtGetLastError(ACL_RT_THREAD_LEVEL), ACL_ERROR_INVALID_PARAM);
  EXPECT_EQ(aclrtPeekAtLastError(ACL_RT_THREAD_LEVEL), ACL_SUCCESS);
  aclrtEvent event = nullptr;
  EXPECT_EQ(aclrtCreateEvent(&event), ACL_SUCCESS);
  EXPECT_NE(event, nullptr);
}

}  // namespace
}  // namespace wavetile::test
