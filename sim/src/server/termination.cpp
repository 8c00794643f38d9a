// Tells the Python driver how a program ended: its launches, its fault, or where it crashed.
#include <execinfo.h>
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "checks/findings.h"
#include "machine/text.h"
#include "server/protocol.h"
#include "wavetile/sim/command.h"
#include "wavetile/sim/trace.h"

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

[[noreturn]] void report_exception() {
  try {
    if (std::current_exception()) throw;
    write_fault("the program called std::terminate");
  } catch (const Fault& fault) {
    write_fault(fault.what());
  } catch (const std::exception& error) {
    write_backtrace();
    write_fault(text("an exception was not caught: ", error.what()));
  } catch (...) {
    write_backtrace();
    write_fault("an exception was not caught");
  }
  std::cout.flush();
  std::fflush(nullptr);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace

void start_reporting() {
  backtrace_file = creat(shared_path("backtrace.bin").c_str(), S_IRUSR | S_IWUSR);
  std::set_terminate(report_exception);
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT})
    std::signal(number, report_signal);
  trace = new Trace;
  std::atexit([] { write_shared_file("launches.bin", trace->record()); });
}

aclError checked(aclError status, const Instruction& at) {
  if (status == ACL_SUCCESS) return status;
  std::string_view reason = aclGetRecentErrMsg();
  if (reason.starts_with(text(at.name, ": "))) reason.remove_prefix(std::strlen(at.name) + 2);
  report_on_host(
      finding_at(name_of(Check::refused_call), at.site, text(at, ": refused call: ", reason)));
  return status;
}

}  // namespace wavetile::sim
