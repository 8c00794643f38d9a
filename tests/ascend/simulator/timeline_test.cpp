// The timing model. Its times are the same on every run, so they can be compared exactly.
#include "lib/matmul_intf.h"
#include "rig.h"
#include "wavetile/sim/trace.h"

namespace wavetile::test {
namespace {

using sim::Launch;
using sim::Span;
using sim::Unit;

constexpr double megahertz = 1850;
constexpr uint32_t tile = 8192;

const std::vector<Span>& spans_of(const Launch& launch, Unit unit, uint32_t core = 0) {
  for (const sim::Lane& lane : launch.lanes) {
    if (lane.unit == unit && lane.core == core) return lane.spans;
  }
  throw std::out_of_range("no such lane");
}

double cycles_of(const Span& span) { return (span.end - span.start) * megahertz; }
double running_time(const Launch& launch) {
  return launch.microseconds - launch.overhead_microseconds;
}

class Timeline : public Simulator {
 protected:
  Launch traced(uint32_t blocks, const std::function<void()>& kernel) const {
    const sim::Trace trace;
    run(blocks, kernel);
    return trace.launches().at(0);
  }

  /// Each block reads its own eight tiles, and takes the exponential of each, `passes` times.
  void stream(uint8_t buffers, CacheMode mode = CacheMode::CACHE_MODE_NORMAL,
              int passes = 1) const {
    GlobalTensor<float> source = large.tensor()[static_cast<uint64_t>(GetBlockIdx()) * 8 * tile];
    source.SetL2CacheHint(mode);
    TPipe pipe;
    TQue<TPosition::VECIN, 1> queue;
    pipe.InitBuffer(queue, buffers, tile * sizeof(float));
    for (uint64_t i = 0; i < 8; ++i) {
      LocalTensor<float> x = queue.AllocTensor<float>();
      DataCopy(x, source[i * tile], tile);
      queue.EnQue(x);
      x = queue.DeQue<float>();
      for (int pass = 0; pass < passes; ++pass) Exp(x, x, tile);
      queue.FreeTensor(x);
    }
  }

