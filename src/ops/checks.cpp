#include "ops/checks.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <vector>

#include "core/arithmetic.h"
#include "core/overlap.h"
#include "wavetile/runtime.h"

namespace wavetile {
namespace {

constexpr int depth_limit_bits = 31;
// Hours on a CPU, and seconds on the fastest GPU.
constexpr int work_limit_bits = 50;

bool within_size_limit(const Dims& shape, const Dims& strides) {
  constexpr Index size_limit = Index{1} << size_limit_bits;
  Index count = 1;
  Index span = 0;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const Index stride = strides[axis];
    const Index size = std::max<Index>(shape[axis], 1);
    Index reach = 0;
    if (stride < -size_limit || stride > size_limit ||
        __builtin_mul_overflow(count, size, &count) || count > size_limit ||
        __builtin_mul_overflow(std::abs(stride), size - 1, &reach) || reach > size_limit - span) {
      return false;
    }
    span += reach;
  }
  return true;
}

std::string names_of_backends(const std::function<bool(const BackendTable&)>& is_wanted) {
  std::vector<std::string_view> names;
  for (const BackendTable& each : built_backends()) {
    if (each.is_present() && is_wanted(each)) names.push_back(name_of(each.backend));
  }
  return alternatives(names);
}

const BackendTable& find_backend(const Refusal& refusal, Backend backend) {
  for (const BackendTable& each : built_backends()) {
    if (each.backend != backend) continue;
    if (!each.is_present()) refusal.fail(each.why_absent());
    return each;
  }
  refusal.fail("backend ", name_of(backend), " is not built in; this build has ",
               names_of_backends([](const BackendTable&) { return true; }));
}

}  // namespace

Checker::Checker(std::string_view name, const Context& context)
    : Refusal{name}, backend_(find_backend(*this, context.backend)) {
  if (context.num_threads < 0 || context.num_threads > max_threads) {
    fail("num_threads is ", context.num_threads, "; it must be from 0 to ", max_threads);
  }
}

void Checker::fail_absent(const std::function<bool(const BackendTable&)>& has_entry) const {
  fail("backend ", name_of(backend_.backend), " does not have this operator; only ",
       names_of_backends(has_entry), " does");
}

Device Checker::locate(std::string_view name, const ConstTensorView& view) const {
  const DeviceType type = view.device().type;
  if (type == DeviceType::unknown && backend_.locate != nullptr) return backend_.locate(view);
  if (type == DeviceType::unknown || type == DeviceType::host) return {DeviceType::host};
  if (type == DeviceType::meta) return {type};
  if (type != backend_.own_memory) {
    fail(name, " is in ", type == DeviceType::cuda ? "a GPU" : "an NPU", "'s memory; backend ",
         name_of(backend_.backend), " needs it on ",
         backend_.own_memory == DeviceType::ascend ? "an NPU" : "the CPU");
  }
  return view.device();
}

Argument& Checker::add(std::string_view name, const ConstTensorView& view, DTypes allowed,
                       Exemption exemption) {
  if (std::ranges::find(allowed, view.dtype()) == allowed.end()) {
    fail_dtype(name, name_of(view.dtype()), allowed);
  }
  if (view.strides().size() != view.rank()) {
    fail(name, " has shape ", view.shape(), " and strides ", view.strides(),
         "; it must have one stride for each axis");
  }
  if (std::ranges::any_of(view.shape(), [](Index size) { return size < 0; })) {
    fail(name, " has shape ", view.shape(), "; sizes must not be negative");
  }
  size(name, view.shape(), view.strides());
  if (view.element_count() > 0 && view.device().type != DeviceType::meta) {
    if (view.data() == nullptr) fail(name, " is a null pointer; only an empty tensor may be");
    const Index element_bytes = size_of(view.dtype());
    if ((reinterpret_cast<std::intptr_t>(view.data()) & (element_bytes - 1)) != 0) {
      fail(name, " is misaligned; ", view.dtype(), " must start on a multiple of ", element_bytes,
           " bytes");
    }
  }
  if (count_ == max_tensors) throw std::logic_error("a Checker has no room for another tensor");
  return *new (&tensors_[count_++]) Argument{name, view.on(locate(name, view)), exemption, false};
}

const Argument& Checker::input(std::string_view name, const ConstTensorView& view, DTypes allowed,
                               Exemption exemption) {
  return add(name, view, allowed, exemption);
}

