#include <algorithm>
#include <bit>
#include <utility>

#include "core/strided.h"
#include "cuda/backend.h"
#include "cuda/call.h"
#include "cuda/kernels/rnnt_gradient.cuh"
#include "cuda/kernels/rnnt_lattice.cuh"
#include "cuda/kernels/rnnt_log_probs.cuh"
#include "cuda/upload.h"

namespace wavetile::cuda {
namespace {

static_assert(sizeof(LatticeCell) == rnnt_lattice_width * sizeof(float));

/// Values on the host go over in 32 bits. One that does not fit becomes -1, which is out of range
/// as a label and as a length: the lattice of 2^31 frames would fit no GPU.
Indices on_device(const ConstTensorView& view, Workspace& workspace) {
  const Index width = view.rank() == 2 ? view.size(1) : 1;
  const Index column_stride = view.rank() == 2 ? view.stride(1) : 0;
  if (!is_on_host(view)) {
    return {view.data(), view.dtype() == DType::int64, {view.stride(0), column_stride}};
  }
  std::vector<std::int32_t> words;
  words.reserve(static_cast<std::size_t>(view.element_count()));
  for (Index b = 0; b < view.size(0); ++b) {
    for (Index u = 0; u < width; ++u) {
      const Index value = read_index(view, b * view.stride(0) + u * column_stride);
      words.push_back(std::in_range<std::int32_t>(value) ? static_cast<std::int32_t>(value) : -1);
    }
  }
  return {upload(words, workspace), false, {width, 1}};
}

template <class Element, class Void>
Rows<Element> rows_of(const BasicTensorView<Void>& view) {
  auto* data = static_cast<Element*>(view.data());
  if (view.rank() == 2) return {data, view.stride(0), 0, 0, 0, view.stride(1)};
  return {data, 0, view.stride(0), view.stride(1), view.stride(2), view.stride(3)};
}

template <class Element, bool InWholeChunks>
auto log_prob_kernel(int chunk) {
  if (chunk == 1) return compute_log_probs<1, InWholeChunks, Element>;
  if (chunk == 4) return compute_log_probs<4, InWholeChunks, Element>;
  return compute_log_probs<pack_size<Element>, InWholeChunks, Element>;
}

RowGroups groups_of(int lanes) { return {std::countr_zero(static_cast<unsigned>(lanes))}; }

/// The loss's stages, queued on the call's stream.
class Transducer {
 public:
  /// `costs` may be their gradient.
  Transducer(const RnntInputs& inputs, const ConstTensorView& costs, const void* lattice,
             const std::optional<ConstTensorView>& grad, const RnntOptions& options,
             const Context& context)
      : call_("rnnt_loss",
              {{"logits", inputs.logits},
               {"costs", costs},
               {"lattice", lattice != nullptr ? std::optional(lattice_view(lattice, inputs.logits))
                                              : std::nullopt},
               {"out", grad},
               {"targets", inputs.targets, true},
               {"logit_lengths", inputs.logit_lengths, true},
               {"target_lengths", inputs.target_lengths, true}},
              context),
        options_(options),
        logits_(call_.input(inputs.logits)),
        plan_(plan_rows(logits_)),
        batch_(describe(inputs)) {}

  template <class Void>
  static BasicTensorView<Void> lattice_view(Void* lattice, const ConstTensorView& logits) {
    return {
        lattice, DType::float32, {logits.element_count() / logits.size(-1), rnnt_lattice_width}};
  }

  Call& call() { return call_; }
  Index cells() const { return batch_.cells; }

  /// Stages 1 to 3. A null `lattice` asks for the costs alone.
  void forward(const TensorView& costs, LatticeCell* lattice) {
    Workspace& workspace = call_.workspace();
    const bool needs_beta = lattice != nullptr;
    auto* arcs = workspace.allocate<Arcs>(cells());
    const SweepJob sweep{batch_,
                         options_.one_sym_per_frame ? 1 : 0,
                         arcs,
                         workspace.allocate<double>(cells()),
                         workspace.allocate<double>(needs_beta ? cells() : 0),
                         workspace.allocate<double>(batch_.size)};
    find_arcs(arcs, lattice);
    launch(sweep_lattices,
           {(needs_beta ? 2 : 1) * batch_.size, plan_sweep_threads(batch_.max_labels + 1)},
           call_.stream(), sweep);
    if (needs_beta) {
      launch(compute_posteriors, {ceil_div(cells(), block_threads), block_threads}, call_.stream(),
             sweep, 1 + options_.fastemit_lambda, lattice);
    }
    launch(write_costs, {1, warp_lanes}, call_.stream(), sweep.log_likelihoods, batch_.size,
           Costs{static_cast<float*>(costs.data()), cost_stride(costs),
                 options_.reduction != Reduction::none, divisor()});
  }

