#include "cuda/backend.h"
#include "cuda/call.h"
#include "cuda/transducer/score.cuh"
#include "cuda/transducer/sweep.cuh"

namespace wavetile::cuda {
namespace {

/// A value for each utterance and label.
template <class Value>
struct Table {
  explicit Table(const TensorView& view)
      : data(static_cast<Value*>(view.data())), strides{view.stride(0), view.stride(1)} {}

  __device__ Value& operator()(Index b, Index u) const {
    return data[b * strides[0] + u * strides[1]];
  }

  Value* data;
  Index strides[2];
};

/// With a warp for each utterance, whose first thread follows the best path back from its end.
__global__ void __launch_bounds__(warp_lanes)
    trace_paths(const __grid_constant__ Lattices lattices, Table<std::int32_t> frames,
                Table<float> posteriors) {
  const Index b = blockIdx.x;
  const Utterance utterance = lattices.batch.utterances[b];
  const double log_likelihood = lattices.log_likelihoods[b];
  const Index aligned = std::isfinite(log_likelihood) ? utterance.labels : 0;
  for (Index u = aligned + thread_in_block(); u < lattices.batch.max_labels; u += warp_lanes) {
    const bool is_label = u < utterance.labels || !is_valid(utterance);
    frames(b, u) = transducer::no_frame;
    posteriors(b, u) = is_label && std::isnan(log_likelihood) ? NAN : 0;
  }
  if (thread_in_block() > 0) return;
  // On a tie it takes the blank, so that the label comes earlier.
  for (Index t = utterance.frames - 1, u = aligned; u > 0;) {
    const double tied = transducer::least_tied_weight(lattices.best[utterance.cell(t, u)], t + u);
    const Index above = utterance.cell(t - 1, u);
    if (t > 0 && lattices.best[above] + lattices.arcs[above].blank >= tied) {
      --t;
      continue;
    }
    t -= lattices.label_frames;
    --u;
    frames(b, u) = static_cast<std::int32_t>(t);
    posteriors(b, u) =
        static_cast<float>(lattices.posteriors({utterance.cell(t, u), b, t, u, utterance}).label);
  }
}

}  // namespace

void rnnt_align(const ConstTensorView& logits, const transducer::Problem& problem,
                const TensorView& frames, const TensorView& posteriors, const Context& context) {
  Call call("rnnt_align", frames.device(), context);
  if (frames.element_count() == 0) return;
  const ConstTensorView rows = call.input(logits);
  const Batch batch = describe_batch(problem, Numbering::as_stored, call.workspace());
  const Sweep sweep(batch, problem, Sweep::Finds::best_paths, call.workspace());
  score(batch, problem.options, {rows}, sweep.lattices().arcs, nullptr, call.stream());
  sweep.run();
  launch(trace_paths, {batch.size, warp_lanes}, call.stream(), sweep.lattices(),
         Table<std::int32_t>(call.output(frames)), Table<float>(call.output(posteriors)));
  call.finish();
}

}  // namespace wavetile::cuda
