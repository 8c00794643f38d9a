#include <gtest/gtest.h>

#include <cmath>

#include "op_kernel/asin_grad_tiling.h"
#include "op_kernel/inplace_sigmoid_tiling.h"
#include "op_kernel/matmul_activation_tiling.h"
#include "op_kernel/optimized_transducer_tiling.h"
#include "package/operator.h"

namespace wavetile::test {
namespace {

Operator asin_grad(const TensorInfo& tensor) { return {"AsinGrad", {tensor, tensor}}; }

Operator matmul(int64_t m, int64_t k, int64_t n) {
  return {"MatmulActivation", {halves({m, k}), halves({k, n}), floats({n})}};
}

Operator transducer(int64_t batch, int64_t frames, int64_t labels, int64_t classes) {
  return {"OptimizedTransducer",
          {floats({batch, frames, labels + 1, classes}), integers({batch, labels}),
           integers({batch}), integers({batch}), std::nullopt}};
}

bool tiles_after(
    Operator op, const std::function<void(Operator&)>& change = [](Operator&) {}) {
  EXPECT_TRUE(op.infer());
  change(op);
  return op.tile().has_value();
}

TEST(Tiling, ElementwiseBlocksAreAlignedAndNoCoreIsEmpty) {
  for (const sim::Soc& soc : {sim::find_soc("Ascend910B1"), sim::find_soc("Ascend910B4")}) {
    for (int64_t length = 1; length < int64_t{1} << 36U; length += 1 + length / 7) {
      auto context = asin_grad(halves({length})).infer_and_tile(soc);
      const auto& tiling = *context.GetTilingData<AsinGradTilingData>();
      ASSERT_EQ(tiling.totalNum, length);
      ASSERT_EQ(tiling.blockFactor * 2 % 512, 0);
      ASSERT_EQ(tiling.ubFactor * 2 % 32, 0);
      ASSERT_LE(context.blocks, context.soc.vector_cores);
      ASSERT_LT((context.blocks - 1) * tiling.blockFactor, length);
      ASSERT_GE(context.blocks * tiling.blockFactor, length);
      ASSERT_EQ(context.workspace_bytes, 0);
    }
  }
}

TEST(Tiling, SmallInputsTakeOneCoreAndLargeOnesAll) {
  for (const sim::Soc& soc : {sim::find_soc("Ascend910B1"), sim::find_soc("Ascend910B3")}) {
    const uint32_t cores = soc.vector_cores;
    EXPECT_EQ(asin_grad(floats({256})).infer_and_tile(soc).blocks, 1);
    EXPECT_EQ(asin_grad(floats({1 << 24})).infer_and_tile(soc).blocks, cores);
    EXPECT_EQ(matmul(17, 5, 9).infer_and_tile(soc).blocks, 1);
    EXPECT_EQ(matmul(8192, 4096, 8192).infer_and_tile(soc).blocks, cores / 2);
    EXPECT_EQ(transducer(1, 5, 2, 10).infer_and_tile(soc).blocks, 1);
    EXPECT_EQ(transducer(1, 400, 90, 500).infer_and_tile(soc).blocks, cores);
  }
}

TEST(Tiling, EachTypeHasItsKey) {
  for (const ge::DataType type : {ge::DT_FLOAT16, ge::DT_FLOAT, ge::DT_BF16})
    EXPECT_EQ(asin_grad({{8}, type}).infer_and_tile().tiling_key, type);
  for (const ge::DataType type :
       {ge::DT_FLOAT, ge::DT_FLOAT16, ge::DT_BF16, ge::DT_INT16, ge::DT_INT8, ge::DT_UINT8}) {
    auto context = Operator("InplaceSigmoid", {TensorInfo{{1000003}, type}}).infer_and_tile();
    const auto& tiling = *context.GetTilingData<InplaceSigmoidTilingData>();
    EXPECT_EQ(context.tiling_key, type);
    EXPECT_EQ((context.blocks - 1) * tiling.coreDataNum + tiling.tailDataNum, 1000003);
    EXPECT_GT(tiling.tailDataNum, 0);
  }
}

TEST(Tiling, SinhLeavesLessOfUbForStrips) {
  const auto strip = [](int64_t activation) {
    auto context = matmul(4096, 64, 4096).with("activation", activation).infer_and_tile();
    return context.GetTilingData<MatmulActivationTilingData>()->stripLength;
  };
  EXPECT_LT(strip(wavetile_ops::SINH), strip(wavetile_ops::ABS));
}

TEST(Tiling, TheTransducerSplitsRowsUnlessTheBatchFillsTheCores) {
  for (const int64_t batch : {1, 8, 480}) {
    auto context = transducer(batch, 400, 90, 500).infer_and_tile();
    const bool splits_rows =
        context.GetTilingData<OptimizedTransducerTilingData>()->splitsRows != 0;
    EXPECT_EQ(splits_rows, batch < 480);
    EXPECT_EQ(context.schedule_mode, splits_rows ? 1 : 0);
    EXPECT_EQ(context.blocks, 48);
  }
}

TEST(Tiling, FailsOnBadTensors) {
  EXPECT_TRUE(tiles_after(asin_grad(floats({1, 1, 1, 1, 1, 1, 1, 1}))));
  EXPECT_FALSE(tiles_after(asin_grad(floats({1, 1, 1, 1, 1, 1, 1, 1, 1}))));
  EXPECT_FALSE(tiles_after(asin_grad(floats({4, ge::UNKNOWN_DIM}))));
  EXPECT_FALSE(tiles_after(asin_grad(integers({4}))));
  EXPECT_FALSE(tiles_after(matmul(int64_t{1} << 31U, 1, 1)));
  EXPECT_TRUE(tiles_after(matmul(255, 1 << 23, 1)));
  EXPECT_FALSE(tiles_after(matmul(256, 1 << 23, 1)));
  EXPECT_FALSE(tiles_after(transducer(2, 3, 4, 0)));
  for (const Operator& op : {asin_grad(floats({4})), matmul(2, 3, 4), transducer(2, 3, 4, 5)}) {
    EXPECT_TRUE(tiles_after(op));
    EXPECT_FALSE(tiles_after(op, [](Operator& bad) { bad.operands.inputs[1].reset(); }));
    EXPECT_FALSE(
        tiles_after(op, [](Operator& bad) { bad.operands.inputs[1]->type = ge::DT_INT8; }));
    EXPECT_FALSE(
        tiles_after(op, [](Operator& bad) { bad.operands.inputs[1]->shape.SetDim(0, 9); }));
    EXPECT_FALSE(
        tiles_after(op, [](Operator& bad) { bad.operands.outputs[0]->shape.AppendDim(2); }));
  }
}

TEST(Tiling, FailsOnBadAttributes) {
  const auto tiles_with = [](const Operator& op, const char* name, gert::Attribute value) {
    return tiles_after(op, [&](Operator& changed) { changed.with(name, value); });
  };
  EXPECT_FALSE(tiles_with(matmul(2, 3, 4), "activation", int64_t{-1}));
  EXPECT_FALSE(tiles_with(matmul(2, 3, 4), "alpha", NAN));
  EXPECT_TRUE(tiles_with(transducer(2, 3, 4, 5), "blank", int64_t{-5}));
  EXPECT_FALSE(tiles_with(transducer(2, 3, 4, 5), "blank", int64_t{5}));
  EXPECT_FALSE(tiles_with(transducer(2, 3, 4, 5), "clamp", NAN));
  EXPECT_FALSE(tiles_with(transducer(2, 3, 4, 5), "fastemit_lambda", -0.1F));
  EXPECT_FALSE(tiles_with(transducer(2, 3, 4, 5), "delay_penalty", INFINITY));
}

}  // namespace
}  // namespace wavetile::test
