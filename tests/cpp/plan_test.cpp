#include <utility>

#include "cpu/gemm/plan.h"
#include "cpu/transducer/rows.h"
#include "tensor.h"

namespace wavetile::test {
namespace {

constexpr cpu::MicroKernel kernel{6, 64, 384, 1, sizeof(float), {}, {}, {}};
constexpr Index cache_bytes = 1 << 20;

TEST(MatmulPlan, CoversCWithBlocksThatFitTheCache) {
  for (const int threads : {1, 2, 7, 64}) {
    for (const Index rows : {17, 1000, 100'000}) {
      for (const Index columns : {1, 640, 5000}) {
        const auto plan = cpu::plan_matmul({rows, 4096, columns}, threads, kernel, cache_bytes);
        EXPECT_EQ(plan.row_blocks, ceil_div(rows, plan.block_rows));
        EXPECT_EQ(plan.column_blocks, ceil_div(columns, plan.block_columns));
        EXPECT_EQ(plan.block_columns % kernel.tile_columns, 0);
        EXPECT_LT(plan.block_columns * kernel.slice_depth * kernel.element_bytes, cache_bytes);
      }
    }
  }
}

TEST(MatmulPlan, KeepsEveryThreadBusy) {
  for (const int threads : {2, 7, 64}) {
    for (const cpu::MatmulShape shape : {cpu::MatmulShape{4096, 512, 4096}, {50'000, 512, 64}}) {
      const auto plan = cpu::plan_matmul(shape, threads, kernel, cache_bytes);
      const Index rounds = ceil_div(plan.row_blocks * plan.column_blocks, threads);
      const Index busiest = rounds * plan.block_rows * plan.block_columns;
      EXPECT_LT(busiest * threads, shape.rows * shape.columns * 5 / 4);
    }
  }
}

/// For one utterance.
cpu::RowPlan plan_rows_of(Index frames, Index labels, std::int32_t classes) {
  const Tensor targets(DType::int32, {1, labels});
  const ConstTensorView frame_count(&frames, DType::int64, {1});
  const ConstTensorView label_count(&labels, DType::int64, {1});
  const transducer::Batch batch({{1, frames * (labels + 1), true, 0, 1, labels, classes},
                                 {targets.view(), frame_count, label_count},
                                 {}});
  return cpu::plan_rows(batch, cpu::Rows::without_padding, {.num_threads = 16});
}

TEST(RowPlan, SharesOneFrameOfOneUtteranceAmongAllThreads) {
  const cpu::RowPlan plan = plan_rows_of(1, 99, 20'000);
  EXPECT_EQ(plan.threads, 16);
  EXPECT_GE(plan.tasks.size(), 16U);
  Index next = 0;
  for (const cpu::RowTask& task : plan.tasks) EXPECT_EQ(std::exchange(next, task.end), task.begin);
  EXPECT_EQ(next, 100);
}

TEST(RowPlan, WakesNoThreadForASmallBatch) { EXPECT_EQ(plan_rows_of(12, 2, 5).threads, 1); }

}  // namespace
}  // namespace wavetile::test
