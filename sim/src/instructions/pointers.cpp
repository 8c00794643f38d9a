#include "instructions/pointers.h"

#include <csetjmp>
#include <exception>
#include <utility>

#include "checks/all_checks.h"
#include "instructions/data_cache.h"
#include "machine/supervisor.h"

namespace wavetile::sim {
namespace {

// The compiler takes it that a load or a store throws nothing, so no exception can pass through the
// kernel's frames from there. It is carried over them by a jump.
thread_local std::jmp_buf kernel_exit;
thread_local std::exception_ptr carried;

struct RunningKernel {
  RunningKernel() { ++running_kernels; }
  ~RunningKernel() { --running_kernels; }
  RunningKernel(const RunningKernel&) = delete;
  RunningKernel& operator=(const RunningKernel&) = delete;
};

/// Anything wider than a number is a struct, whose padding nothing writes.
std::uint64_t bytes_that_need_values(std::uint64_t count) {
  return count > sizeof(std::uint64_t) ? 1 : count;
}

void access_ub(Core& core, std::uint64_t offset, std::uint64_t count, bool is_store,
               const Instruction& at) {
  const Bytes bytes =
      core.access(core.rest_of(Memory::ub, offset, Type::uint8), 0, count,
                  is_store ? Access::write : Access::read, core.issue_scalar_access(at));
  if (is_store) return bytes.mark(count, true);
  notify(core,
         event::LocalValueUsed{bytes.all_written(bytes_that_need_values(count)), "the value", at});
}

/// The bytes lie in one line of the data cache. A load needs values in the first `needed`.
void access_gm(Core& core, Allocation& allocation, std::uintptr_t address, std::uint64_t count,
               std::uint64_t needed, bool is_store, const Instruction& at) {
  // A GlobalTensor's operator() has cached the line of the element that it returns.
  if (!core.data_cache.contains(line_of(address))) notify(core, event::PlainPointerUsed{at});
  if (is_store) return store_through_cache(core, {address}, nullptr, count, at);
  const Bytes cached = load_through_cache(core, {address}, count, at);
  notify(core, event::GmValueUsed{cached, address, std::min(count, needed), "the value", at});
  // The load will take its value from GM, which lacks what SetValue has left in the cache.
  const DataCacheLine& line = core.data_cache.at(line_of(address));
  if (!line.dirtied_at) return;
  std::memcpy(allocation.at(address).values, cached.values, count);
  std::memcpy(line.as_loaded.at(address % data_cache_line_bytes).values, cached.values, count);
}

/// `instruction` is called only for an address in UB or GM, since it may have to look up a line.
template <class Locate>
void check_access(std::uintptr_t address, std::uint64_t count, bool is_store,
                  const Locate& instruction) {
  Core& core = Core::current();
  const std::uint64_t offset =
      address - reinterpret_cast<std::uintptr_t>(core.unified_buffer.at(0).values);
  // UB's shadow follows it, so an access that runs off its end lands there.
  const bool is_in_ub = offset < 2 * whole_unified_buffer_bytes;
  const std::shared_ptr<Allocation> allocation = is_in_ub ? nullptr : find_allocation_near(address);
  if (!is_in_ub && !allocation) return;
  const Instruction at = instruction();
  checks::Limits::count(core, at);
  if (is_in_ub && core.is_cube()) return;
  if (is_in_ub) {
    notify(core, event::LocalPointer{Memory::ub, offset, at});
    return access_ub(core, offset, count, is_store, at);
  }
  std::uint64_t needed = bytes_that_need_values(count);
  for (const std::uintptr_t end = address + count; address < end;) {
    const std::uintptr_t next = std::min(end, line_of(address) + data_cache_line_bytes);
    access_gm(core, *allocation, address, next - address, std::exchange(needed, 0), is_store, at);
    address = next;
  }
}

}  // namespace

void run_with_pointer_checks(const std::function<void()>& kernel) {
  if (supervisor == nullptr) return kernel();
  kernel_stack_top = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  const RunningKernel running;
  if (setjmp(kernel_exit) != 0) std::rethrow_exception(carried);
  kernel();
}

void load_scalar_operand(const void* scalar, Type type, const Instruction& at) {
  if (supervisor != nullptr && scalar != nullptr)
    check_access(reinterpret_cast<std::uintptr_t>(scalar), size_of(type), false,
                 [&] { return at; });
}

void before_pointer_access(std::uintptr_t address, std::uint64_t count, bool is_store,
                           const void* caller) {
  try {
    return check_access(address, count, is_store, [&] {
      return Instruction{is_store ? "a store through a pointer" : "a load through a pointer",
                         supervisor->site_of(caller)};
    });
  } catch (...) {
    carried = std::current_exception();
  }
  std::longjmp(kernel_exit, 1);
}

}  // namespace wavetile::sim
