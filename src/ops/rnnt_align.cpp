#include "wavetile/rnnt_align.h"

#include "ops/transducer_checks.h"

namespace wavetile {

void rnnt_align(const RnntInputs& inputs, TensorView frames, TensorView posteriors,
                const AlignOptions& options, const Context& context) {
  Checker check("rnnt_align", &BackendTable::rnnt_align, context);
  const auto [logits, problem] = check_stored_logits(check, inputs, as_loss_options(options),
                                                     INT32_MAX /* The type of `frames`. */);
  check_alignment(check, problem, frames, posteriors);
  if (check.can_run())
    check.backend().rnnt_align(logits.view, problem, frames, posteriors, context);
}

}  // namespace wavetile
