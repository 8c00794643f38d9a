#include "core/host_access.h"
#include "cuda/collectives.cuh"
#include "cuda/elementwise/map.cuh"
#include "cuda/joiner/backward.cuh"
#include "cuda/resize.h"

namespace wavetile::cuda {
namespace {

__device__ __forceinline__ void add_run(const float (&values)[joiner_run], float* totals) {
  float sums[joiner_run];
  read_run(totals, sums);
#pragma unroll
  for (int i = 0; i < joiner_run; ++i) sums[i] += values[i];
  write_run(totals, sums);
}

struct LogitGradientJob {
  const TileRow* rows;
  Index row_count;
  const float* products;
  const float* bias;
  int classes;
  int durations;
  Index padded_classes;
  int blank;
  float clamp;
  Index groups;
  float* bias_parts;  ///< [groups, padded_classes]
};

/// Turns a tile's logits into their gradient. A thread has one run of classes in each row of its
/// group, and adds them up for the bias.
template <class Element>
__global__ void __launch_bounds__(block_threads)
    tile_gradient(const __grid_constant__ LogitGradientJob job, Element* grad_logits) {
  const Index group = thread_in_grid() / (job.padded_classes / joiner_run);
  if (group >= job.groups) return;
  const auto first = static_cast<int>(thread_in_grid() * joiner_run - group * job.padded_classes);
  float bias[joiner_run];
  read_run(job.bias + first, bias);
  float sums[joiner_run] = {};
  for (Index row = group; row < job.row_count; row += job.groups) {
    const Index offset = row * job.padded_classes + first;
    float values[joiner_run];
    read_run(job.products + offset, values);
#pragma unroll
    for (int i = 0; i < joiner_run; ++i) values[i] += bias[i];
    const ScaledRowGradient gradient = job.rows[row].gradient;
    gradient.apply(values, first, job.blank, job.clamp);
    // Padding may have overflowed, and even a weight of zero would pass that on.
    const bool is_padding = job.rows[row].is_padding();
    const int tokens = is_padding ? 0 : job.classes - first;
    const int durations = is_padding ? 0 : job.durations;
#pragma unroll
    for (int i = 0; i < joiner_run; ++i) {
      if (i >= tokens) values[i] = i - tokens < durations ? gradient.at_duration(i - tokens) : 0;
      sums[i] += values[i];
    }
    write_run(grad_logits + offset, values);
  }
  add_run(sums, job.bias_parts + group * job.padded_classes + first);
}

/// Adds the rows of a matrix up in its first, with a warp for each column.
__global__ void __launch_bounds__(block_threads)
    add_rows(float* matrix, Index rows, Index columns) {
  const Index column = thread_in_grid() / warp_lanes;
  double sum = 0;
  for (Index row = lane_in_warp(); row < rows; row += warp_lanes) {
    sum += static_cast<double>(matrix[row * columns + column]);
  }
  sum = warp_reduce_sum(sum);
  if (lane_in_warp() == 0) matrix[column] = static_cast<float>(sum);
}
static_assert(joiner_run % (block_threads / warp_lanes) == 0, "each warp must have a column");

struct Add {
  __device__ float operator()(float first, float second) const { return first + second; }
};

// A block of `gather_lines` takes this many runs of features, which is 512 bytes of each row.
constexpr int gathered_runs = 16;
// It shares a line's cells among this many sets of threads. A tile has only a few hundred
// positions, which alone would leave most of a GPU idle.
constexpr int gather_slices = 8;

struct alignas(pack_bytes) SliceSums {
  float values[gathered_runs * joiner_run];
};

/// Sums the gradient of encoder_out or of predictor_out. A *line* is the cells of one frame, or of
/// one position.
struct GatherJob {
  Features features;
  const Utterance* utterances;
  CellList kept;
  Tile tile;
  const TileRow* rows;
  const float* grad_hidden;
  bool by_frames;
  Index first_line;  ///< Counted through the batch, like the rows of `totals`.
  Index blocks_per_line;
  float* totals;
};

/// One thread's share of a line's gradient. Returns false if no thread of the block has any.
template <class Element>
__device__ __forceinline__ bool add_up_slice(const GatherJob& job, Index line, Index first,
                                             int slice, float (&sums)[joiner_run]) {
  const Features& features = job.features;
  const Index lines = job.by_frames ? features.frames : features.positions;
  const Index b = line / lines;
  const Index own = line - b * lines;
  const Utterance utterance = job.utterances[b];
  // The utterance's frames that the tile has.
  const Index from = job.rows[0].frame - b * features.frames;
  const Index to = job.rows[job.tile.rows - 1].frame + 1 - b * features.frames;
  const Index first_frame = from > 0 ? from : 0;
  const Index end_frame = to < utterance.frames ? to : utterance.frames;
  if (job.by_frames ? own < first_frame || own >= end_frame : own > utterance.labels) return false;

  const Index rows_before = job.kept.first_rows[b] - job.tile.first;
  const Index end = job.by_frames ? utterance.labels + 1 : end_frame;
  for (Index other = (job.by_frames ? 0 : first_frame) + slice;
       other < end && first < features.count; other += gather_slices) {
    const Index own_row =
        job.kept.rows[job.by_frames ? utterance.cell(own, other) : utterance.cell(other, own)];
    const Index row = rows_before + own_row;
    if (own_row == CellList::no_row || row < 0 || row >= job.tile.rows) continue;
    float grad_hidden[joiner_run];
    float slopes[joiner_run];
    read_run(job.grad_hidden + row * features.count + first, grad_hidden);
    features.evaluate<&ValueAndSlope::slope, Element>(job.rows[row], first, slopes);
#pragma unroll
    for (int i = 0; i < joiner_run; ++i) sums[i] = fmaf(grad_hidden[i], slopes[i], sums[i]);
  }
  return true;
}

template <class Element>
__global__ void __launch_bounds__(gathered_runs* gather_slices)
    gather_lines(const __grid_constant__ GatherJob job) {
  constexpr int width = gathered_runs * joiner_run;
  static_assert(width == gathered_runs * gather_slices, "each thread finishes one feature");
  const Index line = job.first_line + blockIdx.x / job.blocks_per_line;
  const Index first = blockIdx.x % job.blocks_per_line * width;
  const int slice = thread_in_block() / gathered_runs;
  const int start = thread_in_block() % gathered_runs * joiner_run;
  float sums[joiner_run] = {};
  if (!add_up_slice<Element>(job, line, first + start, slice, sums)) return;

  __shared__ SliceSums of_slice[gather_slices];
  write_run(of_slice[slice].values + start, sums);
  __syncthreads();
  float sum = 0;
#pragma unroll
  for (const auto& part : of_slice) sum += part.values[thread_in_block()];
  if (const Index feature = first + thread_in_block(); feature < job.features.count) {
    job.totals[line * job.features.count + feature] += sum;
  }
}

class Backward {
 public:
  Backward(const Joiner& joiner, const SavedForward& saved, float clamp,
           const JointGradients& gradients, Workspace& workspace)
      : joiner_(joiner),
        saved_(saved),
        clamp_(clamp),
        gradients_(gradients),
        workspace_(workspace) {}

