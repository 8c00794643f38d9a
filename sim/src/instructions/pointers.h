// A kernel's loads and stores through plain pointers. They get the checks of GetValue and SetValue.
// server/sanitizer_hooks.cpp says how they are seen.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "wavetile/sim/operands.h"

namespace wavetile::sim {

/// Runs a core's kernel. It throws what `before_pointer_access` could not.
void run_with_pointer_checks(const std::function<void()>& kernel);

/// An instruction takes its scalar by reference, and that may be to an element in UB or GM.
void load_scalar_operand(const void* scalar, Type type, const Instruction& at);

/// The cores, of any thread's launch, that are inside their kernels.
inline std::atomic<int> running_kernels = 0;

/// Where this thread's kernel has its outermost frame, or 0 if the thread is no core. Nearly every
/// access is to the stack below it, and needs no check.
inline thread_local std::uintptr_t kernel_stack_top = 0;

/// Does nothing unless the address is in UB or GM. The access is made by the code at `caller`.
void before_pointer_access(std::uintptr_t address, std::uint64_t count, bool is_store,
                           const void* caller);

}  // namespace wavetile::sim
