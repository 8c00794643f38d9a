#include <algorithm>

#include "aclnn_optimized_transducer.h"
#include "ascend/backend.h"
#include "ascend/call.h"
#include "core/strided.h"
#include "transducer/reduction.h"

namespace wavetile::ascend {
namespace {

void check_limits(const ConstTensorView& logits, const transducer::Geometry& geometry) {
  const Index frames = geometry.is_packed ? geometry.cells : geometry.padded_frames;
  const Index frame_rows =
      geometry.is_packed ? std::min(geometry.max_labels + 1, frames) : geometry.padded_width;
  if (frames > INT32_MAX || frame_rows > UINT32_MAX / size_of(logits.dtype()) / geometry.classes) {
    throw ArgumentError(
        message("rnnt_loss: logits has shape ", logits.shape(),
                "; on ascend-sim it must have fewer than 2^31 frames, of less than 4 GiB each"));
  }
}

template <class T>
TensorView host_view(std::vector<T>& values, DType dtype, const Dims& shape) {
  return TensorView(values.data(), dtype, shape).on({DeviceType::host});
}

/// Fills `costs`, one for each utterance, and `grad` if it is given.
void run(const ConstTensorView& logits, const transducer::Problem& problem,
         std::vector<float> scales, std::vector<float>& costs,
         const std::optional<TensorView>& grad, const Context& context) {
  const auto& [geometry, transcripts, options, extent] = problem;
  check_limits(logits, geometry);
  Call call(context);
  const auto as_int32 = [&](const ConstTensorView& indices) {
    std::vector<std::int32_t> narrow = narrow_indices(indices);
    return call.input(host_view(narrow, DType::int32, indices.shape()));
  };
  const std::array inputs{call.input(logits), as_int32(transcripts.targets),
                          as_int32(transcripts.logit_lengths), as_int32(transcripts.target_lengths),
                          call.input(host_view(scales, DType::float32, {geometry.size}))};
  aclTensor* const loss = call.output(host_view(costs, DType::float32, {geometry.size}));
  call.run(
      std::bind_front(aclnnOptimizedTransducerGetWorkspaceSize, inputs[0], inputs[1], inputs[2],
                      inputs[3], inputs[4], options.blank, options.clamp, options.fused_log_softmax,
                      options.fastemit_lambda, options.delay_penalty, options.one_sym_per_frame,
                      loss, grad ? call.output_over(*grad, logits) : nullptr),
      aclnnOptimizedTransducer);
}

}  // namespace

void rnnt_loss(const ConstTensorView& logits, const transducer::Problem& problem,
               const transducer::Passes& passes, const std::optional<TensorView>& grad,
               const Context& context) {
  std::vector<float> narrow_costs(static_cast<std::size_t>(problem.geometry.size));
  std::vector<double> costs(narrow_costs.size());
  if (!costs.empty()) {
    run(logits, problem, gradient_scales(problem, passes.grad_costs), narrow_costs, grad, context);
  }
  std::ranges::copy(narrow_costs, costs.begin());
  if (passes.costs) write_costs(problem, costs, *passes.costs);
  if (const auto& lattice = passes.lattice_to_save) {
    std::fill_n(static_cast<float*>(lattice->data()), lattice->element_count(), 0.0F);
  }
}

}  // namespace wavetile::ascend