  DeviceFloats large{std::vector<float>(std::size_t{48} * 8 * tile)};
};

TEST_F(Timeline, AVectorInstructionCostsItsPublishedCycles) {
  const Launch launch = traced(1, [] {
    const auto at = [](uint32_t address) {
      return LocalTensor<float>(TPosition::VECCALC, address, 4096);
    };
    Add(at(65536), at(0), at(16384 + 256), 4096);
    Add(at(65536), at(0), at(16384), 4096);  // The sources share bank groups.
    Exp(at(0), at(0), 4096);
  });
  const std::vector<Span>& spans = spans_of(launch, Unit::vector);
  ASSERT_EQ(launch.vector_instructions, 3);
  EXPECT_NEAR(cycles_of(spans[0]), 24 + 64, 1e-6);
  EXPECT_NEAR(cycles_of(spans[1]), 24 + 128, 1e-6);
  EXPECT_NEAR(cycles_of(spans[2]), 31 + 128, 1e-6);
  EXPECT_EQ(launch.unified_buffer_used, 65536 + 16384);
  EXPECT_EQ(launch.bottleneck, "launch");
}

TEST_F(Timeline, ASecondBufferLetsACopyOverlapAComputation) {
  for (const uint8_t buffers : {uint8_t{1}, uint8_t{2}}) {
    const Launch launch = traced(1, [&] { stream(buffers); });
    const std::vector<Span>& copies = spans_of(launch, Unit::mte2);
    const std::vector<Span>& computations = spans_of(launch, Unit::vector);
    for (std::size_t i = 0; i < 7; ++i) {
      EXPECT_GE(computations[i].start, copies[i].end);
      EXPECT_EQ(copies[i + 1].start < computations[i].end, buffers == 2);
      EXPECT_EQ(computations[i].buffer, buffers == 2 ? 1 + i % 2 : 0);
    }
  }
}

TEST_F(Timeline, APipeIsNotBlamedIfNothingOverlaps) {
  const auto with_buffers = [&](uint8_t buffers) {
    return traced(1, [&] { stream(buffers, CacheMode::CACHE_MODE_NORMAL, 6); }).bottleneck;
  };
  EXPECT_EQ(with_buffers(1), "no overlap");
  EXPECT_EQ(with_buffers(2), "V");
}

TEST_F(Timeline, APipeIsNotBlamedIfItsCoreWaitsForAnother) {
  const Launch launch = traced(2, [&] {
    if (GetBlockIdx() == 0) stream(2);
    SyncAll();
    if (GetBlockIdx() == 1) stream(2);
  });
  EXPECT_EQ(launch.bottleneck, "waiting");
}

TEST_F(Timeline, EachLineHasItsMeanTimeOnACore) {
  const sim::Trace recording;
  run(3, [&] { stream(2); });
  const sim::Trace trace(recording.soc(), recording.record());
  run(1, [&] { stream(2); });
  ASSERT_EQ(trace.launches().size(), 1);
  const Launch& launch = trace.launches()[0];
  const std::vector<sim::LineCost> lines = trace.lines();
  ASSERT_EQ(lines.size(), 2);
  EXPECT_EQ(lines[0].instruction, "DataCopy");
  EXPECT_EQ(lines[1].line, lines[0].line + 3);
  for (const sim::LineCost& line : lines)
    EXPECT_NEAR(line.microseconds, launch.busy[index_of(line.unit)] * launch.microseconds, 1e-9);
}

TEST_F(Timeline, AFlagHoldsBackOnlyThePipeThatWaits) {
  const Launch launch = traced(1, [&] {
    TPipe pipe;
    const auto x = reserve(pipe, 1024);
    const auto other = reserve(pipe, 64);
    DataCopy(x, in, 1024);
    synchronise<HardEvent::MTE2_MTE3>();
    DataCopy(out, x, 1024);
    Duplicate(other, 0.0F, 64);
  });
  const double loaded = spans_of(launch, Unit::mte2)[0].end;
  EXPECT_EQ(spans_of(launch, Unit::mte3)[0].start, loaded);
  EXPECT_LT(spans_of(launch, Unit::vector)[0].end, loaded);
}

TEST_F(Timeline, TheScalarUnitWaitsForWhatItReadsAndHoldsUpWhatFollows) {
  const Launch launch = traced(1, [&] {
    TPipe pipe;
    const auto x = reserve(pipe, 4096);
    Duplicate(x, 1.0F, 4096);
    x.GetValue(0);
    DataCopy(reserve(pipe, 8), in, 8);
  });
  EXPECT_EQ(spans_of(launch, Unit::scalar)[0].start, spans_of(launch, Unit::vector)[0].end);
  EXPECT_GE(spans_of(launch, Unit::mte2)[0].start, spans_of(launch, Unit::scalar)[0].end);
}

TEST_F(Timeline, ABarrierWaitsForTheSlowestCore) {
  const Launch launch = traced(2, [&] {
    if (GetBlockIdx() == 1) stream(1);
    SyncAll();
    Duplicate(LocalTensor<float>(TPosition::VECCALC, 0, 8), 0.0F, 8);
  });
  EXPECT_GT(spans_of(launch, Unit::vector, 0)[0].start, spans_of(launch, Unit::vector, 1)[7].end);
}

// A run of scalar accesses is recorded as one step. A barrier must end the run, because the steps
// before it have been timed already.
TEST_F(Timeline, ScalarWorkCostsTheSameAfterABarrier) {
  const auto time_with = [&](bool has_barrier, int writes) {
    return running_time(traced(1, [&] {
      const LocalTensor<float> x(TPosition::VECCALC, 0, 8);
      x.SetValue(0, 0);
      if (has_barrier) SyncAll();
      for (int i = 0; i < writes; ++i) x.SetValue(0, 0);
    }));
  };
  const double without_barrier = time_with(false, 100) - time_with(false, 0);
  EXPECT_NEAR(without_barrier, 100 * time_with(false, 0), 1e-9);
  EXPECT_NEAR(time_with(true, 100) - time_with(true, 0), without_barrier, 1e-9);
}

TEST_F(Timeline, CoresShareHbmAndEachAddsToTheLaunch) {
  const Launch one = traced(1, [&] { stream(2); });
  const Launch all = traced(48, [&] { stream(2); });
  const double least = 48.0 * 8 * tile * sizeof(float) / 1.8e6;  // At the quoted peak.
  EXPECT_GT(running_time(all), least);
  EXPECT_LT(running_time(one), least / 2);
  EXPECT_GT(all.overhead_microseconds, one.overhead_microseconds);
  EXPECT_EQ(all.bottleneck, "HBM");
  EXPECT_EQ(one.bottleneck, "MTE2");
  EXPECT_EQ(all.vector_cores, 48);
}

TEST_F(Timeline, L2KeepsWhatALaunchReadUnlessBypassed) {
  for (const CacheMode mode : {CacheMode::CACHE_MODE_NORMAL, CacheMode::CACHE_MODE_DISABLE}) {
    const sim::Trace trace;
    for (int i = 0; i < 2; ++i) run(48, [&] { stream(2, mode); });
    const std::vector<Launch>& launches = trace.launches();
    EXPECT_EQ(launches.at(1).hbm_busy == 0, mode == CacheMode::CACHE_MODE_NORMAL);
    EXPECT_EQ(launches[1].start, launches[0].microseconds);
    EXPECT_DOUBLE_EQ(trace.microseconds(), launches[0].microseconds + launches[1].microseconds);
  }
}

TEST_F(Timeline, MoreBlocksThanCoresTakeTurns) {
  const auto compute = [] {
    Duplicate(LocalTensor<float>(TPosition::VECCALC, 0, 40000), 0.0F, 40000);
  };
  const Launch launch = traced(100, compute);
  EXPECT_EQ(launch.vector_cores, 48);
  EXPECT_EQ(spans_of(launch, Unit::vector, 3).size(), 3);
  EXPECT_NEAR(running_time(launch) / running_time(traced(48, compute)), 3, 0.05);
}

TEST_F(Timeline, TwoVectorCoresTakeTurnsOnTheirCubeCore) {
  TCubeTiling tiling{1, 256, 128, 64, 64, 256, 128, 64, 128, 128, 64, 2, 2, 1, 1};
  tiling.stepKa = tiling.stepKb = 1;
  tiling.dbL0A = tiling.dbL0B = tiling.dbL0C = 2;
  const DeviceFloats tiles(std::size_t{2} * 256 * 128);
  for (const bool is_async : {false, true}) {
    const Launch launch = traced(1, [&] {
      using Factor = MatmulType<TPosition::GM, CubeFormat::ND, half>;
      TPipe pipe;
      Matmul<Factor, Factor, MatmulType<TPosition::VECIN, CubeFormat::ND, float>> product;
      REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), product, &tiling);
      const auto sums = reserve(pipe, 128 * 128);
      product.SetWorkspace(tiles.tensor()[static_cast<uint64_t>(GetBlockIdx()) * 256 * 128]);
      product.SetTensorA(large.tensor<half>());
      product.SetTensorB(large.tensor<half>());
      while (is_async ? product.Iterate<false>() : product.Iterate<true>()) {
        product.GetTensorC(sums, 0, true);
        Exp(sums, sums, 128 * 128);
        PipeBarrier<PIPE_ALL>();
      }
      product.End();
    });
    const std::vector<Span>& products = spans_of(launch, Unit::cube);
    ASSERT_EQ(products.size(), 4);
    EXPECT_NEAR(cycles_of(products[0]), 8 * 8 * 4, 1e-6);
    EXPECT_GT(products[2].start, spans_of(launch, Unit::fixpipe)[1].end);
    EXPECT_GE(spans_of(launch, Unit::mte2)[0].start, spans_of(launch, Unit::fixpipe)[0].end);
    EXPECT_EQ(products[1].end < spans_of(launch, Unit::vector)[0].end, is_async);
  }
}

TEST_F(Timeline, ATraceChoosesTheChipWhileItLasts) {
  sim::Trace trace(sim::find_soc("Ascend910B4"));
  EXPECT_EQ(sim::settings().soc.vector_cores, 40);
  EXPECT_THROW(sim::Trace(), std::logic_error);
  EXPECT_THROW(trace.save("trace.png"), std::invalid_argument);
  EXPECT_THROW(trace.save("no-such-folder/trace.svg"), std::system_error);
  trace.stop();
  run(1, [] {});
  EXPECT_EQ(sim::settings().soc.vector_cores, 48);
  EXPECT_TRUE(trace.launches().empty());
}

}  // namespace
}  // namespace wavetile::test
