#include <algorithm>

#include "ascend/backend.h"
#include "ascend/call.h"
#include "core/host_access.h"
#include "core/message.h"

namespace wavetile::ascend {
namespace {

/// The operator's attribute `passes`.
enum Pass : std::int64_t { loss_only, loss_and_grad, forward, backward };

void check_limits(const ConstTensorView& logits, const transducer::Geometry& geometry,
                  Backend backend) {
  const Index frames = geometry.is_packed ? geometry.cells : geometry.padded_frames;
  const Index frame_rows =
      geometry.is_packed ? std::min(geometry.max_labels + 1, frames) : geometry.padded_width;
  if (frames > INT32_MAX || frame_rows > UINT32_MAX / size_of(logits.dtype()) / geometry.classes) {
    throw ArgumentError(message("rnnt_loss: logits has shape ", logits.shape(), "; on ",
                                name_of(backend),
                                " it must have fewer than 2^31 frames, of less than 4 GiB each"));
  }
}

aclTensor* as_int32(Call& call, std::string_view name, const ConstTensorView& indices) {
  if (is_on_host(indices) || indices.element_count() == 0) {
    const std::vector<std::int32_t> narrow = narrow_indices(indices);
    return call.input(
        name, ConstTensorView(narrow.data(), DType::int32, indices.shape()).on({DeviceType::host}));
  }
  if (indices.dtype() != DType::int32) {
    throw ArgumentError(message("rnnt_loss: ", name, " has dtype ", indices.dtype(),
                                "; on an NPU it must be int32"));
  }
  return call.input(name, indices);
}

/// The operator gives a reduced loss the shape [1].
template <class Void>
BasicTensorView<Void> as_vector(const BasicTensorView<Void>& costs) {
  return costs.element_count() == 1
             ? BasicTensorView<Void>(costs.data(), costs.dtype(), {1}).on(costs.device())
             : costs;
}

}  // namespace

void rnnt_loss(const ConstTensorView& logits, const transducer::Problem& problem,
               const transducer::Passes& passes, const std::optional<TensorView>& grad,
               const Context& context) {
  const auto& [geometry, transcripts, options, extent] = problem;
  if (geometry.size == 0 && options.reduction == Reduction::none) return;
  if (geometry.size > 0) check_limits(logits, geometry, context.backend);
  Call call("rnnt_loss", passes.device(), context);
  const std::array inputs{
      call.input("logits", logits),
      as_int32(call, "targets", transcripts.targets),
      as_int32(call, "logit_lengths", transcripts.logit_lengths),
      as_int32(call, "target_lengths", transcripts.target_lengths),
      passes.grad_costs ? call.input("grad_costs", as_vector(*passes.grad_costs)) : nullptr,
      passes.saved_lattice ? call.input("lattice", *passes.saved_lattice) : nullptr};
  const auto unused = [](DType dtype) { return TensorView(nullptr, dtype, {0}); };
  const std::array outputs{
      call.output("costs", as_vector(passes.costs.value_or(unused(DType::float32)))),
      call.output_over("out", grad.value_or(unused(logits.dtype())), logits),
      call.output("lattice", passes.lattice_to_save.value_or(unused(DType::float32)))};
  Pass pass = grad ? loss_and_grad : loss_only;
  if (passes.lattice_to_save) pass = forward;
  if (passes.saved_lattice) pass = backward;
  call.run(call.acl().transducer, inputs[0], inputs[1], inputs[2], inputs[3], inputs[4], inputs[5],
           options.blank, options.clamp, options.fused_log_softmax, options.fastemit_lambda,
           options.delay_penalty, options.one_sym_per_frame,
           static_cast<std::int64_t>(options.reduction), pass, outputs[0], outputs[1], outputs[2]);
}

}  // namespace wavetile::ascend
