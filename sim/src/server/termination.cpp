// Tells the Python driver how a program ended: its launches, its fault, or where it crashed.
#include <execinfo.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <set>

#include "checks/findings.h"
#include "machine/supervisor.h"
#include "machine/text.h"
#include "server/protocol.h"
#include "server/source_lines.h"
#include "wavetile/sim/command.h"
#include "wavetile/sim/trace.h"

/// `wavetile sim --gdb` has a breakpoint here. The empty statement keeps the call from being
/// dropped.
extern "C" [[gnu::noinline]] void wavetile_sim_stop() { asm volatile(""); }

namespace wavetile::sim {
namespace {

int backtrace_file = -1;
Trace* trace = nullptr;  // Never freed, since other objects' destructors may still launch.

/// The driver finds the author's line from these return addresses. They are written raw, since a
/// signal handler cannot safely allocate the memory that JSON would need.
void write_backtrace() {
  std::array<void*, 64> frames{};
  const int count = backtrace(frames.data(), frames.size());
  [[maybe_unused]] const auto written =
      write(backtrace_file, frames.data(), static_cast<std::size_t>(count) * sizeof(void*));
}

void report_signal(int number) {
  write_backtrace();
  std::fflush(nullptr);  // Not safe in a handler, but what was printed is the best clue.
  std::signal(number, SIG_DFL);
  std::raise(number);
}

[[noreturn]] void end_with(const Fault& fault) {
  write_fault(fault);
  write_shared_file("launches.bin", trace->record());
  std::cout.flush();
  std::fflush(nullptr);
  std::_Exit(EXIT_FAILURE);
}

[[noreturn]] void report_exception() {
  const auto end_here = [](const Fault& fault) {
    write_backtrace();
    end_with(fault);
  };
  try {
    if (std::current_exception()) throw;
    end_here(Fault("the program called std::terminate"));
  } catch (const Fault& fault) {
    end_with(fault);
  } catch (const std::bad_alloc&) {
    end_here(
        Limit(std::vector{Finding{"limit", "", 0, "limit: the program has run out of memory"}}));
  } catch (const std::exception& error) {
    end_here(Fault(text("an exception was not caught: ", error.what())));
  } catch (...) {
    end_here(Fault("an exception was not caught"));
  }
  std::abort();
}

class Driver : public Supervisor {
 public:
  void on_warning(const Finding& warning) override {
    warnings_.push_back(warning);
    write_warnings(warnings_);
  }
  void on_finding(const Finding& finding) override {
    if (!is_debugged_) return;
    // A finding may be thrown again, with others, as the launch ends.
    if (!stops_.insert(finding.message).second) return;
    write_stop(finding);
    std::fflush(nullptr);
    wavetile_sim_stop();
  }
  void on_fault(const Fault& fault) override { end_with(fault); }
  // The signal's handler runs on that thread, so its backtrace has the loop.
  void on_stuck(pthread_t thread) override { pthread_kill(thread, SIGXCPU); }
  Site site_of(const void* return_address) override { return authors_line_from(return_address); }

 private:
  std::vector<Finding> warnings_;
  bool is_debugged_ = std::getenv("WAVETILE_SIM_DEBUGGED") != nullptr;
  std::set<std::string> stops_;
};

}  // namespace

void start_reporting() {
  // Even a driver that is killed leaves no program behind.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  backtrace_file = creat(shared_path("backtrace.bin").c_str(), S_IRUSR | S_IWUSR);
  std::set_terminate(report_exception);
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGXCPU})
    std::signal(number, report_signal);
  supervisor = new Driver;
  trace = new Trace;
  std::atexit([] { write_shared_file("launches.bin", trace->record()); });
}

aclError checked(aclError status, const Instruction& at) {
  if (status == ACL_SUCCESS) return status;
  std::string_view reason = aclGetRecentErrMsg();
  if (reason.starts_with(text(at.name, ": "))) reason.remove_prefix(std::strlen(at.name) + 2);
  report_on_host(Check::refused_call, at.site, text(at, ": refused call: ", reason));
  return status;
}

}  // namespace wavetile::sim
