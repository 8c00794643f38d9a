#include <cfenv>
#include <functional>

#include "core/parallel.h"
#include "joiner.h"
#include "rationed_memory.h"

namespace wavetile::test {
namespace {

/// Fails each of the call's allocations in turn.
void expect_clean_failures(const std::function<void(const Context&)>& call, const Tensor& first,
                           const Tensor& second) {
  const auto before = std::pair(first.values(), second.values());
  for (int allocations = 0;; ++allocations) {
    RationedMemory memory(allocations);
    try {
      call({.allocator = &memory});
      EXPECT_GT(allocations, 0);
      return;
    } catch (const std::bad_alloc&) {
      EXPECT_EQ(std::pair(first.values(), second.values()), before);
      EXPECT_EQ(memory.outstanding, 0U);
    }
  }
}

TEST(Memory, RunningOutLeavesTheOutputsAlone) {
  const Utterances batch(5, 3, 7, DType::float32, Layout::column_major);
  const Tensor lattice(DType::float32, rnnt_lattice_shape(batch.logits.view().shape()));
  expect_clean_failures(
      [&](const Context& context) {
        rnnt_loss(batch.inputs(), batch.costs.view(), batch.grad.view(), {}, context);
      },
      batch.costs, batch.grad);
  expect_clean_failures(
      [&](const Context& context) {
        rnnt_loss_forward(batch.inputs(), batch.costs.view(), lattice.view(), {.blank = 0},
                          context);
      },
      batch.costs, lattice);
  const Tensor frames(DType::int32, batch.targets.view().shape());
  const Tensor posteriors(DType::float32, batch.targets.view().shape());
  expect_clean_failures(
      [&](const Context& context) {
        rnnt_align(batch.inputs(), frames.view(), posteriors.view(), {}, context);
      },
      frames, posteriors);
  for (const Index side : {4, 40}) {
    const Tensor a = Tensor::random(DType::float16, {side, side}, -1, 1);
    const Tensor c(DType::float32, {side, side});
    expect_clean_failures(
        [&](const Context& context) { matmul(a.view(), a.view(), {}, c.view(), {}, context); }, c,
        c);
  }
}

TEST(Memory, RunningOutLeavesTheJoinersOutputsAlone) {
  for (const Joiner& joiner :
       {Joiner(5, 3, 6, 7, DType::float32, Layout::column_major), Joiner::with_bounds()}) {
    const Tensor& costs = joiner.batch.costs;
    const Tensor lattice(DType::float32, joint_lattice_shape(joiner.inputs()));
    const AlignmentTensors alignment(joiner);
    expect_clean_failures(
        [&](const Context& context) {
          joint_rnnt_loss(joiner.inputs(), costs.view(), joiner.gradients(), {}, context);
        },
        costs, joiner.grads[0]);
    expect_clean_failures(
        [&](const Context& context) {
          joint_rnnt_loss_forward(joiner.inputs(), costs.view(), lattice.view(), {.blank = 0},
                                  context);
        },
        costs, lattice);
    expect_clean_failures(
        [&](const Context& context) {
          joint_rnnt_align(joiner.inputs(), alignment.views(), {.blank = 0}, context);
        },
        alignment.starts, alignment.costs);
  }
}

TEST(Memory, TheJoinerGrowsByAtMost64BytesACell) {
  const auto peak_for = [](Index frames) {
    const Joiner joiner(frames, 30, 8, 40);
    RationedMemory memory(100);
    joint_rnnt_loss(joiner.inputs(), joiner.batch.costs.view(), joiner.gradients(), {},
                    {.allocator = &memory, .num_threads = 1});
    return memory.peak;
  };
  EXPECT_LE(peak_for(200) - peak_for(100), 64U * 3 * 100 * 31);
}

TEST(Memory, TheTransducerNeedsAtMost64BytesACell) {
  const Utterances batch(100, 30, 5);
  RationedMemory memory(100);
  rnnt_loss(batch.inputs(), batch.costs.view(), batch.grad.view(), {},
            {.allocator = &memory, .num_threads = 8});
  EXPECT_LE(memory.peak, 64U * 3 * 100 * 31);
}

/// Inputs on which rounding and flushing both show.
struct Workload {
  void run(const Context& context) const {
    asin_grad(y.view(), tiny.view(), z.view(), context);
    matmul(y.view(), tiny.view(), {}, c.view(), {}, context);
    sigmoid_(x.view(), Rounding::trunc, context);
    rnnt_loss(batch.inputs(), batch.costs.view(), batch.grad.view(), {}, context);
    joint_rnnt_loss(joiner.inputs(), joiner.batch.costs.view(), joiner.gradients(), {}, context);
  }
  auto results() const {
    return std::array{z.values(),
                      c.values(),
                      x.values(),
                      batch.costs.values(),
                      batch.grad.values(),
                      joiner.batch.costs.values(),
                      joiner.grads[1].values(),
                      joiner.grads[3].values()};
  }

