#pragma once

#include "core/arithmetic.h"
#include "core/float_mode.h"
#include "core/function_ref.h"
#include "wavetile/context.h"

namespace wavetile {

/// The threads that a call with `work` to do should use, if a thread pays for itself from
/// `work_per_thread` on. At least 1.
int threads_for(Index work, Index work_per_thread, const Context& context);

/// Runs `body(task, worker)` for each task in [0, tasks), in a known floating-point mode. No two
/// running bodies share a `worker`, which is below `threads`. The body must not throw.
void parallel_for(Index tasks, int threads, Subnormals subnormals,
                  FunctionRef<void(Index task, int worker)> body);

}  // namespace wavetile