  void run() const {
    joiner_.for_each_tile(first_rows_.back(), [&](const Tile& tile) { add(tile); });
    const auto write = [&](const ConstTensorView& total,
                           const std::optional<TensorView>& gradient) {
      if (gradient) copy_resized(total, *gradient, workspace_.stream());
    };
    write(encoder_out_, gradients_.encoder_out);
    write(predictor_out_, gradients_.predictor_out);
    write(weight_, gradients_.weight);
    launch(add_rows, thread_for_each(plan_.classes * warp_lanes), workspace_.stream(),
           static_cast<float*>(bias_parts_.data()), plan_.bias_groups, plan_.classes);
    write({bias_parts_.data(), DType::float32, {plan_.classes}}, gradients_.bias);
  }

 private:
  void add(const Tile& tile) const {
    const ConstTensorView grad_logits = logit_gradient(tile, joiner_.compute(tile, saved_, kept_));
    if (gradients_.weight) {
      joiner_.multiply(transposed(grad_logits), joiner_.hidden(tile), weight_of_tile_);
      launch_map<float>(weight_, weight_, weight_of_tile_, Add(), workspace_.stream());
    }
    if (!gradients_.encoder_out && !gradients_.predictor_out) return;
    const ConstTensorView grad_hidden = joiner_.multiply_rows(grad_logits, joiner_.weight_factor());
    if (gradients_.encoder_out) gather(tile, grad_hidden, true, encoder_out_);
    if (gradients_.predictor_out) gather(tile, grad_hidden, false, predictor_out_);
  }

