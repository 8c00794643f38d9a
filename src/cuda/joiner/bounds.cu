#include "cuda/joiner/bounds.cuh"
#include "cuda/transducer/log_add.cuh"

namespace wavetile::cuda {
namespace {

using transducer::LogitError;
using transducer::token_logits;

// The lanes that share a cell. Eight read whole sectors of memory, and leave few lanes idle at the
// end of a row.
constexpr int cell_lanes = 8;
// The classes that a thread multiplies at once: the two tokens, and TDT's usual five durations.
constexpr int most_classes_at_once = 7;

/// NaN counts as +inf, which fmaxf would otherwise drop.
__device__ __forceinline__ float larger(float most, float value) {
  return std::isnan(value) ? INFINITY : fmaxf(most, value);
}

/// The squared 2-norm of each row of the weight, with a warp for each.
template <class Element>
__global__ void __launch_bounds__(block_threads)
    square_rows(const Element* weight, Index features, float* squares) {
  const Index row = thread_in_grid() / warp_lanes;
  float sum = 0;
  for (Index first = Index{lane_in_warp()} * joiner_run; first < features;
       first += Index{warp_lanes} * joiner_run) {
    float values[joiner_run];
    read_run(weight + row * features + first, values);
#pragma unroll
    for (const float value : values) sum = fmaf(value, value, sum);
  }
  sum = warp_reduce_sum(sum);
  if (lane_in_warp() == 0) squares[row] = sum;
}
static_assert(joiner_run % (block_threads / warp_lanes) == 0, "each warp must have a row");

/// It runs as one block.
__global__ void __launch_bounds__(block_threads)
    find_logit_error(const float* squares, const float* bias, JoinerPlan plan, LogitError* error) {
  float square = 0;
  float most_bias = 0;
  for (Index row = thread_in_block(); row < plan.classes; row += block_threads) {
    square = larger(square, squares[row]);
    most_bias = larger(most_bias, bias[row]);
  }
  square = block_reduce_max(square);
  most_bias = block_reduce_max(most_bias);
  if (thread_in_block() == 0) *error = LogitError(plan.features, sqrtf(square), most_bias);
}

struct BoundJob {
  Batch batch;
  Features features;
  const void* weight;
  const float* bias;
  const LogitError* error;
  Rnnt rnnt;
  LogProbs bounds;
  bool* have_failed;
};

/// Computes a cell's logits from `first_logit` on, and returns the squared norm of its hidden
/// values. Every thread of the warp must call it.
template <class Element, int Count>
__device__ __forceinline__ float multiply(const BoundJob& job, const Cell& cell, int label,
                                          Index first_logit, float (&logits)[Count]) {
  const Index features = cell.is_real() ? job.features.count : 0;
  const TileRow row = job.features.row_of(cell);
  const auto class_at = [&](int i) {
    return transducer::class_of(first_logit + i, label, job.batch.blank, job.batch);
  };
  float square = 0;
#pragma unroll
  for (float& logit : logits) logit = 0;
#pragma unroll 1
  for (Index first = Index{thread_in_block()} % cell_lanes * joiner_run; first < features;
       first += Index{cell_lanes} * joiner_run) {
    float hidden[joiner_run];
    job.features.evaluate<&ValueAndSlope::value, Element>(row, first, hidden);
#pragma unroll
    for (float& value : hidden) {
      value = widen(narrow<Element>(value));  // As the product that scores a cell takes it.
      square = fmaf(value, value, square);
    }
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      float weights[joiner_run];
      read_run(static_cast<const Element*>(job.weight) + class_at(i) * features + first, weights);
#pragma unroll
      for (int j = 0; j < joiner_run; ++j) logits[i] = fmaf(hidden[j], weights[j], logits[i]);
    }
  }
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    logits[i] = warp_reduce_sum(logits[i], cell_lanes) + job.bias[class_at(i)];
  }
  return warp_reduce_sum(square, cell_lanes);
}

