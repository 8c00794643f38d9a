// What `wavetile sim` adds to a program that it has built. A program that only links the simulator
// has none of this.
#pragma once

#include <pthread.h>

#include "wavetile/sim/simulator.h"

namespace wavetile::sim {

class Supervisor {
 public:
  Supervisor() = default;
  virtual ~Supervisor() = default;
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  virtual void on_warning(const Finding& warning) = 0;
  /// A check has just failed, and the code that failed it is still on this thread's stack.
  virtual void on_finding(const Finding& finding) = 0;
  /// Ends the program, so that no `catch` and no ignored status can turn a fault into a pass.
  virtual void on_fault(const Fault& fault) = 0;
  /// Ends the program, whose `thread` is in a loop that calls nothing of the simulator.
  virtual void on_stuck(pthread_t thread) = 0;
  /// Returns the source line of a call, given the address that it returns to.
  virtual Site site_of(const void* return_address) = 0;
};

/// Null unless the command runs this program. The command's builds also report each load and store
/// through a pointer (instructions/pointers.h).
inline Supervisor* supervisor = nullptr;

}  // namespace wavetile::sim
