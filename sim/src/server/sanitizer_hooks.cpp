// The command compiles kernels and programs with -fsanitize=thread,return. The compiler then puts a
// call before each load and store, and where a function ends without its value. Those calls are
// linked to these functions, and not to the sanitizers' libraries.
#include <cstdint>
#include <cstring>

#include "checks/findings.h"
#include "instructions/pointers.h"
#include "machine/supervisor.h"
#include "runtime/host_memory.h"

namespace wavetile::sim {
namespace {

[[gnu::noinline]] void dispatch(std::uintptr_t address, std::uint64_t count, bool is_store,
                                const void* caller) {
  const std::uintptr_t top = kernel_stack_top;
  const auto bottom = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  if (top == 0) {
    if (is_watched_on_host(address, count)) before_host_access(address, count, is_store, caller);
  } else if (address < bottom || address >= top) {
    before_pointer_access(address, count, is_store, caller);
  }
}

// A host's loops, such as those that work out the right answer, pay only for these two tests.
[[gnu::always_inline]] inline void before_access(const void* pointer, std::uint64_t count,
                                                 bool is_store, const void* caller) {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  if (running_kernels.load(std::memory_order_relaxed) > 0 || is_watched_on_host(address, count))
    dispatch(address, count, is_store, caller);
}

}  // namespace
}  // namespace wavetile::sim

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the compilers' names.
extern "C" {

#define WAVETILE_SIM_HOOK(name, count, is_store)                                         \
  void __tsan_##name(const void* pointer) {                                              \
    wavetile::sim::before_access(pointer, count, is_store, __builtin_return_address(0)); \
  }
#define WAVETILE_SIM_HOOKS(count)                        \
  WAVETILE_SIM_HOOK(read##count, count, false)           \
  WAVETILE_SIM_HOOK(write##count, count, true)           \
  WAVETILE_SIM_HOOK(unaligned_read##count, count, false) \
  WAVETILE_SIM_HOOK(unaligned_write##count, count, true)
WAVETILE_SIM_HOOKS(1)
WAVETILE_SIM_HOOKS(2)
WAVETILE_SIM_HOOKS(4)
WAVETILE_SIM_HOOKS(8)
WAVETILE_SIM_HOOKS(16)

void __tsan_read_range(const void* pointer, std::size_t count) {
  wavetile::sim::before_access(pointer, count, false, __builtin_return_address(0));
}
void __tsan_write_range(const void* pointer, std::size_t count) {
  wavetile::sim::before_access(pointer, count, true, __builtin_return_address(0));
}

// The prelude of a kernel sends these functions of the C library here too.
void* __tsan_memmove(void* to, const void* from, std::size_t count) {
  wavetile::sim::before_access(from, count, false, __builtin_return_address(0));
  wavetile::sim::before_access(to, count, true, __builtin_return_address(0));
  return std::memmove(to, from, count);
}
[[gnu::alias("__tsan_memmove")]] void* __tsan_memcpy(void* to, const void* from, std::size_t count);
void* __tsan_memset(void* to, int value, std::size_t count) {
  wavetile::sim::before_access(to, count, true, __builtin_return_address(0));
  return std::memset(to, value, count);
}

int __tsan_memcmp(const void* first, const void* second, std::size_t count) {
  for (const void* side : {first, second})
    wavetile::sim::before_access(side, count, false, __builtin_return_address(0));
  return std::memcmp(first, second, count);
}

void __ubsan_handle_missing_return(void* data) {
  using namespace wavetile::sim;
  const Site& site = *static_cast<const Site*>(data);  // The compiler's record starts the same way.
  supervisor->on_fault(Fault(std::vector{finding_at(
      "missing-return", site,
      text(site.file, ':', site.line, ": this function ended without returning its value"))}));
}

void __tsan_init() {}
void __tsan_func_entry(const void* /*caller*/) {}
void __tsan_func_exit() {}
void __tsan_vptr_read(const void* /*pointer*/) {}
void __tsan_vptr_update(const void* /*pointer*/, const void* /*value*/) {}

// The compilers also replace the host code's atomic operations. These ignore the memory order that
// follows their parameters, and take the strongest.
#define WAVETILE_SIM_ATOMIC(bits, name, built_in)                                    \
  std::uint##bits##_t __tsan_atomic##bits##_##name(std::uint##bits##_t* place,       \
                                                   std::uint##bits##_t value, int) { \
    return built_in(place, value, __ATOMIC_SEQ_CST);                                 \
  }
#define WAVETILE_SIM_ATOMICS(bits)                                                              \
  WAVETILE_SIM_ATOMIC(bits, exchange, __atomic_exchange_n)                                      \
  WAVETILE_SIM_ATOMIC(bits, store, __atomic_exchange_n)                                         \
  WAVETILE_SIM_ATOMIC(bits, fetch_add, __atomic_fetch_add)                                      \
  WAVETILE_SIM_ATOMIC(bits, fetch_sub, __atomic_fetch_sub)                                      \
  WAVETILE_SIM_ATOMIC(bits, fetch_and, __atomic_fetch_and)                                      \
  WAVETILE_SIM_ATOMIC(bits, fetch_or, __atomic_fetch_or)                                        \
  WAVETILE_SIM_ATOMIC(bits, fetch_xor, __atomic_fetch_xor)                                      \
  std::uint##bits##_t __tsan_atomic##bits##_load(const std::uint##bits##_t* place, int) {       \
    return __atomic_load_n(place, __ATOMIC_SEQ_CST);                                            \
  }                                                                                             \
  std::uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(                               \
      std::uint##bits##_t* place, std::uint##bits##_t expected, std::uint##bits##_t value, int, \
      int) {                                                                                    \
    return __sync_val_compare_and_swap(place, expected, value);                                 \
  }                                                                                             \
  bool __tsan_atomic##bits##_compare_exchange_strong(std::uint##bits##_t* place,                \
                                                     std::uint##bits##_t* expected,             \
                                                     std::uint##bits##_t value, int, int) {     \
    return __atomic_compare_exchange_n(place, expected, value, false, __ATOMIC_SEQ_CST,         \
                                       __ATOMIC_SEQ_CST);                                       \
  }                                                                                             \
  bool __tsan_atomic##bits##_compare_exchange_weak(std::uint##bits##_t* place,                  \
                                                   std::uint##bits##_t* expected,               \
                                                   std::uint##bits##_t value, int, int) {       \
    return __tsan_atomic##bits##_compare_exchange_strong(place, expected, value, 0, 0);         \
  }
WAVETILE_SIM_ATOMICS(8)
WAVETILE_SIM_ATOMICS(16)
WAVETILE_SIM_ATOMICS(32)
WAVETILE_SIM_ATOMICS(64)
void __tsan_atomic_thread_fence(int) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void __tsan_atomic_signal_fence(int) {}
}
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)
