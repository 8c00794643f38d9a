// The stand-in itself must show the faults that the other tests rely on it to show.
#include <gtest/gtest.h>

#include <array>

#include "machine.h"

namespace {

/// How many of 2 x 64 threads read what their neighbour wrote.
int neighbours_seen(bool with_barrier) {
  int seen = 0;
  run_grid(2, 64, [&] {
    __shared__ std::array<unsigned, 64> cells;
    cells[threadIdx.x] = blockIdx.x + 1;
    if (with_barrier) __syncthreads();
    seen += cells[threadIdx.x ^ 32U] == blockIdx.x + 1 ? 1 : 0;
    __syncthreads();
    cells[threadIdx.x] = 0;
  });
  return seen;
}

TEST(Launcher, AMissingBarrierGivesAWrongResult) {
  EXPECT_EQ(neighbours_seen(true), 128);
  EXPECT_EQ(neighbours_seen(false), 64);
}

TEST(Launcher, ShufflesStayWithinTheirWarp) {
  run_grid(2, 64, [] {
    const unsigned thread = threadIdx.x;
    EXPECT_EQ(__shfl_xor_sync(~0U, thread, 5), thread ^ 5U);
    EXPECT_EQ(__shfl_up_sync(~0U, thread, 3), thread % 32 < 3 ? thread : thread - 3);
    EXPECT_EQ(__shfl_sync(~0U, 0.5 * thread, 31), 0.5 * (thread | 31U));
    EXPECT_EQ(__syncthreads_and(thread != 40), 0);
  });
}

TEST(LauncherDeathTest, ABarrierOrShuffleThatSomeThreadsSkipIsAFault) {
  const auto barrier = [] {
    if (threadIdx.x < 32) __syncthreads();
  };
  const auto shuffle = [] {
    if (threadIdx.x > 0) __shfl_sync(~0U, 1, 1);
  };
  EXPECT_DEATH(run_grid(1, 64, barrier), "only some threads reached a barrier");
  EXPECT_DEATH(run_grid(1, 64, shuffle), "only some lanes of a warp reached a shuffle");
}

}  // namespace
