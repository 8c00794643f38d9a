#include "cuda/backend.h"
#include "cuda/call.h"
#include "cuda/transducer/log_probs.cuh"
#include "cuda/transducer/rnnt_lattice_pass.cuh"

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

/// Calls `visit` with each cell where an utterance's best path emits a label.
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
        if (lattices.steps[static_cast<std::size_t>(step_index)].labels > 0)
          visit(start.moved(t, u));
      });
}

/// Viterbi's backtrace, with a warp for each utterance. Its first thread follows the best path back
/// from the end.
template <class Lattices>
__global__ void __launch_bounds__(warp_lanes)
    backtrace_paths(const __grid_constant__ Lattices lattices, Table<std::int32_t> frames,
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
  if (thread_in_block() > 0 || aligned == 0) return;
  follow_best_path(lattices, {utterance.first_cell, b, 0, 0, utterance}, [&](const Cell& cell) {
    frames(b, cell.u) = static_cast<std::int32_t>(cell.t);
    posteriors(b, cell.u) = static_cast<float>(lattices.posteriors(cell).label);
  });
}

}  // namespace

void rnnt_align(const ConstTensorView& logits, const transducer::Problem& problem,
                const TensorView& frames, const TensorView& posteriors, const Context& context) {
  Call call("rnnt_align", frames.device(), context);
  if (frames.element_count() == 0) return;
  const ConstTensorView rows = call.input(logits);
  const Batch batch = describe_batch(problem, Numbering::as_stored, call.workspace());
  const RnntLatticePass pass(batch, problem, Needs::viterbi, call.workspace());
  compute_log_probs(batch, problem.options, {rows}, pass.log_probs(), {nullptr, 0}, call.stream());
  pass.run();
  std::visit(
      [&]<class Lattices>(const Lattices& lattices) {
        launch(backtrace_paths<Lattices>, {batch.size, warp_lanes}, call.stream(), lattices,
               Table<std::int32_t>(call.output(frames)), Table<float>(call.output(posteriors)));
      },
      pass.lattices());
  call.finish();
}

}  // namespace wavetile::cuda
