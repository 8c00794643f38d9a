#include <algorithm>
#include <cfloat>

#include "aclnn/backend.h"
#include "aclnn/device.h"
#include "aclnn_optimized_transducer.h"
#include "core/message.h"
#include "core/rnnt_reduction.h"
#include "core/strided.h"

namespace wavetile::aclnn {
namespace {

/// Lengths and labels have been checked, so only padding can be too large for int32.
DeviceTensor upload_as_int32(const ConstTensorView& indices, const Context& context) {
  const Index width = indices.rank() == 2 ? indices.size(1) : 1;
  std::vector<std::int32_t> narrow(static_cast<std::size_t>(indices.element_count()));
  Index i = 0;
  for (std::int32_t& value : narrow) {
    value = static_cast<std::int32_t>(read_index(
        indices, i / width * indices.stride(0) + i % width * indices.stride(indices.rank() - 1)));
    ++i;
  }
  return {ConstTensorView(narrow.data(), DType::int32, indices.shape()), context};
}

void check_limits(const RnntInputs& inputs, const RnntOptions& options) {
  const ConstTensorView& logits = inputs.logits;
  const bool is_packed = logits.rank() == 2;
  const Index frames = logits.size(is_packed ? 0 : 1);
  const Index frame_rows =
      is_packed ? std::min(inputs.targets.size(1) + 1, frames) : logits.size(2);
  if (frames > INT32_MAX || frame_rows > UINT32_MAX / size_of(logits.dtype()) / logits.size(-1)) {
    throw ArgumentError(
        message("rnnt_loss: logits has shape ", logits.shape(),
                "; on ascend-sim it must have fewer than 2^31 frames, of less than 4 GiB each"));
  }
  if (std::max(options.fastemit_lambda, std::abs(options.delay_penalty)) > FLT_MAX) {
    throw ArgumentError(
        "rnnt_loss: on ascend-sim, fastemit_lambda and delay_penalty must fit float32");
  }
}

/// Returns each utterance's cost. If `grad` is given, also writes it, for the gradient `upstream`.
std::vector<double> run(const RnntInputs& inputs, const RnntOptions& options,
                        const TensorView* grad, const ConstTensorView* upstream,
                        const Context& context) {
  const Dims batch{inputs.targets.size(0)};
  std::vector<double> costs(static_cast<std::size_t>(batch[0]));
  if (costs.empty()) return costs;
  check_limits(inputs, options);
  const DeviceTensor logits(inputs.logits, context);
  const DeviceTensor targets = upload_as_int32(inputs.targets, context);
  const DeviceTensor logit_lengths = upload_as_int32(inputs.logit_lengths, context);
  const DeviceTensor target_lengths = upload_as_int32(inputs.target_lengths, context);
  const DeviceTensor scales(
      {gradient_scales(costs.size(), options.reduction, upstream).data(), DType::float32, batch},
      context);
  const DeviceTensor loss(DType::float32, batch);
  // The gradient replaces the device's copy of the logits.
  call(std::bind_front(aclnnOptimizedTransducerGetWorkspaceSize, logits.get(), targets.get(),
                       logit_lengths.get(), target_lengths.get(), scales.get(), options.blank,
                       options.clamp, options.fused_log_softmax, options.fastemit_lambda,
                       options.delay_penalty, options.one_sym_per_frame, loss.get(),
                       grad != nullptr ? logits.get() : nullptr),
       aclnnOptimizedTransducer, context);

  std::vector<float> narrow_costs(costs.size());
  loss.download({narrow_costs.data(), DType::float32, batch}, context);
  std::ranges::copy(narrow_costs, costs.begin());
  if (grad != nullptr) logits.download(*grad, context);
  return costs;
}

}  // namespace

void rnnt_forward(const RnntInputs& inputs, const TensorView& costs, void* lattice,
                  const RnntOptions& options, const Context& context) {
  write_costs(run(inputs, options, nullptr, nullptr, context), options.reduction, costs);
  if (lattice == nullptr) return;
  const Index rows = inputs.logits.element_count() / inputs.logits.size(-1);
  std::fill_n(static_cast<float*>(lattice), rows * rnnt_lattice_width, 0.0F);
}

void rnnt_backward(const RnntInputs& inputs, const void* /*lattice*/,
                   const ConstTensorView& grad_costs, const TensorView& grad,
                   const RnntOptions& options, const Context& context) {
  run(inputs, options, &grad, &grad_costs, context);
}

void rnnt_loss_and_grad(const RnntInputs& inputs, const TensorView& costs, const TensorView& grad,
                        const RnntOptions& options, const Context& context) {
  write_costs(run(inputs, options, &grad, nullptr, context), options.reduction, costs);
}

}  // namespace wavetile::aclnn
