// GEMV, extended to a few rows of A. A is packed once, and each job streams its own columns of B
// past it.
#include <algorithm>
#include <atomic>
#include <memory>

#include "core/parallel.h"
#include "core/scratch.h"
#include "cpu/gemm/operands.h"
#include "cpu/gemm/problem.h"

namespace wavetile::cpu {
namespace {

// Two of the widest vectors: the fewest that keep two chains of multiply-adds in flight.
constexpr Index column_granule = 2 * line_floats;
// A job's columns if B's columns are contiguous. It is a whole number of both tiles and vectors.
constexpr Index streamed_columns = 3 * line_floats;
// A job's accumulators take most of a first-level cache.
constexpr Index max_job_accumulators = 8192;

Index job_columns(const MatmulProblem& problem) {
  if (problem.b.stride(0) == 1) return streamed_columns;
  const auto& [rows, depth, columns] = problem.shape;
  const Index jobs = round_up(ceil_div(rows * columns, max_job_accumulators), problem.threads);
  return round_up(ceil_div(columns, jobs), column_granule);
}

/// Each thread starts on its own run of jobs, and then steals from the others' runs. A decoder
/// multiplies by the same B again and again, and so finds each part in the cache that last read it.
/// On a Zen 3 that was up to a third faster than giving each job to whoever is free.
void for_each_job(const MatmulProblem& problem, Index jobs,
                  FunctionRef<void(Index job, int worker)> body) {
  const int runs = static_cast<int>(std::min<Index>(jobs, problem.threads));
  const Scratch<std::atomic<Index>> next_jobs(1, runs, problem.context);
  for (int run = 0; run < runs; ++run) std::construct_at(next_jobs.slot(run), jobs * run / runs);
  parallel_for(runs, runs, Subnormals::keep, [&](Index own_run, int worker) {
    const AmxScope amx_scope(problem.kernel);
    for (int i = 0; i < runs; ++i) {
      const int run = static_cast<int>(own_run + i) % runs;
      std::atomic<Index>& next = *next_jobs.slot(run);
      for (Index job = next++; job < jobs * (run + 1) / runs; job = next++) body(job, worker);
    }
  });
}

}  // namespace

void multiply_gemv(const MatmulProblem& problem, const GemvKernel& kernel) {
  const MatmulShape& shape = problem.shape;
  const bool by_columns = problem.b.stride(0) == 1;
  const Index padded_rows = round_up(shape.rows, kernel.row_step);
  const Index width = job_columns(problem);
  const Index a_pitch = PackedA::pitch_for(problem.kernel, shape.depth);
  const Index accumulator_pitch = padded_pitch(width);
  const Scratch<float> packed_a(padded_rows * a_pitch, 1, problem.context);
  const Scratch<float> panels(by_columns ? round_up(padded_rows, quad_steps) * a_pitch : 0, 1,
                              problem.context);
  const Scratch<float> accumulators((gemv_accumulator_levels * padded_rows + 1) * accumulator_pitch,
                                    problem.threads, problem.context);

  float* next_row = packed_a.slot();
  problem.rows.for_each_run(0, shape.rows, [&](const StridedLoop::Offsets& offsets, Index rows) {
    const ScopedFloatMode mode(Subnormals::keep);
    PackedA{problem.kernel, next_row, a_pitch}.fill(
        problem.a_block(offsets[MatmulProblem::a_operand], rows, 0, shape.depth));
    next_row += rows * a_pitch;
  });
  GemvJob shared{};
  shared.a = packed_a.slot();
  shared.a_pitch = a_pitch;
  shared.b_pitch = problem.b.stride(by_columns ? 1 : 0);
  shared.rows = shape.rows;
  shared.depth = shape.depth;
  shared.accumulator_pitch = accumulator_pitch;
  if (by_columns) {
    kernel.interleave(shared, panels.slot());
    shared.a = panels.slot();
  }

  const Epilogue epilogue(problem);
  const auto run_job = [&](Index column, int worker) {
    float* const bias = accumulators.slot(worker);
    GemvJob job = shared;
    job.columns = std::min(width, shape.columns - column);
    job.b = problem.b_block(0, shape.depth, column, job.columns).data;
    job.bias = bias;
    job.accumulators = bias + accumulator_pitch;
    problem.pack_bias(column, {bias, job.accumulators});
    (by_columns ? kernel.along_columns : kernel.along_rows)(job);
    problem.rows.for_each_run(0, shape.rows, [&](const StridedLoop::Offsets& offsets, Index rows) {
      epilogue(job.accumulators, accumulator_pitch, rows, job.columns,
               problem.c_offset(offsets[MatmulProblem::c_operand], column));
      job.accumulators += rows * accumulator_pitch;
    });
  };
  for_each_job(problem, ceil_div(shape.columns, width),
               [&](Index job, int worker) { run_job(job * width, worker); });
}

}  // namespace wavetile::cpu
