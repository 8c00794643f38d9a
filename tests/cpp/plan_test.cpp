#include <utility>

#include "cpu/matmul_plan.h"
#include "cpu/rnnt_plan.h"
#include "utterances.h"

namespace wavetile::test {
namespace {

constexpr Index tile_columns = 64;
constexpr Index cache_bytes = 1 << 20;

TEST(MatmulPlan, CoversCWithBlocksThatFitTheCache) {
  for (const int threads : {1, 2, 7, 64}) {
    for (const Index rows : {17, 1000, 100'000}) {
      for (const Index columns : {1, 640, 5000}) {
        const auto plan =
            cpu::plan_matmul({rows, 4096, columns}, threads, tile_columns, cache_bytes);
        EXPECT_EQ(plan.row_blocks, ceil_div(rows, plan.block_rows));
        EXPECT_EQ(plan.column_blocks, ceil_div(columns, plan.block_columns));
        EXPECT_EQ(plan.block_columns % tile_columns, 0);
        EXPECT_LT(plan.block_columns * cpu::block_depth * 4, cache_bytes);
      }
    }
  }
}

TEST(MatmulPlan, KeepsEveryThreadBusy) {
  for (const int threads : {2, 7, 64}) {
    for (const cpu::MatmulShape shape : {cpu::MatmulShape{4096, 512, 4096}, {50'000, 512, 64}}) {
      const auto plan = cpu::plan_matmul(shape, threads, tile_columns, cache_bytes);
      const Index rounds = ceil_div(plan.row_blocks * plan.column_blocks, threads);
      const Index busiest = rounds * plan.block_rows * plan.block_columns;
      EXPECT_LT(busiest * threads, shape.rows * shape.columns * 5 / 4);
    }
  }
}

TEST(RnntPlan, SharesOneFrameOfOneUtteranceAmongAllThreads) {
  const Tensor logits(DType::float32, {1, 1, 100, 20'000});
  const Tensor targets(DType::int32, {1, 99});
  const Tensor frames = Tensor::of(DType::int32, {1}, {1});
  const Tensor labels = Tensor::of(DType::int32, {1}, {99});
  const auto plan = cpu::plan_rnnt({logits.view(), targets.view(), frames.view(), labels.view()},
                                   {.num_threads = 16});
  EXPECT_EQ(plan.threads, 16);
  EXPECT_GE(plan.row_tasks.size(), 16U);
  Index next = 0;
  for (const cpu::RowTask& task : plan.row_tasks)
    EXPECT_EQ(std::exchange(next, task.end), task.begin);
  EXPECT_EQ(next, 100);
}

TEST(RnntPlan, WakesNoThreadForASmallBatch) {
  EXPECT_EQ(cpu::plan_rnnt(Utterances(4, 2, 5).inputs(), {.num_threads = 16}).threads, 1);
}

}  // namespace
}  // namespace wavetile::test