  Dims square{200, 200};
  Tensor y = Tensor::random(DType::float32, square, -1, 1);
  Tensor tiny = Tensor::random(DType::float32, square, 0, 1e-39);
  Tensor x = Tensor::random(DType::float32, square, -100, 100);
  Tensor z{DType::float32, square};
  Tensor c{DType::float32, square};
  Utterances batch{30, 10, 50};
  Joiner joiner{30, 10, 20, 50};
};

TEST(FloatMode, IsNeitherObeyedNorChanged) {
  const Workload plain;
  const Workload skewed;
  plain.run({.num_threads = 1});
  volatile float smallest_normal = 0x1p-126F;
  {
    const ScopedFloatMode flushing(Subnormals::flush);
    std::fesetround(FE_UPWARD);
    skewed.run({.num_threads = 3});
    EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT & ~FE_INEXACT), 0);
    volatile float one = 1;
    EXPECT_TRUE(one + 0x1p-30F > 1);
    EXPECT_TRUE(smallest_normal / 2 == 0);
    std::fesetround(FE_TONEAREST);
  }
  EXPECT_TRUE(smallest_normal / 2 > 0);
  EXPECT_TRUE(plain.results() == skewed.results());
}

TEST(Threads, AWorkersExceptionReachesTheCallerAndEndsTheLoop) {
  for (const int thrower : {0, 2}) {
    const auto body = [&](Index, int worker) {
      if (worker == thrower) throw std::range_error("from a worker");
    };
    EXPECT_THROW(parallel_for(Index{1} << 60, 3, Subnormals::keep, body), std::range_error);
  }
}

/// Interrupts the call at each of its chances in turn, and returns how many there were.
int chances_to_interrupt(Context context, const std::function<void(const Context&)>& call) {
  static int chances_left = 0;
  struct Interrupt {};
  context.check_interrupt = [] {
    if (chances_left-- == 0) throw Interrupt{};
  };
  for (int chances = 0;; ++chances) {
    chances_left = chances;
    try {
      call(context);
      return chances;
    } catch (const Interrupt&) {
      continue;
    }
  }
}

TEST(Interrupt, StopsEitherPassOfTheJoiner) {
  const Joiner joiner(30, 10, 8, 9);
  const Tensor lattice(DType::float32, joint_lattice_shape(joiner.inputs()));
  const TensorView& costs = joiner.batch.costs.view();
  const auto forward = [&](const Context& context) {
    joint_rnnt_loss_forward(joiner.inputs(), costs, lattice.view(), {}, context);
  };
  const auto backward = [&](const Context& context) {
    joint_rnnt_loss_backward(joiner.inputs(), lattice.view(), costs, joiner.gradients(), {},
                             context);
  };
  EXPECT_GT(chances_to_interrupt({.num_threads = 1}, forward), 1);
  EXPECT_GT(chances_to_interrupt({.num_threads = 1}, backward), 1);
}

TEST(Interrupt, StopsTheSimulatorWithNothingWritten) {
  const Tensor x(DType::float32, {40'000});
  const auto call = [&](const Context& context) { sigmoid_(x.view(), {}, context); };
  EXPECT_GT(chances_to_interrupt({.backend = Backend::ascend_sim}, call), 1);
  EXPECT_EQ(x.values(), std::vector<double>(x.size(), 0.5));
}

TEST(Threads, TheCountIsReported) {
  const int before = get_num_threads();
  set_num_threads(5);
  EXPECT_EQ(info().threads, 5);
  EXPECT_THROW(set_num_threads(0), ArgumentError);
  set_num_threads(before);
}

}  // namespace
}  // namespace wavetile::test
