#include "wavetile/rnnt_align.h"

#include "ops/transducer_checks.h"

namespace wavetile {

void rnnt_align(const RnntInputs& inputs, TensorView frames, TensorView posteriors,
                const AlignOptions& options, const Context& context) {
  Checker check("rnnt_align", &BackendTable::rnnt_align, context);
  const auto [logits, problem] =
      check_stored_logits(check, inputs,
                          {.blank = options.blank,
                           .fused_log_softmax = options.fused_log_softmax,
                           .one_sym_per_frame = options.one_sym_per_frame,
                           .durations = options.durations,
                           .sigma = options.sigma},
                          INT32_MAX /* The type of `frames`. */);
  const Dims& shape = inputs.targets.shape();
  check.shape(check.output("posteriors", posteriors, float32_only), shape, "like targets");
  check.shape(check.output("frames", frames, int32_only), shape, "like targets");
  if (check.can_run())
    check.backend().rnnt_align(logits.view, problem, frames, posteriors, context);
}

}  // namespace wavetile
