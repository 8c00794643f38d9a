#pragma once

#include "core/arithmetic.h"
#include "core/float_mode.h"
#include "core/function_ref.h"
#include "wavetile/context.h"

namespace wavetile {

/// The number of threads to use for `work`, where each must get at least `work_per_thread` to be
/// worth waking. It is at least 1.
int threads_for(Index work, Index work_per_thread, const Context& context);

/// Runs `body(task, worker)` for each task in [0, tasks), in a known floating-point mode. No two
/// running bodies share a `worker`, which is below `threads`. If a body throws, no further task
/// starts, and the first exception reaches the caller once the running ones have ended. Worker 0 is
/// the calling thread.
void parallel_for(Index tasks, int threads, Subnormals subnormals,
                  FunctionRef<void(Index task, int worker)> body);

/// Calls the context's `check_interrupt`, which may throw to stop a long call. It does nothing on
/// any worker but 0.
void check_interrupt(const Context& context, int worker = 0);

}  // namespace wavetile
