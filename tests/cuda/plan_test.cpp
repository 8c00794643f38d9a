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
      EXPECT_TRUE(plan.lanes == block_threads || classes <= Index{plan.lanes} * 8 * row_batch);
      EXPECT_LE(plan.lanes, std::min<Index>(classes, block_threads));
      EXPECT_EQ(plan_rows(dense(dtype, {5, classes}, 1)).lanes, plan.lanes);
    }
  }
  EXPECT_EQ(plan_rows(dense(DType::float16, {5, 1025})).lanes, 8);
}

TEST(CudaPlan, RowsAreReadInTheWidestAccessesThatTheirLayoutAllows) {
  EXPECT_EQ(plan_rows(dense(DType::float16, {5, 512})).access_bytes, 16);
  EXPECT_EQ(plan_rows(view(DType::float16, {5, 1025}, {1032, 1})).access_bytes, 16);
  EXPECT_EQ(plan_rows(dense(DType::float16, {5, 500})).access_bytes, 8);
  EXPECT_EQ(plan_rows(dense(DType::float16, {5, 1025})).access_bytes, 4);
  EXPECT_EQ(plan_rows(dense(DType::float32, {5, 512}, 1)).access_bytes, 4);
  EXPECT_EQ(plan_rows(view(DType::float16, {5, 512}, {1, 5})).access_bytes, strided_access);
}

TEST(CudaPlan, StripsAreEvenAndAsFewAsFit) {
  EXPECT_EQ(plan_lattice_threads(1), 32);
  EXPECT_EQ(plan_lattice_threads(102), 128);
  EXPECT_EQ(plan_lattice_threads(512), 512);
  EXPECT_EQ(plan_lattice_threads(513), 288);
  EXPECT_EQ(plan_lattice_threads(Index{1} << 40), 512);
}

TEST(CudaPlan, TheJoinerPadsForTheTensorCoresAndBoundsItsTile) {
  const JoinerPlan plan = plan_joiner(dense(DType::bfloat16, {1025, 636}), 2'000'000);
  EXPECT_EQ(std::pair(plan.classes, plan.features), std::pair(Index{1088}, Index{640}));
  EXPECT_LE(plan.tile_rows * (6 * plan.classes + 2 * plan.features), 384 << 20);
  EXPECT_EQ(plan_joiner(dense(DType::float32, {29, 0}), 3).tile_rows, joiner_run);
}

/// The matrices that a product copies, such as "bc".
std::string copies(const ConstTensorView& a, const ConstTensorView& b) {
  Dims shape = a.shape();
  shape[a.rank() - 1] = b.size(1);
  const MatmulPlan plan = plan_matmul(a, b, dense(DType::float32, shape));
  return std::string(plan.a.is_copy ? "a" : "") + (plan.b.is_copy ? "b" : "") +
         (plan.c.is_copy ? "c" : "");
}

TEST(CudaPlan, AProductCopiesOnlyWhatBlasCannotTake) {
  constexpr DType half = DType::float16;
  const ConstTensorView b = dense(half, {16, 24});
  EXPECT_EQ(copies(dense(half, {3, 7, 16}), b), "");
  EXPECT_EQ(copies(view(half, {41, 16}, {1, 48}), view(half, {16, 24}, {1, 16})), "");
  EXPECT_EQ(copies(view(half, {1, 16}, {0, 3}), b), "");
  EXPECT_EQ(copies(dense(half, {7, 17}, 1), dense(half, {17, 25})), "");
  EXPECT_EQ(copies(view(half, {3, 7, 16}, {16, 48, 1}), b), "a");
  EXPECT_EQ(copies(view(half, {7, 16}, {0, 1}), b), "a");
  EXPECT_EQ(copies(view(half, {7, 16}, {1, 1}), b), "a");
  EXPECT_EQ(copies(view(half, {7, 16}, {Index{1} << 31, 1}), b), "a");
  EXPECT_EQ(copies(dense(half, {7, 17}), view(half, {17, 25}, {2, 35})), "b");
}

TEST(CudaPlan, AProductsPiecesAreEvenAndFitInAnInt) {
  const auto plan_for = [](Index m, Index k, Index n) {
    constexpr DType type = DType::float32;
    return plan_matmul(dense(type, {m, k}), dense(type, {k, n}), dense(type, {m, n}));
  };
  EXPECT_EQ(plan_for(8192, 8, 8192).piece_rows, 8192);
  EXPECT_EQ(plan_for(16385, 8, 8192).piece_rows, 8256);
  const MatmulPlan widest = plan_for(1000, 2, Index{1} << 31);
  EXPECT_LE(widest.piece_rows * widest.piece_columns, max_piece_elements);
  EXPECT_EQ(widest.b.column_stride, 2);
  EXPECT_FALSE(widest.accumulates_in_c);
}

}  // namespace
}  // namespace wavetile::cuda
