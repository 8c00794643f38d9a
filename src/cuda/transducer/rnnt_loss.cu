#include <bit>

#include "core/strided.h"
#include "cuda/backend.h"
#include "cuda/call.h"
#include "cuda/transducer/score.cuh"
#include "cuda/transducer/spread.cuh"
#include "cuda/transducer/sweep.cuh"
#include "cuda/upload.h"
#include "transducer/reduction.h"

namespace wavetile::cuda {
namespace {

/// Values on the host go over in 32 bits: the lattice of 2^31 frames would fit no GPU.
Indices on_device(const ConstTensorView& view, Workspace& workspace) {
  if (is_on_host(view)) {
    return {
        upload(narrow_indices(view), workspace), false, {view.rank() == 2 ? view.size(1) : 1, 1}};
  }
  return {view.data(), view.dtype() == DType::int64, {view.stride(0), view.stride(-1)}};
}

template <class Element, class Void>
Rows<Element> rows_of(const BasicTensorView<Void>& view) {
  auto* data = static_cast<Element*>(view.data());
  if (view.rank() == 2) return {data, view.stride(0), 0, 0, 0, view.stride(1)};
  return {data, 0, view.stride(0), view.stride(1), view.stride(2), view.stride(3)};
}

template <class Element, bool InWholeChunks>
auto score_kernel(int chunk) {
  if (chunk == 1) return score_rows<1, InWholeChunks, Element>;
  if (chunk == 4) return score_rows<4, InWholeChunks, Element>;
  return score_rows<pack_size<Element>, InWholeChunks, Element>;
}

RowGroups groups_of(int lanes) { return {std::countr_zero(static_cast<unsigned>(lanes))}; }

/// The loss's stages, queued on the call's stream.
class Stages {
 public:
  Stages(Call& call, const ConstTensorView& logits, const transducer::Problem& problem)
      : call_(call), problem_(problem), logits_(call.input(logits)) {}

  void score(Arcs* arcs, LatticeCell* lattice) const {
    const bool is_fused = problem_.options.fused_log_softmax;
    const int lanes = is_fused ? plan_.lanes : 1;
    const ScoreJob job{batch_, groups_of(lanes), is_fused, rnnt_, arcs, lattice};
    with_float_type(logits_.dtype(), [&](auto element) {
      using Element = decltype(element);
      launch(plan_.reads_whole_chunks ? score_kernel<Element, true>(plan_.chunk)
                                      : score_kernel<Element, false>(plan_.chunk),
             row_grid(lanes), call_.stream(), job, rows_of<const Element>(logits_));
    });
  }

  /// Apart from `sweep`, so that its scratch can be had before anything is written.
  SweepJob prepare_sweep(const Arcs* arcs, bool with_posteriors) const {
    Workspace& workspace = call_.workspace();
    return {batch_,
            static_cast<int>(rnnt_.steps()[Rnnt::label_arc].frames),
            arcs,
            workspace.allocate<double>(batch_.cells),
            workspace.allocate<double>(with_posteriors ? batch_.cells : 0),
            workspace.allocate<double>(batch_.size)};
  }

  /// A null `lattice` asks for the costs alone.
  void sweep(const SweepJob& job, const TensorView& costs, LatticeCell* lattice) const {
    launch(sweep_lattices,
           {(lattice != nullptr ? 2 : 1) * batch_.size, plan_sweep_threads(batch_.max_labels + 1)},
           call_.stream(), job);
    if (lattice != nullptr) {
      launch(settle_cells, {ceil_div(batch_.cells, block_threads), block_threads}, call_.stream(),
             job, rnnt_, problem_.options.fused_log_softmax, lattice);
    }
    launch(write_costs, {1, warp_lanes}, call_.stream(), job.log_likelihoods, batch_.size,
           Costs{static_cast<float*>(costs.data()), cost_stride(problem_, costs),
                 problem_.options.reduction != Reduction::none, cost_divisor(problem_)});
  }

  /// An absent `grad_costs` stands for 1.
  void spread(const LatticeCell* lattice, const std::optional<ConstTensorView>& grad_costs,
              const TensorView& grad) const {
    const GradientJob job{batch_,
                          groups_of(plan_.lanes),
                          problem_.options.fused_log_softmax,
                          problem_.options.clamp,
                          lattice,
                          grad_costs ? static_cast<const float*>(grad_costs->data()) : nullptr,
                          grad_costs ? cost_stride(problem_, *grad_costs) : 0,
                          static_cast<float>(cost_divisor(problem_))};
    with_float_type(logits_.dtype(), [&](auto element) {
      using Element = decltype(element);
      launch(spread_rows<Element>, row_grid(plan_.lanes), call_.stream(), job,
             rows_of<const Element>(logits_), rows_of<Element>(grad));
    });
  }

 private:
  Batch describe() const {
    const auto& [geometry, transcripts, options, extent] = problem_;
    Workspace& workspace = call_.workspace();
    const Batch batch{geometry, workspace.allocate<Utterance>(geometry.size),
                      on_device(transcripts.targets, workspace), static_cast<int>(options.blank)};
    launch(describe_utterances, {1, warp_lanes}, call_.stream(), batch,
           on_device(transcripts.logit_lengths, workspace),
           on_device(transcripts.target_lengths, workspace));
    return batch;
  }

  Grid row_grid(int lanes) const {
    return {ceil_div(batch_.cells, block_threads / lanes), block_threads};
  }

  Call& call_;
  const transducer::Problem& problem_;
  ConstTensorView logits_;
  Rnnt rnnt_{problem_.options};
  RowPlan plan_ = plan_rows(logits_);
  Batch batch_ = describe();
};

}  // namespace

void rnnt_loss(const ConstTensorView& logits, const transducer::Problem& problem,
               const transducer::Passes& passes, const std::optional<TensorView>& grad,
               const Context& context) {
  // Unlike the logits, these have an element even in a reduced batch of none.
  Call call("rnnt_loss", passes.costs ? passes.costs->device() : passes.grad_costs->device(),
            context);
  const Stages stages(call, logits, problem);
  const Index cells = problem.geometry.cells;
  const auto gradient = grad ? std::optional(call.output(*grad)) : std::nullopt;
  if (!passes.costs) {
    stages.spread(static_cast<const LatticeCell*>(call.input(*passes.saved_lattice).data()),
                  call.input(*passes.grad_costs), *gradient);
    return call.finish();
  }
  auto* const lattice = passes.lattice_to_save
                            ? static_cast<LatticeCell*>(call.output(*passes.lattice_to_save).data())
                            : call.workspace().allocate<LatticeCell>(grad ? cells : 0);
  const TensorView costs = call.output(*passes.costs);
  auto* const arcs = call.workspace().allocate<Arcs>(cells);
  const SweepJob job = stages.prepare_sweep(arcs, lattice != nullptr);
  stages.score(arcs, lattice);
  stages.sweep(job, costs, lattice);
  if (gradient) stages.spread(lattice, std::nullopt, *gradient);
  call.finish();
}

}  // namespace wavetile::cuda