const Argument& Checker::output(std::string_view name, TensorView& view, DTypes allowed,
                                Exemption exemption) {
  Argument& tensor = add(name, view, allowed, exemption);
  if (overlaps_itself(tensor.view)) {
    fail(name, " overlaps itself (shape ", view.shape(), ", strides ", view.strides(),
         "); each element that is written must have its own memory");
  }
  tensor.is_written = true;
  if (view.device() != tensor.view.device()) view = view.on(tensor.view.device());
  return tensor;
}

void Checker::size(std::string_view name, const Dims& shape, const Dims& strides) const {
  if (!within_size_limit(shape, strides)) {
    fail(name, " has shape ", shape, " and strides ", strides, "; it must hold and span at most 2^",
         size_limit_bits, " elements");
  }
}

void Checker::work(Index rows, Index columns, Index depth, std::string_view depth_name) const {
  if (depth > Index{1} << depth_limit_bits) {
    fail(depth_name, " is ", depth, "; it must be at most 2^", depth_limit_bits);
  }
  if (saturating_product(saturating_product(rows, columns), depth) > Index{1} << work_limit_bits) {
    fail("the call needs ", rows, " x ", columns, " x ", depth,
         " multiply-adds; it must need at most 2^", work_limit_bits);
  }
}

void Checker::activation(Activation given, float alpha, ActivationList allowed) const {
  if (given != Activation::none &&
      std::ranges::find(allowed, given, &NamedActivation::value) == allowed.end()) {
    std::vector<std::string_view> names{"none"};
    for (const NamedActivation& each : allowed) names.push_back(each.name);
    const auto* known = std::ranges::find(matmul_activations, given, &NamedActivation::value);
    fail(
        "activation is ",
        known != matmul_activations.end() ? message(known->name) : message(static_cast<int>(given)),
        "; it must be ", alternatives(names));
  }
  if (!std::isfinite(alpha)) fail("alpha is ", alpha, "; it must be finite in float32");
}

void Checker::rank(const Argument& tensor, int expected, std::string_view axes) const {
  if (tensor.view.rank() != expected) {
    fail(tensor.name, " must be ", expected, "-D, ", axes, "; it has shape ", tensor.view.shape());
  }
}

void Checker::shape(const Argument& tensor, const Dims& expected, std::string_view reason) const {
  if (tensor.view.shape() != expected) {
    fail(tensor.name, " has shape ", tensor.view.shape(), "; it must be ", expected, ", ", reason);
  }
}

void Checker::same_dtype(const Argument& tensor, const Argument& model) const {
  if (tensor.view.dtype() != model.view.dtype()) {
    fail(tensor.name, " has dtype ", tensor.view.dtype(), "; it must be ", model.view.dtype(),
         ", like ", model.name);
  }
}

void Checker::same_dtype_and_shape(const Argument& tensor, const Argument& model) const {
  same_dtype(tensor, model);
  if (tensor.view.shape() != model.view.shape()) {
    shape(tensor, model.view.shape(), message("like ", model.name));
  }
}

void Checker::disjoint(const Argument& output, const Argument& other) const {
  // A meta view that has an address is checked against views on any device.
  const bool is_meta = output.view.device().type == DeviceType::meta;
  if (!is_meta && output.view.device() != other.view.device()) return;
  if (output.view.data() == nullptr || other.view.data() == nullptr) return;
  const bool may_be_same =
      output.exemption == Exemption::in_place && other.exemption == output.exemption;
  if (may_be_same && same_elements(output.view, other.view)) return;
  if (!overlaps(output.view, other.view)) return;
  if (may_be_same) {
    fail(output.name, " partly overlaps ", other.name,
         "; they must be the same view or share no memory");
  }
  fail(output.name, " overlaps ", other.name, "; they must not share memory");
}

bool Checker::can_run() const {
  const auto tensors = std::span(tensors_).first(count_);
  const Argument* first = nullptr;
  bool has_memory = true;
  for (const Argument& tensor : tensors) {
    const Device device = tensor.view.device();
    has_memory &= device.type != DeviceType::meta;
    const bool stays = tensor.exemption == Exemption::on_host && device.type == DeviceType::host;
    if (stays || (device.type != DeviceType::meta && tensor.view.element_count() == 0)) continue;
    if (first == nullptr) first = &tensor;
    if (device != first->view.device()) {
      fail(tensor.name, " is on ", device, "; it must be on ", first->view.device(), ", like ",
           first->name);
    }
  }
  // Inputs come before outputs, so this visits every pair that has an output.
  for (std::size_t i = 0; i < count_; ++i) {
    for (std::size_t earlier = 0; tensors[i].is_written && earlier < i; ++earlier) {
      disjoint(tensors[i], tensors[earlier]);
    }
  }
  return has_memory;
}

}  // namespace wavetile
