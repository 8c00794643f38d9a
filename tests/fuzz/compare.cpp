// libFuzzer's entry point. The back ends must refuse the same calls in the same words, write
// nothing but their outputs, and agree on those to within their bounds. The joiner and the
// aligner, whose results may differ at a threshold or a tie, must agree with the reference instead.
#include <algorithm>
#include <cmath>

#include "case.h"
#include "core/message.h"
#include "machine.h"

namespace wavetile::fuzz {
namespace {

bool needs_reference(const Case& call) {
  return call.chosen == Operator::rnnt_align || call.has_joiner();
}

/// The sum of two back ends' bounds. The products' sums are exact.
double tolerance(const Case& call, const Operand& output, double value) {
  const bool is_float32 = output.dtype == DType::float32;
  if (!is_float32 && output.dtype != DType::float16 && output.dtype != DType::bfloat16) return 0;
  const double half_ulp = output.dtype == DType::float16 ? 0x1p-10 : 0x1p-7;
  const double smallest = output.dtype == DType::float16 ? 0x1p-24 : 0x1p-126;
  const double rounding = (is_float32 ? 8 * 0x1p-23 : 2 * half_ulp) * std::abs(value) + smallest;
  // GELU's 2^-22 |x|, as far as it is neither 0 nor x.
  if (call.chosen == Operator::matmul && call.matmul.activation == Activation::gelu)
    return rounding + 2 * 0x1p-22 * 15;
  if (call.chosen < Operator::rnnt_loss) return rounding;
  const bool is_cost = &output == &call.operands[call.operands.size() - 2];
  // The costs of a batch can cancel, since log-probabilities that are given may be positive.
  return rounding + (is_cost ? 1.1e-5 * std::max(std::abs(value), 30.0) : 3.1e-4);
}

void require_only_outputs_written(Case before, Case& after, bool was_refused) {
  for (std::size_t i = 0; i < after.operands.size() && !was_refused; ++i) {
    const Operand& operand = after.operands[i];
    if (!operand.is_output || !operand.is_present) continue;
    const std::vector<std::byte*> written = after.elements(i);
    auto element = written.begin();
    for (std::byte* old : before.elements(i)) std::copy_n(*element++, size_of(operand.dtype), old);
  }
  if (before.buffers != after.buffers) report(after, "it wrote where it should not have");
}

void require_agreement(Case& expected, Case& actual, std::string_view route) {
  if (needs_reference(actual)) {
    // The reference's bounds are not for operands that are rounded to 16 bits.
    const bool rounds = actual.has_joiner() && actual.operands[0].dtype != DType::float32;
    if (!rounds) require_reference_results(actual);
    return;
  }
  for (std::size_t i = 0; i < actual.operands.size(); ++i) {
    const Operand& operand = actual.operands[i];
    if (!operand.is_output || !operand.is_present) continue;
    const std::vector<std::byte*> ours = expected.elements(i);
    const std::vector<std::byte*> theirs = actual.elements(i);
    for (std::size_t j = 0; j < ours.size(); ++j) {
      const double a = read_value(ours[j], operand.dtype);
      const double b = read_value(theirs[j], operand.dtype);
      if (a == b || (std::isnan(a) && std::isnan(b))) continue;
      if (std::isfinite(a) && std::abs(a - b) <= tolerance(actual, operand, a)) continue;
      report(actual, message("element ", j, " of operand ", i, " is ", a, " on cpu, and ", b,
                             " on ", route));
    }
  }
}

/// Unlike the reference, the whole lattice also judges inputs that are not finite, and to within a
/// rounding.
void require_costs_of_whole_lattice(const Case& original, Case& bounded, Backend backend) {
  if (original.chosen != Operator::joiner || original.skip_below == 0) return;
  Case whole = original;
  whole.skip_below = 0;
  run(whole, {.backend = backend});
  const std::vector<std::byte*> ours = bounded.elements(7);
  auto cost = ours.begin();
  for (const std::byte* element : whole.elements(7)) {
    const double exact = read_value(element, DType::float32);
    const double found = read_value(*cost++, DType::float32);
    if (found == exact || (std::isnan(found) && std::isnan(exact))) continue;
    // With a delay penalty, the costs of a batch can cancel.
    if (std::abs(found - exact) <= 0x1p-22 * std::abs(exact) + 1e-7) continue;
    report(original, message("a cost is ", found, " on ", name_of(backend), ", and ", exact,
                             " over the whole lattice"));
  }
}

/// With every tensor on the GPU, where the kernels alone stand between a bad index and memory.
void run_on_gpu(const Case& original, Case& expected, bool is_valid) {
  Case call = original;
  Adoption adoption;
  for (const auto& buffer : call.buffers) adoption.add(buffer.data(), buffer.size(), 0);
  const bool was_refused = !run(call, {.backend = Backend::cuda}).empty();
  require_only_outputs_written(original, call, was_refused);
  if (is_valid) require_agreement(expected, call, "cuda, in place");
}

void compare(const Case& original) {
  Case expected = original;
  const std::string refusal = run(expected, {.num_threads = 1});
  require_only_outputs_written(original, expected, !refusal.empty());
  Case threaded = original;
  run(threaded, {.num_threads = 3});
  if (threaded.buffers != expected.buffers) report(original, "the thread count changed its bits");
  const bool is_on_ascend =
      original.chosen <= Operator::rnnt_loss && original.rnnt.durations.empty();
  if (needs_reference(original) && refusal.empty()) require_reference_results(expected);
  if (refusal.empty()) require_costs_of_whole_lattice(original, expected, Backend::cpu);

  for (const Backend backend : {Backend::ascend_sim, Backend::cuda}) {
    if (backend == Backend::ascend_sim && !is_on_ascend) continue;
    Case call = original;
    if (const std::string said = run(call, {.backend = backend}); said != refusal) {
      report(call, message(name_of(backend), " said '", said, "', and cpu '", refusal, "'"));
    }
    require_only_outputs_written(original, call, !refusal.empty());
    if (!refusal.empty()) continue;
    require_agreement(expected, call, name_of(backend));
    require_costs_of_whole_lattice(original, call, backend);
  }
  run_on_gpu(original, expected, refusal.empty());
  if (!is_on_ascend) return;

  Case direct = original;
  const bool is_same_call =
      original.chosen != Operator::rnnt_loss ||
      (original.rnnt.reduction == Reduction::none && !original.has_two_halves);
  const bool ran = run_aclnn(direct);
  // It does not refuse an output that overlaps itself or an input.
  if (!refusal.empty()) return;
  require_only_outputs_written(original, direct, !ran);
  if (ran && is_same_call) require_agreement(expected, direct, "aclnn");
}

}  // namespace
}  // namespace wavetile::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  wavetile::fuzz::compare(wavetile::fuzz::make_case({data, size}));
  return 0;
}
