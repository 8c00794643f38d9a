#include "cuda/backend.h"
#include "cuda/call.h"
#include "cuda/transducer/log_probs.cuh"
#include "cuda/transducer/rnnt_align.cuh"

namespace wavetile::cuda {
namespace {

/// A value for each utterance and label, unless it is not wanted.
template <class Value>
struct Table {
  explicit Table(const std::optional<TensorView>& view)
      : data(view ? static_cast<Value*>(view->data()) : nullptr),
        strides{view ? view->stride(0) : 0, view ? view->stride(1) : 0} {}

  template <class Given>
  __device__ void set(Index b, Index u, Given value) const {
    if (data != nullptr) data[b * strides[0] + u * strides[1]] = static_cast<Value>(value);
  }

  Value* data;
  Index strides[2];
};

struct AlignmentJob {
  const Arcs* tokens;
  Index width;
  Table<std::int32_t> starts;
  Table<std::int32_t> ends;
  Table<float> log_probs;
  Table<float> posteriors;
};

/// Calls `visit` with each cell where an utterance's best path emits a label, and that arc's step.
template <class Lattices, class Visit>
__device__ __forceinline__ void follow_best_path(const Lattices& lattices, const Cell& start,
                                                 const Visit& visit) {
  transducer::viterbi_backtrace(
      start.utterance, lattices.steps,
      [&](Index t, Index u, Index step_index) {
        const Cell from = start.moved(t, u);
        return lattices.viterbi[from.index] + lattices.arc_weight(from, step_index);
      },
      [&](Index t, Index u, Index step_index) {
        const Step step = lattices.steps[static_cast<std::size_t>(step_index)];
        if (step.labels > 0) visit(start.moved(t, u), step);
      });
}

/// Viterbi's backtrace, with a warp for each utterance. Its first thread follows the best path back
/// from the end.
template <class Lattices>
__global__ void __launch_bounds__(warp_lanes)
    backtrace_paths(const __grid_constant__ Lattices lattices, AlignmentJob job) {
  const Index b = blockIdx.x;
  const Utterance utterance = lattices.batch.utterances[b];
  const double log_likelihood = lattices.log_likelihoods[b];
  const Index aligned = std::isfinite(log_likelihood) ? utterance.labels : 0;
  for (Index u = aligned + thread_in_block(); u < job.width; u += warp_lanes) {
    const bool is_label = u < utterance.labels || !is_valid(utterance);
    const float unaligned = is_label && std::isnan(log_likelihood) ? NAN : 0;
    job.starts.set(b, u, transducer::no_frame);
    job.ends.set(b, u, transducer::no_frame);
    job.log_probs.set(b, u, unaligned);
    job.posteriors.set(b, u, unaligned);
  }
  if (thread_in_block() > 0 || aligned == 0) return;
  follow_best_path(lattices, {utterance.first_cell, b, 0, 0, utterance},
                   [&](const Cell& cell, const Step& step) {
                     job.starts.set(b, cell.u, cell.t);
                     job.ends.set(b, cell.u, transducer::end_of_label(cell.t, step));
                     job.log_probs.set(b, cell.u, job.tokens[cell.index].label);
                     job.posteriors.set(b, cell.u, lattices.posteriors(cell).label);
                   });
}

}  // namespace

void write_alignment(const RnntLatticePass& pass, const AlignmentViews& results,
                     cudaStream_t stream) {
  const AlignmentJob job{pass.log_probs().tokens,
                         results.starts.size(1),
                         Table<std::int32_t>(results.starts),
                         Table<std::int32_t>(results.ends),
                         Table<float>(results.log_probs),
                         Table<float>(results.posteriors)};
  std::visit(
      [&]<class Lattices>(const Lattices& lattices) {
        launch(backtrace_paths<Lattices>, {lattices.batch.size, warp_lanes}, stream, lattices, job);
      },
      pass.lattices());
}

void rnnt_align(const ConstTensorView& logits, const transducer::Problem& problem,
                const TensorView& frames, const TensorView& posteriors, const Context& context) {
  Call call("rnnt_align", frames.device(), context);
  if (frames.element_count() == 0) return;
  const ConstTensorView rows = call.input(logits);
  const Batch batch = describe_batch(problem, Numbering::as_stored, call);
  const RnntLatticePass pass(batch, problem, Needs::viterbi, call.workspace());
  compute_log_probs(batch, problem.options, {rows}, pass.log_probs(), {nullptr, 0}, call.stream());
  pass.run();
  write_alignment(pass, {call.output(frames), call.output(posteriors)}, call.stream());
  call.finish();
}

}  // namespace wavetile::cuda
