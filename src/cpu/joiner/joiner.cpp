#include "cpu/joiner/joiner.h"

#include <algorithm>

#include "core/parallel.h"
#include "core/strided.h"

namespace wavetile::cpu {
namespace {

// About 10 microseconds of multiply-adds, which pays for the parallel regions of a call.
constexpr Index work_per_thread = Index{1} << 20;
// A feature's activation, or a class's exponential, takes as long as this many multiply-adds.
constexpr Index function_cost = 16;

bool needs_copy(const ConstTensorView& rows) {
  return rows.stride(2) != 1 && rows.element_count() > 0;
}

int threads_to_use(const Batch& batch, const ConstTensorView& weight, const Context& context) {
  const Index node_work =
      saturating_product(weight.size(0) + function_cost, weight.size(1) + function_cost);
  return threads_for(batch.nodes(), std::max(block_nodes, work_per_thread / node_work), context);
}

}  // namespace

FeatureRows::FeatureRows(const ConstTensorView& source, const Context& context)
    : copy_(needs_copy(source) ? source.element_count() * size_of(source.dtype()) : 0, 1, context),
      view_(source) {
  if (!needs_copy(source)) return;
  const TensorView copy(copy_.slot(), source.dtype(), source.shape());
  copy_view(source, copy);
  view_ = copy;
}

Joiner::Joiner(const transducer::Joiner& inputs, const Batch& batch, const RnntOptions& options,
               const Context& context)
    : inputs_(inputs),
      batch_(batch),
      options_(options),
      context_(context),
      threads_(threads_to_use(batch, inputs.weight, context)),
      encoder_(inputs.encoder_out, context),
      predictor_(inputs.predictor_out, context),
      weight_(RightFactor::bytes_for(kernel_, features(), classes()), 1, context),
      bias_(padded_pitch(classes()), 1, context),
      hidden_(LeftFactor::bytes_for(kernel_, block_nodes, features()), threads_, context),
      logits_(block_nodes * padded_pitch(classes()), threads_, context) {
  const ScopedFloatMode mode(Subnormals::flush);
  packed_weight().fill(0, 0, weight().transposed());
  std::fill_n(bias_.slot(), padded_pitch(classes()), 0.0F);
  if (const auto& bias = inputs.bias) {
    kernels().gemm.widen[kernel_index(bias->dtype())](
        {{bias->data(), bias->dtype(), 1, classes(), 0, bias->stride(0)},
         bias_.slot(),
         padded_pitch(classes())});
  }
}

MatrixSource Joiner::weight() const {
  const ConstTensorView& view = inputs_.weight;
  return {view.data(), view.dtype(), classes(), features(), view.stride(0), view.stride(1)};
}

MatrixSource Joiner::hidden(Index rows, Index k, int worker) const {
  const LeftFactor packed = packed_hidden(worker);
  return {packed.at(0, k),
          DType::float32,
          rows,
          std::min(kernel_.slice_depth, features() - k),
          packed.row_bytes() / size_of(DType::float32),
          1};
}

void Joiner::compute(std::span<const Node> nodes, float* slopes, int worker) const {
  check_interrupt(context_, worker);
  const auto join = kernels().joiner.join[kernel_index(inputs_.weight.dtype())];
  const LeftFactor packed = packed_hidden(worker);
  const transducer::Dropout& dropout = inputs_.dropout;
  const Index depth = features();
  Index row = 0;
  for (const auto& [b, t, u] : nodes) {
    for (Index k = 0; k < depth; k += kernel_.slice_depth) {
      const HiddenJob job{encoder_.at(b, t, k),
                          predictor_.at(b, u, k),
                          std::min(kernel_.slice_depth, depth - k),
                          inputs_.activation,
                          inputs_.alpha,
                          reinterpret_cast<float*>(packed.at(row, k)),
                          slopes != nullptr ? slopes + row * padded_pitch(depth) + k : nullptr};
      join(job);
      if (dropout.drops_any()) kernels().joiner.drop(job, dropout.of_cell(b, t, u), k);
    }
    ++row;
  }
  PackedProduct{kernel_,      packed,         packed_weight(),        depth,
                bias_.slot(), logits(worker), padded_pitch(classes())}
      .run({0, row}, {0, classes()});
}

}  // namespace wavetile::cpu