  ConstTensorView logit_gradient(const Tile& tile, const ConstTensorView& products) const {
    const LogitGradientJob job{joiner_.rows(),
                               tile.padded_rows(),
                               static_cast<const float*>(products.data()),
                               joiner_.bias(),
                               saved_.batch.classes,
                               saved_.batch.durations,
                               plan_.classes,
                               saved_.batch.blank,
                               clamp_,
                               plan_.bias_groups,
                               static_cast<float*>(bias_parts_.data())};
    with_float_type(grad_logits_.dtype(), [&](auto element) {
      using Element = decltype(element);
      launch(tile_gradient<Element>, thread_for_each(bias_parts_.element_count() / joiner_run),
             workspace_.stream(), job, static_cast<Element*>(grad_logits_.data()));
    });
    return first_along(grad_logits_, 0, tile.padded_rows());
  }

  void gather(const Tile& tile, const ConstTensorView& grad_hidden, bool by_frames,
              const TensorView& totals) const {
    const auto owner = [&](Index row) {
      return std::ranges::upper_bound(first_rows_, row) - first_rows_.begin() - 1;
    };
    const Index first_line = owner(tile.first) * totals.size(1);
    const Index end_line = (owner(tile.first + tile.rows - 1) + 1) * totals.size(1);
    const GatherJob job{joiner_.features(),
                        saved_.batch.utterances,
                        kept_,
                        tile,
                        joiner_.rows(),
                        static_cast<const float*>(grad_hidden.data()),
                        by_frames,
                        first_line,
                        ceil_div(plan_.features / joiner_run, gathered_runs),
                        static_cast<float*>(totals.data())};
    with_float_type(grad_logits_.dtype(), [&](auto element) {
      launch(gather_lines<decltype(element)>,
             {(end_line - first_line) * job.blocks_per_line, gathered_runs * gather_slices},
             workspace_.stream(), job);
    });
  }

  /// The float32 accumulator for a gradient. It is empty if the gradient is not wanted.
  TensorView total(const std::optional<TensorView>& gradient, const Dims& shape) const {
    return workspace_.zeros(DType::float32, gradient ? shape : Dims{0});
  }

  const Joiner& joiner_;
  const SavedForward& saved_;
  float clamp_;
  const JointGradients& gradients_;
  Workspace& workspace_;
  const JoinerPlan& plan_ = joiner_.plan();
  TensorView grad_logits_ =
      workspace_.tensor(joiner_.weight().dtype(), {plan_.tile_rows, plan_.classes});
  TensorView encoder_out_ =
      total(gradients_.encoder_out, {saved_.batch.size, joiner_.features().frames, plan_.features});
  TensorView predictor_out_ = total(
      gradients_.predictor_out, {saved_.batch.size, joiner_.features().positions, plan_.features});
  TensorView weight_ = total(gradients_.weight, joiner_.weight().shape());
  TensorView weight_of_tile_ = workspace_.tensor(DType::float32, weight_.shape());
  TensorView bias_parts_ = workspace_.zeros(DType::float32, {plan_.bias_groups, plan_.classes});
  CellList kept_{saved_.batch, workspace_};
  // Last, so that the GPU has all else to do while the host waits.
  std::vector<Index> first_rows_ = list_kept_cells(saved_, kept_, workspace_);
};

}  // namespace

void joiner_backward(const Joiner& joiner, const SavedForward& saved, float clamp,
                     const JointGradients& gradients, Workspace& workspace) {
  Backward(joiner, saved, clamp, gradients, workspace).run();
}

}  // namespace wavetile::cuda
