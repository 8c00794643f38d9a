#include "ops/checks.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "core/arithmetic.h"
#include "core/overlap.h"
#include "ops/backends.h"
#include "wavetile/runtime.h"

namespace wavetile {
namespace {

// Beyond any address space, and small enough that sums of offsets in bytes cannot overflow.
constexpr int size_limit_bits = 56;
constexpr Index size_limit = Index{1} << size_limit_bits;

bool within_size_limit(const ConstTensorView& view) {
  Index count = 1;
  Index span = 0;
  for (int axis = 0; axis < view.rank(); ++axis) {
    const Index stride = view.stride(axis);
    const Index size = std::max<Index>(view.size(axis), 1);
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

}  // namespace

void Checker::fail_dtype(std::string_view name, std::string_view dtype, DTypes allowed) const {
  fail(name, " has dtype ", dtype, "; it must be ", alternatives(allowed));
}

void Checker::context(const Context& context) const {
  if (find_backend(context) == nullptr) {
    std::vector<std::string_view> names(built_backends().size());
    std::ranges::transform(built_backends(), names.begin(),
                           [](const BackendTable& each) { return name_of(each.backend); });
    fail("backend ", name_of(context.backend), " is not built in; this build has ",
         alternatives(names));
  }
  if (context.num_threads < 0 || context.num_threads > max_threads) {
    fail("num_threads is ", context.num_threads, "; it must be from 0 to ", max_threads);
  }
}

void Checker::cpu_context(const Context& context) const {
  this->context(context);
  if (context.backend != Backend::cpu) {
    fail("backend ", name_of(context.backend), " does not have this operator; only cpu does");
  }
}

void Checker::input(const Argument& tensor, DTypes allowed) const {
  const auto& [name, view] = tensor;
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
  if (!within_size_limit(view)) {
    fail(name, " has shape ", view.shape(), " and strides ", view.strides(),
         "; it must hold and span at most 2^", size_limit_bits, " elements");
  }
  if (view.element_count() == 0) return;
  if (view.data() == nullptr) fail(name, " is a null pointer; only an empty tensor may be");
  const Index element_bytes = size_of(view.dtype());
  if ((reinterpret_cast<std::intptr_t>(view.data()) & (element_bytes - 1)) != 0) {
    fail(name, " is misaligned; ", view.dtype(), " must start on a multiple of ", element_bytes,
         " bytes");
  }
}

void Checker::output(const Argument& tensor, DTypes allowed) const {
  input(tensor, allowed);
  if (overlaps_itself(tensor.view)) {
    fail(tensor.name, " overlaps itself (shape ", tensor.view.shape(), ", strides ",
         tensor.view.strides(), "); each element that is written must have its own memory");
  }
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
  if (overlaps(output.view, other.view)) {
    fail(output.name, " overlaps ", other.name, "; they must not share memory");
  }
}

void Checker::same_or_disjoint(const Argument& output, const Argument& input) const {
  if (!same_elements(output.view, input.view) && overlaps(output.view, input.view)) {
    fail(output.name, " partly overlaps ", input.name,
         "; they must be the same view or share no memory");
  }
}

}  // namespace wavetile