/// Replaces logits with upper bounds on their log-softmax.
__device__ __forceinline__ void bound_softmax(double* values, Index count, const LogitError& error,
                                              float hidden_norm) {
  const auto relative = static_cast<double>(error.relative);
  const auto absolute = static_cast<double>(error.per_hidden_norm * hidden_norm);
  const auto raised = [&](double x) {
    return fmax(x * (1 + relative), x * (1 - relative)) + absolute;
  };
  double least_log_sum = impossible;
#pragma unroll 1
  for (Index i = 0; i < count; ++i) least_log_sum = log_add(least_log_sum, -raised(-values[i]));
  // Where every class is masked, the bounds stay at -inf.
  if (least_log_sum == impossible) return;
  for (Index i = 0; i < count; ++i) values[i] = fmin(raised(values[i]) - least_log_sum, 0.0);
}

template <class Element, int AtOnce>
__global__ void __launch_bounds__(block_threads, AtOnce == token_logits ? 3 : 1)
    bound_cells(const __grid_constant__ BoundJob job) {
  const Batch& batch = job.batch;
  const Cell cell = batch.locate(thread_in_grid() / cell_lanes);
  const int label = batch.label_of(cell);
  const bool writes = cell.is_real() && thread_in_block() % cell_lanes == 0;
  double* const durations = writes ? job.bounds.durations + cell.index * batch.durations : nullptr;
  double tokens[token_logits] = {};
  float square = 0;
#pragma unroll 1
  for (Index first = 0; first < token_logits + batch.durations; first += AtOnce) {
    float logits[AtOnce];
    square = multiply<Element>(job, cell, label, first, logits);
#pragma unroll
    for (int i = 0; i < AtOnce; ++i) {
      const Index duration = first + i - token_logits;
      if (i < token_logits && first == 0) tokens[i % token_logits] = static_cast<double>(logits[i]);
      if (writes && duration >= 0 && duration < batch.durations)
        durations[duration] = static_cast<double>(logits[i]);
    }
  }
  if (!writes) return;

  const LogitError error = *job.error;
  const float norm = sqrtf(square);
  const bool has_bad_label = cell.has_label() && label == no_label;
  if (!error.holds_for(norm) || has_bad_label) job.have_failed[cell.b] = true;
  bound_softmax(tokens, token_logits, error, norm);
  bound_softmax(durations, batch.durations, error, norm);
  const bool has_own_label = label != no_label && label != batch.blank;
  job.bounds.tokens[cell.index] = {has_own_label ? tokens[transducer::blank_logit] : 0,
                                   (has_own_label ? tokens[transducer::label_logit] : 0) +
                                       job.rnnt.delay_bonus(cell.utterance, cell.t)};
}

}  // namespace

void compute_bounds(const Joiner& joiner, const Batch& batch, const RnntOptions& options,
                    const LogProbs& bounds, bool* have_failed, Workspace& workspace) {
  const JoinerPlan& plan = joiner.plan();
  auto* const squares = workspace.allocate<float>(plan.classes);
  auto* const error = workspace.allocate<LogitError>(1);
  const BoundJob job{
      batch,  joiner.features(), joiner.weight().data(), joiner.bias(), error, Rnnt(options),
      bounds, have_failed};
  with_float_type(joiner.weight().dtype(), [&](auto element) {
    using Element = decltype(element);
    launch(square_rows<Element>, thread_for_each(plan.classes * warp_lanes), workspace.stream(),
           static_cast<const Element*>(job.weight), plan.features, squares);
    launch(find_logit_error, {1, block_threads}, workspace.stream(), squares, job.bias, plan,
           error);
    launch(batch.durations > 0 ? bound_cells<Element, most_classes_at_once>
                               : bound_cells<Element, token_logits>,
           thread_for_each(batch.cells * cell_lanes), workspace.stream(), job);
  });
}

}  // namespace wavetile::cuda
