#include "core/parallel.h"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <exception>

#include "core/message.h"
#include "wavetile/error.h"
#include "wavetile/runtime.h"

namespace wavetile {
namespace {

// libgomp waits forever for workers that a fork left behind. The handler is registered on loading,
// since PyTorch may start those workers before our first call.
std::atomic<bool> in_forked_child = false;
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { in_forked_child = true; });

// OpenMP keeps its count for each calling thread, so each thread applies the latest set_num_threads
// when it next calls us.
std::atomic<int> requested_threads = 0;
std::atomic<std::uint64_t> requests_made = 0;
thread_local std::uint64_t requests_seen = 0;

void apply_requested_threads() {
  const std::uint64_t made = requests_made;
  if (made == requests_seen) return;
  requests_seen = made;
  omp_set_num_threads(requested_threads);
}

}  // namespace

void set_num_threads(int count) {
  if (count < 1 || count > max_threads) {
    throw ArgumentError(
        message("set_num_threads: the count is ", count, "; it must be from 1 to ", max_threads));
  }
  requested_threads = count;
  ++requests_made;
  apply_requested_threads();
}

int get_num_threads() {
  if (in_forked_child) return 1;
  apply_requested_threads();
  return std::min(omp_get_max_threads(), max_threads);
}

int threads_for(Index work, Index work_per_thread, const Context& context) {
  const Index useful = work / work_per_thread;
  if (useful <= 1 || in_forked_child) return 1;
  const int available = context.num_threads > 0 ? context.num_threads : get_num_threads();
  return static_cast<int>(std::min<Index>(useful, available));
}

void parallel_for(Index tasks, int threads, Subnormals subnormals,
                  FunctionRef<void(Index, int)> body) {
  if (threads == 1 || tasks <= 1) {
    const ScopedFloatMode mode(subnormals);
    for (Index task = 0; task < tasks; ++task) body(task, 0);
    return;
  }
  // A worker's first task is fixed, so repeated small calls find their data in its cache. The rest
  // go to whoever is free, so a slow or shared core holds nobody up.
  std::atomic<Index> claimed = 0;
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure;
#pragma omp parallel num_threads(static_cast <int>(std::min <Index>(threads, tasks)))
  {
    const ScopedFloatMode mode(subnormals);
    const int worker = omp_get_thread_num();
    const int team = omp_get_num_threads();
    try {
      for (Index task = worker; task < tasks && !has_failed.load(std::memory_order_relaxed);
           task = team + claimed.fetch_add(1, std::memory_order_relaxed)) {
        body(task, worker);
      }
    } catch (...) {
      // An exception that left the parallel region would end the process.
      if (!has_failed.exchange(true)) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

void check_interrupt(const Context& context, int worker) {
  if (context.check_interrupt == nullptr || worker != 0) return;
  const ScopedFloatMode mode(Subnormals::keep);
  context.check_interrupt();
}

}  // namespace wavetile
