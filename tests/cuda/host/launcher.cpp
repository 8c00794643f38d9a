// Runs a block's threads as coroutines. Each goes on until a barrier or a shuffle stops it, so a
// missing barrier gives a wrong result every time, and not once in a while.
#include <ucontext.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "machine.h"

inline namespace host_cuda {

dim3 threadIdx;
dim3 blockIdx;
dim3 blockDim;

namespace {

constexpr unsigned max_threads = 1024;
constexpr unsigned warp_lanes = 32;
// Ample even under AddressSanitizer. The odd line keeps the stacks out of each other's cache sets.
constexpr std::size_t stack_bytes = (std::size_t{128} << 10U) + 64;

enum class State { at_shuffle, at_barrier, finished };

using Registers = void* [5];

struct Thread {
  Registers registers;
  bool has_stack;
  State state;
  std::uint64_t value;  // What it brings to a shuffle or a barrier, and then what it takes away.
  unsigned source;
};

std::array<Thread, max_threads> threads;
alignas(64) char stacks[max_threads][stack_bytes];
Registers scheduler;
const std::function<void()>* kernel = nullptr;

[[noreturn]] void fail(const char* what) {
  std::fprintf(stderr, "block %u: %s\n", blockIdx.x, what);
  std::abort();
}

[[gnu::noinline]] void jump(Registers to) { __builtin_longjmp(to, 1); }

/// swapcontext would make a system call each time.
void save_and_jump(Registers from, Registers to) {
  if (__builtin_setjmp(from) == 0) jump(to);
}

// A caller that could see the function would count on the registers that it seems to leave alone.
void (*volatile switch_between)(Registers, Registers) = save_and_jump;

std::uint64_t stop(State state, std::uint64_t value = 0) {
  Thread& self = threads[threadIdx.x];
  self.state = state;
  self.value = value;
  switch_between(self.registers, scheduler);
  return self.value;
}

void serve() {
  while (true) {
    (*kernel)();
    stop(State::finished);
  }
}

[[gnu::noinline]] void start(unsigned index) {
  ucontext_t context{};
  getcontext(&context);
  context.uc_stack.ss_sp = stacks[index];
  context.uc_stack.ss_size = stack_bytes;
  makecontext(&context, serve, 0);
  if (__builtin_setjmp(scheduler) == 0) setcontext(&context);
}

void resume(unsigned index) {
  threadIdx.x = index;
  if (std::exchange(threads[index].has_stack, true)) {
    switch_between(scheduler, threads[index].registers);
  } else {
    start(index);
  }
}

unsigned count_in(State state, unsigned first, unsigned count) {
  unsigned found = 0;
  for (unsigned i = first; i < first + count; ++i) found += threads[i].state == state ? 1 : 0;
  return found;
}

/// Runs a warp as far as its next barrier.
void run_warp(unsigned first, bool backwards) {
  Thread* lanes = &threads[first];
  while (true) {
    for (unsigned i = 0; i < warp_lanes; ++i) resume(first + (backwards ? warp_lanes - 1 - i : i));
    const unsigned shuffling = count_in(State::at_shuffle, first, warp_lanes);
    if (shuffling == 0) return;
    if (shuffling < warp_lanes) fail("only some lanes of a warp reached a shuffle");
    std::array<std::uint64_t, warp_lanes> taken{};
    for (unsigned i = 0; i < warp_lanes; ++i) taken[i] = lanes[lanes[i].source].value;
    for (unsigned i = 0; i < warp_lanes; ++i) lanes[i].value = taken[i];
  }
}

void run_block(bool backwards) {
  const unsigned count = blockDim.x;
  while (true) {
    for (unsigned first = 0; first < count; first += warp_lanes) {
      run_warp(backwards ? count - warp_lanes - first : first, backwards);
    }
    const unsigned waiting = count_in(State::at_barrier, 0, count);
    if (waiting == 0) return;
    if (waiting < count) fail("only some threads reached a barrier");
    std::uint64_t all = 1;
    for (unsigned i = 0; i < count; ++i) all &= threads[i].value;
    for (unsigned i = 0; i < count; ++i) threads[i].value = all;
  }
}

}  // namespace

int __syncthreads_and(int predicate) {  // NOLINT(bugprone-reserved-identifier)
  return static_cast<int>(stop(State::at_barrier, predicate != 0 ? 1 : 0));
}

std::uint64_t exchange_in_warp(unsigned mask, std::uint64_t bits, unsigned source) {
  if (mask != ~0U) fail("this stand-in shuffles only whole warps");
  threads[threadIdx.x].source = source;
  return stop(State::at_shuffle, bits);
}

void run_grid(unsigned blocks, unsigned count, const std::function<void()>& thread) {
  if (count == 0 || count > max_threads || count % warp_lanes != 0) {
    fail("a block must have whole warps, and at most 1024 threads");
  }
  kernel = &thread;
  blockDim.x = count;
  // The last block goes first, and neighbours run their threads in opposite orders, so a kernel
  // that relies on either order fails.
  for (unsigned block = blocks; block-- > 0;) {
    blockIdx.x = block;
    run_block(block % 2 == 1);
  }
}

}  // namespace host_cuda
