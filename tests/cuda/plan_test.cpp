#include "cuda/plan.h"

#include <gtest/gtest.h>

#include <bit>

namespace wavetile::cuda {
namespace {

/// Plans never read a tensor, so this one need not have the memory.
ConstTensorView view(DType dtype, const Dims& shape, const Dims& strides, Index offset = 0) {
  alignas(pack_bytes) static const std::byte start[64]{};
  return {start + offset * size_of(dtype), dtype, shape, strides};
}

ConstTensorView dense(DType dtype, const Dims& shape, Index offset = 0) {
  return view(dtype, shape, contiguous_strides(shape), offset);
}

TEST(CudaPlan, ARunIsSplitIntoAHeadPacksAndATail) {
  const Index count = (Index{1} << 33) + 11;
  const ConstTensorView x = dense(DType::float16, {count}, 3);
  const MapPlan plan = plan_map({x, x, x});
  EXPECT_TRUE(plan.in_packs);
  EXPECT_EQ(plan.head, 5);
  EXPECT_EQ(plan.origin[0], 5);
  EXPECT_EQ(plan.items, Index{1} << 30);
  EXPECT_EQ(plan.tail, 6);
}

TEST(CudaPlan, PacksNeedEveryOperandToAgree) {
  const ConstTensorView x = dense(DType::float32, {6, 64});
  const auto in_packs = [&](const ConstTensorView& other) {
    return plan_map({x, x, other}).in_packs;
  };
  EXPECT_TRUE(in_packs(view(DType::float32, {6, 64}, {100, 1})));
  EXPECT_TRUE(in_packs(view(DType::float32, {6, 64}, {0, 1})));
  EXPECT_FALSE(in_packs(view(DType::float32, {6, 64}, {101, 1})));
  EXPECT_FALSE(in_packs(view(DType::float32, {6, 64}, {1, 6})));
  EXPECT_FALSE(in_packs(dense(DType::float32, {6, 64}, 1)));

  const ConstTensorView transposed = view(DType::int8, {64, 6}, {1, 64});
  const MapPlan plan = plan_map({transposed, transposed, transposed});
  EXPECT_EQ(plan.rank, 1);
  EXPECT_EQ(plan.items, 24);
}

TEST(CudaPlan, RowsAreShapedToTheClassesAndNotToTheLayout) {
  for (const DType dtype : {DType::float32, DType::bfloat16}) {
    for (Index classes = 1; classes < 70'000; classes += 1 + classes / 50) {
      const RowPlan plan = plan_rows(dense(dtype, {5, classes}));
      EXPECT_TRUE(std::has_single_bit(static_cast<unsigned>(plan.lanes)));
      EXPECT_TRUE(plan.lanes == block_threads || classes <= Index{plan.lanes} * 4 * row_batch);
      EXPECT_LE(plan.lanes, std::min<Index>(classes, block_threads));
      EXPECT_EQ(classes % plan.chunk, 0);
      EXPECT_TRUE(plan.reads_whole_chunks);

      const RowPlan shifted = plan_rows(dense(dtype, {5, classes}, 1));
      EXPECT_EQ(std::pair(shifted.lanes, shifted.chunk), std::pair(plan.lanes, plan.chunk));
      EXPECT_EQ(shifted.reads_whole_chunks, plan.chunk == 1);
    }
  }
  EXPECT_EQ(plan_rows(dense(DType::float16, {5, 512})).chunk, 8);
  EXPECT_EQ(plan_rows(dense(DType::float16, {5, 500})).chunk, 4);
}

TEST(CudaPlan, StripsAreEvenAndAsFewAsFit) {
  EXPECT_EQ(plan_sweep_threads(1), 32);
  EXPECT_EQ(plan_sweep_threads(102), 128);
  EXPECT_EQ(plan_sweep_threads(1024), 1024);
  EXPECT_EQ(plan_sweep_threads(1025), 544);
  EXPECT_EQ(plan_sweep_threads(Index{1} << 40), 1024);
}

TEST(CudaPlan, BandsAreAsWideAsTheirPaddingAllows) {
  EXPECT_EQ(plan_band_tiles(64, 64, 2, 132), 8);
  EXPECT_EQ(plan_band_tiles(64, 43, 2, 132), 4);
  EXPECT_EQ(plan_band_tiles(33, 22, 2, 132), 2);
  EXPECT_EQ(plan_band_tiles(1000, 1, 2, 132), 1);
}

/// The matrices that a product copies, such as "bc".
std::string copies(const ConstTensorView& a, const ConstTensorView& b) {
  Dims shape = a.shape();
  shape[a.rank() - 1] = b.size(1);
  const MatmulPlan plan = plan_matmul(a, b, dense(DType::float32, shape));
  EXPECT_EQ(plan.uses_tensor_cores, a.dtype() != DType::float32);
  return std::string(plan.a.is_copy ? "a" : "") + (plan.b.is_copy ? "b" : "") +
         (plan.c.is_copy ? "c" : "");
}

TEST(CudaPlan, AProductCopiesOnlyWhatItsKernelCannotTake) {
  constexpr DType half = DType::float16;
  const ConstTensorView b = dense(half, {16, 24});
  EXPECT_EQ(copies(dense(half, {3, 7, 16}), b), "");
  EXPECT_EQ(copies(view(half, {40, 16}, {1, 40}), view(half, {16, 24}, {1, 16})), "");
  EXPECT_EQ(copies(view(half, {1, 16}, {3, 1}), b), "");
  EXPECT_EQ(copies(view(half, {41, 16}, {1, 48}), b), "a");
  EXPECT_EQ(copies(view(half, {3, 7, 16}, {16, 48, 1}), b), "a");
  EXPECT_EQ(copies(view(half, {7, 16}, {0, 1}), b), "a");
  EXPECT_EQ(copies(dense(half, {7, 16}, 1), b), "a");
  EXPECT_EQ(copies(dense(half, {7, 17}), dense(half, {17, 24})), "ab");
  EXPECT_EQ(copies(dense(half, {7, 16}), dense(half, {16, 25})), "bc");
  EXPECT_EQ(copies(dense(DType::float32, {7, 17}, 1), view(DType::float32, {17, 25}, {2, 35})), "");
}

}  // namespace
}  // namespace wavetile::cuda
