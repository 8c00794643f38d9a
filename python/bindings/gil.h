// CPython ends a daemon thread that asks for the GIL while the interpreter is exiting. It does so
// by unwinding, which would abort the process from a destructor, so such a thread sleeps instead.
#pragma once

#include <unistd.h>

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

}  // namespace wavetile::python
