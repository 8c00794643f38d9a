#include "case.h"
#include "cuda/backend.h"
#include "machine.h"

namespace wavetile::fuzz {
namespace {

RnntInputs rnnt_inputs(Case& call) {
  return {call.view(0), call.view(1), call.view(2), call.view(3)};
}

void run_loss(Case& call, const Context& context) {
  const RnntInputs inputs = rnnt_inputs(call);
  const TensorView costs = call.view(4);
  const std::optional<TensorView> grad = call.optional_view(5);
  if (!call.has_two_halves || !grad || call.operands[0].is_absurd) {
    return rnnt_loss(inputs, costs, grad, call.rnnt, context);
  }
  const Dims shape = rnnt_lattice_shape(inputs.logits.shape(), call.rnnt);
  std::vector<float> cells(
      static_cast<std::size_t>(TensorView(nullptr, {}, shape).element_count()));
  const TensorView lattice(cells.data(), DType::float32, shape);
  const float upstream = -0.5F;
  const ConstTensorView grad_costs(&upstream, DType::float32, costs.shape(),
                                   std::vector<Index>(static_cast<std::size_t>(costs.rank())));
  Adoption adoption;
  if (const Device device = cuda::locate(costs); device.type == DeviceType::cuda) {
    adoption.add(cells.data(), 1, device.index);
    adoption.add(&upstream, 1, device.index);
  }
  const auto before = call.buffers[call.operands[4].buffer];
  rnnt_loss_forward(inputs, costs, lattice, call.rnnt, context);
  try {
    rnnt_loss_backward(inputs, lattice, grad_costs, *grad, call.rnnt, context);
  } catch (const ArgumentError&) {
    call.buffers[call.operands[4].buffer] = before;  // The first half was not at fault.
    throw;
  }
}

JointInputs joint_inputs(Case& call) {
  return {call.view(0), call.view(1), call.view(2), call.optional_view(3),
          call.view(4), call.view(5), call.view(6)};
}

void run_joiner(Case& call, const Context& context) {
  joint_rnnt_loss(joint_inputs(call), call.view(7),
                  {call.optional_view(8), call.optional_view(9), call.optional_view(10),
                   call.optional_view(11)},
                  joint_options(call), context);
}

}  // namespace

JointOptions joint_options(const Case& call) {
  const RnntOptions& loss = call.rnnt;
  return {loss.blank,  loss.reduction,       call.joint_activation, call.skip_below,
          loss.clamp,  loss.fastemit_lambda, loss.delay_penalty,    loss.one_sym_per_frame,
          joint_alpha, call.dropout,         dropout_seed,          loss.durations,
          loss.sigma};
}

std::string run(Case& call, const Context& context) try {
  const RnntOptions& loss = call.rnnt;
  switch (call.chosen) {
    case Operator::asin_grad: asin_grad(call.view(0), call.view(1), call.view(2), context); break;
    case Operator::sigmoid: sigmoid_(call.view(0), call.rounding, context); break;
    case Operator::matmul:
      matmul(call.view(0), call.view(1), call.optional_view(2), call.view(3), call.matmul, context);
      break;
    case Operator::rnnt_loss: run_loss(call, context); break;
    case Operator::rnnt_align:
      rnnt_align(
          rnnt_inputs(call), call.view(4), call.view(5),
          {loss.blank, loss.fused_log_softmax, loss.one_sym_per_frame, loss.durations, loss.sigma},
          context);
      break;
    case Operator::joiner: run_joiner(call, context); break;
    case Operator::joint_rnnt_align:
      joint_rnnt_align(joint_inputs(call),
                       {call.view(7), call.view(8), call.view(9), call.view(10), call.view(11)},
                       {loss.blank, call.joint_activation, joint_alpha, loss.one_sym_per_frame,
                        loss.durations, loss.sigma},
                       context);
      break;
    case Operator::lattice_loss:
      lattice_loss({call.view(0), call.view(1), call.view(2)}, call.view(3), call.optional_view(4),
                   {call.steps, loss.reduction}, context);
      break;
  }
  return "";
} catch (const ArgumentError& error) {
  return error.what();
}

}  // namespace wavetile::fuzz
