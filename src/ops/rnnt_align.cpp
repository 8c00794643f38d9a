#include "wavetile/rnnt_align.h"

#include "core/strided.h"
#include "ops/transducer_checks.h"

namespace wavetile {
namespace {

void check_frames_fit(const Checker& check, const ConstTensorView& logit_lengths) {
  for (Index b = 0; is_on_host(logit_lengths) && b < logit_lengths.size(0); ++b) {
    if (const Index frames = index_at(logit_lengths, b); frames > INT32_MAX) {
      check.fail("utterance ", b, " has logit_lengths ", frames, "; it must fit in int32");
    }
  }
}

}  // namespace

void rnnt_align(const RnntInputs& inputs, TensorView frames, TensorView posteriors,
                const AlignOptions& options, const Context& context) {
  Checker check("rnnt_align", &BackendTable::rnnt_align, context);
  const auto [logits, problem] =
      check_stored_logits(check, inputs,
                          {.blank = options.blank,
                           .fused_log_softmax = options.fused_log_softmax,
                           .one_sym_per_frame = options.one_sym_per_frame});
  check_frames_fit(check, problem.transcripts.logit_lengths);
  const Dims& shape = inputs.targets.shape();
  check.shape(check.output("posteriors", posteriors, float32_only), shape, "like targets");
  check.shape(check.output("frames", frames, int32_only), shape, "like targets");
  if (check.can_run())
    check.backend().rnnt_align(logits.view, problem, frames, posteriors, context);
}

}  // namespace wavetile