  /// Stage 4. A null `upstream` stands for 1.
  void backward(const LatticeCell* lattice, const ConstTensorView* upstream,
                const TensorView& grad) {
    const GradientJob job{
        batch_,
        groups_of(plan_.lanes),
        options_.fused_log_softmax,
        options_.clamp,
        lattice,
        upstream != nullptr ? static_cast<const float*>(upstream->data()) : nullptr,
        upstream != nullptr ? cost_stride(*upstream) : 0,
        static_cast<float>(divisor())};
    with_float_type(logits_.dtype(), [&](auto element) {
      using Element = decltype(element);
      launch(compute_gradient<Element>, row_grid(plan_.lanes), call_.stream(), job,
             rows_of<const Element>(logits_), rows_of<Element>(grad));
    });
  }

 private:
  Batch describe(const RnntInputs& inputs) {
    Workspace& workspace = call_.workspace();
    const bool is_packed = logits_.rank() == 2;
    const Index size = inputs.targets.size(0);
    const Batch batch{workspace.allocate<Utterance>(size),
                      size,
                      logits_.element_count() / logits_.size(-1),
                      is_packed,
                      is_packed ? 0 : logits_.size(1),
                      is_packed ? 1 : logits_.size(2),
                      on_device(inputs.targets, workspace),
                      inputs.targets.size(1),
                      static_cast<int>(logits_.size(-1)),
                      static_cast<int>(options_.blank)};
    launch(describe_utterances, {1, warp_lanes}, call_.stream(), batch,
           on_device(inputs.logit_lengths, workspace), on_device(inputs.target_lengths, workspace));
    return batch;
  }

  void find_arcs(Arcs* arcs, LatticeCell* lattice) const {
    const int lanes = options_.fused_log_softmax ? plan_.lanes : 1;
    const LogProbJob job{
        batch_, groups_of(lanes), options_.fused_log_softmax, std::max(options_.delay_penalty, 0.0),
        arcs,   lattice};
    with_float_type(logits_.dtype(), [&](auto element) {
      using Element = decltype(element);
      launch(plan_.reads_whole_chunks ? log_prob_kernel<Element, true>(plan_.chunk)
                                      : log_prob_kernel<Element, false>(plan_.chunk),
             row_grid(lanes), call_.stream(), job, rows_of<const Element>(logits_));
    });
  }

  Grid row_grid(int lanes) const {
    return {ceil_div(cells(), block_threads / lanes), block_threads};
  }

  Index cost_stride(const ConstTensorView& costs) const {
    return options_.reduction == Reduction::none ? costs.stride(0) : 0;
  }

  double divisor() const {
    return options_.reduction == Reduction::mean ? static_cast<double>(batch_.size) : 1;
  }

  Call call_;
  RnntOptions options_;
  ConstTensorView logits_;
  RowPlan plan_;
  Batch batch_;
};

}  // namespace

void rnnt_forward(const RnntInputs& inputs, const TensorView& costs, void* lattice,
                  const RnntOptions& options, const Context& context) {
  Transducer transducer(inputs, costs, lattice, std::nullopt, options, context);
  Call& call = transducer.call();
  if (lattice != nullptr) {
    lattice = call.output(Transducer::lattice_view(lattice, inputs.logits)).data();
  }
  transducer.forward(call.output(costs), static_cast<LatticeCell*>(lattice));
  call.finish();
}

void rnnt_backward(const RnntInputs& inputs, const void* lattice, const ConstTensorView& grad_costs,
                   const TensorView& grad, const RnntOptions& options, const Context& context) {
  Transducer transducer(inputs, grad_costs, lattice, grad, options, context);
  Call& call = transducer.call();
  lattice = call.input(Transducer::lattice_view(lattice, inputs.logits)).data();
  const ConstTensorView upstream = call.input(grad_costs);
  transducer.backward(static_cast<const LatticeCell*>(lattice), &upstream, call.output(grad));
  call.finish();
}

void rnnt_loss_and_grad(const RnntInputs& inputs, const TensorView& costs, const TensorView& grad,
                        const RnntOptions& options, const Context& context) {
  Transducer transducer(inputs, costs, nullptr, grad, options, context);
  Call& call = transducer.call();
  const TensorView gradient = call.output(grad);
  auto* lattice = call.workspace().allocate<LatticeCell>(transducer.cells());
  transducer.forward(call.output(costs), lattice);
  transducer.backward(lattice, nullptr, gradient);
  call.finish();
}

}  // namespace wavetile::cuda
