// CPython ends a daemon thread that asks for the GIL while the interpreter is exiting. It does so
// by unwinding, which would abort the process from a destructor, so such a thread sleeps instead.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>

#include "bindings.h"

namespace wavetile::python {

[[noreturn]] inline void sleep_until_exit() {
  while (true) pause();
}

class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  ~WithoutGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      sleep_until_exit();
    }
  }
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

 private:
  PyThreadState* state_;
};

/// For calling back into Python from a call that has released the GIL.
class WithGil {
 public:
  WithGil() {
    if (!held_.is_valid()) sleep_until_exit();
  }

 private:
  nb::gil_scoped_acquire held_;
};

/// For a call that has released the GIL. Throws what a handler raises, such as KeyboardInterrupt.
inline void run_signal_handlers() {
  // Taking the GIL from a busy thread can cost 5 ms.
  constexpr std::chrono::milliseconds interval{100};
  thread_local std::chrono::steady_clock::time_point last;
  const auto now = std::chrono::steady_clock::now();
  if (now - last < interval) return;
  last = now;
  if (syscall(SYS_gettid) != getpid()) return;  // Python handles signals only on its main thread.
  const nb::gil_scoped_acquire held;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace wavetile::python
